// Ready means working, and anything else says why: in conditions, and in `status`, `why` and every wait.
import { mkdirSync, writeFileSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sha256 } from '../../../src/api/digest.ts';
import { packFolder } from '../../../src/charm/archive.ts';
import { applications, configMaps, models, relations, roleBindings, roles } from '../../../src/kube/resources.ts';
import { hookline as inThisProcess } from '../../cli/hookline.ts';
import { kube, kubectl, type Ran, until } from '../../support/cluster.ts';
import { scrape } from '../../support/metrics.ts';
import { sql, type TestModel, test, web } from '../../support/model.ts';
import { freePort, Shard } from '../../support/operator.ts';
import { setPartition } from '../gitops/fixtures.ts';

let previous: Promise<unknown> = Promise.resolve();

/** Runs after the commands that other tests have started, since each borrows this process's streams. */
function hookline(model: TestModel, line: string): Promise<Ran> {
  const ran = previous.then(() => inThisProcess('-n', model.name, ...line.split(' ')));
  previous = ran;
  return ran;
}

async function printed(model: TestModel, line: string): Promise<string> {
  const { code, stdout, stderr } = await hookline(model, line);
  expect(code, `hookline ${line}: ${stderr}`).toBe(0);
  return stdout;
}

const scratch = () => mkdtempDisposable(join(tmpdir(), 'hookline-test-'));

/** Writes one revision of the charm `db` as a folder. */
async function charmFolder(model: TestModel, parent: string, revision: number) {
  const path = join(parent, String(revision));
  mkdirSync(path);
  for (const [name, text] of Object.entries(model.files('db', { revision })))
    writeFileSync(join(path, name), text, { mode: 0o755 });
  return { path, upload: sha256(await packFolder(path)) };
}

test.concurrent("what the leader says of its application counts, and is shown beside Hookline's own words", async ({
  model,
}) => {
  await model.apply(model.application('db'));
  await model.ready();
  await model.exec('db/0', 'status-set active; status-set --application blocked "Run resume-refresh on leader"');
  await model.reaches(applications, 'db', { kind: 'waiting', reason: 'Blocked', message: 'Run resume-refresh' });
  await model.reaches(models, model.name, { kind: 'waiting', message: /Application db: .*Run resume-refresh/ });

  await model.change('db', { paused: true });
  await model.reaches(applications, 'db', { reason: 'Paused', message: /^paused.*Run resume-refresh/ });
  await model.change('db', { paused: null });

  await setPartition(model, 'db', 1);
  await model.apply(model.application('db', { revision: 2 }));
  const both = /paused at 1.*Run resume-refresh on leader/;
  await model.reaches(applications, 'db', { reason: 'RolloutPaused', message: both });
  expect(await printed(model, 'status')).toMatch(
    /^db +blocked .*paused at 1.*Run resume-refresh.* \(not ready for \d+[sm]\)$/m,
  );
  expect(await printed(model, 'why db')).toMatch(both);

  // With no unit left, nobody could take those words back.
  await setPartition(model, 'db', 0);
  await model.change('db', { scale: 0 });
  await model.ready();
  expect((await model.get(applications, 'db')).status?.workload?.state).toBe('unknown');
});

test.concurrent('a failed hook does not hide a charm that cannot be had, and neither fails the fix', async ({
  newModel,
}) => {
  const model = await newModel({ retryHooks: false });
  await using dir = await scratch();
  const [broken, fixed] = await Promise.all([1, 2].map((revision) => charmFolder(model, dir.path, revision)));
  model.on('db', 'start', '[ "$REVISION" = 2 ]');
  await printed(model, `deploy ${broken.path}`);
  await model.reaches(applications, 'db', { kind: 'stalled', reason: 'HookFailed' });

  await model.change('db', { charm: { upload: fixed.upload } });
  await model.reaches(applications, 'db', { reason: 'CharmUnavailable', message: /no whole upload.*hook failed/ });
  expect(await printed(model, `deploy ${fixed.path} --wait`)).toContain('application/db is ready');
});

test.concurrent('the spec of an earlier upload can be put back, in a rollout and after one', async ({ model }) => {
  await using dir = await scratch();
  const [first, broken, third] = await Promise.all([1, 2, 3].map((one) => charmFolder(model, dir.path, one)));
  const putBack = async () => {
    await model.change('db', { charm: { upload: first.upload } });
    expect(await printed(model, 'wait db --timeout 2m')).toContain('is ready');
    expect(model.callsOf('db/0').at(-1)?.env.REVISION).toBe('1');
  };
  model.on('db', 'upgrade-charm', '[ "$REVISION" != 2 ]');
  await printed(model, `deploy ${first.path} --wait`);
  await printed(model, `deploy ${broken.path}`);
  await model.reaches(applications, 'db', { reason: 'HookFailed' });
  const manifest = join(dir.path, 'old.json');
  writeFileSync(manifest, JSON.stringify({ ...model.application('db'), spec: { charm: { upload: first.upload } } }));
  expect(await printed(model, `plan -f ${manifest}`)).not.toContain('not at hand');
  await putBack();

  await printed(model, `deploy ${third.path} --wait`);
  await putBack();
});

