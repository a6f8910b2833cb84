import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { annotations, labels } from '../../../src/api/names.ts';
import { verdictOf } from '../../../src/api/verdict.ts';
import * as resources from '../../../src/kube/resources.ts';
import { kube, run, succeed, until } from '../../support/cluster.ts';
import { sql, type TestModel, test, web, withStore } from '../../support/model.ts';
import { Shard } from '../../support/operator.ts';
import { volumesOf } from '../../support/storage.ts';

const { actions, applications, claims, models, namespaces, pods, relations, secrets, volumes } = resources;
const folder = mkdtempSync(join(tmpdir(), 'hookline-backup-'));
afterAll(() => rmSync(folder, { recursive: true }));

const database = withStore({ ...sql, actions: { migrate: {} } });

/** Takes every object of the model out of the cluster behind the back of its operator. Only the disks stay. */
async function loseCluster(model: TestModel, shard: Shard): Promise<void> {
  const disks = (await model.list(claims)).map(({ spec }) => spec?.volumeName ?? '');
  const letGo = { metadata: { finalizers: null } };
  await model.patch(models, model.name, { ...letGo, spec: { removal: { storage: 'Release' } } });
  for (const kind of [applications, relations, actions] as resources.Resource<never>[]) {
    for (const { metadata } of await model.list<Parameters<typeof kube.create>[1]>(kind))
      await kube.patch(kind, metadata, letGo);
  }
  await model.remove(models, model.name);
  for (const { metadata } of await model.list(resources.statefulSets))
    await kube.remove(resources.statefulSets, metadata);
  for (const { metadata } of await model.list(pods)) await kube.remove(pods, metadata, { gracePeriodSeconds: 0 });
  await model.remove(namespaces, model.name);
  await model.gone(namespaces, model.name);
  for (const name of disks) await model.remove(volumes, name);
  for (const name of disks) await model.gone(volumes, name);
  for (const { metadata } of await kube.list(secrets, { namespace: shard.stateNamespace }))
    await kube.remove(secrets, metadata);
}

async function uidsIn(model: TestModel) {
  const objects = [
    await model.get(models, model.name),
    await model.get(namespaces, model.name),
    ...(await model.list(applications)),
    ...(await model.list(relations)),
    ...(await model.list(claims)),
    ...(await kube.list(volumes, { labelSelector: `${labels.model}=${model.name}` })),
  ];
  return objects.map(({ metadata }) => metadata.uid);
}

