/** Passes an application's Kubernetes objects from Juju to Hookline, and back. No pod is touched. */
import { sameJson } from '../../api/digest.ts';
import type { KubeObject, Role, Secret, StatefulSet } from '../../api/kubernetes.ts';
import { labels, podName } from '../../api/names.ts';
import { ready, waiting } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import * as resources from '../../kube/resources.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { headlessName, type Identity, isLabelledFor, labelsOf } from '../../workload/objects/names.ts';
import { statefulSet } from '../../workload/objects/statefulset.ts';
import { isPodReady } from '../../workload/readiness/pods.ts';
import { portable } from '../backup/contents.ts';
import type { Session } from '../cluster/session.ts';
import { until, type WaitOptions } from '../cluster/waiting.ts';
import { difference } from '../manifests/merge-patch.ts';
import type { Takeover } from './record.ts';
import {
  type Adoptable,
  claimsOf,
  controllerId,
  identityOf,
  type JujuModel,
  numberOf,
  volumeOf,
} from './translation/juju-model.ts';
import { charmhubPullSecrets } from './translation/manifests.ts';
import { isInError } from './translation/obstacles.ts';
import { replacementOrder } from './translation/summary.ts';

type AnyResource = resources.Resource<KubeObject>;

const { claims, roleBindings, roles, secrets, serviceAccounts, services, statefulSets, volumes } = resources;

/** The kinds that the operator takes over as they are, once they have its labels. */
const relabelled: AnyResource[] = [services, serviceAccounts, roles, roleBindings, secrets];

/** Notes the pods and the objects that Hookline is about to take. */
export async function takeoverOf(kube: Kube, model: JujuModel<Adoptable>): Promise<Takeover> {
  const applications = model.applications.map(async (app) => {
    const identity = identityOf(model.dump, app.set);
    const { name, model: namespace } = identity;
    const named: [AnyResource, string][] = [
      [services, headlessName(name)],
      ...[services, serviceAccounts, roles, roleBindings].map((kind): [AnyResource, string] => [kind, name]),
      ...charmhubPullSecrets(app).map((secret): [AnyResource, string] => [secrets, secret]),
    ];
    const children = await Promise.all(named.map(([resource, name]) => kube.get(resource, { namespace, name })));
    const storage = claimsOf(model, app.set).flatMap((claim) => [claim, volumeOf(model, claim)]);
    const pods = replacementOrder(app.dumped).flatMap((unit) =>
      app.pods
        .filter(({ metadata }) => metadata.name === podName(name, numberOf(unit)))
        .map((pod) => ({
          name: pod.metadata.name,
          uid: pod.metadata.uid ?? '',
          wasReady: isPodReady(pod),
          wasInError: isInError(unit),
        })),
    );
    const objects = [app.set, ...children, ...storage].filter((object) => object !== undefined).map(asSaved);
    return { identity, pods, objects };
  });
  return { jujuUsers: model.jujuUsers, applications: await Promise.all(applications) };
}

const asSaved = (object: KubeObject): KubeObject => {
  const { annotations, ownerReferences } = object.metadata;
  const saved = portable(object);
  return { ...saved, metadata: { ...saved.metadata, annotations, ownerReferences } };
};

/** Deletes a StatefulSet and leaves its pods, unless it is the one to keep. True if there is then none. */
async function orphanPods(
  session: Session,
  { model: namespace, name }: Identity,
  isKept: (live: StatefulSet) => boolean,
  options: WaitOptions,
): Promise<boolean> {
  const { kube } = session;
  const live = await kube.get(statefulSets, { namespace, name });
  if (!live) return true;
  if (isKept(live) && !live.metadata.deletionTimestamp) return false;
  if (!live.metadata.deletionTimestamp)
    await kube.remove(statefulSets, live.metadata, { propagation: 'Orphan', uid: live.metadata.uid });
  const isGone = async () =>
    (await kube.get(statefulSets, live.metadata)) ? waiting('NotObserved', 'it is not gone yet') : ready('Gone', '');
  await until(session, `statefulset/${name}`, isGone, options);
  return true;
}

/**
 * Replaces Juju's StatefulSet, whose claim templates cannot be changed, with Hookline's. The partition keeps it from
 * rolling by itself. It has only one revision, so any pod that it makes is Hookline's.
 */
export async function replaceStatefulSet(
  session: Session,
  app: ApplicationLedger,
  options: WaitOptions,
): Promise<void> {
  if (!(await orphanPods(session, app, (live) => isLabelledFor(app, live), options))) return;
  const { scale } = app.accepted;
  const set = statefulSet(app, [], scale, undefined);
  const spec = set.spec && { ...set.spec, updateStrategy: { rollingUpdate: { partition: scale } } };
  await session.kube.applyNew(statefulSets, { ...set, spec });
}

/** Gives up the fields that `replaceStatefulSet` applied. The operator holds them all by now, but for the partition. */
export async function releaseStatefulSet(kube: Kube, { model: namespace, name }: Identity): Promise<void> {
  const live = await kube.get(statefulSets, { namespace, name });
  if (
    live?.metadata.managedFields?.some(
      ({ manager, operation }) => operation === 'Apply' && manager === kube.fieldManager,
    )
  )
    await kube.apply(statefulSets, { metadata: { namespace, name, uid: live.metadata.uid } });
}

/** Labels Juju's objects for the operator, which then applies its own over them. Services keep their addresses. */
export async function relabel(kube: Kube, { identity, objects }: Takeover['applications'][number]): Promise<void> {
  for (const saved of objects) {
    const resource = relabelled.find(({ kind }) => kind === saved.kind);
    const live = resource && (await kube.get(resource, saved.metadata));
    if (!resource || !live || isLabelledFor(identity, live)) continue;
    // A port that Juju went on managing could never be closed. The list must not be empty, or it is left as it is.
    const managedFields = [
      ...(live.metadata.managedFields ?? []).filter(({ manager = '' }) => !/^jujud?$/.test(manager)),
      {
        manager: kube.fieldManager,
        operation: 'Update',
        apiVersion: resource.apiVersion,
        fieldsType: 'FieldsV1',
        fieldsV1: { 'f:metadata': { 'f:labels': { [`f:${labels.name}`]: {} } } },
      },
    ];
    await kube.patch(resource, live.metadata, {
      metadata: { labels: labelsOf(identity), annotations: { [controllerId]: null }, managedFields },
    });
  }
}

/** What Hookline changes in an object that it takes over. */
function takenParts(object: KubeObject): object {
  const { labels, annotations, ownerReferences } = object.metadata;
  const { rules, data } = object as Role & Secret;
  return { metadata: { labels, annotations, ownerReferences }, rules, data };
}

/** Puts an application's objects back as Juju had them. Its volumes stay on Retain. */
export async function giveBack(
  session: Session,
  { identity, objects }: Takeover['applications'][number],
  options: WaitOptions,
): Promise<void> {
  const { kube } = session;
  await orphanPods(session, identity, (live) => !isLabelledFor(identity, live), options);
  for (const saved of objects) {
    const resource = [...relabelled, statefulSets, claims, volumes].find(
      ({ kind }) => kind === saved.kind,
    ) as AnyResource;
    const live = await kube.get(resource, saved.metadata);
    if (!live) await kube.create(resource, portable(saved));
    else if (!sameJson(takenParts(live), takenParts(saved)))
      await kube.patch(resource, live.metadata, difference(takenParts(live), takenParts(saved)) as object);
  }
}
