// The commands, as people who have only `view`, `edit` or `admin` in one namespace. A second tenant uses one of its
// offers and makes it another. The tests build on each other, to share the pods.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { apiVersion } from '../../../src/api/names.ts';
import type { Plan } from '../../../src/cli/plan/view.ts';
import { program } from '../../../src/cli/program.ts';
import { actions, applications, claims, inspections, models, secrets } from '../../../src/kube/resources.ts';
import { readLedger } from '../../../src/lifecycle/ledger/format.ts';
import { valuesIn } from '../../../src/lifecycle/ledger/values.ts';
import { folderOf, hookline, printed, refusal } from '../../cli/hookline.ts';
import { kube, kubectl, run, until } from '../../support/cluster.ts';
import { startDashboard } from '../../support/dashboard.ts';
import { TestModel, withStore } from '../../support/model.ts';
import { enrol } from '../../support/people.ts';
import { onTerminal } from '../../support/terminal.ts';
import { fileOf, kubectlApply } from './planning.ts';

const [home, away] = await Promise.all([TestModel.create({ retryHooks: false }), TestModel.create()]);
const configs = mkdtempSync(join(tmpdir(), 'hookline-roles-'));
afterAll(async () => {
  rmSync(configs, { recursive: true });
  await Promise.all([home.destroy(), away.destroy()]);
});

/** Each is a ServiceAccount with one of Kubernetes' own roles, in these models. */
const people = {
  view: ['view', home],
  edit: ['edit', home],
  admin: ['admin', home],
  neighbour: ['admin', away],
  auditor: ['view', home, away],
} satisfies Record<string, [string, ...TestModel[]]>;
type Person = keyof typeof people;

const tried = new Set<string>();

function as(person: Person, line: string): string[] {
  const words = line.split(' ');
  tried.add(words[0]);
  return ['--kubeconfig', join(configs, person), ...words];
}

const ok = (person: Person, line: string, ...more: string[]) => printed(...as(person, line), ...more);
const refused = (person: Person, line: string, ...more: string[]) => refusal(...as(person, line), ...more);
const data = async (person: Person, line: string) => JSON.parse(await ok(person, `${line} -o json`));
const takes = (role: string, { name } = home) => `the role ${role} in namespace ${name}, which has that right`;
const forAdministrators = 'ask an administrator of the cluster';

const juju = (person: Person, line: string) =>
  run('env', [`KUBECONFIG=${join(configs, person)}`, `JUJU_DATA=${configs}`, 'hookline-juju', ...line.split(' ')]);

function inspect(person: Person, spec: object, dryRun = 'server') {
  const inspection = JSON.stringify({ apiVersion, kind: 'Inspection', metadata: { name: 'mine' }, spec });
  return run('kubectl', as(person, `create -f- --dry-run=${dryRun} -o=jsonpath={.answer}`), inspection);
}

const webCharm = withStore({
  metadata: { peers: { cluster: 'web-peers' }, requires: { db: 'sql', cache: 'kv' } },
  options: {
    title: { type: 'string', default: 'Blog' },
    password: { type: 'string' },
    pin: { type: 'int' },
    debug: { type: 'boolean' },
  },
});
const fromSecret = (key: string) => ({ secretName: 'login', key });
const configFrom = { password: fromSecret('password'), pin: fromSecret('pin') };
const web = (spec: object = {}, revision = 1) =>
  home.application('web', { ...webCharm, revision }, { configFrom, secrets: ['login'], ...spec });
const sqlCharm = { metadata: { provides: { db: 'sql' } }, actions: { password: {} } };
const sql = (spec: object = {}) =>
  home.application('sql', sqlCharm, { offers: { db: { models: [away.name] } }, ...spec });
const login = home.readableSecret('login', { password: 'hush-config', pin: '73105937', other: 'hush-other' });
const everything = [web(), sql(), home.relation('db', ['web:db', 'sql'])];
const large = `hush-large${'x'.repeat(5000)}`;

