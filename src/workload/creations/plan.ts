/** What becomes of the objects that a charm has created, when its application is removed. */
import type { StorageDecision } from '../../api/fields.ts';
import type { KubeObject, OwnerReference, RoleBinding, WebhookConfiguration } from '../../api/kubernetes.ts';
import { group, labels } from '../../api/names.ts';
import { byText } from '../../api/records.ts';
import { type Trust, trustLevels } from '../../api/trust.ts';
import type { Accepted, ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { type Identity, isLabelledFor } from '../objects/names.ts';

type Rights = Pick<Accepted, 'trust' | 'clusterRoles' | 'formerTrust'>;

/** Without trust or a ClusterRole a charm can create nothing. */
export const mayCreate = ({ trust, clusterRoles }: Rights): boolean => trust !== 'None' || clusterRoles.length > 0;

/** Whether its removal is at the point of clearing up after the charm: no pod can create more, and its rights remain. */
export const isClearingCreations = ({ accepted, removal }: ApplicationLedger): boolean =>
  removal?.step === 'claims' && !removal.creationsCleared && reachesOf(accepted).length > 0;

/** The most trust that it has had, if that is more than `trust`. */
export function formerTrust(before: Rights | undefined, trust: Trust): Trust | undefined {
  const most = before?.formerTrust ?? before?.trust ?? 'None';
  return trustLevels.indexOf(most) > trustLevels.indexOf(trust) ? most : undefined;
}

/** Whose rights to look and delete with, and where. */
export interface Reach {
  as: 'charm' | 'operator';
  scope: 'cluster' | 'namespace';
}

/**
 * The widest first. Acting as the charm, the API server itself keeps a forged label from gaining anything. The operator
 * uses its own rights only where the charm once had them all.
 */
export function reachesOf({ trust, clusterRoles, formerTrust }: Rights): Reach[] {
  const candidates: [boolean, Reach][] = [
    [trust === 'Cluster' || clusterRoles.length > 0, { as: 'charm', scope: 'cluster' }],
    [formerTrust === 'Cluster', { as: 'operator', scope: 'cluster' }],
    [trust === 'Namespace', { as: 'charm', scope: 'namespace' }],
    [formerTrust === 'Namespace', { as: 'operator', scope: 'namespace' }],
  ];
  return candidates.flatMap(([applies, reach]) => (applies ? reach : []));
}

interface Typed {
  apiVersion?: string;
  kind?: string;
}

/** Such as `Service` or `Deployment.apps`. A custom kind may have the name of a built-in one. */
const groupKind = ({ apiVersion = '', kind = '' }: Typed): string =>
  apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind;

const kindsIn = (groups: Record<string, string[]>): Set<string> =>
  new Set(Object.entries(groups).flatMap(([name, kinds]) => kinds.map((kind) => (name ? `${kind}.${name}` : kind))));

/** Any other kind may hold data: claims, Secrets, ConfigMaps, StatefulSets, bare pods and all custom kinds. */
const dataless = kindsIn({
  '': ['Service', 'Endpoints', 'ServiceAccount'],
  apps: ['Deployment', 'DaemonSet', 'ReplicaSet'],
  batch: ['Job', 'CronJob'],
  autoscaling: ['HorizontalPodAutoscaler'],
  policy: ['PodDisruptionBudget'],
  'coordination.k8s.io': ['Lease'],
  'discovery.k8s.io': ['EndpointSlice'],
  'networking.k8s.io': ['Ingress', 'NetworkPolicy'],
  'rbac.authorization.k8s.io': ['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'],
  'admissionregistration.k8s.io': ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
  'apiregistration.k8s.io': ['APIService'],
});

export const holdsNoData = (type: Typed): boolean => dataless.has(groupKind(type));

/** An application of the same name in another model puts the same `created-by` on its objects. */
export function isCreatedBy(app: Identity, { metadata }: KubeObject): boolean {
  const model = metadata.labels?.[labels.createdIn] ?? metadata.namespace;
  return metadata.labels?.[labels.createdBy] === app.name && model === app.model;
}

/**
 * The later of the two, since a ledger can be inherited, and an Application's ledger can be restored. NaN if either is
 * unknown, and then no data counts as newer.
 */
export const existsSince = (application: KubeObject | undefined, ledgerCreatedAt: number): number =>
  Math.max(Date.parse(application?.metadata.creationTimestamp ?? ''), ledgerCreatedAt);

function serviceCalled({ service, url = '' }: NonNullable<WebhookConfiguration['webhooks']>[number]['clientConfig']) {
  const [, name, namespace] = /^https:\/\/([^./]+)\.([^./]+)\.svc\b/.exec(url) ?? [];
  return service ?? { name, namespace };
}

/**
 * Kubernetes calls no webhook about a webhook configuration, so these get no label. One is the application's if it
 * calls only the application's Services. `services` are all of the model's. One that is missing, as after the charm's
 * `remove` hook, counts unless another application there may be about to create it.
 */
export function isServedBy(
  app: Identity,
  configuration: WebhookConfiguration,
  services: KubeObject[],
  hasTrustedNeighbour: boolean,
): boolean {
  const { webhooks = [], metadata } = configuration;
  if ((metadata.labels?.[labels.createdBy] ?? app.name) !== app.name || webhooks.length === 0) return false;
  return webhooks.every(({ clientConfig }) => {
    const { namespace, name } = serviceCalled(clientConfig);
    const service = services.find((one) => one.metadata.name === name);
    const isOwn = service ? isLabelledFor(app, service) || isCreatedBy(app, service) : !hasTrustedNeighbour;
    return namespace === app.model && isOwn;
  });
}

/** Why an object stays. Each ends the sentence "left behind, as …". */
export const whyLeft = {
  data: 'it may hold data, and removal.storage is not Destroy',
  older: 'it may hold data, and is older than this application',
  controlled: 'the object that controls it stays',
  elsewhere: 'it is in another namespace',
  clusterWide: 'it belongs to the whole cluster',
  shared: 'others may be using it',
  declared: 'it has a removal of its own',
  forbidden: 'deleting it was not allowed',
  abandoned: 'force stopped waiting for it',
} as const;

export interface Leftover {
  object: KubeObject;
  why: keyof typeof whyLeft;
}

export interface CreationInputs {
  app: Identity;
  storage: StorageDecision | undefined;
  namespaceTerminating: boolean;
  /** What the charm has created. */
  created: KubeObject[];
  /** All else in the model's namespace. It may own a creation, or be owned by one. */
  bystanders: KubeObject[];
  /** When this application came to be. The label on anything older may be that of an earlier one of its name. */
  since: number;
  /** The UIDs of the application's children, claims and pods, which other steps remove. */
  children: Set<string | undefined>;
  /** Every binding in the cluster. Needed only if it has created a ClusterRole or a ClusterRoleBinding. */
  bindings: RoleBinding[];
  models: string[];
  /** Another model has an application of this name, whose charm may use the same cluster-wide names. */
  hasNamesake: boolean;
}

export interface CreationPlan {
  doomed: KubeObject[];
  /** What the garbage collector would take with its owners, though it is to stay, and the owners that it may keep. */
  rescued: { object: KubeObject; owners: OwnerReference[] }[];
  left: Leftover[];
}

function isShared({ app, bindings, models, children, hasNamesake }: CreationInputs, object: KubeObject): boolean {
  const { name, uid } = object.metadata;
  const bindsOtherModel = ({ subjects = [] }: RoleBinding) =>
    subjects.some(({ namespace = '' }) => namespace !== app.model && models.includes(namespace));
  if (object.kind === 'ClusterRoleBinding')
    return bindings.some((binding) => binding.metadata.uid === uid && bindsOtherModel(binding));
  // Where nothing shows who uses it, go by its name.
  const mayBeNamesakes = hasNamesake && !name.includes(app.model);
  if (object.kind !== 'ClusterRole') return object.kind === 'APIService' && mayBeNamesakes;
  const uses = bindings.filter(({ roleRef }) => roleRef.kind === 'ClusterRole' && roleRef.name === name);
  const isOwn = (binding: RoleBinding) =>
    children.has(binding.metadata.uid) || (isCreatedBy(app, binding) && !bindsOtherModel(binding));
  return uses.length > 0 ? !uses.every(isOwn) : mayBeNamesakes;
}

function whyItStays(inputs: CreationInputs, object: KubeObject): Leftover['why'] | undefined {
  const { namespace } = object.metadata;
  if (!namespace) return !holdsNoData(object) ? 'clusterWide' : isShared(inputs, object) ? 'shared' : undefined;
  if (namespace !== inputs.app.model) return 'elsewhere';
  if (object.apiVersion?.startsWith(`${group}/`)) return 'declared';
  if (holdsNoData(object)) return undefined;
  if (inputs.storage !== 'Destroy') return 'data';
  return Date.parse(object.metadata.creationTimestamp ?? '') >= inputs.since ? undefined : 'older';
}

const ownersOf = ({ metadata }: KubeObject): OwnerReference[] => metadata.ownerReferences ?? [];

/** The UIDs of an object's owners, of theirs, and so on. Deleting any of them may delete it. */
export function ownersAbove(object: KubeObject, all: KubeObject[]): Set<string> {
  const uids = new Set(ownersOf(object).map(({ uid }) => uid));
  for (const uid of uids)
    for (const owner of all.filter(({ metadata }) => metadata.uid === uid).flatMap(ownersOf)) uids.add(owner.uid);
  return uids;
}

/** The UID of what would make an object again. Endpoints have no owner, and follow the Service of their name. */
function controllerOf(object: KubeObject, all: KubeObject[]): string | undefined {
  const owner = ownersOf(object).find(({ controller }) => controller);
  if (owner || groupKind(object) !== 'Endpoints') return owner?.uid;
  const { namespace, name } = object.metadata;
  return all.find(
    (one) => groupKind(one) === 'Service' && one.metadata.namespace === namespace && one.metadata.name === name,
  )?.metadata.uid;
}

/** A workload's pods and revisions come and go at its controller's will, so they hold nothing to keep. */
const isReplica = (object: KubeObject): boolean =>
  ['Pod', 'ControllerRevision.apps'].includes(groupKind(object)) &&
  ownersOf(object).some(({ controller }) => controller);

/** Whether an object may go with its controller. Data with no label does so only as a part of other data. */
function followsController(inputs: CreationInputs, object: KubeObject): boolean {
  if (isReplica(object)) return true;
  if (whyItStays(inputs, object)) return false;
  const isPartOfData = ownersOf(object).some((owner) => owner.controller && !holdsNoData(owner));
  return holdsNoData(object) || isCreatedBy(inputs.app, object) || isPartOfData;
}

/** The UIDs of `roots`, and of all that goes with them because they control it. */
function withFollowers(inputs: CreationInputs, all: KubeObject[], roots: KubeObject[]): Set<string | undefined> {
  const followers = Map.groupBy(
    all.filter((object) => followsController(inputs, object)),
    (object) => controllerOf(object, all),
  );
  const uids = new Set(roots.map(({ metadata }) => metadata.uid));
  // The loop also visits what it adds.
  for (const uid of uids) for (const { metadata } of followers.get(uid) ?? []) uids.add(metadata.uid);
  return uids;
}

export function planCreations(inputs: CreationInputs): CreationPlan {
  const { app, created, children, namespaceTerminating } = inputs;
  const all = [...created, ...inputs.bystanders].filter(
    ({ metadata }) => !(namespaceTerminating && metadata.namespace === app.model),
  );
  const byUid = new Map(all.map((object) => [object.metadata.uid, object]));
  const isChild = ({ metadata }: KubeObject) => children.has(metadata.uid);
  // A label never hands over another application's child.
  const isAnothers = (object: KubeObject) =>
    object.metadata.labels?.[labels.application] && !isLabelledFor(app, object);
  const own = created.filter((object) => byUid.has(object.metadata.uid) && !isChild(object) && !isAnothers(object));

  // What has a controller is never deleted by itself, as it would come back.
  const doomed = own.filter((object) => !whyItStays(inputs, object) && !controllerOf(object, all));
  // A creation with the application's own labels counts as a child, and goes in a later step.
  const going = withFollowers(inputs, all, [...doomed, ...created.filter(isChild)]);
  const goingLater = withFollowers(inputs, all, all.filter(isChild));
  const stays = ({ metadata }: KubeObject) => !going.has(metadata.uid) && !metadata.deletionTimestamp;

  // What hangs on a replica, such as an ephemeral volume's claim, is meant to go with it.
  const isLost = ({ uid }: OwnerReference) => {
    const owner = byUid.get(uid);
    return owner !== undefined && going.has(uid) && !isReplica(owner);
  };
  const rescued = all
    .filter((object) => stays(object) && ownersOf(object).some(isLost))
    .map((object) => ({ object, owners: ownersOf(object).filter((owner) => !isLost(owner)) }));

  // The garbage collector takes what the charm has hung on the objects that Hookline made.
  const goesAnyway = (object: KubeObject) =>
    ownersOf(object).length > 0 &&
    ownersOf(object).every(
      (owner) =>
        !isLost(owner) &&
        (going.has(owner.uid) || children.has(owner.uid) || (owner.kind === 'StatefulSet' && owner.name === app.name)),
    );
  const left = own
    .filter((object) => stays(object) && !goingLater.has(object.metadata.uid) && !goesAnyway(object))
    .flatMap((object): Leftover[] => {
      const why = isReplica(object) ? undefined : whyItStays(inputs, object);
      if (why) return [{ object, why }];
      // If its controller is nowhere to be seen, the garbage collector is about to take it.
      return byUid.has(controllerOf(object, all)) ? [{ object, why: 'controlled' }] : [];
    });
  return { doomed, rescued, left };
}

export const describeObject = (app: Identity, { kind, metadata: { namespace, name } }: KubeObject): string =>
  `${kind} ${namespace && namespace !== app.model ? `${namespace}/` : ''}${name}`;

/** An Event's message holds 1 KiB, and an object may have only so many Events. */
const [lineLength, linesPerCause] = [900, 4];

function inLines(names: string[]): string[][] {
  const lines: string[][] = [];
  for (const name of names) {
    const last = lines.at(-1);
    if (last && [...last, name].join(', ').length <= lineLength) last.push(name);
    else lines.push([name]);
  }
  return lines;
}

/** Names what stays, by cause, in lines that each fit an Event. */
export function describeLeft(app: Identity, left: Leftover[]): string[] {
  return [...Map.groupBy(left, ({ why }) => why)].flatMap(([why, objects]) => {
    const names = objects.map(({ object }) => describeObject(app, object)).sort(byText);
    const lines = inLines(names);
    const more = lines.slice(linesPerCause).flat().length;
    const rest = more > 0 ? [[`${more} more with the label ${labels.createdBy}=${app.name}`]] : [];
    return [...lines.slice(0, linesPerCause), ...rest].map(
      (line) => `left behind, as ${whyLeft[why]}: ${line.join(', ')}`,
    );
  });
}
