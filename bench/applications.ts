/** Many Applications at scale 0, beside a bare client and a small kopf operator that make the same objects. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Application, ApplicationStatus } from '../src/api/application.ts';
import type { KubeObject } from '../src/api/kubernetes.ts';
import { labels } from '../src/api/names.ts';
import { objectPath } from '../src/kube/paths.ts';
import * as resources from '../src/kube/resources.ts';
import { BenchModel, inParallel, kube, range } from './cluster.ts';
import { type Figure, seconds } from './figure.ts';
import { kopfDir } from './kopf.ts';

const { applications, configMaps, roleBindings, roles, secrets, serviceAccounts, services, statefulSets } = resources;
const kinds: resources.Resource<KubeObject>[] = [
  ...[secrets, configMaps, serviceAccounts, services],
  ...[roles, roleBindings, statefulSets],
];

/** What Hookline wrote for one application, as JSON with `@NAME@` for each thing that differs between them. */
interface Recipe {
  objects: { kind: string; path: string; json: string }[];
  status: ApplicationStatus;
}

const many = (model: BenchModel, count: number): Application[] =>
  range(count).map((n) => model.application(`app${n}`, {}, { scale: 0 }));

/** As it was sent, without what the server has added. Under other labels, so that Hookline does not watch it. */
function asSent({ metadata: { name, labels, annotations, ownerReferences }, ...rest }: KubeObject): string {
  const spec = { ...Reflect.get(rest, 'spec') };
  if (spec.clusterIP !== 'None') Object.assign(spec, { clusterIP: undefined, clusterIPs: undefined });
  const metadata = { name, namespace: '@NAMESPACE@', labels, annotations, ownerReferences };
  const object = { ...rest, metadata, spec: 'spec' in rest ? spec : undefined, status: undefined };
  return JSON.stringify(object).replace(/"hookline\.dev\/(?!v1alpha1)/g, '"floor.example/');
}

async function recordRecipe(): Promise<Recipe> {
  await using model = await BenchModel.create();
  await model.deploy([model.application('specimen', {}, { scale: 0 })]);
  const [application] = await kube.list(applications, { namespace: model.name });
  const anchor = await kube.get(configMaps, { namespace: model.name, name: 'specimen-hookline' });
  if (!application?.status || !anchor) throw new Error('cannot record the writes: the specimen has gone');
  const general = (text: string) =>
    text
      .replaceAll('specimen', '@NAME@')
      .replaceAll(String(application.metadata.uid), '@UID@')
      .replaceAll(String(anchor.metadata.uid), '@ANCHOR_UID@');

  const objects: Recipe['objects'] = [];
  for (const resource of kinds) {
    const namespace = resource.kind === 'Secret' ? 'hookline-state' : model.name;
    for (const object of await kube.list(resource, { namespace, labelSelector: `${labels.model}=${model.name}` })) {
      if (!object.metadata.name.includes('specimen')) continue;
      const path = objectPath(resource, { namespace: 'floor', name: object.metadata.name });
      objects.push({
        kind: resource.kind,
        path: general(path.replace('/floor/', '/@NAMESPACE@/')),
        json: general(asSent(object)),
      });
    }
  }
  return { objects, status: application.status };
}

async function byBareClient({ objects, status }: Recipe, count: number): Promise<number> {
  await using model = await BenchModel.create({ unserved: true });
  const makeOne = async (wanted: Application) => {
    const application = await kube.create(applications, wanted);
    const { name, uid } = application.metadata;
    const facts: Record<string, string | undefined> = { NAMESPACE: model.name, NAME: name, UID: uid };
    await kube.patch(applications, application.metadata, { metadata: { annotations: { held: 'like a finalizer' } } });
    for (const resource of kinds) {
      for (const { json } of objects.filter(({ kind }) => kind === resource.kind)) {
        const made = await kube.apply(resource, JSON.parse(json.replace(/@(\w+)@/g, (_, fact) => facts[fact] ?? '')));
        if (resource.kind === 'ConfigMap') facts.ANCHOR_UID = made.metadata.uid;
      }
    }
    await kube.replaceStatus(applications, application, status);
  };
  return await seconds(() => inParallel(many(model, count), makeOne));
}

async function byKopf(recipe: Recipe, count: number): Promise<number> {
  await using model = await BenchModel.create({ unserved: true });
  const command = ['-m', 'kopf', 'run', '--standalone', '--quiet', '--namespace', model.name];
  const kopf = spawn('python3', [...command, join(import.meta.dirname, 'kopf_operator.py')], {
    env: { ...process.env, PYTHONPATH: kopfDir, PYTHONDONTWRITEBYTECODE: '1', RECIPE: JSON.stringify(recipe) },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(kopf, 'exit').then(() => Promise.reject(new Error('cannot measure kopf: it has exited')));
  try {
    // Once one is Ready it has started, and its start is not counted.
    await Promise.race([model.deploy([model.application('first', {}, { scale: 0 })]), exited]);
    return await Promise.race([model.deploy(many(model, count)), exited]);
  } finally {
    kopf.kill('SIGKILL');
  }
}

async function byHookline(count: number): Promise<number> {
  await using model = await BenchModel.create();
  return await model.deploy(many(model, count));
}

export async function* measure(share: number): AsyncGenerator<Figure> {
  const count = 1000 * share;
  const recipe = await recordRecipe();
  const bare = await byBareClient(recipe, count);
  const ours = { measure: `${count} Applications at scale 0 to Ready`, value: await byHookline(count), unit: 's' };
  yield { ...ours, floor: { what: 'a bare client', value: bare }, target: 1.5 };
  yield { ...ours, floor: { what: 'a kopf operator', value: await byKopf(recipe, count) }, target: 1 };
}
