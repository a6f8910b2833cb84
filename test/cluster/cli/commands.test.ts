// One model's life through the command line. The tests build on each other, to share the pods.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { packFiles } from '../../../src/charm/archive.ts';
import { actions, applications, models, relations, secrets, volumes } from '../../../src/kube/resources.ts';
import { folderOf, hookline, objectsIn, printed, refusal } from '../../cli/hookline.ts';
import { startCharmhub } from '../../support/charmhub.ts';
import { kube, nodeIp, succeed, until } from '../../support/cluster.ts';
import { sql, TestModel, web, withStore } from '../../support/model.ts';

const model = new TestModel();
await model.start();
afterAll(() => model.destroy());

const words = (line: string) => ['-n', model.name, ...line.split(' ')];
const ok = (line: string, ...more: string[]) => printed(...words(line), ...more);
const refused = (line: string, ...more: string[]) => refusal(...words(line), ...more);
const data = async (line: string) => JSON.parse(await ok(`${line} -o json`));

/** The built command in a process of its own, for what goes on until it is interrupted. */
function started(line: string) {
  const child = spawn('hookline', words(line));
  onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  let text = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      text += chunk;
    });
  }
  return {
    prints: (pattern: RegExp) => until(() => expect(text).toMatch(pattern)),
    async interrupt() {
      child.kill('SIGINT');
      return { code: (await closed)[0], text };
    },
  };
}

const metadata = { ...web.metadata, resources: { page: { type: 'file', filename: 'index.html' } } };
const webFolder = (revision = 1) => folderOf(model.files('web', { ...web, metadata, revision }))();
const page = (text: string) => `page=${folderOf({ page: text })('page')}`;
const uploads = async () => (await model.list(secrets)).filter(({ type }) => type === 'hookline.dev/charm');

test('add-model makes the namespace and the Model, and may be repeated', async () => {
  expect(await refused('deploy', webFolder())).toContain(`hookline add-model ${model.name}`);
  expect(await ok(`add-model ${model.name}`)).toBe(`model/${model.name} created\n`);
  expect(await ok(`add-model ${model.name}`)).toBe(`model/${model.name} unchanged\n`);
  await model.patch(models, model.name, { spec: { retryHooks: false } });
});

test('a deploy that the operator refuses leaves nothing behind', async () => {
  expect(await refused('deploy --trust cluster --resource', page('refused'), webFolder())).toMatch(
    /nothing has changed: .*allowTrust/,
  );
  expect(await model.list(applications)).toEqual([]);
  expect(await uploads()).toEqual([]);
});

test('deploy takes a folder and a .charm, and integrate relates them', async () => {
  model.on('sql', 'db-relation-joined', 'relation-set --app password=hunter2; relation-set role=primary');
  const packed = await packFiles(model.files('sql', withStore({ ...sql, actions: { backup: {} } })));
  expect(await ok('deploy --config port=80 --resource', page('first'), webFolder())).toBe('application/web created\n');
  await ok('deploy --storage data=1G', folderOf({ 'sql.charm': packed })('sql.charm'));
  expect(await refused('integrate web sqll')).toMatch(/no application "sqll"; did you mean "sql"/);
  expect(await ok('integrate web sql')).toBe('relation/web-sql created\n');
  expect(await ok(`wait web relation/web-sql sts/sql model/${model.name}`)).toMatch(/^(\S+ is ready: .*\n){4}$/);
  expect(await ok('integrate sql:db web')).toBe('relation/web-sql unchanged\n');
});