beforeAll(async () => {
  home.on('sql', 'db-relation-joined', `relation-set --app password=hush-bag; relation-set large=${large}`);
  home.on(
    'sql',
    'start',
    'secret-add --label root token=hush-secret; state-set a=hush-state; leader-set a=hush-leader',
  );
  home.on('sql', 'password', 'action-set password=hush-result');
  away.on('books', 'db-relation-joined', 'relation-set user=hush-shared');
  away.on('books', 'club-relation-created', 'relation-set a=private-bag; secret-add --label private-label key=private');
  away.on('*', 'start', 'status-set active private-status');
  const booksCharm = withStore({ metadata: { requires: { db: 'sql' }, peers: { club: 'private-peers' } } });
  const cacheCharm = { metadata: { provides: { cache: 'kv', private: 'x' } }, options: { private: { type: 'int' } } };
  await Promise.all([
    kubectlApply(login, ...everything),
    away.apply(
      away.application('books', booksCharm),
      away.application('cache', cacheCharm, { offers: { cache: { models: [home.name, 'private-model'] } } }),
      away.application('private-payroll', {}, { scale: 0 }),
      away.relation('private-name', ['books', `${home.name}/sql`]),
    ),
    ...Object.entries(people).map(([person, [role, own, ...others]]) =>
      enrol(join(configs, person), role, own, ...others),
    ),
  ]);
  await Promise.all([home.ready(), away.ready()]);
  await home.ready();
});

test('view looks at everything, its Model too', async () => {
  expect(await data('view', 'status')).toMatchObject({ model: { name: home.name, ready: true } });
  expect(await ok('view', 'why')).toMatch(`model ${home.name} is ready`);
  expect(await ok('view', 'why relation/db')).toMatch('relation db is ready');
  expect(await ok('view', `wait model/${home.name} web relation/db statefulset/sql`)).toMatch(/^(.* is ready.*\n){4}$/);
  expect(await ok('view', 'history web/0')).toContain('install');
  expect(await ok('view', 'logs web')).toContain('install');
  expect(await ok('view', 'graph')).toContain('sql');
  expect(await data('view', 'config web')).toMatchObject({
    title: { value: 'Blog', source: 'default' },
    password: { type: 'string', source: 'secret/login' },
  });
  expect(await ok('view', 'scale web 2 --dry-run -o yaml')).toContain('scale: 2');
  expect(await run('kubectl', as('view', 'get applications.hookline.dev,crel,cunit,caction'))).toMatchObject({
    code: 0,
  });
});

test('view serves a dashboard of its own model alone', async () => {
  await using dashboard = await startDashboard(as('view', 'dashboard --no-open'));
  const reply = await fetch(`${dashboard.url}api/overview`, { headers: { authorization: `Bearer ${dashboard.key}` } });
  expect(await reply.json()).toMatchObject({ models: [{ name: home.name }], connection: { seesAll: false } });
});

test("view follows a change of its Model's own state", async () => {
  const watch = spawn('hookline', as('view', 'status --watch'));
  onTestFinished(() => void watch.kill('SIGKILL'));
  let shown = '';
  watch.stdout.on('data', (chunk) => {
    shown += chunk;
  });
  await until(() => expect(shown).toContain('web/0'));
  await home.patch(models, home.name, { spec: { paused: true } });
  await until(async () => expect(await ok('view', 'why')).toMatch(`model ${home.name} is not ready: paused`));
  await until(() => expect(shown).toContain('paused: no hooks, repairs or leader changes until spec.paused'));
  await home.patch(models, home.name, { spec: { paused: null } });
  await home.ready();
});

const cache = home.relation('cache', ['web:cache', `${away.name}/cache`]);

