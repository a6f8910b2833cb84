/** The operator's live copy of the cluster. Of Kubernetes' own kinds it mostly watches only what has Hookline's labels. */
import type { Logger } from 'pino';
import type { Action } from '../../api/action.ts';
import { sameJson } from '../../api/digest.ts';
import { keepingDrift } from '../../api/drift.ts';
import { parseEndpoint } from '../../api/endpoint.ts';
import type { KubeObject, Pod } from '../../api/kubernetes.ts';
import { annotations, labels, manager, splitUnit } from '../../api/names.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { Cache, type CacheOptions } from '../../kube/cache.ts';
import type { Kube } from '../../kube/client.ts';
import * as resources from '../../kube/resources.ts';
import { applicationKey, splitKey } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { formerOwnersOf, ledgerOfVolume } from '../../workload/volumes/ownership.ts';

/** The key of a namespaced object in a queue or an index. */
export const keyOf = (namespace: string | undefined, name: string): string => `${namespace}/${name}`;

export function refOf(key: string): { namespace: string; name: string } {
  const [namespace = '', name = ''] = key.split('/');
  return { namespace, name };
}

/**
 * The application that a child object is labelled for. Labels can be forged, so its namespace outranks the model label.
 */
export function ownerOf({ metadata }: KubeObject): string[] {
  const name = metadata.labels?.[labels.application];
  return name ? [keyOf(metadata.namespace ?? metadata.labels?.[labels.model], name)] : [];
}

export const applicationsOf = ({ metadata, spec }: Relation): string[] =>
  spec.endpoints
    .map((text) => parseEndpoint(text, metadata.namespace ?? ''))
    .map((end) => keyOf(end.model, end.application));

export const targetOf = ({ metadata, spec }: Action): string =>
  keyOf(metadata.namespace, spec.unit.split('/')[0] ?? '');

const inNamespace = ({ metadata }: KubeObject): string[] => [metadata.namespace ?? ''];

/** Keeps only the fields of a pod that the operator reads, since the cache holds thousands. */
export function slimPod({ apiVersion, kind, metadata, spec, status }: Pod): Pod {
  const slimContainers = (statuses: NonNullable<Pod['status']>['containerStatuses']) =>
    statuses
      ?.filter(
        ({ name, ready, state, lastState }) =>
          state?.waiting || (state?.terminated ?? lastState?.terminated)?.exitCode || (name === 'charm' && !ready),
      )
      .map((container) => ({ ...container, volumeMounts: undefined }));
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, finalizers } = metadata;
  const isReady = status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  const revision = { [annotations.revision]: metadata.annotations?.[annotations.revision] ?? '' };
  return {
    apiVersion,
    kind,
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      finalizers,
      labels: metadata.labels,
      annotations: revision,
    },
    spec: {
      containers: [],
      nodeName: spec?.nodeName,
      volumes: spec?.volumes?.filter((volume) => volume.persistentVolumeClaim),
    },
    status: {
      podIP: status?.podIP,
      conditions: status?.conditions?.filter(
        ({ type, status }) =>
          type === 'Ready' ||
          (type === 'PodScheduled' && status === 'False') ||
          (type === 'ContainersReady' && !isReady),
      ),
      containerStatuses: slimContainers(status?.containerStatuses),
      initContainerStatuses: slimContainers(status?.initContainerStatuses),
    },
  };
}

/**
 * Makes a cached Unit share its hook history with the ledger. They are equal, and the history is most of a Unit's size.
 */
function sharingHistory(ledgers: Ledgers, unit: Unit): Unit {
  const { namespace = '', name } = unit.metadata;
  const { application = '', number = 0 } = splitUnit(name) ?? {};
  const app = ledgers.named(namespace, application);
  const history = app && ledgers.unit(applicationKey(app), number)?.history;
  return unit.status && sameJson(unit.status.history, history)
    ? { ...unit, status: { ...unit.status, history } }
    : unit;
}

export function watchCluster(kube: Kube, log: Logger, ledgers: Ledgers) {
  const all = <T extends KubeObject>(
    resource: resources.Resource<T>,
    options: Omit<CacheOptions<NoInfer<T>>, 'log'> = {},
  ) => new Cache(kube, resource, { log, ...options, indexes: { namespace: inNamespace, ...options.indexes } });
  const ours = <T extends KubeObject>(resource: resources.Resource<T>, slim?: (object: T) => T) =>
    all(resource, { labelSelector: labels.modelUuid, slim, indexes: { application: ownerOf } });

  const synced = { keepManagedFields: true, slim: keepingDrift };

  return {
    models: all(resources.models, synced),
    applications: all(resources.applications, synced),
    relations: all(resources.relations, { ...synced, indexes: { application: applicationsOf } }),
    actions: all(resources.actions, { indexes: { application: (action) => [targetOf(action)] } }),
    units: ours(resources.units, (unit) => sharingHistory(ledgers, unit)),
    namespaces: all(resources.namespaces),
    pods: ours(resources.pods, slimPod),
    statefulSets: ours(resources.statefulSets),
    services: ours(resources.services),
    ingresses: ours(resources.ingresses),
    // Everybody's, since ours must give way to any other that selects the same pods.
    disruptionBudgets: all(resources.disruptionBudgets, {
      slim: (budget) => ({ ...budget, status: undefined }),
      indexes: { application: ownerOf },
    }),
    networkPolicies: ours(resources.networkPolicies),
    serviceAccounts: all(resources.serviceAccounts, {
      labelSelector: labels.modelUuid,
      indexes: { application: ownerOf, trusted: ({ metadata }) => [metadata.labels?.[labels.trusted] ?? ''] },
    }),
    roles: ours(resources.roles),
    roleBindings: ours(resources.roleBindings),
    clusterRoleBindings: ours(resources.clusterRoleBindings),
    configMaps: ours(resources.configMaps),
    secrets: ours(resources.secrets),
    readableSecrets: all(resources.secrets, { labelSelector: `${labels.readable}=true` }),
    readableConfigMaps: all(resources.configMaps, { labelSelector: `${labels.readable}=true` }),
    resourceQuotas: all(resources.resourceQuotas, { slim: ({ status: _, ...quota }) => quota }),
    limitRanges: all(resources.limitRanges),
    claims: ours(resources.claims),
    volumes: all(resources.volumes, {
      labelSelector: `${labels.managedBy}=${manager}`,
      indexes: {
        ledger: (volume) => [ledgerOfVolume(volume) ?? ''],
        releasedFrom: ({ metadata }) => [metadata.labels?.[labels.releasedFrom] ?? ''],
        formerOwner: formerOwnersOf,
        application: (volume) => {
          const { model, name } = splitKey(ledgerOfVolume(volume) ?? '');
          return [keyOf(model, name)];
        },
      },
    }),
  };
}

export type Cluster = ReturnType<typeof watchCluster>;

export const applicationOfUnit = (key: string): string => {
  const { namespace, name } = refOf(key);
  return keyOf(namespace, splitUnit(name)?.application ?? '');
};
