/** The StatefulSet, its rollout, and the charm revisions that its pods still need. */
import type { OwnerReference, Pod, StatefulSet } from '../../api/kubernetes.ts';
import { annotations } from '../../api/names.ts';
import { unlessRefused, type Verdict, worst } from '../../api/verdict.ts';
import { pods, statefulSets } from '../../kube/resources.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger.ts';
import { keepOnly } from '../../lifecycle/records.ts';
import { isMarkedFor } from '../../workload/marks.ts';
import { isObserved } from '../../workload/readiness.ts';
import { ordinalOf, podToReplace } from '../../workload/rollout.ts';
import { hasAcceptedTemplate, needsRecreation, statefulSet } from '../../workload/statefulset.ts';
import type { Operator } from '../context.ts';
import { ensureChild } from './child.ts';
import { childrenIn } from './children.ts';
import { recreateStatefulSet } from './recreation.ts';
import { wantedReplicas } from './scale.ts';
import type { Target } from './target.ts';
import { resizeClaims } from './volumes.ts';

async function replaceStuckPod(op: Operator, target: Target, app: ApplicationLedger, set: StatefulSet): Promise<void> {
  const hasFailedHook = (pod: Pod) =>
    op.books.unit(applicationKey(app), ordinalOf(pod))?.failure?.pod === pod.metadata.uid;
  const stuck = podToReplace(set, childrenIn(op.cluster.pods, app), hasFailedHook);
  if (!stuck) return;
  const { metadata } = stuck.pod;
  await op.kube.remove(pods, metadata, { uid: metadata.uid });
  if (target.object)
    op.events.record(target.object, 'Normal', 'PodReplaced', `deleted pod ${metadata.name}: ${stuck.why}`);
}

/** Until a rollout is over, a pod below the partition may still be made from the old revision. */
async function pruneRevisions(op: Operator, app: ApplicationLedger, set: StatefulSet): Promise<void> {
  const isRolledOut =
    isObserved(set) && hasAcceptedTemplate(app, set) && set.status?.currentRevision === set.status?.updateRevision;
  if (!isRolledOut || Object.keys(app.revisions).length === 1) return;
  const inUse = childrenIn(op.cluster.pods, app).map(({ metadata }) => metadata.annotations?.[annotations.revision]);
  await op.ledgers.update(applicationKey(app), (before) => {
    const revisions = keepOnly(before.revisions, (_, key) => key === before.accepted.revision || inUse.includes(key));
    return revisions === before.revisions ? before : { ...before, revisions };
  });
}

export async function ensureWorkload(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  owners: OwnerReference[],
): Promise<Verdict | undefined> {
  const refusal = await unlessRefused(() => resizeClaims(op, app));
  const live = op.cluster.statefulSets.get(target);
  const isOutgrown =
    live && isMarkedFor(app, live) && !live.metadata.deletionTimestamp && !refusal && needsRecreation(app, live);
  const recreating = app.recreation || isOutgrown ? await recreateStatefulSet(op, app, owners) : undefined;
  if (recreating) return worst([refusal, recreating]);

  const applying = await unlessRefused(async () => {
    const replicas = wantedReplicas(op, app);
    const set = await ensureChild(op, app, [statefulSets, op.cluster.statefulSets], (now) =>
      statefulSet(app, owners, replicas, now),
    );
    await replaceStuckPod(op, target, app, set);
    await pruneRevisions(op, app, set);
  });
  return worst([refusal, applying]);
}
