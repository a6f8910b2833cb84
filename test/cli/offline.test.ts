// What the commands that write do with no cluster: dry runs, and refusing bad arguments.
import { symlinkSync } from 'node:fs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { webCharm } from './fixtures.ts';
import { folderOf, objectsIn, printed, refusal } from './hookline.ts';

beforeAll(() => void vi.stubEnv('KUBECONFIG', '/nonexistent/kubeconfig').stubEnv('CHARMHUB_URL', undefined));
afterAll(() => void vi.unstubAllEnvs());

const dryRun = async (line: string, ...more: string[]) =>
  objectsIn(await printed(...line.split(' '), ...more, '--dry-run', '-o', 'yaml', '-n', 'shop'));

test('add-model prints a Namespace and a Model', async () => {
  expect(await dryRun('add-model shop --allow-trust namespace --removal-storage release')).toMatchObject([
    { kind: 'Namespace', metadata: { name: 'shop' } },
    { kind: 'Model', metadata: { name: 'shop' }, spec: { allowTrust: 'Namespace', removal: { storage: 'Release' } } },
  ]);
});

test("deploy takes Juju's spellings", async () => {
  const flags = '--channel 14/stable --scale 3 --storage data=fast,10G --resource image=7 --config url=a=b';
  const [{ metadata, spec }] = await dryRun(`deploy ch:postgresql-k8s db ${flags}`);
  expect(metadata).toEqual({ name: 'db', namespace: 'shop' });
  expect(spec).toEqual({
    charm: { charmhub: { name: 'postgresql-k8s', channel: '14/stable' } },
    scale: 3,
    config: { url: 'a=b' },
    resources: { image: { revision: 7 } },
    storage: { data: { size: '10Gi', class: 'fast' } },
  });
});

test('deploy of a folder types its options, and prints the upload with it', async () => {
  const objects = await dryRun('deploy --config port=80 --config title=80', folderOf(webCharm)());
  expect(objects).toMatchObject([{ kind: 'Secret' }, { spec: { config: { port: 80, title: '80' } } }]);
  const saved = folderOf({ 'web.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }) });
  expect(await printed('check', '-f', saved())).toBe('checked 1 object: 0 errors, 0 warnings\n');
});

test('integrate names a Relation after its ends', async () => {
  expect(await dryRun('integrate web:db data/sql')).toMatchObject([
    { metadata: { name: 'web-db-data-sql' }, spec: { endpoints: ['web:db', 'data/sql'] } },
  ]);
});

test("run reads parameters as Juju's does, over those of a file", async () => {
  const file = folderOf({ 'params.yaml': 'to: {bucket: a, zone: b}' })('params.yaml');
  const line = 'run sql-0 backup to.zone=c full=true keep=3 tag=#1 hosts=[a,b] --param-from key=s3:secret --params';
  const [{ spec }] = await dryRun(line, file);
  expect(spec).toEqual({
    unit: 'sql/0',
    name: 'backup',
    params: { to: { bucket: 'a', zone: 'c' }, full: true, keep: 3, tag: '#1', hosts: ['a', 'b'] },
    paramsFrom: { key: { secretName: 's3', key: 'secret' } },
  });
});

test('run takes a parameter from the URI of a Secret', async () => {
  const line = 'run vault/0 authorize --param-uri secret-id=token';
  const [{ spec }] = await dryRun(line);
  expect(spec.paramsFrom).toEqual({ 'secret-id': { secretName: 'token', uri: true } });
  expect(await refusal(...`${line} --param-from secret-id=token --dry-run -n shop`.split(' '))).toMatch(/given twice/);
});

test('a parameter keeps its YAML tag, and a null inside it', async () => {
  const tagged = `{a: !!str 1, b: !!int "5", c: !!float "1.5", d: !!bool "yes", e: !!binary aGk=, f: ! 12}`;
  const file = folderOf({ 'params.yaml': `tagged: ${tagged}\nto: {zone: null}` })('params.yaml');
  const manifest = await printed('run', 'sql/0', 'backup', 'to={bucket: null}', '--params', file, '--dry-run');
  expect(objectsIn(manifest)[0].spec.params).toEqual({
    tagged: { a: '1', b: 5, c: 1.5, d: true, e: 'hi', f: '12' },
    to: { zone: null, bucket: null },
  });
});

test('run and deploy keep every digit', async () => {
  const id = '1234567890123456789';
  const file = folderOf({ 'params.yaml': `from: -${id}` })('params.yaml');
  const run = ['run', 'sql/0', 'backup', `id=${id}`, `ids=[${id}]`, '--params', file, '--dry-run'];
  expect(await printed(...run)).toContain(`params:\n    from: -${id}\n    id: ${id}\n    ids:\n      - ${id}\n`);
  expect(await printed(...run, '-o', 'json')).toContain(`"id": ${id},`);
  expect(await printed('deploy', folderOf(webCharm)(), '--config', `port=${id}`, '--dry-run')).toContain(
    `port: ${id}\n`,
  );
});

test('source is to be packed first, whatever else lies in its folder', async () => {
  const at = folderOf({ 'metadata.yaml': 'name: web', 'charmcraft.yaml': '', 'src/charm.py': '' });
  symlinkSync('/opt/python/bin/python3', at('python'));
  expect(await refusal('deploy', at(), '--dry-run')).toContain('pack it first');
  const bundle = folderOf({ 'bundle.yaml': `name: shop\napplications: {web: {charm: ${at()}}}` });
  expect(await refusal('import-bundle', bundle())).toContain('pack it first');
});

test.for<[string, RegExp]>([
  ['run web/0 seek id=18446744073709551615 --dry-run', /params.id: Kubernetes would round/],
  ['status', /cannot find a kubeconfig .*set KUBECONFIG/],
  ['status -o wide', /Choose one of json, yaml/],
  ['scale web two', /Write a whole number/],
  ['wait web --timeout 5', /Write a number with a unit/],
  ['wait pod/web', /write one of statefulset\/NAME/],
  ['add-model My_Model', /cannot write Model "My_Model"/],
  ['deploy ./nothing.charm', /no such file or folder/],
  ['deploy ./nothing.charm --channel edge', /are for Charmhub/],
  ['deploy web --dry-run --config title', /write OPTION=VALUE/],
  ['deploy web --dry-run --config a=1 --config a=2', /a is given twice/],
  ['deploy web --dry-run --storage data=10', /a size needs a unit/],
  ['deploy web --dry-run --wait', /cannot be used with/],
  ['run web backup', /APPLICATION\/NUMBER/],
  ['remove web/0', /units go with `hookline scale`/],
  ['remove web --no-wait', /add --force/],
  ['destroy-model shop --timeout 1m', /add --force/],
  ['destroy-model shop --force --no-wait --timeout 1m', /keep one/],
  ['destroy-model shop --destroy-storage --release-storage', /cannot be used with/],
])('`%s` is refused in one line', async ([line, expected]) => {
  expect(await refusal(...line.split(' '))).toMatch(expected);
});
