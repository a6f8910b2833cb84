import { expect } from 'vitest';
import { labels } from '../../src/api/names.ts';
import { applications, claims, models, namespaces, volumes } from '../../src/kube/resources.ts';
import { kube, kubectl, run, succeed, until } from '../support/cluster.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { sql, type TestModel, test, web, withStore } from '../support/model.ts';
import { discard, inventory, volumesOf } from '../support/storage.ts';

const writeOwnName = 'echo "$JUJU_UNIT_NAME" >> /data/file';
const readFile = async (model: TestModel, unit: string) => (await model.inPod(unit, ['cat', '/data/file'])).stdout;

async function expectReleased(model: TestModel, names: string[]) {
  for (const name of names) {
    const { metadata, spec } = await model.get(volumes, name);
    expect(metadata.labels?.[labels.releasedFrom]).toBe(model.name);
    expect(spec?.persistentVolumeReclaimPolicy).toBe('Retain');
  }
}

test.concurrent('volumes need a decision, attached or not; released, they bring their files and secrets to a model that may have them', async ({
  model,
  newModel,
}) => {
  model.on('sql', 'install', async ({ unit }) => {
    const claim = (await model.list(claims)).find(({ metadata }) => metadata.name.endsWith(unit.replace('/', '-')));
    return `note policy ${(await model.get(volumes, claim?.spec?.volumeName ?? '')).spec?.persistentVolumeReclaimPolicy}`;
  });
  model.on('sql', 'data-storage-attached', `${writeOwnName}; note at "$(storage-get location) $(storage-list data)"`);
  model.on('sql', 'leader-elected', 'relation-set -r 0 --app password="$(secret-add --label root password=s3cret)"');
  await model.apply(model.application('sql', withStore(sql), { scale: 2, storage: { data: { size: '2Gi' } } }));
  await model.ready();
  const names = await volumesOf(model, 'sql');
  await using _ = discard(names);
  for (const number of [0, 1]) {
    expect((await model.ran(`sql/${number}`, 'install')).notes.policy).toBe('Retain');
    const { env, notes } = await model.ran(`sql/${number}`, 'data-storage-attached');
    expect([env.JUJU_STORAGE_ID, notes.at]).toEqual([`data/${number}`, `/data data/${number}`]);
  }
  for (const { metadata, spec } of await model.list(claims))
    expect([metadata.ownerReferences, spec?.resources?.requests?.storage]).toEqual([undefined, '2Gi']);

  const expectRefusals = async (detached: number) => {
    await until(async () =>
      expect((await model.get(models, model.name)).status?.volumes).toEqual({ total: 2, detached, undecided: 2 }),
    );
    expect((await model.get(applications, 'sql')).status?.volumes).toEqual({ total: 2, detached });
    const refusals = [];
    for (const what of [['capp/sql', '-n', model.name], [`model/${model.name}`], [`model/${model.name}`, '--force']])
      refusals.push(await run('kubectl', ['delete', '--wait=false', ...what]));
    for (const { code, stderr } of refusals) {
      expect(code).toBe(1);
      expect(stderr).toMatch(/has 2 volumes: .* Release .* Destroy .* kubectl patch/);
    }
    return /kubectl patch model.*/.exec(refusals[1].stderr)?.[0] ?? '';
  };
  model.forget();
  await expectRefusals(0);
  await model.patch(models, model.name, { spec: { removal: { force: true } } });
  await expectRefusals(0);
  expect([...model.hooks('sql/0'), ...model.hooks('sql/1')]).toEqual([]);
  await model.patch(models, model.name, { spec: { removal: null } });
  await model.change('sql', { scale: 0 });
  await model.ready();
  await succeed('sh', ['-c', await expectRefusals(2)]);

  const heir = await newModel();
  const read =
    'note by-label "$(secret-get --label root)"; note by-id "$(secret-get "$(relation-get -r 0 --app password db)" password)"';
  heir.on('db', 'start', read);
  await heir.apply(
    heir.application('db', withStore(sql), { scale: 2, storage: { data: { volumes: names.toReversed() } } }),
  );
  await heir.reaches(applications, 'db', { kind: 'waiting', reason: 'VolumeNotReleased' });
  await kubectl('delete', 'model', model.name);
  await expectReleased(model, names);
  expect(await model.list(claims)).toEqual([]);
  await kube.remove(namespaces, { name: model.name });

  await heir.reaches(applications, 'db', { kind: 'stalled', reason: 'ImportNotAllowed', message: 'allowVolumesFrom' });
  expect(await heir.podUids()).toEqual({});
  await heir.patch(models, heir.name, { spec: { allowVolumesFrom: [model.name] } });
  await heir.ready();
  expect([await readFile(heir, 'db/0'), await readFile(heir, 'db/1')]).toEqual(['sql/1\n', 'sql/0\n']);
  expect((await heir.ran(await heir.leader('db'), 'start')).notes).toEqual({
    'by-label': 'password: s3cret',
    'by-id': 's3cret',
  });
  await until(async () => expect(await model.state()).toEqual([]));

  await heir.apply(heir.application('thief', withStore(), { storage: { data: { volumes: [names[0]] } } }));
  await heir.reaches(applications, 'thief', { reason: 'VolumeNotReleased', message: names[0] });
}, 400_000);

