/** An application's objects other than its StatefulSet. Ledger in, objects out, with no client in sight. */
import { fingerprint } from '../../api/digest.ts';
import type {
  Claim,
  ClusterRoleBinding,
  ConfigMap,
  ObjectMeta,
  OwnerReference,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  Volume,
} from '../../api/kubernetes.ts';
import { apiVersion, labels, podName } from '../../api/names.ts';
import { formatSize, sizeBytes } from '../../api/quantities.ts';
import { own } from '../../api/records.ts';
import type { Unit } from '../../api/unit.ts';
import { mirrored, registryOf } from '../../charm/sources/mirrors.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { mayCreate } from '../creations/plan.ts';
import type { Slot } from '../volumes/ownership.ts';
import {
  anchorName,
  claimAnnotations,
  claimLabels,
  claimName,
  headlessName,
  type Identity,
  jujuAnnotations,
  labelsOf,
  pullSecretName,
  selectorOf,
} from './names.ts';

export const metadataFor = (app: Identity, name: string, ownerReferences?: OwnerReference[]): ObjectMeta => ({
  name,
  namespace: app.model,
  labels: labelsOf(app),
  annotations: jujuAnnotations(app),
  ownerReferences,
});

/**
 * The anchor is a ConfigMap with no owner, and is the second owner of every namespaced child. A foreground deletion of
 * the Application then only drops a reference, and the pods live to run their hooks. It also tells the agents where the
 * operator is.
 */
export const anchor = (app: Identity, operator: { url: string; caBundle: string }): ConfigMap => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: metadataFor(app, anchorName(app.name)),
  data: { url: operator.url, 'ca.crt': operator.caBundle },
});

const annotated = (metadata: ObjectMeta, given: ObjectMeta['annotations']): ObjectMeta => ({
  ...metadata,
  annotations: { ...given, ...metadata.annotations },
});

export function serviceAccount(app: ApplicationLedger, owners: OwnerReference[]): ServiceAccount {
  const metadata = annotated(metadataFor(app, app.name, owners), app.accepted.accountAnnotations);
  const trusted = mayCreate(app.accepted) && { labels: { ...metadata.labels, [labels.trusted]: 'true' } };
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, ...trusted } };
}

export const unit = (app: Identity, name: string, owners: OwnerReference[]): Unit => ({
  apiVersion,
  kind: 'Unit',
  metadata: { name, namespace: app.model, labels: labelsOf(app), ownerReferences: owners },
});

/** The claim that binds a volume which exists already. It asks for no more than the volume has. */
export function claimFor(app: ApplicationLedger, { store, unit }: Slot, volume: Volume): Claim {
  const { accessModes, storageClassName = '', volumeMode, capacity } = volume.spec ?? {};
  const has = sizeBytes(capacity?.storage ?? '1');
  const request = own(app.accepted.storage, store);
  // A disk is often larger than was asked for, and a claim cannot shrink to the spec's size.
  const bytes = request && !request.volumes?.includes(volume.metadata.name) ? Math.min(has, request.bytes) : has;
  return {
    metadata: {
      name: claimName(app, store, unit),
      namespace: app.model,
      labels: claimLabels(app, store),
      annotations: claimAnnotations(app),
    },
    spec: {
      accessModes,
      storageClassName,
      volumeMode,
      volumeName: volume.metadata.name,
      resources: { requests: { storage: formatSize(bytes) } },
    },
  };
}

export const resultsSecretName = (action: string): string =>
  `${action.slice(0, 200).replace(/[.-]+$/, '')}-results-${fingerprint(action, 5)}`;

export const placeholder = { name: 'placeholder', port: 65535, protocol: 'TCP', targetPort: 65535 };

/**
 * The application's Service. `opened` holds ports such as `80/tcp`. Ports that the charm has patched in are left to it.
 */
export function service(
  app: Identity,
  owners: OwnerReference[],
  opened: string[],
  live: Service | undefined,
  given?: ObjectMeta['annotations'],
): Service {
  const theirs = (live?.spec?.ports ?? []).filter(
    ({ name = '' }) => name !== placeholder.name && !name.startsWith('juju-'),
  );
  const ours = [...new Set(opened)]
    .map((text) => text.split('/') as [string, string])
    .map(([port, protocol]) => ({
      name: `juju-${port}-${protocol}`,
      port: Number(port),
      protocol: protocol.toUpperCase(),
      targetPort: Number(port),
    }))
    .filter(({ port, protocol }) => !theirs.some((other) => other.port === port && other.protocol === protocol))
    .sort((a, b) => a.port - b.port || (a.protocol < b.protocol ? -1 : 1));
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: annotated(metadataFor(app, app.name, owners), given),
    spec: {
      // Charms narrow the selector to one pod, so a live one that still names the application stays.
      selector: Object.entries(selectorOf(app)).every(([key, value]) => live?.spec?.selector?.[key] === value)
        ? live?.spec?.selector
        : selectorOf(app),
      ports: ours.length + theirs.length > 0 ? ours : [placeholder],
    },
  };
}

