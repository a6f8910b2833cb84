import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { scratchDir } from '../../scripts/image/layer.ts';
import { renderChart, stampChart } from '../../scripts/release/chart.ts';
import { installManifest, installNamespace } from '../../scripts/release/install-manifest.ts';
import { commitAnnotation, imageAnnotation, planRelease } from '../../scripts/release/plan.ts';
import { repositoriesIn, type Tagged } from '../../scripts/release/registry.ts';
import { checkout } from '../../scripts/tools.ts';
import { kinds } from '../../src/api/kinds.ts';
import { inspections } from '../../src/kube/resources.ts';

const chart = join(checkout, 'charts/hookline');

test.for([
  ['registry.example.org', 'registry.example.org/hookline'],
  ['registry.example.org/a/b-c/', 'registry.example.org/a/b-c/hookline'],
  ['localhost', 'localhost/hookline'],
  ['registry:5000/team', 'registry:5000/team/hookline'],
])('a release to %s has the image %s', ([name, image]) => {
  expect(repositoriesIn(name).image).toBe(image);
});

test.for([
  '',
  'team',
  'team/project',
  'oci://example.org',
  'example.org/Team',
  'example.org/a:1',
  'me@example.org',
  '-x.org',
])('"%s" names no registry', (name) => expect(() => repositoriesIn(name)).toThrow('name a host and an optional path'));

const planWith = (tagged: Tagged) =>
  planRelease({ version: '1.0.0', commit: 'abc' }, repositoriesIn('r.example.org'), tagged);
const filesOf = (commit: string) => ({ annotations: { [commitAnnotation]: commit, [imageAnnotation]: 'sha256:1' } });

test.for<[Tagged, object]>([
  [{}, { kind: 'build' }],
  [{ files: filesOf('abc') }, { kind: 'finish', imageDigest: 'sha256:1', missing: ['image', 'chart'] }],
  [
    { files: filesOf('abc'), image: {} },
    { kind: 'finish', imageDigest: 'sha256:1', missing: ['chart'] },
  ],
])('with %j in the registry, a run does %j', ([tagged, plan]) => {
  expect(planWith(tagged)).toEqual(plan);
});

test.for<[string, Tagged, string]>([
  ['a whole release', { files: filesOf('abc'), image: {}, chart: {} }, 'hookline:1.0.0 is already there; commit a new'],
  ['an image pushed by hand', { image: {} }, 'org/hookline:1.0.0 is already there; commit a new'],
  ['a chart pushed by hand', { chart: {} }, 'charts/hookline:1.0.0 is already there; commit a new'],
  ["somebody else's files", { files: {} }, 'hookline-release:1.0.0 is already there; commit a new'],
  ["another commit's unfinished release", { files: filesOf('def') }, 'finish it from commit def, or commit a new'],
])('%s is never replaced', ([, tagged, why]) => {
  expect(() => planWith(tagged)).toThrow(why);
});

test("a released chart pins its image, unless the user's values name another", () => {
  using copy = scratchDir();
  cpSync(chart, copy.path, { recursive: true });
  const [digest, other] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
  stampChart(copy.path, { repository: 'example.org/hookline', version: '2.0.0', digest });
  const imagesWith = (image: object) => {
    writeFileSync(join(copy.path, 'own.json'), JSON.stringify({ image }));
    const text = JSON.stringify(renderChart(copy.path, installNamespace, join(copy.path, 'own.json')));
    return [...new Set(text.match(/[\w.]+\/hookline:[\w.@:]+/g))];
  };
  expect(imagesWith({})).toEqual([`example.org/hookline:2.0.0@${digest}`]);
  expect(imagesWith({ repository: 'mirror.org/hookline' })).toEqual([`mirror.org/hookline:2.0.0@${digest}`]);
  expect(imagesWith({ tag: 'patched' })).toEqual(['example.org/hookline:patched']);
  expect(imagesWith({ digest: other })).toEqual([`example.org/hookline:2.0.0@${other}`]);
});

test('install.yaml has no hook, makes each namespace before its contents, and guards the ledgers and the kinds', () => {
  const text = installManifest(renderChart(chart, installNamespace), '1.0.0');
  expect(text).not.toMatch(/helm\.sh\/hook|managed-by: Helm|BEGIN/);
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const made = new Set<string | undefined>([undefined]);
  for (const { kind, metadata } of objects) {
    expect(made).toContain(metadata.namespace);
    if (kind === 'Namespace') made.add(metadata.name);
  }
  const { resourceRules } = objects.find(({ metadata }) => metadata.name === 'hookline-keep').spec.matchConstraints;
  expect(resourceRules).toContainEqual(
    expect.objectContaining({
      apiGroups: [''],
      resources: ['namespaces'],
      resourceNames: ['hookline-system', 'hookline-state'],
    }),
  );
  expect(resourceRules).toContainEqual(
    expect.objectContaining({
      apiGroups: ['apiextensions.k8s.io'],
      resources: ['customresourcedefinitions'],
      resourceNames: [...kinds, inspections].map(({ plural }) => `${plural}.hookline.dev`).sort(),
    }),
  );
});

test.for([
  [{ kind: 'Secret', metadata: { name: 'key' }, data: { a: 'Yg==' } }, 'Secret key would publish its data'],
  [{ kind: 'Secret', metadata: { name: 'key' }, stringData: { a: 'b' } }, 'Secret key would publish its data'],
  [{ kind: 'Job', metadata: { name: 'move', annotations: { 'helm.sh/hook': 'pre-upgrade' } } }, 'needs Helm'],
] as const)('install.yaml is not written from a chart with %j', ([object, why]) => {
  expect(() => installManifest([object], '1.0.0')).toThrow(why);
});

test.for([
  [{ proxy: { https: 'http://me:hush@proxy.example.org:3128' } }, 'the login in a URL'],
  [{ caBundle: '-----BEGIN EC PRIVATE KEY-----\nhush' }, 'a private key'],
] as const)('install.yaml is not written with the values %j', ([values, secret]) => {
  using dir = scratchDir();
  writeFileSync(join(dir.path, 'values.json'), JSON.stringify(values));
  const rendered = renderChart(chart, installNamespace, join(dir.path, 'values.json'));
  expect(() => installManifest(rendered, '1.0.0')).toThrow(`Deployment hookline would publish ${secret}; leave`);
});

test('the Dockerfile builds with the Node and the Pebble that a release has', () => {
  const read = (file: string) => readFileSync(join(checkout, file), 'utf8');
  const pinned = (name: string) => new RegExp(`\\b${name}=([\\d.]+)`).exec(read('scripts/tools.sh'))?.[1];
  expect(read('Dockerfile')).toContain(`/node:${pinned('node')}-`);
  expect(read('Dockerfile')).toContain(`PEBBLE_VERSION=${pinned('pebble')}\n`);
});
