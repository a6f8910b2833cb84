/** From apply to Ready, beside plain StatefulSets with an init container that does nothing and a probe that passes. */
import type { StatefulSet } from '../src/api/kubernetes.ts';
import { statefulSets } from '../src/kube/resources.ts';
import { BenchModel, inParallel, kube, range, watch, whenCount } from './cluster.ts';
import { type Figure, median, seconds } from './figure.ts';

function plainStatefulSet(namespace: string, name: string, replicas: number): StatefulSet {
  const image = 'localhost/busybox:1';
  const readinessProbe = { exec: { command: ['true'] }, periodSeconds: 1 };
  const spec = {
    terminationGracePeriodSeconds: 0,
    initContainers: [{ name: 'init', image, command: ['true'] }],
    containers: [{ name: 'main', image, command: ['sleep', '86400'], readinessProbe }],
  };
  const template = { metadata: { labels: { name } }, spec };
  return {
    metadata: { name, namespace },
    spec: {
      replicas,
      serviceName: name,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: { name } },
      template,
    },
  };
}

async function plainStart(sets: number, replicas: number): Promise<number> {
  await using model = await BenchModel.create({ unserved: true });
  using watched = await watch(statefulSets, { namespace: model.name });
  return await seconds(async () => {
    await inParallel(range(sets), (n) => kube.create(statefulSets, plainStatefulSet(model.name, `s${n}`, replicas)));
    await whenCount(watched, sets, ({ status }) => status?.readyReplicas === replicas);
  });
}

async function threeUnits(): Promise<number> {
  await using model = await BenchModel.create();
  const charm = { metadata: { peers: { cluster: 'peers' } }, script: 'status-set active' };
  return await model.deploy([model.application('web', charm, { scale: 3 })]);
}

async function relatedPairs(): Promise<number> {
  await using model = await BenchModel.create();
  const script = '[[ $JUJU_HOOK_NAME == *-joined ]] && relation-set hello=there; status-set active';
  const pairs = range(15);
  return await model.deploy(
    pairs.flatMap((n) => [
      model.application(`web${n}`, { metadata: { requires: { db: 'sql' } }, script }),
      model.application(`sql${n}`, { metadata: { provides: { db: 'sql' } }, script }),
    ]),
    pairs.map((n) => model.relation(`web${n}`, `sql${n}`)),
  );
}

/** Alternates the two, so that both run under the same load. */
async function compare(runs: number, ours: () => Promise<number>, plain: () => Promise<number>) {
  const [values, floors]: [number[], number[]] = [[], []];
  for (const _ of range(runs)) {
    floors.push(await plain());
    values.push(await ours());
  }
  return { value: median(values), unit: 's', floor: { what: 'plain StatefulSets', value: median(floors) } };
}

export async function* measure(): AsyncGenerator<Figure> {
  yield { measure: 'Apply to Ready, 3 units', target: 1.4, ...(await compare(5, threeUnits, () => plainStart(1, 3))) };
  const thirty = await compare(3, relatedPairs, () => plainStart(30, 1));
  yield { measure: 'Apply to Ready, 15 related pairs', target: 1.75, ...thirty };
}
