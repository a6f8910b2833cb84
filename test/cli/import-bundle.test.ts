import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { savedForms, sqlCharm, webCharm } from './fixtures.ts';
import { folderOf, hookline, objectsIn, printed, refusal } from './hookline.ts';

const bundle = `bundle: kubernetes
name: shop
applications:
  web:
    charm: web-k8s
    channel: 2/edge
    revision: 9
    base: ubuntu@22.04/stable
    scale: 2
    trust: true
    options: {title: "no", tls: yes, port: 80}
    resources: {image: 4, proxy: "nginx:1"}
    storage: {data: "fast,1,10G"}
    constraints: arch=arm64 mem=2G
  sql:
    charm: ch:sql
    scale: 2
relations:
  - [web:db, sql]
  - [sql, web:db]
`;

const convert = (content: string | Buffer, ...flags: string[]) =>
  hookline('import-bundle', folderOf({ 'bundle.yaml': content })('bundle.yaml'), ...flags);

const specsIn = (yaml: string) =>
  Object.fromEntries(objectsIn(yaml).map(({ kind, metadata, spec }) => [`${kind}/${metadata.name}`, spec]));

test('a bundle becomes a Model, Applications and Relations', async () => {
  const { code, stdout, stderr } = await convert(bundle, '--strict');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(specsIn(stdout)).toStrictEqual({
    'Namespace/shop': undefined,
    'Model/shop': { allowTrust: 'Cluster' },
    'Application/web': {
      charm: { charmhub: { name: 'web-k8s', channel: '2/edge', revision: 9, base: 'ubuntu@22.04' } },
      scale: 2,
      trust: 'Cluster',
      config: { title: 'no', tls: true, port: 80 },
      resources: { image: { revision: 4 }, proxy: { image: 'nginx:1' } },
      storage: { data: { class: 'fast', size: '10Gi' } },
      pod: {
        nodeSelector: { 'kubernetes.io/arch': 'arm64' },
        containers: { charm: { resources: { requests: { memory: '2Gi' } } } },
      },
    },
    'Application/sql': { charm: { charmhub: { name: 'sql' } }, scale: 2 },
    'Relation/web-db-sql': { endpoints: ['web:db', 'sql'] },
  });
  // kubectl would take a bare `no` for false.
  expect(stdout).toContain('title: "no"');
});

test.for(
  Object.entries({
    ...savedForms,
    JSON: (text: string) => JSON.stringify(parse(text.replace('yes', 'true'))),
    anchors: (text: string) => text.replace('scale: 2', '<<: &pair {scale: 2}').replace(/scale: 2\n/, '<<: *pair\n'),
    num_units: (text: string) => text.replaceAll('scale:', 'num_units:'),
  }),
)('a bundle saved with %s gives the same manifests', async ([, save]) => {
  expect(await convert(save(bundle))).toEqual(await convert(bundle));
});

test('overlays merge in order, and an empty application goes with its relations', async () => {
  const at = folderOf({
    'bundle.yaml': `${bundle}---\napplications: {web: {scale: 3, options: {port: 81}}}\n`,
    'site/overlay.yaml': 'applications:\n  sql:\n  web: {options: {title: "include-file://title.txt", tls: }}\n',
    'site/title.txt': 'From a file',
  });
  const specs = specsIn(await printed('import-bundle', at(), '--overlay', at('site/overlay.yaml'), '-n', 'live'));
  expect(Object.keys(specs)).toEqual(['Namespace/live', 'Model/live', 'Application/web']);
  expect(specs['Application/web'].scale).toBe(3);
  expect(specs['Application/web'].config).toEqual({ title: 'From a file', port: 81 });
});

test('what has no counterpart is named, and fails --strict', async () => {
  const lossy = `name: shop
machines: {"0": {}}
saas: {logs: {url: "admin/cos.loki"}}
applications:
  web: {charm: web, scale: 1, exposed-endpoints: {admin: {expose-to-cidrs: [10.0.0.0/8]}}, constraints: spaces=dmz, options: {key: "secret:abc"}}
relations: [[web, logs], [web, cache]]
`;
  const { code, stdout, stderr } = await convert(lossy);
  expect(code).toBe(0);
  expect(stderr.match(/(?<=^not carried over: )[^:]+/gm)).toEqual([
    'machines',
    'applications.web.exposed-endpoints',
    'applications.web.options.key',
    'applications.web.constraints',
    'saas.logs',
    'relations',
  ]);
  expect(specsIn(stdout)['Relation/web-cos-loki']).toEqual({ endpoints: ['web', 'cos/loki'] });
  expect(await convert(lossy, '--strict')).toEqual({ code: 1, stdout, stderr });
});