test('status, graph, history and show-relation show what runs', async () => {
  const status = await ok('status');
  expect(status).toMatch(/^web\/0\* +unknown +idle +[\d.]+$/m);
  expect(status).toMatch(/^web-sql +\d+ +web:db sql:db +sql +joined$/m);
  expect((await data('status')).applications).toMatchObject([
    { name: 'sql', ready: true, leader: 'sql/0' },
    { name: 'web', ready: true, scale: 1 },
  ]);
  expect(await ok('graph')).toContain('n1 ---|"db"| n0');

  expect(await ok('history web/leader')).toMatch(/^\S+ +install +\S+s +succeeded$/m);
  const history: { hook: string }[] = await data('history web/0');
  expect(history.map(({ hook }) => hook)).toEqual(model.callsOf('web/0').map(({ hook }) => hook));
  expect(await refused('history web/4')).toMatch(/no unit "web\/4"; did you mean "web\/0"/);

  expect((await data('show-relation web-sql')).ends).toContainEqual({
    application: 'sql',
    endpoint: 'db',
    data: { password: 'hunter2' },
    units: { 'sql/0': expect.objectContaining({ role: 'primary' }) },
  });
  expect(await data('show-relation web:cluster')).toMatchObject({ interface: 'web-peers' });
});

test('a tenant needs no right to Models or ledgers, except for databags', async () => {
  const inModel = (...args: string[]) => succeed('kubectl', ['-n', model.name, 'create', ...args]);
  const readable = '--resource=applications.hookline.dev,relations.hookline.dev,units.hookline.dev';
  await Promise.all([
    inModel('serviceaccount', 'tenant'),
    inModel('role', 'tenant', '--verb=get,list', readable),
    inModel('rolebinding', 'tenant', '--role=tenant', `--serviceaccount=${model.name}:tenant`),
  ]);
  const config = JSON.parse(await succeed('kubectl', ['config', 'view', '--flatten', '--minify', '-o=json']));
  config.users[0].user = { token: (await inModel('token', 'tenant')).trim() };
  const asTenant = ['--kubeconfig', folderOf({ config: JSON.stringify(config) })('config')];
  expect(await ok('status', ...asTenant)).toContain('web/0*');
  expect(await ok('config web port', ...asTenant)).toBe('80\n');
  expect(await refused('show-relation web-sql', ...asTenant)).toMatch(/cannot read the databags .* administrator/);
  expect(await refused('scale web 2', ...asTenant)).toMatch(/ask an administrator/);
});

test('config shows, sets and resets options, and its dry run writes nothing', async () => {
  expect(await data('config web')).toEqual({
    port: { value: 80, type: 'int', source: 'user' },
    title: { value: 'Blog', type: 'string', source: 'default' },
  });
  expect(await refused('config web port=high')).toMatch(/has the type int/);
  const [manifest] = objectsIn(await ok('config web title=no --dry-run -o yaml'));
  expect(manifest.spec.config).toEqual({ port: 80, title: 'no' });
  expect(await ok('config web title')).toBe('Blog\n');

  await ok('config web title=007 --reset port --wait');
  expect(JSON.parse(await ok('exec web/0 -- config-get --format=json'))).toEqual({ title: '007' });
});

test('exec gives the streams and the exit code of its command, and commits what it sets', async () => {
  expect(await hookline(...words('exec web/0 --'), 'echo $JUJU_UNIT_NAME; echo no >&2; exit 7')).toEqual({
    code: 7,
    stdout: 'web/0\n',
    stderr: 'no\n',
  });
  const { id } = await data('show-relation web-sql');
  await ok(`exec web/0 --relation ${id} -- relation-set`, 'said=two words');
  await until(async () => expect(await ok('show-relation web-sql')).toContain('said: two words'));
});

test('run prints results and progress, and fails when the action does', async () => {
  const stop = model.on('sql', 'backup', 'action-log copying; action-set file="$(action-get to.bucket)/1"');
  const { code, stdout, stderr } = await hookline(...words('run sql/leader backup to.bucket=b -o json'));
  expect({ code, results: JSON.parse(stdout) }).toMatchObject({ code: 0, results: { file: 'b/1' } });
  expect(stderr.match(/ copying$/gm)).toHaveLength(1);
  stop();
  onTestFinished(model.on('sql', 'backup', 'action-fail "disk full"'));
  expect(await refused('run sql/0 backup')).toMatch(/^action backup: .*disk full/);
  expect(await refused('run sql/0 Back_up')).toMatch(/did you mean "backup"/);
});

