import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { packFiles } from '../../src/charm/archive.ts';
import { applications, models, pods, relations, units } from '../../src/kube/resources.ts';
import { kubectl, nodeIp, operatorWrites, until } from '../support/cluster.ts';
import type { Call } from '../support/director.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { sql, TestModel, test, web } from '../support/model.ts';

const setUp = (leadership: string) => [
  'install',
  'cluster-relation-created',
  'db-relation-created',
  leadership,
  'config-changed',
  'start',
];
const meeting = (endpoint: string, unit: string) => [
  `${endpoint}-relation-joined ${unit}`,
  `${endpoint}-relation-changed ${unit}`,
];
const other = (unit: string) => (unit === 'web/0' ? 'web/1' : 'web/0');

async function expectRelatedFromTheStart(model: TestModel) {
  await model.ready();
  const leader = await model.leader('web');
  for (const unit of [leader, other(leader)]) {
    const hooks = model.hooks(unit);
    expect(hooks.slice(0, 6)).toEqual(setUp(unit === leader ? 'leader-elected' : 'leader-settings-changed'));
    expect(hooks.slice(6).sort()).toEqual([...meeting('cluster', other(unit)), ...meeting('db', 'sql/0')].sort());
  }
  expect(model.hooks('sql/0').slice(6).sort()).toEqual([...meeting('db', 'web/0'), ...meeting('db', 'web/1')].sort());
  checkHookOrder(model.calls, { committed: true });
}

test.concurrent('units that are related from the start hear of it before leadership, with the Relation applied first', async ({
  model,
}) => {
  await model.apply(
    model.relation('web-db', ['web:db', 'sql']),
    model.application('web', web, { scale: 2 }),
    model.application('sql', sql),
  );
  await expectRelatedFromTheStart(model);
  expect((await model.get(relations, 'web-db')).status).toMatchObject({
    endpoints: ['web:db', 'sql:db'],
    interface: 'sql',
  });
});

test.concurrent('the order is the same when the other charm is slow to download', async ({ model, onTestFinished }) => {
  const archive = await packFiles(model.files('sql', sql));
  const download = Promise.withResolvers<void>();
  const server = createServer((_, response) => void download.promise.then(() => response.end(archive)));
  await once(server.listen(0, nodeIp), 'listening');
  onTestFinished(() => void server.close());
  const charm = {
    url: `http://${nodeIp}:${(server.address() as AddressInfo).port}/sql.charm`,
    sha256: sha256(archive),
  };

  await model.apply(
    model.application('web', web, { scale: 2 }),
    model.application('sql', sql, { charm }),
    model.relation('web-db', ['web', 'sql']),
  );
  for (const pod of ['web-0', 'web-1'])
    await model.reaches(units, pod, { message: 'waiting for the charm of sql to load' });
  expect([model.hooks('web/0'), model.hooks('web/1')]).toEqual([['install'], ['install']]);
  download.resolve();
  await expectRelatedFromTheStart(model);
});

test.concurrent('a late relation is created with nobody there, joined when a unit comes, and broken once', async ({
  model,
}) => {
  await model.apply(model.application('web', web), model.application('sql', sql, { scale: 0 }));
  await model.ready();
  model.forget();
  await model.apply(model.relation('web-db', ['web', 'sql']));
  await model.ready();
  expect(model.hooks('web/0')).toEqual(['db-relation-created']);

  await kubectl('scale', 'capp/sql', '--replicas=2', '-n', model.name);
  await model.ready();
  expect(model.hooks('web/0').slice(1).sort()).toEqual([...meeting('db', 'sql/0'), ...meeting('db', 'sql/1')].sort());

  await model.remove(relations, 'web-db');
  await model.gone(relations, 'web-db');
  expect(model.hooks('web/0').slice(5)).toEqual([
    'db-relation-departed sql/0',
    'db-relation-departed sql/1',
    'db-relation-broken',
  ]);
  for (const hook of ['db-relation-created', 'db-relation-broken']) {
    expect(model.callsOf('web/0', hook)[0].env).toMatchObject({
      JUJU_REMOTE_APP: 'sql',
      JUJU_REMOTE_UNIT: '',
      JUJU_RELATION_ID: 'db:2',
    });
  }

  model.forget();
  await model.apply(model.relation('web-db', ['web', 'sql']));
  await model.ready();
  expect(model.hooks('web/0')[0]).toBe('db-relation-created');
  expect(model.hooks('sql/1')).toEqual(['db-relation-created', ...meeting('db', 'web/0')]);
  expect((await model.get(relations, 'web-db')).status?.id).toBe(3);
});