test.concurrent('Destroy runs every teardown hook with pod and secrets intact, however slow, counts down and leaves nothing', async ({
  newModel,
}) => {
  const model = await newModel({ allowTrust: 'Cluster', removal: { storage: 'Destroy' } });
  model.on('*', 'leader-elected', `secret-add --label own key=kept; ${writeOwnName}`);
  model.on('*', /detaching|departed|broken|stop|remove/, 'note found "$(secret-get --label own) $(cat /data/file)"');
  // Twice a pod's grace period, and as long as force would wait.
  model.on('web', 'db-relation-broken', 'sleep 61');
  await model.apply(
    model.application('web', withStore(web), { trust: 'Cluster' }),
    model.application('sql', withStore(sql)),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const setUp = model.calls.length;
  const hook = model.hold('sql', 'stop');
  await model.remove(models, model.name);
  await model.reaches(models, model.name, { reason: 'Removing', message: /2 applications, .*2 volumes left/ });
  await model.apply(model.application('late', {}));
  hook.release();
  await model.reaches(models, model.name, {
    message: /1 application, .*1 volume left.*web\/0 is running db-relation-broken/,
  });
  expect((await model.get(applications, 'web')).status?.operation).toMatchObject({ kind: 'Remove', step: 'units' });

  await model.gone(models, model.name);
  for (const [unit, remote] of [
    ['web/0', 'sql/0'],
    ['sql/0', 'web/0'],
  ]) {
    const calls = model.calls.slice(setUp).filter((call) => call.unit === unit);
    expect(calls.map(({ label }) => label)).toEqual([
      'data-storage-detaching',
      `db-relation-departed ${remote}`,
      'db-relation-broken',
      'stop',
      'remove',
    ]);
    expect(calls.map(({ notes }) => notes.found)).toEqual(Array(5).fill(`key: kept ${unit}`));
  }
  expect(model.hooks('late/0')).toEqual([]);
  expect(await inventory(model)).toEqual([]);
}, 400_000);

test.concurrent('a deleted namespace goes, and its undecided volumes survive as released', async ({
  model,
  newModel,
}) => {
  model.on('sql', 'start', `${writeOwnName}; secret-add --label root password=s3cret`);
  await model.apply(
    model.application('web', withStore(web), { removal: { storage: 'Destroy' } }),
    model.application('sql', withStore(sql)),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const [[doomed], names] = [await volumesOf(model, 'web'), await volumesOf(model, 'sql')];
  await using _ = discard(names);

  await kube.remove(namespaces, { name: model.name });
  await model.gone(namespaces, model.name);
  await expectReleased(model, names);
  expect(await model.find(volumes, doomed)).toBeUndefined();
  await model.reaches(models, model.name, { reason: 'NamespaceNotFound' });

  const heir = await newModel({ allowVolumesFrom: [model.name] });
  await heir.apply(heir.application('sql', withStore(sql), { storage: { data: { volumes: names } } }));
  await heir.ready();
  expect(await heir.exec('sql/0', 'cat /data/file; secret-get --label root')).toBe('sql/0\npassword: s3cret');
}, 400_000);

test.concurrent('scaling down keeps claims, data and secrets, and scaling up in mid-teardown gives fresh units', async ({
  model,
}) => {
  const scale = (replicas: number) => model.change('sql', { scale: replicas });
  model.on('sql', 'install', writeOwnName);
  model.on('sql', 'replicas-relation-departed', 'note goal "$(goal-state --format=json)"');
  await model.apply(model.application('sql', withStore(sql)));
  await model.ready();
  await model.exec('sql/0', 'relation-set -r 0 --app kept=yes; secret-add --label root password=s3cret');
  await scale(3);
  await model.ready();
  const names = await volumesOf(model, 'sql');

  const setUp = model.calls.length;
  const since = (unit: string) => model.calls.slice(setUp).filter((call) => call.unit === unit);
  const survivor = model.hold('sql/0', 'replicas-relation-departed');
  const leaver = model.hold('sql/2', 'stop');
  await scale(1);
  await Promise.all([survivor.reached, leaver.reached, model.ran('sql/1', 'remove')]);
  survivor.release();
  await until(async () =>
    expect((await model.get(applications, 'sql')).status?.operation).toMatchObject({ kind: 'ScaleDown' }),
  );
  const pods = await model.podUids();
  expect(Object.keys(pods)).toEqual(['sql-0', 'sql-1', 'sql-2']);
  await until(() => expect(since('sql/0').filter(({ ended }) => ended)).toHaveLength(2));
  expect(since('sql/0').map(({ label, env }) => [label, env.JUJU_DEPARTING_UNIT])).toEqual([
    ['replicas-relation-departed sql/1', 'sql/1'],
    ['replicas-relation-departed sql/2', 'sql/2'],
  ]);
  for (const unit of ['sql/1', 'sql/2']) {
    const departures = since(unit).filter(({ hook }) => hook.endsWith('departed'));
    expect(departures.map(({ env }) => env.JUJU_DEPARTING_UNIT)).toEqual([unit, unit]);
    const { units } = JSON.parse(departures[0].notes.goal);
    expect([units[unit].status, units['sql/0'].status === 'dying']).toEqual(['dying', false]);
  }

  await scale(2);
  await model.reaches(applications, 'sql', { reason: 'Removing' });
  leaver.release();
  await model.ready();
  expect(await model.podUids()).toEqual({
    'sql-0': pods['sql-0'],
    'sql-1': expect.not.stringMatching(pods['sql-1'] ?? ''),
  });
  expect(await readFile(model, 'sql/1')).toBe('sql/1\nsql/1\n');
  expect(model.hooks('sql/0').slice(-2)).toEqual(['replicas-relation-joined sql/1', 'replicas-relation-changed sql/1']);
  expect((await model.get(applications, 'sql')).status).toMatchObject({ volumes: { total: 3, detached: 1 } });
  expect((await model.get(applications, 'sql')).status?.operation).toBeUndefined();

  await scale(0);
  await model.ready();
  expect(await model.podUids()).toEqual({});
  await scale(1);
  await model.ready();
  expect(await volumesOf(model, 'sql')).toEqual(names);
  expect(await model.exec('sql/0', 'cat /data/file; relation-get -r 0 --app kept sql; secret-get --label root')).toBe(
    'sql/0\nsql/0\nyes\npassword: s3cret',
  );
  checkHookOrder(model.calls, { committed: true });
}, 400_000);
