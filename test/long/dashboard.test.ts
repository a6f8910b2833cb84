// `hookline dashboard` in Chromium, mostly as a viewer who has only `view` in one namespace, with a second tenant beside
// them. The cluster's network has no route out, so the page is offline. The tests build on each other, to share the pods.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, afterEach, expect, test } from 'vitest';
import { scratchDir } from '../../scripts/image/layer.ts';
import { checkout } from '../../scripts/tools.ts';
import { applications, relations } from '../../src/kube/resources.ts';
import { kubectl, succeed, until } from '../support/cluster.ts';
import { type Dashboard, startDashboard } from '../support/dashboard.ts';
import { TestModel, withStore } from '../support/model.ts';
import { enrol } from '../support/people.ts';

const scratch = scratchDir();
const at = (name: string) => join(scratch.path, name);
const [home, away] = await Promise.all([TestModel.create({ retryHooks: false }), TestModel.create()]);

const markup = '<img src=x onerror=alert(1)><b>bold</b> &amp; `run me`';
const text = { type: 'string' };
/** Each brings a hook right after `install`, and a Unit's history holds 30. */
const peers = Object.fromEntries(Array.from({ length: 28 }, (_, index) => [`peer${index}`, 'peers']));
const webCharm = withStore({
  metadata: { requires: { db: 'sql' }, peers },
  options: { title: { ...text, default: 'Blog' }, motto: text, password: text },
});
const configFrom = { password: { secretName: 'login', key: 'password' } };
home.on('web', 'install', 'echo unpacking');
home.on('web', 'start', `status-set active '${markup}'`);
await Promise.all([
  home.apply(
    home.readableSecret('login', { password: 'hush' }),
    home.application('web', webCharm, { config: { motto: markup }, configFrom }),
    home.application('sql', { metadata: { provides: { db: 'sql' } } }, { scale: 0 }),
    home.relation('db', ['web:db', 'sql']),
  ),
  away.apply(away.application('payroll', {}, { scale: 0, config: { unknown: 1 } })),
  enrol(at('viewer'), 'view', home),
]);

// In place of a desktop's, it notes what it is asked to open.
mkdirSync(at('bin'));
writeFileSync(at('bin/xdg-open'), `#!/bin/sh\necho "$@" >${at('opening')} && mv ${at('opening')} ${at('opened')}\n`, {
  mode: 0o755,
});
const executablePath = (await succeed('which', ['chromium'])).trim();
const [browser, tenants, administrators] = await Promise.all([
  chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] }),
  startDashboard(['dashboard', '--kubeconfig', at('viewer')], { PATH: `${at('bin')}:${process.env.PATH}` }),
  startDashboard(['dashboard', '--no-open']),
]);
afterAll(async () => {
  await Promise.all([browser.close(), tenants[Symbol.asyncDispose](), administrators[Symbol.asyncDispose]()]);
  await Promise.all([home.destroy(), away.destroy()]);
  scratch[Symbol.dispose]();
});

/** Scripts' errors, dialogs, what the page's policy blocked, and requests to anywhere else. */
const mishaps: string[] = [];
afterEach(() => expect(mishaps.splice(0)).toEqual([]));

async function pageFor({ url }: Dashboard): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(150_000);
  page.on('pageerror', (error) => mishaps.push(String(error)));
  page.on('dialog', (dialog) => mishaps.push(dialog.message()));
  page.on('console', (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && mishaps.push(line.text()));
  page.on(
    'request',
    (sent) => sent.url().startsWith(url) || /^(file|data):/.test(sent.url()) || mishaps.push(sent.url()),
  );
  return page;
}

const [page, adminPage] = await Promise.all([pageFor(tenants), pageFor(administrators)]);
let loads = 0;
page.on('load', () => loads++);

const shows = (where: Locator, wanted: string | RegExp) =>
  until(async () => expect((await where.allInnerTexts()).join('\n')).toMatch(wanted));
const visit = (address: string) => page.goto(`${tenants.url}#/${address}`);
const node = (name: string, on = page) => on.getByRole('group', { name: 'Graph' }).locator(`a[href$="app=${name}"]`);
const section = (name: string) => page.getByRole('complementary').getByRole('region', { name, exact: true });
const focused = page.locator(':focus');