test.concurrent('the leader can write the peer databag before it is told that it leads', async ({ model }) => {
  model.on(
    'web',
    'cluster-relation-created',
    'note leads "$(is-leader)"; if [ "$(is-leader)" = True ]; then relation-set --app answer=42; fi',
  );
  await model.apply(model.application('web', web, { scale: 2 }));
  await model.ready();
  const answers = ['web/0', 'web/1'].map((unit) => model.callsOf(unit, 'cluster-relation-created')[0].notes.leads);
  expect(answers.sort()).toEqual(['False', 'True']);
  for (const unit of ['web/0', 'web/1']) {
    expect(await model.exec(unit, 'relation-get -r 0 --app=True - web')).toBe('answer: "42"');
    expect(model.hooks(unit)).toContain('cluster-relation-changed');
  }
});

test.concurrent('a failed hook commits nothing, says why, is retried, and a fixed charm rescues it', async ({
  model,
}) => {
  const failing = 'relation-set leaked=yes; state-set leaked=yes; open-port 81; echo "the disk is full" >&2; exit 7';
  model.on('web', 'db-relation-joined', ({ env }) => (env.REVISION === '1' ? failing : 'relation-set fixed=yes'));
  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );

  await model.reaches(applications, 'web', {
    kind: 'waiting',
    reason: 'HookFailed',
    message: 'web/0: hook failed: "db-relation-joined" for sql/0 (exit code 7)',
  });
  expect(await model.logs('web/0')).toContain('the disk is full');
  await model.ran('sql/0', 'db-relation-changed');
  expect(await model.exec('sql/0', 'relation-get -r 2 - web/0')).not.toContain('leaked');
  expect(await model.exec('web/0', 'state-get leaked; opened-ports')).toBe('');

  const failures = await until(async () => {
    const runs = (await model.unit('web/0'))?.history?.filter(({ outcome }) => outcome === 'failed') ?? [];
    expect(runs.length).toBeGreaterThanOrEqual(2);
    return runs;
  });
  // A lower bound holds on a machine of any speed.
  expect(Date.parse(failures[1].startedAt) - Date.parse(failures[0].startedAt)).toBeGreaterThan(4000);
  expect(await model.events('HookFailed')).toContain('hook failed: "db-relation-joined" for sql/0 (exit code 7)');

  await model.apply(model.application('web', { ...web, revision: 2 }));
  await model.ready();
  const rescued = model.callsOf('web/0').filter(({ env }) => env.REVISION === '2');
  expect(rescued.map(({ label }) => label)).toEqual([
    'upgrade-charm',
    'config-changed',
    'start',
    ...meeting('db', 'sql/0'),
  ]);
  expect(await model.exec('sql/0', 'relation-get -r 2 fixed web/0')).toBe('yes');
});

test.concurrent('without retries a failed hook waits for a person, who may retry it or skip it', async ({
  newModel,
}) => {
  const model = await newModel({ retryHooks: false });
  model.on('web', 'config-changed', 'exit 1');
  await model.apply(model.application('web', web));
  const resolve = (how: string) => kubectl('annotate', 'cunit/web-0', `hookline.dev/resolve=${how}`, '-n', model.name);
  await model.reaches(applications, 'web', { kind: 'stalled', reason: 'HookFailed', message: 'hookline.dev/resolve' });

  // The skip comes while the retry runs, and outlasts its failure.
  const retry = model.hold('web', 'config-changed');
  await resolve('retry');
  await retry.reached;
  await resolve('skip');
  await until(async () => expect((await model.get(units, 'web-0')).metadata.annotations).toBeUndefined());
  retry.release();
  await model.ready();
  expect((await model.unit('web/0'))?.history?.filter(({ outcome }) => outcome === 'failed')).toHaveLength(2);
  expect(model.hooks('web/0').slice(3)).toEqual(['config-changed', 'config-changed', 'start']);
  expect((await model.unit('web/0'))?.history?.at(-2)).toMatchObject({ hook: 'config-changed', outcome: 'skipped' });
  expect((await model.get(units, 'web-0')).metadata.annotations).toBeUndefined();
});

