// From the last release to this checkout: its real chart, operator, agent and command, and the manual's own steps.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { scratchDir } from '../../scripts/image/layer.ts';
import { lastRelease } from '../../scripts/last-release.ts';
import { checkout } from '../../scripts/tools.ts';
import { applications, models, pods, statefulSets } from '../../src/kube/resources.ts';
import { kubectl, run, succeed, until } from '../support/cluster.ts';
import { sql, type TestModel, test, web, withStore } from '../support/model.ts';
import { volumesOf } from '../support/storage.ts';

const release = await lastRelease();
const installation = ['hookline', '--namespace', 'hookline-system'];
const tagOf = (image = '') => image.trim().split(':')[1];
const oldCommand = (...args: string[]) => succeed('node', [join(release, 'dist/cli/hookline.mjs'), ...args]);

/** In place of this checkout's. Gives its image. */
async function installRelease(): Promise<string> {
  const load = [join(checkout, 'scripts/cluster/main.ts'), 'hookline-image', '--source', release];
  const image = (await succeed('node', [...load, '--dist', join(release, 'dist')])).trim();
  const local = JSON.parse(await succeed('helm', ['get', 'values', ...installation, '--output=json']));
  const values = { image: { ...local.image, tag: tagOf(image) }, charmBases: local.charmBases };
  await succeed('helm', ['uninstall', ...installation, '--no-hooks', '--wait', '--cascade=foreground']);
  const chart = join(release, 'charts/hookline');
  await succeed('helm', ['install', ...installation, chart, '--wait', '--values', '-'], JSON.stringify(values));
  return image;
}

async function upgradeByTheManual(): Promise<void> {
  const [command = ''] = /^helm upgrade .*/m.exec(readFileSync(join(checkout, 'docs/upgrades.md'), 'utf8')) ?? [];
  const withOurs = command.replace(/(?<=image\.tag=)\S+/, tagOf(process.env.HOOKLINE_IMAGE));
  await succeed('sh', ['-ec', `cd "$0"; ${withOurs}`, checkout]);
}

const database = withStore({ ...sql, actions: { migrate: {} } });
const workload = { containers: { app: { resource: 'image' } }, resources: { image: { type: 'oci-image' } } };
const front = {
  ...web,
  options: { ...web.options, admin: { type: 'secret' } },
  metadata: { ...web.metadata, ...workload },
};
const frontSpec = { resources: { image: { image: 'localhost/busybox:1' } } };

const fillDatabase = `echo rows >/data/table
  secret-add --label root password=of-the-application; secret-add --owner unit --label disk key=of-the-unit`;
const readDatabase = 'cat /data/table; secret-get --label root; secret-get --label disk';
const filled = 'rows\npassword: of-the-application\nkey: of-the-unit';