test.concurrent('a model comes back in a new cluster with its files, relations and secrets, and repeats nothing', async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const model = await shard.newModel();
  const file = join(folder, `${model.name}.yaml`);
  const state = ['--state-namespace', shard.stateNamespace];
  const admin = { ...web, options: { admin: { type: 'secret' } } };
  const metadata = { namespace: model.name, name: 'company-ca', labels: { [labels.readable]: 'true' } };
  await kube.create(resources.configMaps, { metadata, data: { 'ca.crt': 'ours' } });
  const pod = {
    volumes: [{ name: 'ca', configMap: { name: 'company-ca' } }],
    containers: { charm: { volumeMounts: [{ name: 'ca', mountPath: '/etc/company-ca' }] } },
  };
  await model.apply(
    model.readableSecret('admin', { password: 'earlier' }),
    model.application('sql', database),
    model.application('web', admin, { configFrom: { admin: { secretName: 'admin' } }, pod }),
    model.relation('web-db', ['web', 'sql']),
  );
  await succeed('hookline', ['update-secret', '-n', model.name, 'admin', 'password=from-the-user', ...state]);
  await model.ready();
  await model.exec(
    'sql/0',
    `echo rows >/data/table; db=$(relation-ids db); id=$(secret-add password=from-the-charm); secret-grant $id -r $db
     relation-set -r $db --app secret=$id; relation-set -r $db large="$(seq 5000)"; state-set n=1; leader-set l=1`,
  );
  model.on('sql', 'migrate', 'action-set tables=3');
  const finished = (await model.runAction('sql/0', 'migrate')).action.metadata.name;
  await model.ready();
  const look = async () => [
    await model.exec(
      'sql/0',
      'cat /data/table; state-get n; leader-get l; is-leader; storage-list; relation-ids replicas',
    ),
    await model.exec(
      'web/0',
      `db=$(relation-ids db); echo $db $JUJU_MODEL_UUID; relation-get -r $db large sql/0 | sha256sum
       secret-get $(relation-get -r $db --app secret sql) password; config-get admin; secret-get $(config-get admin) password`,
    ),
  ];
  const before = await look();
  expect(before.join('\n')).toMatch(/^rows\n1\n1\nTrue\n.*from-the-charm\nsecret:\w+\nfrom-the-user$/s);

  const running = model.hold('sql/0', 'migrate');
  await model.apply(model.action('running', { unit: 'sql/0', name: 'migrate' }));
  await running.reached;
  await model.apply(model.action('queued', { unit: 'sql/0', name: 'migrate' }));
  await model.reaches(actions, 'queued', { reason: 'Pending' });
  await succeed('hookline', ['backup', '-n', model.name, file, ...state]);
  expect(statSync(file).mode & 0o077).toBe(0);
  const oldUids = await uidsIn(model);

  await operator.stop();
  await loseCluster(model, shard);
  model.forget();
  await shard.start().serving;
  // As a Windows editor would save it.
  writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
  const restored = await run('hookline', ['restore', file, ...state]);
  expect(restored).toMatchObject({ code: 0, stderr: expect.stringMatching(/left out Actions .*: queued\n/) });

  await model.ready();
  expect(await look()).toEqual(before);
  expect(await model.exec('web/0', 'cat /etc/company-ca/ca.crt')).toBe('ours');
  const newUids = await uidsIn(model);
  expect(newUids).toHaveLength(oldUids.length);
  const [revision] = await kube.list(secrets, { namespace: model.name, labelSelector: labels.revisionOf });
  expect(revision).toMatchObject({
    metadata: { ownerReferences: [{ uid: (await model.get(secrets, 'admin')).metadata.uid }] },
    data: { password: btoa('earlier') },
  });
  expect(newUids.filter((uid) => oldUids.includes(uid))).toEqual([]);
  for (const unit of ['sql/0', 'web/0']) {
    expect(model.hooks(unit).slice(0, 3)).toEqual(['upgrade-charm', 'config-changed', 'start']);
    expect(
      model
        .hooks(unit)
        .slice(3)
        .filter((hook) => !hook.includes('-relation-changed')),
    ).toEqual([]);
  }
  await model.reaches(actions, 'running', { kind: 'stalled', message: 'cut off' });
  await model.reaches(actions, finished, { reason: 'Succeeded' });
  const { resultsSecret = '' } = (await model.get(actions, finished)).status ?? {};
  expect(await model.secretData(resultsSecret)).toMatchObject({ tables: '3' });

  const again = await run('hookline', ['restore', file, ...state]);
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining('nothing was changed') });
});

