// What Argo CD does to the example, replayed with kubectl: it renders the chart, applies it server-side wave by wave,
// runs its hook, and prunes in the foreground. Between steps it waits on the Lua health checks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import type { KubeObject } from '../../../src/api/kubernetes.ts';
import * as resources from '../../../src/kube/resources.ts';
import { healthOf } from '../../support/argocd.ts';
import { kube, run, succeed } from '../../support/cluster.ts';
import { TestModel, test } from '../../support/model.ts';
import { checkout, reachesHealth } from './fixtures.ts';

const { actions, applications, namespaces, pods, secrets, services, statefulSets, units } = resources;

const { source } = parse(readFileSync(join(checkout, 'examples/gitops/argocd/application.yaml'), 'utf8')).spec;
const asArgo = ['--server-side', '--field-manager=argocd-controller', '--force-conflicts', '-f', '-'];

const resourceOf = ({ kind }: KubeObject) =>
  Object.values(resources).find((one) => one.kind === kind) as resources.Resource<KubeObject>;
const annotation = ({ metadata }: KubeObject, name: string) => metadata.annotations?.[`argocd.argoproj.io/${name}`];
const asList = (items: KubeObject[]) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

async function render(model: TestModel): Promise<{ waves: KubeObject[][]; hooks: KubeObject[] }> {
  const args = ['template', 'shop', join(checkout, source.path), '--namespace', model.name, '--values', '-'];
  const manifest = await succeed('helm', args, JSON.stringify(source.helm.valuesObject));
  const objects = parseAllDocuments(manifest).map((document) => document.toJS());
  for (const { kind, metadata, spec } of objects) {
    const tracking = `shop:hookline.dev/${kind}:${model.name}/${metadata.name}`;
    metadata.annotations = { ...metadata.annotations, 'argocd.argoproj.io/tracking-id': tracking };
    metadata.labels = { 'app.kubernetes.io/instance': 'shop' };
    // The director hears of each hook, and then the example's own script runs.
    const files = spec.charm?.files;
    if (files) Object.assign(files, { 'hooks/example': files.dispatch, dispatch: model.files('').dispatch });
  }
  const synced = objects.filter((object) => !annotation(object, 'hook'));
  const byWave = Map.groupBy(synced, (object) => Number(annotation(object, 'sync-wave') ?? 0));
  return {
    waves: [...byWave].sort(([a], [b]) => a - b).map(([, wave]) => wave),
    hooks: objects.filter((object) => annotation(object, 'hook') === 'PostSync'),
  };
}

async function sync(model: TestModel, waves: KubeObject[][]): Promise<void> {
  for (const wave of waves) {
    await succeed('kubectl', ['apply', ...asArgo], asList(wave));
    for (const object of wave) await reachesHealth(model, resourceOf(object), object.metadata.name, 'Healthy');
  }
}

async function prune(model: TestModel, waves: KubeObject[][]): Promise<void> {
  for (const wave of waves.toReversed()) {
    for (const object of wave)
      await model.remove(resourceOf(object), object.metadata.name, { propagation: 'Foreground' });
    for (const object of wave) await model.gone(resourceOf(object), object.metadata.name);
  }
}

test.concurrent('a sync ends Healthy, a second changes nothing, and a foreground prune runs the teardown hooks', async ({
  onTestFinished,
}) => {
  const model = new TestModel();
  await model.start();
  await kube.create(namespaces, { metadata: { name: model.name } });
  onTestFinished(() => model.destroy());
  model.on('*', /./, 'hooks/example');
  const { waves, hooks } = await render(model);
  const schema = async () =>
    (await model.secretData((await model.get(actions, 'migrate')).status?.resultsSecret ?? '')).schema;

  await sync(model, [...waves, hooks]);
  expect(await schema()).toBe('1');
  await model.ready();
  expect((await model.get(applications, 'api')).status?.workload?.message).toContain('Hello from Argo CD');
  await reachesHealth(model, units, 'api-0', 'Healthy');

  // Argo CD would take a child with its marks for its own, and prune it.
  for (const resource of [statefulSets, services, pods, units, secrets] as resources.Resource<KubeObject>[])
    for (const { metadata } of await model.list(resource))
      expect(Object.keys({ ...metadata.labels, ...metadata.annotations }).join()).not.toMatch(/argocd|\/instance/);

  const versions = () =>
    Promise.all(
      waves.flat().map(async (one) => (await model.get(resourceOf(one), one.metadata.name)).metadata.generation),
    );
  const before = await versions();
  model.forget();
  expect(await run('kubectl', ['diff', ...asArgo], asList(waves.flat()))).toMatchObject({ code: 0, stdout: '' });
  await prune(model, [hooks]); // BeforeHookCreation
  await sync(model, [...waves, hooks]);
  expect(await run('kubectl', ['diff', ...asArgo], asList(waves.flat()))).toMatchObject({ code: 0, stdout: '' });
  expect(await versions()).toEqual(before);
  expect([...model.hooks('api/0'), ...model.hooks('db/0')]).toEqual(['migrate']);
  expect(await schema()).toBe('2');

  // A hook that fails must fail the sync.
  const migration = model.hold('db', 'migrate');
  await prune(model, [hooks]);
  await succeed('kubectl', ['apply', ...asArgo], asList(hooks));
  await migration.reached;
  expect(await healthOf(await model.get(actions, 'migrate'))).toMatchObject({ status: 'Progressing' });
  migration.release('action-fail "the table is locked"');
  expect((await reachesHealth(model, actions, 'migrate', 'Degraded')).message).toContain('the table is locked');

  model.forget();
  await prune(model, waves);
  expect(model.hooks('api/0')).toEqual(['db-relation-departed db/0', 'db-relation-broken', 'stop', 'remove']);
  expect(model.hooks('db/0')).toEqual(['db-relation-departed api/0', 'db-relation-broken', 'stop', 'remove']);
  expect(model.calls.filter(({ ended }) => !ended)).toEqual([]);
  expect(await model.podUids()).toEqual({});
  expect(await model.state()).toEqual([]);
});
