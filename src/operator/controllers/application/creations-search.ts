/** Finds what a charm has created. These objects can be of any kind, so they are listed when needed, and never watched. */
import type { KubeObject, RoleBinding } from '../../../api/kubernetes.ts';
import { labels } from '../../../api/names.ts';
import type { ListOptions } from '../../../kube/client.ts';
import { hasCode } from '../../../kube/errors.ts';
import { Semaphore } from '../../../kube/mutex.ts';
import * as resources from '../../../kube/resources.ts';
import type { ApplicationLedger } from '../../../lifecycle/ledger/ledger.ts';
import { accountName } from '../../../workload/creations/labelling.ts';
import { holdsNoData, isCreatedBy, isServedBy, mayCreate, reachesOf } from '../../../workload/creations/plan.ts';
import type { Operator } from '../../context.ts';

type AnyResource = resources.Resource<KubeObject>;

/** An object, with what is needed to delete it by the same rights that found it. */
export interface Creation {
  object: KubeObject;
  resource: AnyResource;
  as: string | undefined;
}

export interface Search {
  found: Creation[];
  /** All else in the model's namespace, if anything has the label. */
  bystanders: Creation[];
  /** The kinds that could not be listed. */
  unseen: string[];
}

const webhookKinds = [resources.mutatingWebhooks, resources.validatingWebhooks];

/** Leaves most of the client's connections to other work. */
const listsAtOnce = 6;

/** Lists with the widest rights that are allowed to. Undefined if none are. */
async function listWithin(
  op: Operator,
  app: ApplicationLedger,
  resource: AnyResource,
  options: ListOptions,
): Promise<Creation[] | undefined> {
  const reaches = reachesOf(app.accepted).filter(({ scope }) => resource.namespaced || scope === 'cluster');
  for (const reach of reaches) {
    const as = reach.as === 'charm' ? accountName(app) : undefined;
    const namespace = reach.scope === 'namespace' ? app.model : options.namespace;
    try {
      return (await op.kube.list(resource, { ...options, namespace, as })).map((object) => ({ object, resource, as }));
    } catch (error) {
      if (hasCode(error, 404, 405)) return [];
      if (!hasCode(error, 403)) throw error;
    }
  }
  return reaches.length > 0 ? undefined : [];
}

export async function findWebhooks(op: Operator, app: ApplicationLedger): Promise<Creation[]> {
  const lists = await Promise.all(webhookKinds.map((resource) => listWithin(op, app, resource, {})));
  const all = lists.flatMap((list) => list ?? []);
  if (all.length === 0) return [];
  const services = await op.kube.list(resources.services, { namespace: app.model, metadataOnly: true });
  const hasTrustedNeighbour = op.ledgers
    .applicationsIn(app.model)
    .some(
      ({ name, gone, accepted }) => name !== app.name && !gone && mayCreate(accepted) && accepted.trust !== 'Namespace',
    );
  return all.filter(({ object }) => isCreatedBy(app, object) || isServedBy(app, object, services, hasTrustedNeighbour));
}

export async function findCreations(op: Operator, app: ApplicationLedger): Promise<Search> {
  const skipped = [...webhookKinds, resources.events].map(({ kind }) => kind);
  const kinds = (await op.kube.deletableKinds()).filter(({ kind }) => !skipped.includes(kind));
  const slots = new Semaphore(listsAtOnce);
  const list = (resource: AnyResource, options: ListOptions) =>
    slots
      .run(() => listWithin(op, app, resource, { ...options, metadataOnly: true }))
      .catch((error: unknown) => {
        // A custom kind may need a server that is gone for good, such as the charm's own conversion webhook.
        if (holdsNoData(resource) || !resource.apiVersion.includes('.')) throw error;
        return undefined;
      });
  const labelSelector = `${labels.createdBy}=${app.name}`;
  const lists = await Promise.all(kinds.map((resource) => list(resource, { labelSelector })));
  const labelled = lists.flatMap((one) => one ?? []).filter(({ object }) => isCreatedBy(app, object));
  const nearbyKinds = kinds.filter(({ namespaced }, index) => namespaced && lists[index] && labelled.length > 0);
  const nearby = await Promise.all(nearbyKinds.map((resource) => list(resource, { namespace: app.model })));
  const uids = new Set(labelled.map(({ object }) => object.metadata.uid));
  return {
    found: [...(await findWebhooks(op, app)), ...labelled],
    bystanders: nearby.flatMap((one) => one ?? []).filter(({ object }) => !uids.has(object.metadata.uid)),
    unseen: kinds.filter((_, index) => !lists[index]).map(({ kind }) => kind),
  };
}

/** Every binding in the cluster, if it takes them to tell who else uses these objects. */
export async function bindingsFor(op: Operator, found: Creation[]): Promise<RoleBinding[]> {
  if (!found.some(({ resource }) => resource.kind.startsWith('ClusterRole'))) return [];
  return (
    await Promise.all([op.kube.list(resources.clusterRoleBindings), op.kube.list(resources.roleBindings)])
  ).flat();
}