test("expose is carried with Juju's settings for it, and never wider than the bundle has it", async () => {
  const { stdout, stderr } = await convert(`name: shop
applications:
  plain: {charm: web, scale: 1, expose: true}
  named: {charm: web, scale: 1, expose: true, options: {juju-external-hostname: shop.example.org, title: Shop}}
  typed: {charm: web, scale: 1, expose: true, options: {kubernetes-service-type: nodeport, kubernetes-service-annotations: a=b c=d}}
  ranged: {charm: web, scale: 1, exposed-endpoints: {"": {expose-to-cidrs: [10.0.0.0/8]}}}
  spaced: {charm: web, scale: 1, exposed-endpoints: {"": {expose-to-spaces: [dmz]}}}
  both: {charm: web, scale: 1, exposed-endpoints: {"": {expose-to-cidrs: [10.0.0.0/8]}}, options: {juju-external-hostname: a.org}}
`);
  const specs = specsIn(stdout);
  const names = ['plain', 'named', 'typed', 'ranged', 'spaced', 'both'];
  expect(names.map((name) => specs[`Application/${name}`].expose)).toEqual([
    { type: 'LoadBalancer' },
    { type: 'Ingress', host: 'shop.example.org' },
    { type: 'NodePort', annotations: { a: 'b', c: 'd' } },
    { type: 'LoadBalancer', sourceRanges: ['10.0.0.0/8'] },
    undefined,
    undefined,
  ]);
  expect(specs['Application/named'].config).toEqual({ title: 'Shop' });
  expect(specs['Model/shop'].allowExpose).toContain('Ingress');
  expect(stderr.match(/\w+(?=.exposed-endpoints: it cannot be exposed)/g)).toEqual(['spaced', 'both']);
});

test('local charms are carried as uploads, so that the result passes check', async () => {
  const under = (folder: string, files: object) => Object.entries(files).map(([name, text]) => [folder + name, text]);
  const at = folderOf({
    ...Object.fromEntries([...under('web/', webCharm), ...under('sql/', sqlCharm)]),
    'bundle.yaml': 'name: shop\napplications: {web: {charm: ./web}, sql: {charm: ./sql}}\nrelations: [[web, sql]]\n',
  });
  const result = folderOf({ 'shop.json': await printed('import-bundle', at(), '-o', 'json') });
  expect(await printed('check', '-f', result())).toBe('checked 4 objects: 0 errors, 0 warnings\n');
});

test('options keep every digit, and a number that may be text is named', async () => {
  const options = '{id: 1234567890123456789, serial: 18446744073709551615, small: 1e-07, mode: 0755}';
  const { code, stdout, stderr } = await convert(
    `name: shop\nservices: {web: {charm: web, channel: 1.10, scale: 1, options: ${options}}}`,
    '--strict',
  );
  expect(stdout).toContain('channel: "1.10"');
  expect(stdout.replace(/\s+/g, ' ')).toContain(
    'id: 1234567890123456789 serial: "18446744073709551615" small: 1.0e-7 mode: 493',
  );
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: 'warning: applications.web.options.mode: 0755 is the number 493; quote it if it is text\n',
  });
});

test("a local charm's text options are as they were typed, through overlays", async () => {
  const charm = JSON.stringify(folderOf(webCharm)());
  const overlay = 'applications: {web: {options: {title: 1.10}}}';
  const { stdout, stderr } = await convert(
    `name: shop\napplications: {web: {charm: ${charm}, scale: 1, options: {title: no, port: 0x50}}}\n---\n${overlay}`,
  );
  expect([specsIn(stdout)['Application/web'].config, stderr]).toEqual([{ title: '1.10', port: 80 }, '']);
});

test.for<[string, RegExp]>([
  ['name: shop', /no Juju bundle/],
  ['applications: {web: {charm: web}}', /name the model with -n/],
  ['name: shop\napplications:\n  web: {charm: web, scale: two}', /:3: applications.web.scale: must be a whole number/],
  ['name: shop\napplications: {web: {charm: ./gone}}', /no such file or folder/],
])('%j is refused in one line', async ([content, expected]) => {
  expect(await refusal('import-bundle', folderOf({ 'bundle.yaml': content })())).toMatch(expected);
});
