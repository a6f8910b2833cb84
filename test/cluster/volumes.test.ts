// A unit has its data, or is not Ready.
import { expect } from 'vitest';
import { labels } from '../../src/api/names.ts';
import { applications, claims, pods, units, volumes } from '../../src/kube/resources.ts';
import { kube, until } from '../support/cluster.ts';
import { actAsDatabase, dataOf } from '../support/database.ts';
import { sql, type TestModel, test, withStore } from '../support/model.ts';
import { discard, volumesOf } from '../support/storage.ts';

const db = (model: TestModel, spec: object = {}) =>
  model.application('db', withStore(sql), { removal: { storage: 'Release' }, ...spec });

async function deployDatabase(model: TestModel, spec: object = {}) {
  actAsDatabase(model, 'db');
  await model.apply(db(model, spec));
  await model.ready();
  const [{ metadata }] = await model.list(claims);
  const data = await dataOf(model, 'db/0');
  expect(data).toEqual({
    file: data.key,
    key: expect.stringMatching(/^\d+$/),
    password: expect.stringMatching(/^\d+$/),
  });
  return { claim: metadata.name, names: await volumesOf(model, 'db'), data };
}

async function replacePod(model: TestModel): Promise<void> {
  model.forget();
  await model.remove(pods, 'db-0');
  await model.ran('db/0', 'start');
  await model.ready();
}

/** Paused, Hookline leaves the StatefulSet to put a new claim, on a blank volume, in place of the deleted one. */
async function loseClaimWhilePaused(model: TestModel, claim: string, volume: string): Promise<void> {
  await model.change('db', { paused: true });
  await model.reaches(applications, 'db', { reason: 'Paused' });
  model.forget();
  await model.remove(claims, claim);
  await model.remove(pods, 'db-0');
  await until(async () => expect(await volumesOf(model, 'db')).toEqual([expect.not.stringMatching(volume)]));
}

const destroyVolume = (name: string) =>
  kube.patch(volumes, { name }, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });

test.concurrent('a deleted claim is warned of, and its volume is bound again; if that is gone, a person must accept a blank one', async ({
  model,
}) => {
  const { claim, names, data } = await deployDatabase(model);
  const [name] = names;
  await model.remove(claims, claim);
  await model.reaches(applications, 'db', { kind: 'ready', message: `warning: claim ${claim} is being deleted` });
  await until(async () => expect(await model.events('StorageDeleting')).toHaveLength(1));
  await replacePod(model);
  expect([await volumesOf(model, 'db'), await dataOf(model, 'db/0')]).toEqual([names, data]);

  await loseClaimWhilePaused(model, claim, name);
  await model.change('db', { paused: false, storage: { data: { volumes: names } } });
  await model.ran('db/0', 'start');
  await model.ready();
  expect([await volumesOf(model, 'db'), await dataOf(model, 'db/0')]).toEqual([names, data]);
  expect(model.hooks('db/0').filter((hook) => !hook.startsWith('leader-'))).toEqual([
    'upgrade-charm',
    'config-changed',
    'start',
  ]);

  await loseClaimWhilePaused(model, claim, name);
  await destroyVolume(name);
  await model.gone(volumes, name);
  await model.change('db', { paused: false });
  await model.reaches(applications, 'db', {
    kind: 'stalled',
    reason: 'VolumeLost',
    message: 'spec.storage.data.abandon',
  });
  await model.reaches(units, 'db-0', { reason: 'Held', message: name });
  expect(model.hooks('db/0')).toEqual([]);

  await model.change('db', { storage: { data: { abandon: names } } });
  await model.ready();
  expect(model.hooks('db/0').slice(0, 4)).toEqual([
    'upgrade-charm',
    'data-storage-attached',
    'config-changed',
    'start',
  ]);
  const blank = await dataOf(model, 'db/0');
  expect(blank).toEqual({ file: blank.key, key: expect.not.stringMatching(`^${data.key}$`), password: data.password });
}, 600_000);