test.for<[string, object[], string | undefined, string[]?]>([
  ['no change', everything, undefined],
  ['a config change', [web({ config: { title: 'New' } })], 'config-changed'],
  [
    'an option from another key',
    [web({ configFrom: { ...configFrom, password: fromSecret('other') } })],
    'config-changed',
  ],
  ['a key that is missing', [web({ configFrom: { password: fromSecret('none') } })], 'to have the key'],
  ['a scale-up', [web({ scale: 2 })], 'a new, empty volume'],
  ['a refresh', [web({}, 2)], 'upgrade-charm'],
  ['more trust than the Model allows', [web({ trust: 'Cluster' })], 'allowTrust'],
  ['a prune', [sql()], 'undecided', ['--prune']],
  ['an offer that is withdrawn', [sql({ offers: {} })], 'db-relation-broken'],
  ["a relation to the neighbour's offer", [cache], 'cache-relation-joined remote-'],
  ['a relation to what is not offered', [home.relation('no', ['web', `${away.name}/books`])], 'to be offered'],
])("view's plan of %s is an administrator's, less the other model", async ([, items, expected, flags = []]) => {
  const args = ['-f', fileOf(...items), ...flags];
  const planBy = async (...who: string[]): Promise<Plan> =>
    JSON.parse((await hookline(...who, ...args, '--output=json')).stdout);
  const whole = await planBy('plan');
  const own = whole.units.filter(({ model }) => model === home.name);
  expect(await planBy(...as('view', 'plan'))).toEqual({ ...whole, units: own });
  expect((await hookline(...as('view', 'plan'), ...args)).stdout).toContain(expected ?? 'Nothing would change');
});

test('a viewer of both models plans both sides of a relation', async () => {
  const file = fileOf(sql({ scale: 2 }), away.application('private-payroll', {}, { scale: 0 }));
  const plan = await ok('auditor', 'plan -f', file);
  expect(plan).toMatch(/books\/0\n +db-relation-joined remote-/);
  expect(plan).toBe(await printed('plan', '-f', file));
});

test('a viewer of two models that use one offer plans both as an administrator does', async () => {
  const third = await TestModel.create();
  onTestFinished(() => third.destroy());
  const offers = { kv: { models: [home.name, away.name] } };
  await third.apply(third.application('kv', { metadata: { provides: { kv: 'kv' } } }, { scale: 0, offers }));
  const users = [home, away].flatMap((model) => [
    model.application('user', { metadata: { requires: { kv: 'kv' } } }, { scale: 0 }),
    model.relation('kv', ['user', `${third.name}/kv`]),
  ]);
  await third.ready();
  const file = fileOf(...users);
  expect(await ok('auditor', 'plan -f', file)).toBe(await printed('plan', '-f', file));
});

test('a plan warns of what view cannot compare', async () => {
  const closed = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: home.name, name: 'closed' } };
  await kubectlApply(closed);
  const file = fileOf(closed, web({ configFrom: { ...configFrom, debug: fromSecret('other') } }));
  const { objects, problems }: Plan = JSON.parse(await ok('view', 'plan -o json -f', file));
  expect(objects.map(({ object }) => object)).toEqual(['application/web']);
  expect(JSON.stringify(problems)).toMatch(/it is not compared.*config-changed may run/);
});

test("a plan does not tell whether a guess at a Secret's values is right", async () => {
  const guess = (password: string) =>
    ok('view', 'plan -f', fileOf({ ...login, stringData: { ...login.stringData, password } }));
  const withoutPath = (text: string) => text.replace(/\S+change\.json/, '');
  const [right, wrong] = [withoutPath(await guess('hush-config')), withoutPath(await guess('wrong'))];
  expect(right).toContain('taken to have changed');
  expect(right).toBe(wrong);
});

test('a viewer of every namespace plans a model whose namespace is yet to be made', async () => {
  const binding = ['clusterrolebinding', home.name];
  await kubectl('create', ...binding, '--clusterrole=view', `--serviceaccount=${home.name}:auditor`);
  onTestFinished(async () => void (await kubectl('delete', ...binding)));
  const file = fileOf({ apiVersion, kind: 'Model', metadata: { name: `${home.name}-next` }, spec: {} });
  await until(async () => expect(await ok('auditor', 'plan -f', file)).toBe(await printed('plan', '-f', file)));
});