test('Ctrl-C cancels a running action', async () => {
  const before = (await model.list(actions)).length;
  const held = model.hold('sql', 'backup');
  const run = started('run sql/0 backup');
  await held.reached;
  expect(await run.interrupt()).toEqual({ code: 130, text: expect.stringMatching(/cancelled action\/sql-backup/) });
  await until(async () => expect(await model.list(actions)).toHaveLength(before));
  expect(await ok('exec sql/0 -- echo free')).toBe('free\n');
});

test("why leads to a failed hook's output, logs holds it, and resolve retries or skips it", async () => {
  const [watch, follow] = [started('status --watch'), started('logs --follow --tail 1 web')];
  await Promise.all([watch.prints(/web\/0\*/), follow.prints(/^web\/0 /)]);
  const stop = model.on('web', 'config-changed', String.raw`printf '\e[2Jno room\n' >&2; exit 3`);
  await ok('config web title=Broken');
  await model.reaches(applications, 'web', { reason: 'HookFailed' });
  const chain = /^application web is stalled: .*\n {2}unit web\/0 .*config-changed.*\n {4}\| .*no room\n/;
  const why = await until(async () => {
    const text = await ok('why web/0');
    expect(text).toMatch(chain);
    return text;
  });
  expect(await refused('wait web')).toMatch(/is stalled: .*hook failed/);
  expect(await refused('wait later --timeout 0s')).toMatch(/^gave up waiting .*does not exist yet/);
  expect(await ok('history web/0')).toMatch(/config-changed .* failed \(exit code 3\)\n$/);

  await Promise.all([watch.prints(/error +error .* hook failed/), follow.prints(/stderr: .*no room/)]);
  for (const { code, text } of await Promise.all([watch.interrupt(), follow.interrupt()])) {
    expect(code).toBe(130);
    expect(text + why).not.toContain('\x1b');
  }
  const merged = (await ok('logs')).trimEnd().split('\n');
  expect(merged.map((line) => line.split(' ')[0]).join(' ')).toMatch(/web\/0 sql\/0 .*web\/0$/);
  expect(await ok('logs web/0 --level error')).toMatch(/^(web\/0 \S+ ERROR .*\n)+$/);

  model.forget();
  expect(await refused('resolve web/0')).toMatch(/^config-changed failed again on web\/0/);
  expect(await ok('resolve web/0 --skip')).toBe('web/0 skipped config-changed\n');
  expect(await ok('wait web')).toContain('is ready');
  expect(model.hooks('web/0')).toEqual(['config-changed']);
  stop();
  expect(await refused('resolve web/0')).toContain('nothing to resolve');
});

test('a terminal gets colour unless NO_COLOR is set, and never a control from a charm', async () => {
  const inTerminal = (settings: string, line: string) =>
    succeed('script', [
      '-qec',
      `env -u NO_COLOR -u CI TERM=xterm ${settings} hookline -n ${model.name} ${line}`,
      '/dev/null',
    ]);
  const [coloured, plain, executed] = await Promise.all([
    inTerminal('', 'status'),
    inTerminal('NO_COLOR=1', 'status'),
    inTerminal('', String.raw`exec web/0 -- printf 'a\033[2Jb'`),
  ]);
  expect(coloured).toContain('\x1b[32midle');
  expect(plain).toContain('idle');
  expect(plain).not.toContain('\x1b');
  expect(executed).toContain('a\ufffd[2Jb');
});

test('deploy again refreshes, keeps the settings, and drops the old upload', async () => {
  expect(await ok('deploy', webFolder())).toBe('application/web unchanged\n');
  expect(await ok('exec web/0 --', 'cat $(resource-get page)')).toBe('first');
  expect(await ok('deploy --wait --resource', page(''), webFolder(2))).toMatch(
    /^application\/web configured\n.* is ready/,
  );
  expect(model.callsOf('web/0', 'upgrade-charm')).toMatchObject([{ env: { REVISION: '2' } }]);
  expect(await ok('config web title')).toBe('Broken\n');
  expect(await ok('exec web/0 --', 'wc -c < $(resource-get page)')).toBe('0\n');
  expect(await uploads()).toHaveLength(2);
});