test.concurrent('an Application that is deleted and applied again has its volumes and secrets back, unless its spec gives them up', async ({
  model,
}) => {
  const deleteDatabase = async () => {
    await model.remove(applications, 'db');
    await model.gone(applications, 'db');
  };
  const { names, data } = await deployDatabase(model);
  await using _ = discard(names);
  await deleteDatabase();

  const other = { ...withStore(sql), metadata: { ...withStore(sql).metadata, name: 'other' } };
  await model.apply(model.application('db', other, { scale: 0 }));
  await model.ready();
  await until(async () => expect(await model.events('StartedEmpty')).toEqual([expect.stringContaining(names[0])]));
  await deleteDatabase();

  await model.apply(model.application('db', { ...withStore(sql), revision: 2 }, { removal: { storage: 'Release' } }));
  await model.ready();
  expect([await volumesOf(model, 'db'), await dataOf(model, 'db/0')]).toEqual([names, data]);
  expect(await model.events('VolumesReturned')).toEqual([expect.stringContaining(names[0])]);
  expect((await model.get(volumes, names[0])).metadata.labels).not.toHaveProperty([labels.releasedFrom]);
  await deleteDatabase();

  await model.apply(db(model, { storage: { data: { abandon: names } } }));
  await model.ready();
  const fresh = await dataOf(model, 'db/0');
  expect([fresh.file === data.file, fresh.password === data.password]).toEqual([false, false]);
  expect((await model.get(volumes, names[0])).metadata.labels?.[labels.releasedFrom]).toBe(model.name);
}, 600_000);

test.concurrent("a unit's own secrets last as long as its volume, and give their label to a new one", async ({
  model,
}) => {
  const scale = async (to: number) => {
    await model.change('db', { scale: to });
    await model.ready();
  };
  const { claim, names, data } = await deployDatabase(model);
  await scale(0);
  await scale(1);
  expect(await dataOf(model, 'db/0')).toEqual(data);
  await model.exec('db/0', 'secret-add --owner unit --label disk key=new');
  const everyKey = 'for id in $(secret-ids); do secret-get "$id" | grep ^key: || true; done | sort';
  expect(await model.exec('db/0', `secret-get --label disk; ${everyKey}`)).toBe(
    `key: new\nkey: "${data.key}"\nkey: new`,
  );

  await scale(0);
  await model.remove(claims, claim);
  await model.gone(claims, claim);
  await destroyVolume(names[0]);
  await model.gone(volumes, names[0]);
  await scale(1);
  expect(await model.exec('db/0', everyKey)).toBe(`key: "${(await dataOf(model, 'db/0')).file}"`);
}, 600_000);

test.concurrent('a volume that a person has given to another claim is neither destroyed nor imported', async ({
  model,
}) => {
  const { claim, names } = await deployDatabase(model, { removal: { storage: 'Destroy' } });
  const [name] = names;
  await using _ = discard(names);
  await model.change('db', { scale: 0 });
  await model.ready();
  await model.remove(claims, claim);
  await model.gone(claims, claim);
  await kube.patch(volumes, { name }, { spec: { claimRef: { name: 'rescue', uid: null, resourceVersion: null } } });
  const spec = { accessModes: ['ReadWriteOnce'], volumeName: name, resources: { requests: { storage: '1Gi' } } };
  await kube.create(claims, { metadata: { name: 'rescue', namespace: model.name }, spec });
  await until(async () => expect((await model.get(claims, 'rescue')).status?.phase).toBe('Bound'));

  await model.remove(applications, 'db');
  await model.gone(applications, 'db');
  await until(async () => expect(await model.events('VolumeLeftAlone')).toEqual([expect.stringContaining('/rescue')]));
  await model.apply(model.application('heir', withStore(), { storage: { data: { volumes: names } } }));
  await model.reaches(applications, 'heir', { reason: 'VolumeInUse', message: `${model.name}/rescue` });
  expect((await model.get(volumes, name)).spec).toMatchObject({
    persistentVolumeReclaimPolicy: 'Retain',
    claimRef: { name: 'rescue' },
  });

  await model.remove(claims, 'rescue');
  await model.ready();
  expect(await volumesOf(model, 'heir')).toEqual(names);
}, 600_000);

test.concurrent('neither a mistyped import nor a reverted rename starts an application empty', async ({ model }) => {
  const remove = async (name: string) => {
    await model.remove(applications, name);
    await model.gone(applications, name);
  };
  const { names, data } = await deployDatabase(model);
  await using _ = discard(names);
  const importing = { removal: { storage: 'Release' }, storage: { data: { volumes: names } } };
  await remove('db');
  await model.apply(model.application('renamed', withStore(sql), importing));
  await model.ready();
  await remove('renamed');

  await model.apply(db(model, { storage: { data: { volumes: ['mistyped'] } } }));
  await model.reaches(applications, 'db', { reason: 'VolumeNotFound' });
  await model.change('db', { storage: null });
  await model.reaches(applications, 'db', { kind: 'stalled', reason: 'VolumesLeftBehind', message: names[0] });
  await model.change('db', importing);
  await model.ready();
  expect([await volumesOf(model, 'db'), await dataOf(model, 'db/0')]).toEqual([names, data]);
}, 600_000);
