/** What a StatefulSet's own controller leaves undone: the pods that it would never replace. */

import type { Pod, StatefulSet } from '../../api/kubernetes.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { addsStore, hasAcceptedStores } from '../objects/statefulset.ts';
import { byOrdinal, isObserved, isPodReady, ordinalOf, partitionOf, podProblem } from './pods.ts';
import { stranding } from './silence.ts';

export interface RolloutFacts {
  now: number;
  hasFailedHook(pod: Pod): boolean;
  /** The numbers of the units that are leaving. Their pods turn unready whatever revision they run. */
  leavers?: number[];
  /** The `creationTimestamp` of the pods' ServiceAccount. */
  accountCreatedAt?: string;
}

export interface Replacement {
  pod: Pod;
  why: string;
}

/** How long an outdated pod may be unready with no visible cause before it is replaced. */
export const patienceMs = 5 * 60_000;

const createdAt = (pod: Pod): number => Date.parse(pod.metadata.creationTimestamp ?? '');

const unreadySince = (pod: Pod): number => {
  const since = pod.status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime;
  return since ? Date.parse(String(since)) : createdAt(pod);
};

const isUpdated = (set: StatefulSet, pod: Pod): boolean =>
  pod.metadata.labels?.['controller-revision-hash'] === set.status?.updateRevision;

const lacksStore = (set: StatefulSet, pod: Pod): boolean =>
  (set.spec?.volumeClaimTemplates ?? []).some(
    ({ metadata }) => !pod.spec?.volumes?.some(({ name }) => name === metadata?.name),
  );

const isOnDelete = (set: StatefulSet): boolean => set.spec?.updateStrategy?.type === 'OnDelete';

const mayUpdate = (set: StatefulSet, pod: Pod): boolean => !isOnDelete(set) && ordinalOf(pod) >= partitionOf(set);

/** Whether a rollout may yet replace this pod. */
export const awaitsUpdate = (set: StatefulSet, pod: Pod): boolean =>
  !isObserved(set) || (!isUpdated(set, pod) && mayUpdate(set, pod));

/**
 * The lowest pod that lacks a store. The StatefulSet controller stops at that pod and creates none above it, so it goes
 * first.
 */
function firstWithoutStore(set: StatefulSet, pods: Pod[]): Replacement | undefined {
  const index = pods.findIndex((pod) => lacksStore(set, pod));
  const pod = pods[index];
  const lowerOnesExist = pod && ordinalOf(pod) === index;
  return lowerOnesExist ? { pod, why: 'it lacks a store that was added' } : undefined;
}

function lastStuck(set: StatefulSet, pods: Pod[], { now, hasFailedHook }: RolloutFacts): Replacement | undefined {
  const isStuck = (pod: Pod) =>
    !isPodReady(pod) && (podProblem(pod) || hasFailedHook(pod) || now - unreadySince(pod) > patienceMs);
  const pod = pods.findLast((one) => awaitsUpdate(set, one) && isStuck(one));
  return pod && { pod, why: 'it is stuck on an outdated revision' };
}

/**
 * The highest pod that is older than its ServiceAccount. Its token is invalid, and the kubelet would not renew it for
 * most of a day.
 */
function lastWithDeadToken(set: StatefulSet, pods: Pod[], facts: RolloutFacts): Replacement | undefined {
  const hasDeadToken = (pod: Pod) => createdAt(pod) < Date.parse(facts.accountCreatedAt ?? '');
  const restAreUp =
    pods.length >= (set.spec?.replicas ?? 0) && pods.every((one) => hasDeadToken(one) || isPodReady(one));
  const pod = restAreUp ? pods.findLast(hasDeadToken) : undefined;
  return pod && { pod, why: 'its tokens are those of a ServiceAccount that was deleted' };
}

/**
 * The next pod to delete. Pods go one at a time, and a rollout does not go on while a pod of the new revision is
 * unready. A stranded pod says nothing of its revision and may never go, so it holds up only the pods that still work.
 */
export function podToReplace(set: StatefulSet, unordered: Pod[], facts: RolloutFacts): Replacement | undefined {
  const all = byOrdinal(unordered).filter(
    (pod) => ordinalOf(pod) < (set.spec?.replicas ?? 1) || !stranding(pod, facts.now),
  );
  const pods = all.filter((pod) => !stranding(pod, facts.now));
  if (!isObserved(set) || pods.some(({ metadata }) => metadata.deletionTimestamp)) return undefined;
  const staying = pods.filter((pod) => !facts.leavers?.includes(ordinalOf(pod)));
  const isOnTrial = staying.some((pod) => isUpdated(set, pod) && !lacksStore(set, pod) && !isPodReady(pod));
  if (!all.some((pod) => lacksStore(set, pod)))
    return (isOnTrial ? undefined : lastStuck(set, pods, facts)) ?? lastWithDeadToken(set, pods, facts);
  if (isOnTrial) return undefined;
  // A pod that got the store with a broken revision goes before any that still works.
  const withStore = pods.filter((pod) => !lacksStore(set, pod));
  const restAreUp = pods.length === all.length && withStore.every(isPodReady);
  return lastStuck(set, withStore, facts) ?? (restAreUp ? firstWithoutStore(set, pods) : undefined);
}

/**
 * Why a change of stores must not begin. Once it has, the controller makes no pod until those below it are replaced,
 * so it cannot stop half way as the charm has asked.
 */
export function storeChangeHold(set: StatefulSet): Verdict | undefined {
  const because = 'the new charm has other stores, so all pods must be replaced, from the lowest up';
  if (isOnDelete(set))
    return waiting(
      'RolloutPaused',
      `the rollout is paused by OnDelete: ${because}; set the StatefulSet to RollingUpdate`,
    );
  const partition = partitionOf(set);
  if (partition === 0) return undefined;
  return waiting(
    'RolloutPaused',
    `the rollout is paused at ${partition}: ${because}; set the StatefulSet's partition to 0`,
  );
}

/** Which of these outdated pods a rollout replaces, in its order, and why it leaves any other. */
export function rolloutOrder(
  app: ApplicationLedger,
  set: StatefulSet | undefined,
  ordinals: number[],
): { order: number[]; held?: string } {
  const upwards = ordinals.toSorted((a, b) => a - b);
  if (!set) return { order: upwards.toReversed() };
  const hold = hasAcceptedStores(app, set) ? undefined : storeChangeHold(set);
  if (hold) return { order: [], held: hold.message };
  if (addsStore(app, set)) return { order: upwards };
  if (isOnDelete(set))
    return { order: [], held: 'its pod restarts only once it is deleted, as the StatefulSet is OnDelete' };
  return {
    order: upwards.filter((ordinal) => ordinal >= partitionOf(set)).reverse(),
    held: `its pod restarts only once the charm lowers the partition from ${partitionOf(set)}`,
  };
}
