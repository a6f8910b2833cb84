// Changes that do not simply go through: refused, waiting, held or being removed. Each is planned, then applied, and
// what happens is compared with what was said. They build on each other, to share the pods.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apiVersion, labels } from '../../../src/api/names.ts';
import { applications, models, statefulSets, volumes } from '../../../src/kube/resources.ts';
import { hookline } from '../../cli/hookline.ts';
import { kube, until } from '../../support/cluster.ts';
import { TestModel, withStore } from '../../support/model.ts';
import { discard, volumesOf } from '../../support/storage.ts';
import { setPartition } from '../gitops/fixtures.ts';
import { fileOf, kubectlApply, whatHappened } from './planning.ts';

const [data, shop] = [await TestModel.create(), await TestModel.create()];
afterAll(() => Promise.all([data.destroy(), shop.destroy()]));

const sqlCharm = { metadata: { provides: { db: 'sql' } }, options: { title: { type: 'string' } } };
const sql = (spec: object, charm: object = sqlCharm) => data.application('sql', charm, { scale: 2, ...spec });
const web = shop.application('web', { metadata: { requires: { db: 'sql' } } });

beforeAll(async () => {
  const offers = { db: { models: [shop.name] } };
  await kubectlApply(sql({ offers }), web, shop.relation('db', ['web:db', `${data.name}/sql:db`]));
  await shop.ready();
  await data.ready();
});

/** `happened` gives what the units of both models have done since. */
async function plan(items: object[], ...flags: string[]) {
  const both = [data, shop].sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  const before = await Promise.all(both.map((model) => model.podUids()));
  for (const model of both) model.forget();
  const { code, stdout } = await hookline('plan', '-f', fileOf(...items), '-o', 'json', ...flags);
  const happened = async () =>
    (await Promise.all(both.map((model, index) => whatHappened(model, before[index])))).flat();
  return { code, ...JSON.parse(stdout), happened };
}

test('a spec that is refused still withdraws its offer', async () => {
  const change = sql({ config: { titel: 'x' } });
  const { code, units, happened } = await plan([change]);
  await kubectlApply(change);
  await Promise.all([
    shop.ran('web/0', 'db-relation-broken'),
    ...['sql/0', 'sql/1'].map((unit) => data.ran(unit, 'db-relation-broken')),
  ]);
  await data.reaches(applications, 'sql', { kind: 'stalled', reason: 'InvalidConfig' });
  expect([code, units]).toEqual([1, await happened()]);
});

test.for([
  ['a key that its Secret lacks', { [labels.readable]: 'true' }, 'SecretKeyNotFound'],
  ['a Secret that is not labelled', {}, 'SecretNotFound'],
])('%s is waited for, and fails no plan', async ([, secretLabels, reason]) => {
  const secret = data.readableSecret(reason.toLowerCase(), { other: 'x' });
  secret.metadata.labels = secretLabels;
  const change = [secret, sql({ configFrom: { title: { secretName: secret.metadata.name, key: 'title' } } })];
  const { code, problems, units, happened } = await plan(change);
  await kubectlApply(...change);
  const { message } = await data.reaches(applications, 'sql', { kind: 'waiting', reason });
  expect([code, units]).toEqual([0, await happened()]);
  expect(problems).toMatchObject([{ severity: 'warning', message }]);
});

test('an added store restarts no pod at a partition, and otherwise all from the lowest up', async () => {
  const change = sql({}, withStore(sqlCharm));
  await kubectlApply(sql({}));
  await setPartition(data, 'sql', 1);
  await data.reaches(applications, 'sql', { kind: 'ready' });
  const paused = await plan([change]);
  await kubectlApply(change);
  const { message } = await data.reaches(applications, 'sql', { reason: 'RolloutPaused' });
  expect(await paused.happened()).toEqual([]);
  expect(paused.units).toEqual(
    ['sql/0', 'sql/1'].map((unit) => ({ model: data.name, unit, hooks: [], held: message })),
  );

  await kubectlApply(sql({}));
  await data.reaches(applications, 'sql', { kind: 'ready' });
  await setPartition(data, 'sql', 0);
  const { units, happened } = await plan([change]);
  await kubectlApply(change);
  await data.ready();
  expect(units).toEqual(await happened());
  expect(data.calls.filter(({ hook }) => hook === 'upgrade-charm').map(({ unit }) => unit)).toEqual(['sql/0', 'sql/1']);
});

test('a removal runs no hook until storage is decided, and keeps a stored Release once its object is gone', async () => {
  const names = await volumesOf(data, 'sql');
  await using _ = discard(names);
  const model = (spec: object) => ({ apiVersion, kind: 'Model', metadata: { name: data.name }, spec });
  const fatesIn = (forecast) => forecast.volumes.map(({ volume, fate }) => [volume, fate]);

  const undecided = await plan([model({})], '--prune');
  await expect(data.remove(applications, 'sql')).rejects.toThrow('set spec.removal.storage');
  expect(undecided.units).toEqual(await undecided.happened());
  expect(fatesIn(undecided)).toEqual(names.map((name) => [name, 'undecided']));

  const hook = data.hold('sql/0', 'remove');
  await data.change('sql', { removal: { storage: 'Release' } });
  await data.remove(applications, 'sql');
  await hook.reached;
  await data.patch(applications, 'sql', { metadata: { finalizers: null } });
  await data.gone(applications, 'sql');
  const change = model({ removal: { storage: 'Destroy' } });
  const decided = await plan([change]);
  await kubectlApply(change);
  await data.reaches(models, data.name, { reason: 'ApplicationNotFound' });
  hook.release();
  await data.gone(statefulSets, 'sql');
  for (const name of names)
    await until(async () =>
      expect((await kube.get(volumes, { name }))?.metadata.labels).toHaveProperty([labels.releasedFrom]),
    );
  expect(fatesIn(decided)).toEqual(names.map((name) => [name, 'released']));
});
