// Volumes, and what a removal leaves behind.
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import * as resources from '../../src/kube/resources.ts';
import { kube } from './cluster.ts';
import type { TestModel } from './model.ts';

const { claims, volumes } = resources;

/** The names of the volumes that an application's claims are bound to, by unit. */
export async function volumesOf(model: TestModel, application: string): Promise<string[]> {
  const own = await kube.list(claims, { namespace: model.name, labelSelector: `${labels.application}=${application}` });
  return own.flatMap(({ spec }) => spec?.volumeName ?? []);
}

/** Has Kubernetes delete these volumes, which a test releases, once nothing claims them. */
export const discard = (names: string[]): AsyncDisposable => ({
  async [Symbol.asyncDispose]() {
    for (const name of names)
      await kube.patch(volumes, { name }, { spec: { persistentVolumeReclaimPolicy: 'Delete' } });
  },
});

const namespacedKinds = [
  resources.applications,
  resources.relations,
  resources.actions,
  resources.units,
  resources.statefulSets,
  resources.disruptionBudgets,
  resources.pods,
  resources.services,
  resources.serviceAccounts,
  resources.roles,
  resources.roleBindings,
  resources.configMaps,
  resources.secrets,
  claims,
] as resources.Resource<KubeObject>[];

/** Kubernetes puts these in every namespace. */
const furniture = ['ServiceAccount default', 'ConfigMap kube-root-ca.crt'];

/** Everything that a model has, in its namespace, in the cluster and in the state namespace, as `KIND NAME`. */
export async function inventory(model: TestModel, stateNamespace?: string): Promise<string[]> {
  const [objects, bindings, disks, state] = await Promise.all([
    Promise.all(namespacedKinds.map((resource) => kube.list(resource, { namespace: model.name, metadataOnly: true }))),
    kube.list(resources.clusterRoleBindings, { labelSelector: `${labels.model}=${model.name}` }),
    kube.list(volumes),
    model.state(stateNamespace),
  ]);
  return [
    ...[...objects.flat(), ...bindings].map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    ...disks
      .filter(({ spec }) => spec?.claimRef?.namespace === model.name)
      .map(({ spec }) => `Volume ${spec?.claimRef?.name} ${spec?.persistentVolumeReclaimPolicy}`),
    ...state.map((name) => `State ${name}`),
  ]
    .filter((entry) => !furniture.includes(entry))
    .sort();
}