test('deploy of a Charmhub name follows its channel each time, and why names what a pod lacks', async () => {
  const hub = await startCharmhub({ host: nodeIp });
  onTestFinished(hub.close);
  for (const revision of [4, 5]) {
    const archive = await packFiles(model.files('cache', { revision }));
    hub.publish({ name: 'cache', revision, archive, channel: '2/edge' });
    await ok(`deploy cache --charmhub-url ${hub.url}${revision === 4 ? ' --channel 2/edge --scale 0' : ''} --wait`);
    expect(await ok('status')).toMatch(new RegExp(`^cache .* 0 +cache +2/edge +${revision} `, 'm'));
  }
  await model.change('cache', { pod: { nodeSelector: { disk: 'none' } } });
  expect(await ok('scale cache 1')).toBe('application/cache configured\n');
  await until(async () => expect(await ok('why cache')).toMatch(/unit cache\/0 .*\n +\| event FailedScheduling: /));
  expect(await ok('remove cache --force --no-wait')).toBe('application/cache removed\n');
});

test('remove checks every name first, follows the hooks, and takes the upload with it', async () => {
  expect(await refused('remove web sql')).toMatch(/sql has 1 volume: add --release-storage/);
  expect((await model.get(applications, 'web')).metadata.deletionTimestamp).toBeUndefined();
  expect(await ok('remove relation/web-sql')).toBe('relation/web-sql removed\n');
  expect(await model.list(relations)).toEqual([]);
  expect(await ok('remove web')).toBe('application/web removed\n');
  expect(model.hooks('web/0').slice(-2)).toEqual(['stop', 'remove']);
  await until(async () => expect(await uploads()).toHaveLength(1));
});

test('destroy-model needs a storage decision, outlives Ctrl-C, and can be forced afterwards', async () => {
  const destroy = `destroy-model ${model.name}`;
  const labelled = async () =>
    (await kube.list(volumes, {})).filter(({ spec }) => spec?.claimRef?.namespace === model.name);
  expect(await refused(`${destroy} --force`)).toMatch(/has 1 volume: add --release-storage/);
  expect(objectsIn(await ok(`${destroy} --release-storage --dry-run`))).toMatchObject([
    { kind: 'Model', spec: { removal: { storage: 'Release' } } },
  ]);
  expect((await model.get(models, model.name)).spec.removal).toBeUndefined();

  const held = model.hold('sql', 'stop');
  const first = started(`${destroy} --release-storage`);
  await Promise.all([held.reached, first.prints(/removing/)]);
  expect(await first.interrupt()).toEqual({ code: 130, text: expect.stringContaining('the cluster carries on') });
  expect(await labelled()).toHaveLength(1);
  expect(await ok(`${destroy} --destroy-storage --force --timeout 1s`)).toBe(`model/${model.name} removed\n`);
  await until(async () => expect(await labelled()).toEqual([]));
});

test('destroy-model --no-wait runs no hook', async () => {
  await ok(`add-model ${model.name}`);
  await model.apply(model.application('web', web));
  await model.ready();
  model.forget();
  expect(await ok(`destroy-model ${model.name} --force --no-wait`)).toBe(`model/${model.name} removed\n`);
  expect([model.hooks('web/0'), await model.podUids()]).toEqual([[], {}]);
});

test('--context picks the cluster, and an unknown one is named', async () => {
  const current = (await succeed('kubectl', ['config', 'current-context'])).trim();
  expect(await ok(`add-model ${model.name} --context ${current}`)).toContain(`model/${model.name}`);
  expect(await refused('status --context elsewhere')).toContain('elsewhere');
});