/** The ports that units have opened on this Service, such as `80/tcp`. */
export const openedOn = (live: Service | undefined): string[] =>
  (live?.spec?.ports ?? [])
    .filter(({ name }) => name?.startsWith('juju-'))
    .map(({ port, protocol = 'TCP' }) => `${port}/${protocol.toLowerCase()}`);

export const headlessService = (app: Identity, owners: OwnerReference[]): Service => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: metadataFor(app, headlessName(app.name), owners),
  spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector: selectorOf(app) },
});

const rbac = 'rbac.authorization.k8s.io';

/**
 * What every charm may do: read its namespace, and get, list and patch its own pods and Service. It may list all the
 * Services too, since the library `KubernetesServicePatch` does so by label, which RBAC cannot narrow.
 */
export function role(app: ApplicationLedger, owners: OwnerReference[]): Role {
  const verbs = ['get', 'list', 'patch'];
  // Always name pod 0, because an empty `resourceNames` would allow every pod.
  const pods = [...new Set([0, ...unitNumbers(app)])].map((number) => podName(app.name, number));
  return {
    apiVersion: `${rbac}/v1`,
    kind: 'Role',
    metadata: metadataFor(app, app.name, owners),
    rules: [
      { apiGroups: [''], resources: ['namespaces'], resourceNames: [app.model], verbs: ['get', 'list'] },
      { apiGroups: [''], resources: ['pods'], resourceNames: pods, verbs },
      { apiGroups: [''], resources: ['services'], resourceNames: [app.name], verbs },
      { apiGroups: [''], resources: ['services'], verbs: ['list'] },
    ],
  };
}

const binding = (app: Identity, kind: 'Role' | 'ClusterRole', name: string) => ({
  apiVersion: `${rbac}/v1`,
  roleRef: { apiGroup: rbac, kind, name },
  subjects: [{ kind: 'ServiceAccount', name: app.name, namespace: app.model }],
});

/**
 * The application's RoleBindings. `trustedRole` is the chart's ClusterRole that allows everything. The name `APP:trust`
 * cannot clash, as no application's name has a colon.
 */
export function roleBindings(app: ApplicationLedger, owners: OwnerReference[], trustedRole: string): RoleBinding[] {
  const basic = {
    ...binding(app, 'Role', app.name),
    kind: 'RoleBinding',
    metadata: metadataFor(app, app.name, owners),
  };
  if (app.accepted.trust !== 'Namespace') return [basic];
  return [
    basic,
    {
      ...binding(app, 'ClusterRole', trustedRole),
      kind: 'RoleBinding',
      metadata: metadataFor(app, `${app.name}:trust`, owners),
    },
  ];
}

export function clusterRoleBindings(app: ApplicationLedger, trustedRole: string): ClusterRoleBinding[] {
  const { trust, clusterRoles } = app.accepted;
  return [...new Set([...(trust === 'Cluster' ? [trustedRole] : []), ...clusterRoles])].map((name) => ({
    ...binding(app, 'ClusterRole', name),
    kind: 'ClusterRoleBinding',
    metadata: {
      name: `hookline:${app.model}:${app.name}:${fingerprint([app.modelUuid, name], 10)}`,
      labels: labelsOf(app),
    },
  }));
}

/** The pull Secrets for images that came with credentials. The accepted revision's credentials win over older ones. */
export function pullSecrets(
  app: ApplicationLedger,
  owners: OwnerReference[],
  mirrors: Record<string, string>,
): Secret[] {
  const revisions = [...Object.values(app.revisions), app.revisions[app.accepted.revision]].filter(
    (one) => one !== undefined,
  );
  const secrets = revisions.flatMap(({ charm, resources }) =>
    Object.entries(charm.containers).flatMap(([container, { resource }]): [string, Secret][] => {
      const record = resources[resource];
      if (record?.type !== 'oci-image' || !record.username) return [];
      const { username, password } = record;
      const auths = { [registryOf(mirrored(record.image, mirrors))]: { username, password } };
      const secret = {
        apiVersion: 'v1',
        kind: 'Secret',
        type: 'kubernetes.io/dockerconfigjson',
        metadata: metadataFor(app, pullSecretName(app.name, container), owners),
        data: { '.dockerconfigjson': Buffer.from(JSON.stringify({ auths })).toString('base64') },
      };
      return [[container, secret]];
    }),
  );
  return [...new Map(secrets).values()];
}
