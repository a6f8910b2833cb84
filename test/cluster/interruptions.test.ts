// Signals, and an API server that misbehaves. Each test has an operator of its own.
import { expect, test } from 'vitest';
import { applications, leases, models, relations, volumes } from '../../src/kube/resources.ts';
import { kube, until } from '../support/cluster.ts';
import type { ProxiedRequest } from '../support/fault-proxy.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { sql, web, withStore } from '../support/model.ts';
import { Shard } from '../support/operator.ts';
import { discard, volumesOf } from '../support/storage.ts';

const leaseOf = async (shard: Shard) =>
  (await kube.get(leases, { namespace: shard.stateNamespace, name: 'hookline' }))?.spec;

test.concurrent('the first signal winds the operator down, a second ends it, and a running hook notices neither', async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  let operator = shard.start(proxy);
  const model = await shard.newModel();
  const hook = model.hold('web', 'start');
  await model.apply(model.application('web', web));
  await hook.reached;

  const signalDuringWrite = async (application: string) => {
    await operator.serving;
    const write = { verb: 'patch', resource: 'applications', name: application, subresource: undefined } as const;
    const answer = proxy.holdReply(write);
    await model.apply(model.application(application, sql, { scale: 0 }));
    await until(() => expect(proxy.count({ ...write, code: 200 })).toBe(1));
    operator.child.kill('SIGTERM');
    await until(() => expect(operator.log.map(({ msg }) => msg)).toContain('winding down'));
    return answer;
  };

  const answer = await signalDuringWrite('begun');
  await model.apply(model.application('late', sql, { scale: 0 }));
  expect((await leaseOf(shard))?.holderIdentity).toBeDefined();
  answer();
  expect(await operator.exited).toBe(0);
  expect((await leaseOf(shard))?.holderIdentity).toBeUndefined();
  expect((await model.get(applications, 'begun')).status?.observedGeneration).toBe(1);
  expect(proxy.count({ name: 'late' })).toBe(0);

  operator = shard.start(proxy);
  await signalDuringWrite('cut-short');
  expect(await operator.stop('SIGTERM')).toBe(1);
  expect(operator.log.at(-1)?.msg).toBe('exiting at once');

  hook.release('state-set survived=yes');
  await model.ran('web/0', 'start');
  shard.start();
  await model.ready();
  expect(model.callsOf('web/0', 'start')).toHaveLength(1);
  expect(await model.exec('web/0', 'state-get survived')).toBe('yes');
  checkHookOrder(model.calls, { committed: true });
});

test.concurrent('the operator recovers from bad watches and bad answers, calmly, and charms see none of it', async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  const operator = shard.start(proxy);
  const model = await shard.newModel({ updateStatusInterval: '1s' });
  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const pods = await model.podUids();
  const heard = () => [...model.hooks('web/0'), ...model.hooks('sql/0')];

  for (const code of [429, 500]) {
    model.forget();
    // Without its lease the operator would rightly exit.
    const spared = ['leases', 'tokenreviews', 'applications'];
    // It reads the Model again before it stores a spec, and has to get as far as the write.
    const struck = ({ resource, verb }: ProxiedRequest) =>
      !spared.includes(resource) && `${verb} ${resource}` !== 'get models';
    const [since, before] = [performance.now(), proxy.count({ code })];
    const relent = proxy.answer(code, struck, { retryAfterSeconds: code === 429 ? 1 : undefined });
    proxy.cut();
    await model.change('web', { config: { title: `after ${code}` } });
    await until(() => expect(proxy.count({ code, verb: 'update', resource: 'secrets' })).toBeGreaterThanOrEqual(5));
    // Some twenty watches and a write back off. A slow machine only lowers the rate; a hot loop would make thousands.
    expect((proxy.count({ code }) - before) / ((performance.now() - since) / 1000)).toBeLessThan(150);
    expect(heard()).toEqual([]);
    relent();
    await model.ready();
    expect(heard()).toEqual(['config-changed']);
  }

  model.forget();
  await until(() => expect(proxy.openWatches({ resource: 'applications' })).toBe(1));
  proxy.stallWatches();
  await model.change('web', { config: { title: 'after a stall' } });
  await model.ready();
  expect(heard()).toEqual(['config-changed']);

  model.forget();
  const expire = proxy.hideEvents({ resource: 'relations' });
  await model.patch(relations, 'web-db', { metadata: { finalizers: null } });
  await model.remove(relations, 'web-db');
  await until(() => expect(proxy.openWatches({ resource: 'relations' })).toBe(1));
  expire();
  await Promise.all(['web/0', 'sql/0'].map((unit) => model.ran(unit, 'db-relation-broken')));
  await model.ready();
  expect(heard()).toEqual([
    'db-relation-departed sql/0',
    'db-relation-broken',
    'db-relation-departed web/0',
    'db-relation-broken',
  ]);
  expect(await model.podUids()).toEqual(pods);
  expect(operator.isRunning).toBe(true);
}, 400_000);

test.concurrent('a decision to destroy that was withdrawn behind a stalled watch destroys nothing', async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  shard.start(proxy);
  const model = await shard.newModel({ removal: { storage: 'Destroy' } });
  await model.apply(model.application('sql', withStore(sql)));
  await model.ready();
  const [name] = await volumesOf(model, 'sql');
  await using _ = discard([name]);

  const hook = model.hold('sql', 'remove');
  await model.remove(applications, 'sql');
  await hook.reached;
  proxy.hideEvents({ resource: 'models' });
  // The answer to a status write would bring the news too.
  const relent = proxy.answer(403, { resource: 'models', subresource: 'status' });
  await model.patch(models, model.name, { spec: { removal: { storage: 'Release' } } });
  hook.release();
  await model.gone(applications, 'sql');
  relent();
  expect((await model.get(volumes, name)).spec?.persistentVolumeReclaimPolicy).toBe('Retain');
});
