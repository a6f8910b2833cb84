/**
 * Changes a StatefulSet's claim templates, which are immutable: store it in the ledger, delete it and orphan its pods,
 * create it again. Any write may be the operator's last; the next one goes on from the ledger.
 */
import type { KubeObject, OwnerReference, StatefulSet } from '../../../api/kubernetes.ts';
import { type Verdict, waiting } from '../../../api/verdict.ts';
import {
  configMaps,
  type Resource,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
  statefulSets,
} from '../../../kube/resources.ts';
import { type ApplicationLedger, applicationKey, type Recreation } from '../../../lifecycle/ledger/ledger.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import { needsRecreation, recreated } from '../../../workload/objects/statefulset.ts';
import type { Operator } from '../../context.ts';
import { referenceTo } from '../owned-secret.ts';
import { conflict, refusable } from './child.ts';

/**
 * The kinds whose owner references are moved to the new StatefulSet. Dependents of other kinds are kept, but stay
 * orphaned.
 */
const dependentKinds: Resource<KubeObject>[] = [services, secrets, configMaps, serviceAccounts, roles, roleBindings];

async function dependentsOf(
  op: Operator,
  { metadata: { namespace, uid } }: StatefulSet,
): Promise<Recreation['dependents']> {
  const lists = dependentKinds.map(async (resource) => {
    const objects = await op.kube.list(resource, { namespace, metadataOnly: true });
    const hung = objects.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
    return hung.map(({ metadata }) => ({ kind: resource.kind, name: metadata.name }));
  });
  return (await Promise.all(lists)).flat();
}

async function save(op: Operator, app: ApplicationLedger, live: StatefulSet): Promise<void> {
  const { status: _, ...saved } = live;
  const recreation = { since: app.recreation?.since ?? op.now(), saved, dependents: await dependentsOf(op, live) };
  await op.ledgerStore.update(applicationKey(app), (before) => ({ ...before, recreation }));
}

async function restore(op: Operator, live: StatefulSet, { saved, dependents }: Recreation): Promise<void> {
  // Put the managed fields back. Creating the StatefulSet made us the manager of every field, including the charm's.
  await op.kube.patch(statefulSets, live.metadata, { metadata: { managedFields: saved.metadata.managedFields } });
  for (const { kind, name } of dependents) {
    const resource = dependentKinds.find((other) => other.kind === kind);
    const metadata = resource && (await op.kube.get(resource, { namespace: live.metadata.namespace, name }))?.metadata;
    const owners = metadata?.ownerReferences ?? [];
    if (!resource || !metadata || owners.some(({ uid }) => uid === live.metadata.uid)) continue;
    const ownerReferences = [...owners, referenceTo(live)];
    await op.kube.patch(resource, metadata, {
      metadata: { ownerReferences, resourceVersion: metadata.resourceVersion },
    });
  }
}

const finish = (op: Operator, app: ApplicationLedger): Promise<unknown> =>
  op.ledgerStore.update(applicationKey(app), (before) =>
    before.recreation ? { ...before, recreation: undefined } : before,
  );

async function orphan(op: Operator, app: ApplicationLedger, live: StatefulSet): Promise<void> {
  const { uid, resourceVersion } = live.metadata;
  if (resourceVersion !== app.recreation?.saved.metadata.resourceVersion) await save(op, app, live);
  // Delete only the saved resourceVersion, so that a patch that the charm makes just now is not lost.
  await refusable(op, `delete StatefulSet ${app.name} to make it again`, () =>
    op.kube.remove(statefulSets, live.metadata, { propagation: 'Orphan', uid, resourceVersion }),
  );
}

const inFlight = waiting(
  'RecreatingStatefulSet',
  'making its StatefulSet again, to change the claim templates; the pods keep running',
);

/** Begins or resumes the recreation. Returns undefined when it is done, or no longer needed. */
export async function recreateStatefulSet(
  op: Operator,
  app: ApplicationLedger,
  owners: OwnerReference[],
): Promise<Verdict | undefined> {
  const { recreation } = app;
  const live = await op.kube.get(statefulSets, { namespace: app.model, name: app.name });
  if (live && !isLabelledFor(app, live)) throw conflict(op, statefulSets.kind, app.name);
  if (live?.metadata.deletionTimestamp) return inFlight;
  if (recreation && live?.metadata.uid !== recreation.saved.metadata.uid) {
    const create = () => op.kube.create(statefulSets, recreated(app, recreation.saved, owners));
    await restore(op, live ?? (await refusable(op, `create StatefulSet ${app.name} again`, create)), recreation);
  } else if (live && needsRecreation(app, live)) {
    await orphan(op, app, live);
    return inFlight;
  }
  await finish(op, app);
  return undefined;
}