test.concurrent('a Relation names the fault that holds it up, and is not Ready while one of its hooks fails', async ({
  model,
}) => {
  const mend = model.on('sql', 'install', 'exit 4');
  await model.apply(model.application('web', web), model.application('sql', sql), model.relation('r', ['web', 'sql']));
  await model.reaches(relations, 'r', { reason: 'Joining', message: /sql\/0: hook failed: "install"/ });
  mend();
  await model.ready();

  const mendAgain = model.on('web', 'db-relation-changed', 'exit 5');
  await model.exec('sql/0', 'relation-set -r "$(relation-ids db)" role=primary');
  await model.reaches(relations, 'r', { reason: 'UnitFailed', message: /web\/0: hook failed: "db-relation-changed"/ });
  await model.reaches(models, model.name, { message: /^Application web: .*; also not ready: Relation r$/ });
  mendAgain();
  await model.ready();
});

test.concurrent('a Model is not Ready while its namespace is being deleted', async ({ model }) => {
  const metadata = { namespace: model.name, name: 'held', finalizers: ['example.org/hold'] };
  await kube.create(configMaps, { metadata });
  await model.ready();
  await kubectl('delete', `namespace/${model.name}`, '--wait=false');
  await model.reaches(models, model.name, { kind: 'waiting', reason: 'NamespaceTerminating' });
  await kube.patch(configMaps, metadata, { metadata: { finalizers: null } });
});

test.concurrent('with no active operator nothing reads as ready, for a tenant either', async () => {
  await using shard = await Shard.create();
  await using dir = await scratch();
  let operator = shard.start();
  const model = await shard.newModel();
  await model.apply(model.application('db', {}, { scale: 0 }));
  await model.ready();

  // The chart's own grant, as it would be for this state namespace.
  const grant = { name: 'hookline-lease-reader', namespace: 'hookline-state' };
  const metadata = { ...grant, namespace: shard.stateNamespace };
  await kube.create(roles, { ...(await kube.get(roles, grant)), metadata });
  const inModel = (...args: string[]) => kubectl('-n', model.name, 'create', ...args);
  const kinds = ['applications', 'relations', 'units'].map((kind) => `${kind}.hookline.dev`);
  await inModel('role', 'tenant', '--verb=get,list', `--resource=${kinds.join()}`);
  await inModel('rolebinding', 'tenant', '--role=tenant', `--serviceaccount=${model.name}:default`);
  const config = JSON.parse(await kubectl('config', 'view', '--flatten', '--minify', '-o=json'));
  config.users[0].user = { token: (await until(() => inModel('token', 'default'))).trim() };
  writeFileSync(join(dir.path, 'config'), JSON.stringify(config));
  const asTenant = `--kubeconfig ${join(dir.path, 'config')}`;
  expect(await hookline(model, `wait db ${asTenant}`)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('cannot tell whether the operator is active'),
  });
  await kube.create(roleBindings, {
    ...(await kube.get(roleBindings, grant)),
    metadata,
  });

  const absent = /no operator is active/;
  const gaveUp = { code: 1, stderr: expect.stringMatching(absent) };
  await operator.stop('SIGTERM');
  expect(await hookline(model, `wait db --timeout 0s ${asTenant}`)).toMatchObject(gaveUp);
  expect(await hookline(model, `wait model/${model.name} --timeout 0s`)).toMatchObject(gaveUp);
  expect(await hookline(model, 'scale db 0 --wait --timeout 0s')).toMatchObject(gaveUp);
  expect(await printed(model, `why db ${asTenant}`)).toMatch(/^application db is not ready: no operator is active/);
  expect(await printed(model, `why ${asTenant}`)).toMatch(/^model \S+ is not ready: no operator is active/);
  expect(await printed(model, `status ${asTenant}`)).toMatch(absent);
  expect(JSON.parse(await printed(model, 'status -o json'))).toMatchObject({
    model: { ready: false, reason: 'NoOperator' },
    applications: [{ ready: false, reason: 'NoOperator', workload: { state: 'unknown' } }],
  });

  // One that holds the Lease, but cannot list the ledgers, is no better.
  const [proxy, healthPort] = [await shard.newProxy(), await freePort()];
  const ledgers = { verb: 'list', resource: 'secrets', namespace: shard.stateNamespace } as const;
  const mend = proxy.answer(500, ledgers);
  operator = shard.start({ kubeconfig: proxy.kubeconfig, settings: { healthPort } });
  await until(() => expect(proxy.count(ledgers)).toBeGreaterThan(0));
  expect((await scrape(healthPort)).hookline_active).toBe(0);
  expect(await printed(model, `why db ${asTenant}`)).toMatch(/not ready: the operator has yet to finish starting/);
  mend();
  expect(await printed(model, `wait db ${asTenant}`)).toContain('is ready');
  expect((await scrape(healthPort)).hookline_active).toBe(1);
  // A killed operator hands nothing back.
  await operator.stop('SIGKILL');
  await until(async () => expect(await hookline(model, 'wait db --timeout 0s')).toMatchObject(gaveUp));
});
