import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { StatefulSet } from '../../../src/api/kubernetes.ts';
import { applications, statefulSets } from '../../../src/kube/resources.ts';
import { kubectl, succeed } from '../../support/cluster.ts';
import type { TestModel } from '../../support/model.ts';

export const checkout = join(import.meta.dirname, '../../..');

export const exampleChart = join(checkout, 'examples/gitops/chart');

/** For the tests of a concurrent suite that build on each other, to share its pods. */
export const inTurn = { concurrent: false };

export const helm = (...args: string[]) => succeed('helm', args);

/** A copy of a folder of the checkout, to edit. */
export function scratchCopy(folder: string): { path: string } & Disposable {
  const path = mkdtempSync(join(tmpdir(), 'hookline-copy-'));
  cpSync(resolve(checkout, folder), path, { recursive: true });
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}

/** Somebody else's StatefulSet, whose pods do nothing and stop at once. */
export function plainStatefulSet(
  model: TestModel,
  name: string,
  { spec = {}, pod = {}, container = {} }: { spec?: object; pod?: object; container?: object } = {},
) {
  const main = { name: 'main', image: 'localhost/pause:1', ...container };
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name, namespace: model.name },
    spec: {
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name } },
        spec: { terminationGracePeriodSeconds: 1, containers: [main], ...pod },
      },
      ...spec,
    },
  } satisfies StatefulSet;
}

/** A strategic merge patch under a manager of its own, which is what charms send. */
export const patchAsCharm = (model: TestModel, name: string, spec: object) =>
  kubectl('patch', `statefulset/${name}`, '-n', model.name, '--field-manager=charm', '-p', JSON.stringify({ spec }));

export const setPartition = (model: TestModel, name: string, partition: number) =>
  model.patch(statefulSets, name, { spec: { updateStrategy: { rollingUpdate: { partition } } } });

type Spec = NonNullable<StatefulSet['spec']>;

/** Swaps an application's StatefulSet for one that another version might have made, and leaves the application paused. */
export async function remakeAsOlderVersion(model: TestModel, name: string, edit: (spec: Spec) => Spec): Promise<void> {
  await model.change(name, { paused: true });
  await model.reaches(applications, name, { reason: 'Paused' });
  const { apiVersion, kind, metadata, spec } = await model.get(statefulSets, name);
  await model.remove(statefulSets, name);
  await model.gone(statefulSets, name);
  const older = { apiVersion, kind, metadata: { name, labels: metadata.labels }, spec: spec && edit(spec) };
  // Under the operator's manager name, so that any field which it stops sending would go.
  const apply = ['apply', '--server-side', '--field-manager=hookline', '-n', model.name, '-f', '-'];
  await succeed('kubectl', apply, JSON.stringify(older));
}

/** The names of the pods that were replaced or removed since `before`. */
export async function replacedSince(model: TestModel, before: Record<string, string | undefined>): Promise<string[]> {
  const now = await model.podUids();
  return Object.keys(before).filter((name) => now[name] !== before[name]);
}