test('when no operator answers, view still sees status, and a plan says why it cannot be made', async () => {
  const model = await TestModel.create({}, { operator: 'absent' });
  onTestFinished(() => model.destroy());
  const binding = ['rolebinding', 'view', '--clusterrole=view', `--serviceaccount=${home.name}:view`];
  await kubectl('create', ...binding, '-n', model.name);
  const app = model.application('web', {}, { scale: 0 });
  await model.apply(app);
  await until(async () => expect(await ok('view', `status -n ${model.name}`)).toContain('web'));
  expect(await refused('view', `plan -n ${model.name} -f`, fileOf(app))).toContain('its operator did not answer');
});

test('edit runs an action and gets its result, which view cannot read', async () => {
  expect(await data('edit', 'run sql/leader password')).toMatchObject({ password: 'hush-result' });
  const [{ status }] = await home.list(actions);
  expect((await run('kubectl', as('view', `get secret ${status?.resultsSecret}`))).stderr).toContain('forbidden');
  expect((await run('kubectl', as('view', 'get caction -o=yaml'))).stdout).not.toContain('hush');
});

test('what view is told holds no value, no digest of one, and nothing private to the neighbour', async () => {
  const { stdout: told } = await inspect('view', { of: 'Outline' });
  expect(told).toContain('"name":"sql"');
  expect(told).not.toMatch(/hush|73105937|private|books/);
  const labelSelector = `hookline.dev/state=ledger,hookline.dev/model in (${home.name},${away.name})`;
  const ledgers = (await kube.list(secrets, { namespace: 'hookline-state', labelSelector })).map(readLedger);
  const telling = ledgers.flatMap((ledger) => {
    if (ledger.kind === 'model') return [];
    const values = valuesIn(ledger.kind === 'unit' ? ledger : { ...ledger, revisions: {} });
    const digests = values.filter(({ text }) => text !== '{}').map(({ digest }) => digest);
    if (ledger.kind === 'application') return [...digests, ledger.ticketKey];
    return ledger.application.includes('.web.') ? [...digests, String(ledger.told.config).split('@')[0]] : digests;
  });
  expect(telling.length).toBeGreaterThan(15);
  expect(telling.filter((one) => told.includes(one))).toEqual([]);

  const { digest } =
    ledgers.flatMap((one) => (one.kind === 'unit' ? valuesIn(one) : [])).find(({ text }) => !text) ?? {};
  expect(await inspect('view', { of: 'Outline', digest })).toMatchObject({ code: 0, stdout: '{}' });
});

test("admin sees databags and charms' secrets, and of the neighbour only what it shares", async () => {
  expect((await data('admin', 'show-relation db')).ends).toContainEqual(
    expect.objectContaining({ data: { password: 'hush-bag' }, units: { 'sql/0': expect.objectContaining({ large }) } }),
  );
  expect(await ok('admin', 'show-relation sql:db')).toMatch(
    new RegExp(`${away.name}/remote-[\\s\\S]*user: hush-shared`),
  );
  expect(await ok('neighbour', 'show-relation private-name')).toContain('password: hush-bag');
  expect(await ok('edit', 'secrets')).toContain('root');
  expect(await ok('edit', 'show-secret root')).not.toContain('hush');
  expect(await ok('admin', 'show-secret root --reveal')).toContain('hush-secret');

  const tokenOf = (person: Person) =>
    run('kubectl', as(person, 'create token default --audience=hookline.dev/inspection'));
  const [own, other] = (await Promise.all([tokenOf('admin'), tokenOf('neighbour')])).map(({ stdout }) => stdout.trim());
  const { stdout: told } = await inspect('admin', { of: 'Values', token: own });
  expect(told).toContain('hush-bag');
  expect(told).not.toMatch(/private(?!-address)|books|hush-(state|leader|result|config)/);
  expect((await inspect('neighbour', { of: 'Values', token: other })).stdout).not.toMatch(/"web"|root|hush-secret/);
  for (const token of [undefined, other])
    expect((await inspect('admin', { of: 'Values', token })).stderr).toContain('serviceaccounts/token');
  expect((await inspect('view', { of: 'Values', token: own })).stderr).toContain('inspections/values');
});