async function deployRelated(model: TestModel): Promise<void> {
  await model.apply(
    model.application('sql', database, { scale: 2 }),
    model.readableSecret('admin', { password: 'of-the-user' }),
    model.application('web', front, {
      ...frontSpec,
      config: { port: 8080 },
      configFrom: { admin: { secretName: 'admin' } },
    }),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  await model.exec('sql/0', 'state-set n=1; relation-set -r $(relation-ids db) large="$(seq 5000)"');
  await model.exec(
    await model.leader('sql'),
    `${fillDatabase}; leader-set l=1; db=$(relation-ids db); id=$(secret-add password=granted)
     secret-grant $id -r $db; relation-set -r $db --app secret=$id`,
  );
  await model.ready();
}

/** What the charms of `deployRelated` can see. */
async function look(model: TestModel): Promise<string[]> {
  return [
    await model.exec(await model.leader('sql'), `${readDatabase}; leader-get l; storage-list`),
    await model.exec('sql/0', 'state-get n; relation-list -r $(relation-ids replicas)'),
    await model.exec(
      'web/0',
      `db=$(relation-ids db); echo $db $JUJU_MODEL_UUID; config-get port; relation-get -r $db large sql/0 | sha256sum
       config-get admin; secret-get $(config-get admin) password; secret-get $(relation-get -r $db --app secret sql) password`,
    ),
  ];
}

async function deployDatabase(model: TestModel, name: string): Promise<string[]> {
  await model.apply(model.application(name, database, { removal: { storage: 'Release' } }));
  await model.ran(`${name}/0`, 'start');
  await model.exec(`${name}/0`, fillDatabase);
  return volumesOf(model, name);
}

/** Runs this checkout's command as somebody with the role `view`, and what a tenant had to be given before the chart had roles. */
async function viewerOf(model: TestModel, kubeconfig: string) {
  const create = (...args: string[]) => kubectl('create', '-n', model.name, ...args);
  const kinds = ['applications', 'relations', 'units'].map((kind) => `${kind}.hookline.dev`);
  const subject = `--serviceaccount=${model.name}:viewer`;
  await create('serviceaccount', 'viewer');
  await create('role', 'own', '--verb=get,list', `--resource=${kinds.join()}`);
  await create('rolebinding', 'own', '--role=own', subject);
  await create('rolebinding', 'view', '--clusterrole=view', subject);
  const config = JSON.parse(await kubectl('config', 'view', '--flatten', '--minify', '-o=json'));
  config.users[0].user = { token: (await create('token', 'viewer')).trim() };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return (line: string, input?: object) =>
    run('hookline', ['--kubeconfig', kubeconfig, '-n', model.name, ...line.split(' ')], JSON.stringify(input));
}

/** All that a restart or a roll would change. */
const workloadsOf = async (model: TestModel) => ({
  pods: await model.podUids(),
  restarts: (await model.list(pods)).map(({ status }) => status?.containerStatuses?.map((one) => one.restartCount)),
  generations: (await model.list(statefulSets)).map(({ metadata }) => metadata.generation),
  leader: await model.leader('sql'),
});

test('an upgrade from the last release disturbs no charm, and keeps its volumes and backups of use', async ({
  newModel,
}) => {
  using folder = scratchDir();
  const backupFile = join(folder.path, 'removed.yaml');
  const oldImage = await installRelease();
  const [live, removed] = [await newModel({ updateStatusInterval: '2s' }), await newModel()];
  const [released] = await Promise.all([deployDatabase(live, 'archive'), deployDatabase(removed, 'sql')]);
  await oldCommand('backup', '-n', removed.name, backupFile);
  await Promise.all([
    oldCommand('remove', '-n', live.name, 'archive').then(() => deployRelated(live)),
    oldCommand('destroy-model', removed.name, '--release-storage'),
  ]);
  await live.gone(applications, 'archive');
  await removed.gone(models, removed.name);
  const seen = await look(live);
  expect(seen.join('\n')).toMatch(new RegExp(`^${filled}\n1\n.*\n8080\n.*\nof-the-user\ngranted$`, 's'));
  const workloads = await workloadsOf(live);
  const units = ['sql/0', 'sql/1', 'web/0'];

  const viewer = await viewerOf(live, join(folder.path, 'viewer'));
  const plan = () => viewer('plan -f -', live.application('sql', database, { scale: 3 }));
  expect(await viewer('status')).toMatchObject({ code: 0, stdout: expect.stringContaining('sql/1') });
  // This checkout's CRDs have been kept, as after a rollback. The release itself lacks one of them.
  expect(await plan()).toMatchObject({ code: 1, stderr: expect.stringContaining("unless Hookline's chart is older") });
  await kubectl('delete', 'crd', 'inspections.hookline.dev');
  await until(async () => expect((await plan()).stderr).toContain("this cluster's Hookline is older"));

  live.forget();
  await upgradeByTheManual();
  await until(async () => {
    const agents = (await live.list(applications)).map(({ status }) => status?.agent);
    expect(agents).toEqual([0, 1].map(() => ({ image: oldImage, outdated: true })));
  });
  // A unit gets `update-status` only when it is owed no other hook.
  const ticks = (unit: string) => live.callsOf(unit, 'update-status').length;
  for (const [unit, before] of units.map((unit) => [unit, ticks(unit)] as const))
    await until(() => expect(ticks(unit)).toBeGreaterThan(before + 1));
  await live.ready();
  expect(units.flatMap((unit) => live.hooks(unit))).toEqual([]);
  expect(await look(live)).toEqual(seen);

  expect(await plan()).toMatchObject({ code: 0, stdout: expect.stringContaining('sql/2') });

  // The old agents go on working.
  live.on('web', 'config-changed', 'relation-set -r "$(relation-ids db)" title="$(config-get title)"');
  live.on('sql', 'db-relation-changed', 'note title "$(relation-get title)"');
  live.on('sql', 'migrate', 'action-set tables=3');
  await succeed('hookline', ['config', '-n', live.name, 'web', 'title=Upgraded']);
  expect((await live.ran('sql/1', 'db-relation-changed')).notes).toEqual({ title: 'Upgraded' });
  await live.ready();
  const heard = ['db-relation-changed web/0'];
  expect(units.map((unit) => live.hooks(unit))).toEqual([heard, heard, ['config-changed']]);
  expect(await live.runAction('sql/0', 'migrate')).toMatchObject({ phase: 'Succeeded', results: { tables: '3' } });

  // A charm compares the id in the hook with the one in its option.
  await live.apply(live.readableSecret('admin', { password: 'changed' }));
  const { env } = await live.ran('web/0', 'secret-changed');
  expect(await live.exec('web/0', 'config-get admin; secret-get $(config-get admin) password --refresh')).toBe(
    `${env.JUJU_SECRET_ID}\nchanged`,
  );

  // Under them too a hook that is killed has failed, and one that hangs can be ended.
  const mishaps = ['kill -KILL $$', 'sleep 1000'];
  live.on('web', 'config-changed', () => mishaps.shift());
  await live.change('web', { config: { port: 8081 } });
  await live.reaches(applications, 'web', { reason: 'HookFailed', message: /SIGKILL.*running config-changed for/ });
  await succeed('hookline', ['interrupt', '-n', live.name, 'web/0', '--skip']);
  await live.ready();
  expect((await live.unit('web/0'))?.history?.filter(({ outcome }) => outcome !== 'succeeded')).toMatchObject([
    { outcome: 'failed', cause: 'killed by SIGKILL' },
    { outcome: 'failed', cause: expect.stringContaining('interrupted by hand') },
    { outcome: 'skipped' },
  ]);
  expect(await workloadsOf(live)).toEqual(workloads);
  const attached = await run('hookline', ['exec', '-i', '-n', live.name, 'web/0', 'cat'], '');
  expect(attached).toMatchObject({ code: 1, stderr: expect.stringContaining('is too old for this') });

  // What the old release left: a pod template, a released volume and a backup.
  const leader = await live.leader('sql');
  removed.forget();
  await Promise.all([
    kubectl('delete', 'pod', leader.replace('/', '-'), '-n', live.name),
    live.apply(live.application('archive', database, { storage: { data: { volumes: released } } })),
    succeed('hookline', ['restore', backupFile, '--timeout', '150s']),
  ]);
  await Promise.all([live.ran(leader, 'start'), live.ran('archive/0', 'start'), removed.ran('sql/0', 'start')]);
  await Promise.all([live.ready(), removed.ready()]);
  expect(await live.exec(leader, readDatabase)).toBe(filled);
  expect(await live.exec('archive/0', readDatabase)).toBe(filled);
  expect(await removed.exec('sql/0', readDatabase)).toBe(filled);
  expect(removed.hooks('sql/0')).not.toContain('install');
}, 600_000);
