import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sqlCharm, webCharm } from './fixtures.ts';
import { folderOf, printed } from './hookline.ts';

type Marks = Record<string, string | number>;

/** `marks` are Argo CD's annotations, without their prefix. */
function object(kind: string, name: string, spec: object | undefined, marks: Marks = {}) {
  const apiVersion = ['Namespace', 'Secret'].includes(kind) ? 'v1' : 'hookline.dev/v1alpha1';
  const annotations = Object.entries(marks).map(([key, value]) => [`argocd.argoproj.io/${key}`, String(value)]);
  const labels = kind === 'Secret' ? { 'hookline.dev/readable': 'true' } : undefined;
  return { apiVersion, kind, metadata: { name, labels, annotations: Object.fromEntries(annotations) }, spec };
}

const wave = (number: number) => ({ 'sync-wave': number });
const postSync = { hook: 'PostSync' };
const model = (marks?: Marks, spec = {}) => object('Model', 'shop', spec, marks);
const web = (marks?: Marks, spec = {}) => object('Application', 'web', { charm: { files: webCharm }, ...spec }, marks);
const sql = (marks?: Marks) => object('Application', 'sql', { charm: { files: sqlCharm } }, marks);
const relation = (marks?: Marks) => object('Relation', 'web-db', { endpoints: ['web', 'sql'] }, marks);
const namespace = (marks?: Marks) => object('Namespace', 'shop', undefined, marks);
const secret = (marks?: Marks) => ({ ...object('Secret', 'words', undefined, marks), stringData: { title: 'Blog' } });
const backup = (marks?: Marks, spec = {}) =>
  object('Action', 'backup', { unit: 'web/0', name: 'backup', timeout: '1m', ...spec }, marks);
const argo = (syncPolicy: object) => ({
  ...object('Application', 'web', { syncPolicy }),
  apiVersion: 'argoproj.io/v1alpha1',
});
const recovering = { automated: { selfHeal: true }, retry: { refresh: true } };
const fromSecret = { configFrom: { title: { secretName: 'words', key: 'title' } } };

async function warnings(items: object[], ...flags: string[]): Promise<string[]> {
  const file = folderOf({ 'all.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) })('all.json');
  const { problems } = JSON.parse(await printed('check', '-f', file, '-n', 'shop', '-o', 'json', ...flags));
  return problems.map(({ subject, message }: Record<string, string>) => `${subject}: ${message}`);
}

test.for<[string, object[], RegExp]>([
  ['a Model after its Application', [model(wave(1)), web()], /^application\/web: it waits for Model shop/],
  ['a Model before its Namespace', [model(wave(-1)), namespace()], /^model\/shop: it waits for Namespace shop/],
  ['an undecided Model beside its Application', [model(wave(0)), web()], /^model\/shop: .*prunes before it applies/],
  ['a Secret after its Application', [web({}, fromSecret), secret(wave(1))], /it waits for Secret words/],
  [
    "a pod's Secret after its Application",
    [web({}, { pod: { volumes: [{ name: 'words', secret: { secretName: 'words' } }] } }), secret(wave(1))],
    /it waits for Secret words/,
  ],
  [
    'a waitFor on a later wave',
    [web({}, { waitFor: [{ kind: 'Application', name: 'sql' }] }), sql(wave(1))],
    /^application\/web: it waits for Application sql/,
  ],
  ['a Relation after its ends', [web(), sql(), relation(wave(1))], /one sync wave with Application web and App/],
  ['a Relation before one end', [web(), sql(wave(1)), relation()], /^relation\/web-db: it waits for Application sql/],
  ['a Relation that is pruned last', [web(), sql(), relation({ 'sync-options': 'PruneLast=true' })], /renamed Rel/],
  ['a PreSync Action', [web(), backup({ hook: 'PreSync' })], /^action\/backup: it waits for Application web/],
  ['an Action for a missing unit', [web(), backup(postSync, { unit: 'web/1' })], /no unit web\/1 at scale 1/],
  ['a hook with no timeout', [web(), backup({ hook: 'Sync' }, { timeout: undefined })], /set spec.timeout/],
  ['an Action that deletes itself', [web(wave(0)), backup({}, { ttlSecondsAfterFinished: 1 })], /runs it again/],
  ['a Namespace beside its Application', [namespace(), web(wave(0))], /^namespace\/shop: .*teardown hooks/],
  ['retries of the old commit', [web(), argo({ ...recovering, retry: { limit: 5 } })], /set retry.refresh/],
  ['no self-healing', [web(), argo({ ...recovering, automated: {} })], /set automated.selfHeal/],
  ['pruning last', [web(), argo({ ...recovering, syncOptions: ['PruneLast=true'] })], /renamed Relation/],
])('check warns of %s', async ([, objects, warning]) => {
  expect(await warnings(objects)).toEqual([expect.stringMatching(warning)]);
});

test('check has nothing against the layout that the manual gives', async () => {
  const ordered = [namespace(wave(-2)), model(wave(-1)), secret(), web({}, fromSecret), sql(), relation()];
  expect(await warnings([...ordered, backup(postSync, { ttlSecondsAfterFinished: 600 }), argo(recovering)])).toEqual(
    [],
  );
  const examples = join(import.meta.dirname, '../../examples');
  const files = ['blog', 'gitops/argocd/application.yaml', 'gitops/argocd/hookline.yaml'];
  expect(await printed('check', ...files.flatMap((file) => ['-f', join(examples, file)]))).toMatch(/ 0 warnings/);
});

test('manifests that never mention Argo CD are checked for it only on request', async () => {
  expect(await warnings([namespace(), web()])).toEqual([]);
  expect(await warnings([namespace(), web()], '--argocd')).toEqual([expect.stringContaining('teardown hooks')]);
});

test.for([{}, { automated: { enabled: false } }])('a sync by hand, as with %j, needs no retries', async (policy) => {
  expect(await warnings([web(), argo(policy)])).toEqual([]);
});
