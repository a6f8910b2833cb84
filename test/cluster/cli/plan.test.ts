// Each change is planned, then applied with kubectl, and what happens is compared with what was said. They build on
// each other, to share the pods.

import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Plan } from '../../../src/cli/plan/view.ts';
import { applications, claims, pods } from '../../../src/kube/resources.ts';
import { userSecretUri } from '../../../src/lifecycle/secrets/user-secrets.ts';
import { hookline, printed } from '../../cli/hookline.ts';
import { until } from '../../support/cluster.ts';
import { TestModel, withStore } from '../../support/model.ts';
import { discard, volumesOf } from '../../support/storage.ts';
import { fileOf, kubectlApply, whatHappened } from './planning.ts';

const model = await TestModel.create();
afterAll(() => model.destroy());

const webCharm = withStore({
  metadata: { peers: { cluster: 'web-peers' }, requires: { db: 'sql', cache: 'kv' } },
  options: { title: { type: 'string' } },
});
const web = (spec: object, revision = 1) => model.application('web', { ...webCharm, revision }, spec);
const sql = model.application('sql', { metadata: { provides: { db: 'sql', cache: 'kv' } } });
const db = model.relation('db', ['web:db', 'sql']);

async function apply(...items: object[]): Promise<void> {
  await kubectlApply(...items);
  await model.ready();
}

beforeAll(() => apply(web({ scale: 2 }), sql, db));

async function planThenApply(...items: object[]) {
  const before = await model.podUids();
  model.forget();
  const plan: Plan = JSON.parse(await printed('plan', '-f', fileOf(...items), '-o', 'json'));
  await apply(...items);
  await until(async () => expect((await model.list(pods)).filter((pod) => pod.metadata.deletionTimestamp)).toEqual([]));
  return { plan, happened: await whatHappened(model, before) };
}

test('what is already applied changes nothing', async () => {
  expect(await printed('plan', '-f', fileOf(web({ scale: 2 }), sql, db))).toBe('Nothing would change.\n');
});

test('a config change', async () => {
  const change = web({ scale: 2, config: { title: 'hunter2' } });
  const text = await printed('plan', '-f', fileOf(change));
  expect(text).toMatch(
    /~ application\/web: config.title\n[\s\S]*2 hooks, 0 pod restarts[\s\S]*further `changed` hooks/,
  );
  expect(text).not.toContain('hunter2');
  const { plan, happened } = await planThenApply(change);
  expect(plan.units).toEqual(happened);
  expect(happened).toMatchObject([{ hooks: ['config-changed'] }, { hooks: ['config-changed'] }]);
});

test('a grant, and then a change of its Secret', async () => {
  const secret = (password: string) => model.readableSecret('admin', { password });
  const granted = await planThenApply(
    secret('one'),
    web({ scale: 2, config: { title: 'hunter2' }, secrets: ['admin'] }),
  );
  expect([granted.plan.units, granted.happened]).toEqual([[], []]);
  await model.exec('web/1', `secret-get ${userSecretUri(secret('one').metadata)}`);
  const { plan } = await planThenApply(secret('two'));
  await model.ran('web/1', 'secret-changed');
  await model.ready();
  expect(plan.units).toEqual(await whatHappened(model, await model.podUids()));
});

test('a scale-down, with an option that the file no longer sets', async () => {
  const { plan, happened } = await planThenApply(web({ scale: 1 }));
  expect(plan.units).toEqual(happened);
  expect(happened.at(-1)).toMatchObject({ unit: 'web/1', pod: 'deleted', hooks: expect.arrayContaining(['remove']) });
  expect(happened.filter(({ hooks }) => hooks.includes('config-changed'))).toMatchObject([{ unit: 'web/0' }]);
  const kept = (await model.list(claims)).find(({ metadata }) => metadata.name.endsWith('web-1'));
  expect(plan.volumes).toMatchObject([{ unit: 'web/1', fate: 'detached', volume: kept?.spec?.volumeName }]);
});

test('a new relation', async () => {
  const { plan, happened } = await planThenApply(model.relation('cache', ['web:cache', 'sql']));
  expect(plan.units).toEqual(happened);
  expect(happened[0].hooks).toContain('cache-relation-joined web/0');
});

test('a refresh', async () => {
  const { plan, happened } = await planThenApply(web({ scale: 1 }, 2));
  expect(plan.units).toEqual(happened);
  expect(happened).toMatchObject([{ pod: 'restarted', hooks: expect.arrayContaining(['upgrade-charm']) }]);
});

test('a change that would be refused, or that leaves volumes undecided, fails the plan', async () => {
  expect(await hookline('plan', '-f', fileOf(web({ config: { titel: 'x' } }, 2)))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/error: application\/web: unknown option "titel"/),
  });
  const { code, stdout } = await hookline('plan', '--prune', '-f', fileOf(sql));
  expect(code).toBe(1);
  expect(stdout).toMatch(/- application\/web\n[\s\S]*data of web\/0 .* undecided.*\n.*data of web\/1 .* undecided/);
});

test('volumes that go to another charm, and that come back after a prune or are given up', async () => {
  const fatesOf = async (...items: object[]) => {
    const plan: Plan = JSON.parse(await printed('plan', '-f', fileOf(...items), '-o', 'json'));
    return plan.volumes.map(({ unit, fate, volume }) => [unit, fate, volume]);
  };
  const names = await volumesOf(model, 'web');
  await using _ = discard(names);
  const charm = { files: model.files('other', webCharm), switchFrom: 'web' };
  expect(await fatesOf(web({ charm }))).toEqual([['web/0', 'switched', names[0]]]);

  await model.change('web', { removal: { storage: 'Release' } });
  await model.remove(applications, 'web');
  await model.gone(applications, 'web');
  expect(await fatesOf(web({}))).toEqual([['web/0', 'returned', names[0]]]);
  expect(await fatesOf(web({ storage: { data: { abandon: names } } }))).toEqual([['web/0', 'created', undefined]]);
});
