/** An application's objects, other than its StatefulSet and its claims. */

import { sameJson } from '../../../api/digest.ts';
import type { KubeObject, OwnerReference, RoleBinding } from '../../../api/kubernetes.ts';
import { labels } from '../../../api/names.ts';
import type { Cache, CacheReader } from '../../../kube/cache.ts';
import * as resources from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { lostUnits } from '../../../lifecycle/ledger/losses.ts';
import { mayCreate } from '../../../workload/creations/plan.ts';
import * as objects from '../../../workload/objects/children.ts';
import { isCopy } from '../../../workload/objects/copies.ts';
import { anchorName, type Identity, isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { referenceTo } from '../owned-secret.ts';
import { startLabelling } from '../webhook/reconcile.ts';
import { ensureChild } from './child.ts';
import { ensureCopies } from './copies.ts';

type Owner = Omit<Identity, 'instance'>;

export const childrenIn = <T extends KubeObject>(cache: CacheReader<T>, app: Owner): T[] =>
  cache.by('application', keyOf(app.model, app.name)).filter((child) => isLabelledFor(app, child));

/** Leaves out data that the charm has created with a copy of our labels: the storage decision says what becomes of that. */
const deletableIn = <T extends KubeObject>(resource: resources.Resource<T>, cache: CacheReader<T>, app: Owner): T[] =>
  childrenIn(cache, app).filter(
    ({ metadata }) =>
      !metadata.labels?.[labels.createdIn] ||
      ![resources.secrets.kind, resources.configMaps.kind].includes(resource.kind),
  );

/**
 * The owner references for a child, or undefined until the anchor exists. An Application that is being deleted is left
 * out, so that we do not put back a reference that the garbage collector removed.
 */
export function ownersFor(view: View, app: Owner): OwnerReference[] | undefined {
  const anchor = view.cluster.configMaps.get({ namespace: app.model, name: anchorName(app.name) });
  const object = view.cluster.applications.get({ namespace: app.model, name: app.name });
  if (!anchor || !isLabelledFor(app, anchor)) return undefined;
  return object && !object.metadata.deletionTimestamp
    ? [referenceTo(object), referenceTo(anchor)]
    : [referenceTo(anchor)];
}

type Kind<T extends KubeObject> = [resources.Resource<T>, Cache<T>];

function removeSurplus<T extends KubeObject>(
  op: Operator,
  app: Owner,
  [resource, cache]: Kind<T>,
  wanted: T[],
): Promise<void> {
  // A binding to the wrong role is deleted too, because `roleRef` is immutable.
  const roleOf = (object: KubeObject) => (object as Partial<RoleBinding>).roleRef;
  const isWanted = (live: T) =>
    wanted.some((one) => one.metadata.name === live.metadata.name && sameJson(roleOf(one), roleOf(live)));
  const surplus = deletableIn(resource, cache, app).filter(
    (live) => !isWanted(live) && !live.metadata.deletionTimestamp,
  );
  return together(surplus.map(({ metadata }) => op.kube.remove(resource, metadata, { uid: metadata.uid })));
}

const ensureAll = <T extends KubeObject>(op: Operator, app: Identity, kind: Kind<T>, wanted: T[]): Promise<void> =>
  together(wanted.map((object) => ensureChild(op, app, kind, () => object)));

/**
 * Sets or removes the namespace label for the admission policy that keeps a trusted charm from changing its Namespace
 * or Hookline's objects.
 */
export async function confine(op: Operator, name: string, confined: boolean): Promise<void> {
  if ((op.cluster.namespaces.get({ name })?.metadata.labels?.[labels.confined] === 'true') === confined) return;
  await op.kube.patch(
    resources.namespaces,
    { name },
    { metadata: { labels: { [labels.confined]: confined ? 'true' : null } } },
  );
}

/** Takes away the rights that the application no longer has. */
export async function removeSurplusBindings(op: Operator, app: ApplicationLedger): Promise<void> {
  const { cluster, settings } = op;
  const clusterWide = objects.clusterRoleBindings(app, settings.trustedRole);
  const namespaced = objects.roleBindings(app, [], settings.trustedRole);
  await removeSurplus(op, app, [resources.clusterRoleBindings, cluster.clusterRoleBindings], clusterWide);
  await removeSurplus(op, app, [resources.roleBindings, cluster.roleBindings], namespaced);
}

/** Takes away the annotations that its ServiceAccount may no longer have. It makes no account that is missing. */
export async function removeSurplusAnnotations(op: Operator, app: ApplicationLedger): Promise<void> {
  const { serviceAccounts } = op.cluster;
  const owners = app.accepted.accountAnnotations && ownersFor(op, app);
  if (!owners || !serviceAccounts.get({ namespace: app.model, name: app.name })) return;
  await ensureChild(op, app, [resources.serviceAccounts, serviceAccounts], () => objects.serviceAccount(app, owners));
}

export async function ensureChildren(op: Operator, app: ApplicationLedger): Promise<OwnerReference[]> {
  const { cluster, settings } = op;
  // Revoke rights first, so that a failure in a later step cannot leave them in place.
  await removeSurplusBindings(op, app);

  await ensureChild(op, app, [resources.configMaps, cluster.configMaps], () =>
    objects.anchor(app, { url: settings.url, caBundle: op.caBundle() }),
  );
  const owners = ownersFor(op, app);
  if (!owners) throw new Error(`the anchor of ${app.name} has vanished`);
  const ports = [
    ...op.ledgers.units(applicationKey(app)).flatMap((unit) => (unit.dead ? [] : Object.keys(unit.ports))),
    // While a unit's ledger is lost, its ports are unknown, so keep all that are open on the Service.
    ...(lostUnits(op.ledgers, app).length > 0
      ? objects.openedOn(cluster.services.get({ namespace: app.model, name: app.name }))
      : []),
  ];
  const pullSecrets = objects.pullSecrets(app, owners, settings.registryMirrors);
  const copies = childrenIn(cluster.secrets, app).filter((secret) => isCopy(app.name, secret));
  await together([
    removeSurplus(op, app, [resources.secrets, cluster.secrets], [...pullSecrets, ...copies]),
    ensureCopies(op, app, owners),
    ensureChild(op, app, [resources.serviceAccounts, cluster.serviceAccounts], () =>
      objects.serviceAccount(app, owners),
    ),
    ensureChild(op, app, [resources.services, cluster.services], (live) =>
      objects.service(app, owners, ports, live, app.accepted.serviceAnnotations),
    ),
    ensureChild(op, app, [resources.services, cluster.services], () => objects.headlessService(app, owners)),
    ensureAll(op, app, [resources.secrets, cluster.secrets], pullSecrets),
    ensureChild(op, app, [resources.roles, cluster.roles], () => objects.role(app, owners)),
  ]);
  if (app.accepted.trust === 'Namespace') await confine(op, app.model, true);
  if (mayCreate(app.accepted)) await startLabelling(op);
  // Create bindings only once the Role and ServiceAccount are known to be ours. Somebody else's must never be bound.
  await together([
    ensureAll(
      op,
      app,
      [resources.roleBindings, cluster.roleBindings],
      objects.roleBindings(app, owners, settings.trustedRole),
    ),
    ensureAll(
      op,
      app,
      [resources.clusterRoleBindings, cluster.clusterRoleBindings],
      objects.clusterRoleBindings(app, settings.trustedRole),
    ),
  ]);
  return owners;
}

export interface Child {
  resource: resources.Resource<KubeObject>;
  object: KubeObject;
}

/** All of an application's objects except pods and claims. The ConfigMaps, and so the anchor, come last. */
export function allChildren({ cluster }: View, app: Owner): Child[] {
  const of = <T extends KubeObject>(resource: resources.Resource<T>, cache: CacheReader<T>) =>
    deletableIn(resource, cache, app).map((object) => ({
      resource: resource as resources.Resource<KubeObject>,
      object,
    }));
  return [
    ...of(resources.clusterRoleBindings, cluster.clusterRoleBindings),
    ...of(resources.statefulSets, cluster.statefulSets),
    ...of(resources.roleBindings, cluster.roleBindings),
    ...of(resources.roles, cluster.roles),
    ...of(resources.serviceAccounts, cluster.serviceAccounts),
    ...of(resources.disruptionBudgets, cluster.disruptionBudgets),
    ...of(resources.ingresses, cluster.ingresses),
    ...of(resources.networkPolicies, cluster.networkPolicies),
    ...of(resources.services, cluster.services),
    ...of(resources.secrets, cluster.secrets),
    ...of(resources.units, cluster.units),
    ...of(resources.configMaps, cluster.configMaps),
  ];
}

/** Deletes the children, and the anchor last. The garbage collector then removes any child that the caches missed. */
export async function deleteChildren(op: Operator, app: Owner): Promise<void> {
  const children = allChildren(op, app).filter(({ object }) => !object.metadata.deletionTimestamp);
  const remove = ({ resource, object: { metadata } }: Child) =>
    op.kube.remove(resource, metadata, { uid: metadata.uid });
  const isAnchor = ({ resource }: Child) => resource.kind === resources.configMaps.kind;
  await together(children.filter((child) => !isAnchor(child)).map(remove));
  await together(children.filter(isAnchor).map(remove));
}
