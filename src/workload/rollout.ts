/** The pods that the StatefulSet's own controller would never replace. */
import type { Pod, StatefulSet } from '../api/kubernetes.ts';
import { splitUnit } from '../api/names.ts';
import { isObserved, isPodReady, partitionOf, podProblem } from './readiness.ts';

export const ordinalOf = (pod: Pod): number => splitUnit(pod.metadata.name)?.number ?? 0;

const isUpdated = (set: StatefulSet, pod: Pod): boolean =>
  pod.metadata.labels?.['controller-revision-hash'] === set.status?.updateRevision;

const lacksStore = (set: StatefulSet, pod: Pod): boolean =>
  (set.spec?.volumeClaimTemplates ?? []).some(
    ({ metadata }) => !pod.spec?.volumes?.some(({ name }) => name === metadata?.name),
  );

/** One at a time, and never while a pod of the new revision has yet to prove itself. */
export function podToReplace(
  set: StatefulSet,
  pods: Pod[],
  hasFailedHook: (pod: Pod) => boolean,
): { pod: Pod; why: string } | undefined {
  const ordered = pods.toSorted((a, b) => ordinalOf(a) - ordinalOf(b));
  if (!isObserved(set) || pods.some(({ metadata }) => metadata.deletionTimestamp)) return undefined;
  if (pods.some((pod) => isUpdated(set, pod) && !lacksStore(set, pod) && !isPodReady(pod))) return undefined;
  const mayReplace = (pod: Pod) => ordinalOf(pod) >= partitionOf(set);

  const stuck = ordered.findLast(
    (pod) => !isUpdated(set, pod) && !isPodReady(pod) && mayReplace(pod) && (podProblem(pod) || hasFailedHook(pod)),
  );
  if (stuck && !ordered.some((pod) => lacksStore(set, pod)))
    return { pod: stuck, why: 'it is stuck on an outdated revision' };

  // The controller stops at the first pod that lacks a store and creates none above it, so these go from the lowest up.
  const index = ordered.findIndex((pod) => lacksStore(set, pod));
  const lacking = ordered[index];
  const lowerOnesExist = lacking && ordinalOf(lacking) === index;
  return lacking && lowerOnesExist && mayReplace(lacking)
    ? { pod: lacking, why: 'it lacks a store that was added' }
    : undefined;
}