test.concurrent('a model that was removed comes back on its released volume, and on a claim that was made for it', async ({
  model,
}) => {
  const file = join(folder, `${model.name}.yaml`);
  await model.apply(model.application('sql', database, { scale: 2 }));
  await model.ready();
  await model.exec('sql/0', 'echo rows >/data/table; state-set n=1');
  const [, replaced] = await model.list(claims);
  await succeed('hookline', ['backup', '-n', model.name, file]);
  const released = (await volumesOf(model, 'sql')).sort().join(', ');
  const { stderr } = await run('hookline', ['destroy-model', model.name, '--release-storage']);
  expect(stderr).toContain(`left behind, to be imported later: PersistentVolume ${released}\n`);

  // As from a snapshot: the same name, and another volume.
  const { name, namespace } = replaced.metadata;
  await kube.create(claims, { metadata: { name, namespace }, spec: { ...replaced.spec, volumeName: undefined } });
  model.forget();
  await succeed('hookline', ['restore', file, '--paused']);
  expect(verdictOf(await model.get(applications, 'sql')).reason).toBe('Paused');
  expect(await model.list(pods)).toEqual([]);
  await succeed('kubectl', ['annotate', 'model', model.name, `${annotations.paused}-`]);

  await model.ran('sql/0', 'start');
  await model.ready();
  expect(await model.exec('sql/0', 'cat /data/table; state-get n')).toBe('rows\n1');
  expect(model.calls.map(({ hook }) => hook)).not.toContain('install');
  await until(async () => {
    const volume = await model.get(volumes, (await model.get(claims, name)).spec?.volumeName ?? '');
    expect(volume.metadata.name).not.toBe(replaced.spec?.volumeName);
    expect(volume.spec?.persistentVolumeReclaimPolicy).toBe('Retain');
  });
  await model.patch(volumes, replaced.spec?.volumeName ?? '', { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
});

const stateSecret = (name: string) => ({ namespace: 'hookline-state', name });

test.concurrent('lost ledgers and values go back in place from an older backup, and nothing is stopped', async ({
  newModel,
}) => {
  const model = await newModel({ removal: { storage: 'Destroy' } });
  const file = join(folder, `${model.name}.yaml`);
  await model.apply(
    model.application('sql', database),
    model.application('web', web),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  await model.exec(
    'sql/0',
    `echo rows >/data/table; db=$(relation-ids db); id=$(secret-add password=from-the-charm); secret-grant $id -r $db
     relation-set -r $db --app secret=$id; relation-set -r $db large="$(seq 5000)"`,
  );
  await model.exec('web/0', 'state-set n=1; leader-set l=1');
  await model.ready();
  await succeed('hookline', ['backup', '-n', model.name, file]);
  await model.change('web', { scale: 2, config: { title: 'Newer' } });
  await model.ran('web/1', 'db-relation-changed');
  await model.ready();
  const look = async () => [
    await model.podUids(),
    await model.exec('sql/0', 'cat /data/table; db=$(relation-ids db); echo $db; relation-list -r $db'),
    await model.exec(
      'web/0',
      `state-get n; leader-get l; config-get title; db=$(relation-ids db); relation-get -r $db large sql/0 | sha256sum
       secret-get $(relation-get -r $db --app secret sql) password`,
    ),
  ];
  const before = await look();
  await model.ready();
  model.forget();

  const names = await model.state();
  const matching = (pattern: RegExp) => names.filter((name) => pattern.test(name)).map(stateSecret);
  for (const ref of matching(/^model\./)) await kube.remove(secrets, ref);
  for (const ref of matching(/^application\.\w+\.web\./)) await kube.patch(secrets, ref, { data: { format: null } });
  for (const ref of matching(/^(unit|value)\.\w+\.sql\./)) await kube.remove(secrets, ref);
  await model.reaches(applications, 'web', { reason: 'LedgerMissing' });

  // While the spec cannot be taken in, the backup's older one must not take its place.
  await model.change('web', { config: { port: 'eighty' } });
  await succeed('hookline', ['restore', file, '--no-wait']);
  await model.reaches(applications, 'web', { reason: 'InvalidConfig' });
  await model.reaches(applications, 'sql', { kind: 'ready' });
  await model.change('web', { config: { port: null } });
  await model.ready();

  expect(await look()).toEqual(before);
  expect(await model.state()).toEqual(expect.arrayContaining(names));
  // Only sql/0 has forgotten something: that web/1 joined.
  expect(['web/0', 'web/1', 'sql/0'].map((unit) => model.hooks(unit))).toEqual([
    [],
    [],
    ['db-relation-joined web/1', 'db-relation-changed web/1'],
  ]);
});

test.concurrent('a restore whose volume was destroyed refuses, and makes nothing', async ({ newModel }) => {
  const model = await newModel({ removal: { storage: 'Destroy' } });
  const file = join(folder, `${model.name}.yaml`);
  await model.apply(model.application('sql', database));
  await model.ready();
  const [disk = ''] = await volumesOf(model, 'sql');
  await succeed('hookline', ['backup', '-n', model.name, file]);
  await succeed('hookline', ['destroy-model', model.name]);
  await model.gone(volumes, disk);

  expect(await run('hookline', ['restore', file, '--no-wait'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`cannot restore volume ${disk}: it is gone`),
  });
  expect([await model.find(models, model.name), await model.find(volumes, disk)]).toEqual([undefined, undefined]);
});
