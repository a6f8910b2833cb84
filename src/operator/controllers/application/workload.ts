/** The StatefulSet, its rollout, and the charm revisions that its pods still need. */
import type { OwnerReference, Pod, StatefulSet } from '../../../api/kubernetes.ts';
import { annotations, labels, splitUnit } from '../../../api/names.ts';
import { allOf, unlessRefused, type Verdict } from '../../../api/verdict.ts';
import { pods, statefulSets } from '../../../kube/resources.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { wantedReplicas } from '../../../lifecycle/scaling/plan.ts';
import { dyingNumbers } from '../../../lifecycle/scaling/roster.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import {
  checksPodTemplates,
  hasAcceptedStores,
  hasAcceptedTemplate,
  needsRecreation,
  standaloneTemplate,
  statefulSet,
} from '../../../workload/objects/statefulset.ts';
import { isRolledOut, ordinalOf } from '../../../workload/readiness/pods.ts';
import { podToReplace, storeChangeHold } from '../../../workload/readiness/rollout.ts';
import { withRevisionsInUse } from '../../../workload/spec/revisions.ts';
import type { Operator } from '../../context.ts';
import { conflict, ensureChild, refusable } from './child.ts';
import { childrenIn } from './children.ts';
import { recreateStatefulSet } from './recreation.ts';
import type { Target } from './target.ts';
import { resizeClaims } from './volumes.ts';

async function replaceStuckPod(op: Operator, target: Target, app: ApplicationLedger, set: StatefulSet): Promise<void> {
  const hasFailedHook = (pod: Pod) =>
    op.ledgers.unit(applicationKey(app), ordinalOf(pod))?.failure?.pod === pod.metadata.uid;
  const accountCreatedAt = op.cluster.serviceAccounts.get(target)?.metadata.creationTimestamp;
  const stuck = podToReplace(set, childrenIn(op.cluster.pods, app), {
    now: op.now(),
    hasFailedHook,
    leavers: dyingNumbers(app),
    accountCreatedAt,
  });
  if (!stuck) return;
  const { metadata } = stuck.pod;
  await op.kube.remove(pods, metadata, { uid: metadata.uid });
  if (target.object)
    op.events.record(target.object, 'Normal', 'PodReplaced', `deleted pod ${metadata.name}: ${stuck.why}`);
}

/**
 * Drops the charm revisions that no pod runs. It waits for the rollout to end, as a pod below the partition may be
 * recreated from an old one.
 */
async function pruneRevisions(op: Operator, app: ApplicationLedger, set: StatefulSet): Promise<void> {
  if (!isRolledOut(set) || !hasAcceptedTemplate(app, set) || Object.keys(app.revisions).length === 1) return;
  const inUse = childrenIn(op.cluster.pods, app).map(({ metadata }) => metadata.annotations?.[annotations.revision]);
  await op.ledgerStore.update(applicationKey(app), (before) => withRevisionsInUse(before, inUse));
}

/**
 * Sets only the replica count, while the accepted template cannot be applied: it is invalid, or its stores differ from
 * the StatefulSet's.
 */
async function scaleOnly(op: Operator, app: ApplicationLedger, live: StatefulSet): Promise<void> {
  const replicas = wantedReplicas(op.ledgers, app, op.now());
  if (live.spec?.replicas === replicas) return;
  await refusable(op, `scale StatefulSet ${app.name}`, () =>
    op.kube.patch(statefulSets, live.metadata, { spec: { replicas } }),
  );
}

/**
 * Refuses to create a StatefulSet that would adopt somebody else's pod, and perhaps delete it. It adopts any pod that
 * has its label, a matching name and no controller.
 */
async function checkNothingToAdopt(op: Operator, app: ApplicationLedger): Promise<void> {
  const labelled = await op.kube.list(pods, {
    namespace: app.model,
    labelSelector: `${labels.name}=${app.name}`,
    metadataOnly: true,
  });
  const foreign = labelled.find(
    (pod) =>
      splitUnit(pod.metadata.name)?.application === app.name &&
      !isLabelledFor(app, pod) &&
      !pod.metadata.deletionTimestamp &&
      !pod.metadata.ownerReferences?.some(({ controller }) => controller),
  );
  if (foreign) throw conflict(op, pods.kind, foreign.metadata.name);
}

/** Has the API server check a new template, where it would not check the StatefulSet's. */
async function checkTemplate(op: Operator, app: ApplicationLedger, live: StatefulSet): Promise<void> {
  if (hasAcceptedTemplate(app, live) || checksPodTemplates(op.kubernetesVersion)) return;
  await refusable(op, `update StatefulSet ${app.name}`, () =>
    op.kube.checkPodTemplate(live.metadata, standaloneTemplate(app)),
  );
}

export async function ensureWorkload(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  owners: OwnerReference[],
): Promise<Verdict | undefined> {
  const refusal = await unlessRefused(() => resizeClaims(op, app));
  const [live] = childrenIn(op.cluster.statefulSets, app).filter(
    ({ metadata }) => metadata.name === app.name && !metadata.deletionTimestamp,
  );
  const invalid = live && !app.recreation ? await unlessRefused(() => checkTemplate(op, app, live)) : undefined;
  const held =
    invalid ?? (live && !app.recreation && !hasAcceptedStores(app, live) && (refusal ?? storeChangeHold(live)));
  if (live && held) {
    await scaleOnly(op, app, live);
    return held;
  }
  const isOutgrown = live && !refusal && needsRecreation(app, live);
  const recreating = app.recreation || isOutgrown ? await recreateStatefulSet(op, app, owners) : undefined;
  if (recreating) return allOf([refusal, recreating]);

  const applying = await unlessRefused(async () => {
    if (!op.cluster.statefulSets.get(target)) await checkNothingToAdopt(op, app);
    const replicas = wantedReplicas(op.ledgers, app, op.now());
    const set = await ensureChild(op, app, [statefulSets, op.cluster.statefulSets], (now) =>
      statefulSet(app, owners, replicas, now),
    );
    await replaceStuckPod(op, target, app, set);
    await pruneRevisions(op, app, set);
  });
  return allOf([refusal, applying]);
}
