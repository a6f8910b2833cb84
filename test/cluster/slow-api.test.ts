// An API server whose watches lag, or whose writes take long.

import { afterAll, beforeAll, expect, test } from 'vitest';
import { applications, relations, secrets } from '../../src/kube/resources.ts';
import { readLedger } from '../../src/lifecycle/ledger/format.ts';
import { kube, until } from '../support/cluster.ts';
import type { FaultProxy } from '../support/fault-proxy.ts';
import { sql, web } from '../support/model.ts';
import { Replicas } from '../support/replicas.ts';

const replicas = await Replicas.create();
const { shard } = replicas;
afterAll(() => replicas[Symbol.asyncDispose]());

// The tests share this operator, and the last one stops it.
let first: Awaited<ReturnType<Replicas['add']>>;
let firstProxy: FaultProxy;
beforeAll(async () => {
  firstProxy = await shard.newProxy();
  first = await replicas.add({ kubeconfig: firstProxy.kubeconfig });
  await first.process.serving;
});

test('a unit goes on working while its next charm is stored, and a refused spec stores none', async () => {
  const proxy = firstProxy;
  const model = await shard.newModel();
  await model.apply(model.application('web'));
  await model.ready();
  const storing = { verb: 'create', resource: 'secrets', namespace: shard.stateNamespace } as const;
  const stored = proxy.count(storing);

  await model.apply(model.application('web', { revision: 2 }, { config: { unknown: 1 } }));
  await model.reaches(applications, 'web', { reason: 'InvalidConfig' });
  expect(proxy.count(storing)).toBe(stored);

  const letThrough = proxy.holdReply(storing);
  await model.apply(model.application('web', { revision: 2 }));
  await until(() => expect(proxy.count(storing)).toBe(stored + 1));
  expect(await model.exec('web/0', 'state-set seen=yes; is-leader')).toBe('True');
  expect(proxy.count(storing)).toBe(stored + 1);
  letThrough();
  expect((await model.ran('web/0', 'upgrade-charm')).env.REVISION).toBe('2');
});

test('a spec from a stale cache withdraws no offer', async () => {
  const proxy = await shard.newProxy();
  const [home, away] = [await shard.newModel(), await shard.newModel()];
  const charm = { ...sql, options: { motd: { type: 'string' } } };
  const spec = { scale: 0, configFrom: { motd: { secretName: 'motd', key: 'text' } } };
  await home.apply(home.readableSecret('motd', { text: 'one' }), home.application('sql', charm, spec));
  await away.apply(away.application('web', web, { scale: 0 }), away.relation('db', ['web', `${home.name}/sql`]));
  await home.ready();

  // The standby has listed the Application as it is now, and never hears of its offer.
  const standby = await replicas.add({ kubeconfig: proxy.kubeconfig });
  await until(() => expect(proxy.openWatches({ resource: 'applications' })).toBe(1));
  proxy.hideEvents({ resource: 'applications' });
  await home.change('sql', { offers: { db: { models: [away.name] } } });
  await away.ready();
  const { id } = (await away.get(relations, 'db')).status ?? {};

  await first.process.stop('SIGTERM');
  await standby.process.serving;
  await until(() => expect(proxy.count({ verb: 'get', resource: 'applications', name: 'sql' })).toBeGreaterThan(0));
  await home.patch(secrets, 'motd', { stringData: { text: 'two' } });
  const name = (await home.state(shard.stateNamespace)).find((one) => one.startsWith('application.'));
  await until(async () => {
    const ledger = readLedger(await kube.get(secrets, { namespace: shard.stateNamespace, name }));
    expect(ledger.accepted.config.motd).toBe('two');
  });
  // An offer that was withdrawn and made again would have taken a write of its own.
  expect(proxy.writes.filter((write) => write.name === name)).toHaveLength(1);
  await away.ready();
  expect((await away.get(relations, 'db')).status?.id).toBe(id);
});