// These run in turn, to share the pods.
describe('with two related units', () => {
  let model: TestModel;
  let setUpCalls: Call[];
  let stopRepeating: () => void;

  beforeAll(async () => {
    model = await TestModel.create({ updateStatusInterval: '1s' });
    const same =
      'for id in $(relation-ids db); do relation-set -r $id same=value; done; state-set same=value; open-port 80; status-set active fine';
    stopRepeating = model.on('*', /changed|update-status/, same);
    await model.apply(
      model.application('web', web),
      model.application('sql', sql),
      model.relation('web-db', ['web', 'sql']),
    );
    await model.ready();
    setUpCalls = [...model.calls];
  });
  afterAll(() => model?.destroy());

  test('setting a value to what it is fires nothing, and a settled model writes nothing', async ({
    onTestFinished,
  }) => {
    onTestFinished(async () => {
      stopRepeating();
      await model.patch(models, model.name, { spec: { updateStatusInterval: null } });
    });
    const ticks = async (count: number) => {
      model.forget();
      await until(() => {
        for (const unit of ['web/0', 'sql/0'])
          expect(model.callsOf(unit, 'update-status').length).toBeGreaterThanOrEqual(count);
      });
    };
    // Status is written a little after the hooks, and these ticks outlast that.
    await ticks(5);
    const before = operatorWrites(model.name);
    expect(before.length).toBeGreaterThan(20);
    await ticks(3);
    expect(operatorWrites(model.name).slice(before.length)).toEqual([]);

    await model.change('web', { config: { title: 'Blog' } });
    await model.patch(models, model.name, { metadata: { annotations: { note: 'no change' } } });
    await model.ready();
    expect([...model.hooks('web/0'), ...model.hooks('sql/0')]).toEqual([]);
    await model.change('web', { config: { title: 'Another' } });
    await model.ready();
    expect([...model.hooks('web/0'), ...model.hooks('sql/0')]).toEqual(['config-changed']);
  });

  test('a replaced pod is upgraded, not installed, and nobody sees it leave', async () => {
    model.on('web', 'upgrade-charm', 'note address "$(network-get db --bind-address)"');

    model.forget();
    await model.remove(pods, 'web-0');
    const { notes } = await model.ran('web/0', 'upgrade-charm');
    await model.ready();
    expect(model.hooks('web/0')).toEqual(['stop', 'upgrade-charm', 'config-changed', 'start']);
    expect(notes.address).toBe((await model.get(pods, 'web-0')).status?.podIP);
    expect(model.hooks('sql/0')).toEqual([]);

    // Lost in the middle of a hook, which is no failure and runs again.
    const cutOff = model.hold('web', 'db-relation-changed');
    await model.exec('sql/0', 'relation-set -r 2 host=new');
    await cutOff.reached;
    model.forget();
    await model.remove(pods, 'web-0', { gracePeriodSeconds: 0 });
    await model.ran('web/0', 'db-relation-changed');
    await model.ready();
    expect(model.hooks('web/0')).toEqual(['upgrade-charm', 'config-changed', 'start', 'db-relation-changed sql/0']);
    expect((await model.unit('web/0'))?.history?.filter(({ outcome }) => outcome !== 'succeeded')).toEqual([]);
    expect(model.hooks('sql/0')).toEqual([]);
  });

  test('deleting an Application tears its units down in order, and breaks the other side', async () => {
    model.forget();
    await model.remove(applications, 'web');
    await model.gone(applications, 'web');
    await model.ran('sql/0', 'db-relation-broken');
    expect(model.hooks('web/0')).toEqual(['db-relation-departed sql/0', 'db-relation-broken', 'stop', 'remove']);
    expect(model.callsOf('web/0', 'db-relation-departed')[0].env.JUJU_DEPARTING_UNIT).toBe('web/0');
    expect(model.hooks('sql/0')).toEqual(['db-relation-departed web/0', 'db-relation-broken']);
    await model.reaches(relations, 'web-db', { reason: 'ApplicationNotFound', message: 'web' });
    expect(Object.keys(await model.podUids())).toEqual(['sql-0']);
    checkHookOrder([...setUpCalls, ...model.calls], { committed: true });
  });
});