test.for<[Person, string, string]>([
  ['view', 'scale web 2', takes('edit')],
  ['view', 'config web title=No', takes('edit')],
  ['view', 'run sql/0 password', takes('edit')],
  ['view', 'exec sql/0 -- true', takes('edit')],
  ['view', 'secrets', takes('edit')],
  ['view', 'remove relation/db', takes('edit')],
  ['view', 'show-relation db', takes('admin')],
  ['edit', 'show-relation db', takes('admin')],
  ['edit', 'show-secret root --reveal', takes('admin')],
  ['admin', `add-model ${home.name} --allow-trust Cluster`, forAdministrators],
  ['admin', `destroy-model ${home.name}`, forAdministrators],
  ['admin', `backup ${join(configs, 'backup')}`, forAdministrators],
  ['admin', `backup ${join(configs, 'backup')} --state-namespace other-state`, forAdministrators],
  ['admin', 'adopt --undo', forAdministrators],
  ['admin', `status -n ${away.name}`, takes('view', away)],
  ['admin', `why model/${away.name}`, takes('view', away)],
  ['admin', `show-relation private-name -n ${away.name}`, takes('view', away)],
])('%s is refused `%s`, and told who has the right', async ([person, line, fix]) => {
  const said = await refused(person, line);
  expect(said).toMatch(/cannot \w+ resource "/);
  expect(said).toContain(fix);
});

test("admin cannot do the work of the chart's backup jobs", async () => {
  const recipient = await identityToRecipient(await generateIdentity());
  expect(await refused('admin', '__scheduled-backup', configs, '-r', recipient)).toContain(forAdministrators);
});

test('admin cannot restore a backup', async () => {
  const file = folderOf({})('backup');
  await printed('backup', '-n', home.name, file);
  expect(await refused('admin', 'restore --state-namespace other-state', file)).toContain(forAdministrators);
});

test('a model that is not theirs looks the same as one that does not exist', async () => {
  const about = async (name: string) => (await refused('admin', `wait model/${name}`)).replaceAll(name, 'NAME');
  expect(await about(away.name)).toBe(await about('nowhere'));
});

test('no role writes status or Models, raises its own trust, or stores an Inspection', async () => {
  const user = `system:serviceaccount:${home.name}:admin`;
  const may = (verb: string, resource: string, subresource?: string) =>
    kube.isAllowed({ user }, { verb, group: 'hookline.dev', resource, subresource, namespace: home.name });
  for (const resource of ['applications', 'relations', 'actions', 'units'])
    expect([await may('patch', resource), await may('patch', resource, 'status')]).toEqual([true, false]);
  expect([await may('patch', 'models'), await may('create', 'units')]).toEqual([false, false]);
  expect(await refused('admin', 'trust web Namespace')).toMatch(/nothing has changed: .*allowTrust/);
  expect((await inspect('view', { of: 'Model' }, 'none')).stderr).toContain('never stored');
  expect(await home.list(inspections)).toEqual([]);
});

test('hookline-juju works with the same roles', async () => {
  const lines: [Person, string, RegExp][] = [
    ['view', 'status --format=json', /"web\/0":\{"workload-status".*"juju-status":\{"current":"idle"/],
    ['view', 'models', new RegExp(`^Model.*\\n${home.name}\\*.*\\n$`)],
    ['view', 'config web title', /^Blog\n$/],
    ['edit', 'run sql/0 password', /password: hush-result/],
    ['admin', 'show-unit web/0', /password: hush-bag/],
  ];
  for (const [person, line, output] of lines)
    expect(await juju(person, line)).toMatchObject({ code: 0, stdout: expect.stringMatching(output) });
  expect(await juju('edit', 'show-unit web/0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(takes('admin')),
  });
});

test('why leads from a Model and a Relation to a failed hook, which edit resolves', async () => {
  onTestFinished(home.on('web', 'cache-relation-created', 'echo no room >&2; exit 1'));
  await ok('edit', `integrate web ${away.name}/cache --name cache`);
  for (const subject of [`model/${home.name}`, 'relation/cache']) {
    const chain =
      /^\w+ \S+ is .*\n {2}application web .*\n {4}unit web\/0 .*cache-relation-created.*\n {6}\| .*no room/;
    await until(async () => expect(await ok('view', `why ${subject}`)).toMatch(chain));
  }
  expect(await refused('view', 'resolve web/0 --skip')).toContain(takes('edit'));
  expect(await ok('edit', 'resolve web/0 --skip')).toContain('skipped');
  expect(await ok('edit', 'remove relation/cache')).toContain('relation/cache');
});

test('edit changes, interrupts, deploys and removes', async () => {
  const held = home.hold('web', 'config-changed');
  expect(await ok('edit', 'config web title=Mine')).toContain('configured');
  await held.reached;
  await until(async () => expect((await home.unit('web/0'))?.running?.hook).toBe('config-changed'));
  expect(await ok('edit', 'interrupt web/0 --skip')).toContain('web/0');
  expect(await ok('edit', 'exec web/0 -- config-get title')).toBe('Mine\n');

  expect(await ok('edit', 'deploy --scale 0', folderOf(home.files('extra'))())).toContain('application/extra created');
  for (const line of ['expose extra --port 80', 'unexpose extra', 'scale sql 0'])
    expect(await ok('edit', line)).toContain('configured');
  expect(await ok('edit', 'add-secret note word=one')).toMatch(/^secret:/);
  await ok('edit', 'grant-secret note extra');
  // An update returns once its charms can read it, so it has to notice one that cannot.
  await home.change('extra', { paused: true });
  await until(async () => expect((await home.get(applications, 'extra')).status?.paused).toBe(true));
  expect(await hookline(...as('edit', 'update-secret note word=two'))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('application/extra does not get this yet'),
  });
  await home.patch(applications, 'extra', { spec: { paused: null } });
  expect(await ok('edit', 'show-secret note --reveal')).toContain('two');
  expect(await ok('edit', 'secrets')).toMatch(/note.*extra/);
  for (const line of ['revoke-secret note extra', 'remove-secret note', 'remove extra']) await ok('edit', line);
  expect((await home.list(applications)).map(({ metadata }) => metadata.name)).toEqual(['sql', 'web']);
});

test('edit debugs hooks, and edits a running charm', async () => {
  const typed = (line: string) => onTerminal(`hookline ${as('edit', line).join(' ')}`);
  for (const command of ['debug-hooks', 'debug-code']) {
    const session = typed(`${command} web/0 config-changed`);
    await session.shows(/waiting for config-changed on web\/0/);
    session.type('\x03');
    expect(await session.exited).toBe(0);
  }
  const at = folderOf({ ...home.files('draft'), notes: 'one' });
  const watch = typed(`deploy ${at()} --scale 0 --watch`);
  await watch.shows(/watching/);
  writeFileSync(at('notes'), 'two');
  await watch.shows(/edited: notes/);
  watch.type('\x03');
  await watch.exited;
  await ok('edit', 'discard-edits draft');
  expect((await home.get(applications, 'draft')).spec.charm.edits).toBeUndefined();
});

test('a removal by edit names the volume that it leaves', async () => {
  const volumes = (await home.list(claims)).map(({ spec }) => spec?.volumeName);
  expect(volumes).toHaveLength(1);
  const { code, stdout, stderr } = await hookline(...as('edit', 'remove web --release-storage'));
  expect({ code, said: stdout + stderr }).toEqual({
    code: 0,
    said: expect.stringContaining(`PersistentVolume ${volumes[0]}`),
  });
});

test('completion offers a tenant their own model alone', async () => {
  const line = `hookline --kubeconfig ${join(configs, 'view')} -n `;
  await until(async () => expect(await ok('view', '__complete --', line)).toBe(`${home.name}\n`));
});

test('every command that uses a cluster has been run with a role', () => {
  const untried = program.commands.map((command) => command.name()).filter((name) => !tried.has(name));
  expect(untried).toEqual(['backups', 'check', 'pin', 'import-bundle', 'completion']);
});