async function press(...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

async function signIn(on: Page, key: string): Promise<void> {
  await on.getByLabel('Key').fill(key);
  await on.keyboard.press('Enter');
}

test('the browser is opened with a private file, and the key stays out of its arguments and the address', async () => {
  const file = await until(() => readFileSync(at('opened'), 'utf8').trim());
  expect(file).not.toContain(tenants.key);
  expect([file, dirname(file)].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  await page.goto(`file://${file}`);
  await page.getByRole('heading', { name: 'Overview' }).waitFor();
  expect(page.url()).toBe(`${tenants.url}#/`);
});

test("without its own key the page shows nothing, and an administrator's has every model, the failing one on top", async () => {
  await adminPage.goto(administrators.url);
  await signIn(adminPage, tenants.key);
  await shows(adminPage.getByRole('alert'), 'That is not the key');
  await signIn(adminPage, ` Key:     ${administrators.key} `);
  await home.ready();
  await shows(adminPage.getByRole('region', { name: 'Not ready' }), new RegExp(`${away.name} / payroll\\s.*unknown`));
  await shows(adminPage.getByRole('main'), new RegExp(`${away.name}\\s+Failing.*${home.name}\\s+Ready`, 's'));
});

test('a tenant sees their own model, and cannot tell whether the other exists', async () => {
  await shows(page.getByRole('main'), /2 applications in 1 model.*Everything is ready/s);
  expect(await page.content()).not.toContain(away.name);
  for (const name of [away.name, 'nowhere']) {
    await page.getByLabel('Open a model or an address').fill(name);
    await press('Enter');
    await shows(page.getByRole('main'), `has no model ${name} that you may see`);
  }
});

test("an application shows its units, config and volumes, a charm's markup as text, and no secret", async () => {
  await visit(home.name);
  await shows(node('web'), markup);
  await node('web').click();
  await shows(section('Units'), `active: ${markup}`);
  await shows(section('Config'), /password\s+secret\/login\s+title\s+Blog\s*default/);
  await shows(section('Config'), markup);
  await shows(section('Volumes'), /data of web\/0.*Bound/s);
  expect(await page.content()).not.toContain('hush');
  expect(await page.locator('main img').count()).toBe(0);
});

test("hooks that have left a unit's history are read from its log", async () => {
  expect((await home.unit('web/0'))?.history?.map(({ hook }) => hook)).not.toContain('install');
  await adminPage.goto(`${administrators.url}#/${home.name}/timeline`);
  await shows(adminPage.getByRole('region', { name: 'Where the time went' }), 'web/0 before its first hook');
  await adminPage.getByRole('link', { name: /^install on web\/0/ }).press('Enter');
  await shows(adminPage.getByRole('log'), 'unpacking');
});

test('the keyboard goes through the graph, a panel, the filter and the timeline', async () => {
  await press('Escape');
  await shows(focused, /^web/);
  await press('ArrowRight');
  await shows(focused, /^sql/);
  await press('Enter');
  await shows(focused, /^sql.*It has no units/s);
  await press('Escape');
  await shows(focused, /^sql\s+sql/);
  await press('t');
  await page.getByRole('link', { name: /^install on web\/0/ }).waitFor();
  await press('/', 'w', 'e', 'Enter');
  await until(() => expect(page.url()).toBe(`${tenants.url}#/${home.name}/timeline?filter=we`));
  const labelled = async () => String(await focused.getAttribute('aria-label'));
  for (let tabs = 0; tabs < 8 && !(await labelled()).includes('on web/0'); tabs++) await press('Tab');
  for (let steps = 0; steps < 3 && !(await labelled()).startsWith('install'); steps++) await press('ArrowRight');
  await press('Enter');
  await shows(page.getByRole('log'), 'unpacking');
});

async function setStatus(state: string): Promise<void> {
  const hook = home.hold('web', 'config-changed');
  await home.change('web', { config: { title: state } });
  await hook.reached;
  hook.release(`status-set ${state} '${markup}'`);
}

test("a blocked charm's words stay text, and do not pass for Hookline's advice", async () => {
  await setStatus('blocked');
  await visit(`${home.name}/applications?app=web`);
  await shows(page.getByRole('region', { name: 'Not ready', exact: true }), markup);
  await shows(page.getByRole('table', { name: 'Applications' }), markup);
  await shows(section('Why it is not ready'), markup);
  expect(await page.locator('code', { hasText: 'run me' }).count()).toBe(0);
});

test('a panel whose answers begin to fail keeps what it had, and says so', async () => {
  await shows(section('Config'), 'motto');
  await page.route(/api\/(why|application)\?/, (route) => route.fulfill({ status: 502, body: 'no route to the node' }));
  await shows(section('Why it is not ready'), /Out of date: no route to the node.*application web/s);
  await shows(section('Config'), /Out of date: no route to the node.*motto/s);
  await page.unrouteAll();
  await section('Config').getByText('Out of date').waitFor({ state: 'detached' });
  await setStatus('active');
});

test('a hook fails, and the page shows it and its output with no reload', async () => {
  await visit(home.name);
  await node('web').getByRole('img', { name: 'Ready' }).waitFor();
  const loadsBefore = loads;
  const hook = home.hold('web', 'config-changed');
  await home.change('web', { config: { title: 'New' } });
  await hook.reached;
  hook.release(`echo migrating; echo '${markup}' >&2; exit 3`);

  await node('web').getByRole('img', { name: 'Failing' }).waitFor();
  await page.getByRole('region', { name: 'Not ready' }).getByRole('link', { name: 'hook failed' }).click();
  await shows(section('Why it is not ready'), /application web.*unit web\/0.*"config-changed" \(exit code 3\)/s);
  await shows(section('Why it is not ready'), markup);
  await page.getByRole('link', { name: 'All output of config-changed' }).click();
  await shows(page.getByRole('log'), /migrating.*outcome=failed exit=3/s);
  await shows(page.getByRole('log'), markup);
  expect(loads).toBe(loadsBefore);
});

test("a pasted address opens the same output on a colleague's dashboard", async () => {
  await adminPage.getByLabel('Open a model or an address').fill(page.url());
  await adminPage.keyboard.press('Enter');
  await shows(adminPage.getByRole('log'), 'migrating');
});

test('light or dark follows the system, until it is switched', async () => {
  const ink = () => adminPage.getByRole('main').evaluate((main) => getComputedStyle(main).color);
  await adminPage.emulateMedia({ colorScheme: 'light' });
  const inLight = await ink();
  await adminPage.emulateMedia({ colorScheme: 'dark' });
  await until(async () => expect(await ink()).not.toBe(inLight));
  await adminPage.getByRole('button', { name: 'Switch between light and dark' }).click();
  await adminPage.reload();
  await until(async () => expect(await ink()).toBe(inLight));
});

test('a relation that cannot join is drawn, and says why', async () => {
  await visit(home.name);
  await home.apply(home.relation('typo', ['wbe', 'sql']));
  await shows(page.getByRole('group', { name: 'Graph' }), /wbe\s+does not exist/);
  await page.getByRole('region', { name: 'Not ready' }).getByRole('link', { name: 'relation typo' }).click();
  await shows(section('Why it is not ready'), /relation typo.*wbe/s);
  await home.remove(relations, 'typo');
  await shows(page.getByRole('complementary'), 'has no relation typo');
});

test('the API server restarts, and the page says so, keeps what it had, and recovers', async () => {
  const loadsBefore = loads;
  await Promise.all([visit(home.name), adminPage.goto(`${administrators.url}#/${home.name}`)]);
  const pages = [page, adminPage];
  for (const one of pages) await node('web', one).waitFor();
  await Promise.all([
    succeed('node', [join(checkout, 'scripts/cluster/main.ts'), 'restart-api']),
    ...pages.map((one) =>
      one
        .getByRole('main')
        .filter({ hasText: /The cluster cannot be read.*2 applications/s })
        .waitFor(),
    ),
  ]);
  await until(() => home.apply(home.application('late', {}, { scale: 0 })));
  await home.reaches(applications, 'late', { kind: 'ready' });
  for (const one of pages) {
    await node('late', one).getByRole('img', { name: 'Ready' }).waitFor();
    await one.getByRole('alert').waitFor({ state: 'detached' });
    await shows(one.getByRole('navigation').getByRole('status'), 'Live');
  }
  expect(loads).toBe(loadsBefore);
});

test('a model appears once the viewer is given a role in it', async () => {
  await visit(away.name);
  await shows(page.getByRole('main'), 'Not found');
  await kubectl(
    'create',
    'rolebinding',
    'guest',
    '-n',
    away.name,
    '--clusterrole=view',
    `--serviceaccount=${home.name}:viewer`,
  );
  await node('payroll').waitFor();
});

test('while the command is suspended, the page does not say that it is live', async () => {
  const status = page.getByRole('navigation').getByRole('status');
  tenants.signal('SIGSTOP');
  await shows(status, 'Disconnected').finally(() => tenants.signal('SIGCONT'));
  await shows(status, 'Live');
});

test('once the command ends, the page says so, and no file with the key is left', async () => {
  await tenants[Symbol.asyncDispose]();
  await shows(page.getByRole('main'), /The dashboard has stopped.*payroll/s);
  expect(existsSync(readFileSync(at('opened'), 'utf8').trim())).toBe(false);
});
