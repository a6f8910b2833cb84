/**
 * Whether a StatefulSet is ready, and if not, a reason that a person can act on. It works on anyone's StatefulSet.
 * Kubernetes leaves out a counter that is zero, and none means anything before the generation is observed.
 */
import type { Claim, ContainerStatus, KubeEvent, Pod, StatefulSet, Volume } from '../../api/kubernetes.ts';
import { labels, splitUnit } from '../../api/names.ts';
import { sizeBytes } from '../../api/quantities.ts';
import { plural, someOf } from '../../api/text.ts';
import { ready, type Verdict, waiting } from '../../api/verdict.ts';

export interface Surroundings {
  pods: Pod[];
  claims?: Claim[];
  volumes?: Volume[];
  /** Events about the StatefulSet: the only place where a quota or Pod Security refusal shows. */
  events?: KubeEvent[];
}

export const isPodReady = (pod: Pod): boolean =>
  !pod.metadata.deletionTimestamp &&
  (pod.status?.conditions ?? []).some(({ type, status }) => type === 'Ready' && status === 'True');

export const partitionOf = (set: StatefulSet): number => set.spec?.updateStrategy?.rollingUpdate?.partition ?? 0;

export const isObserved = (set: StatefulSet): boolean =>
  (set.status?.observedGeneration ?? 0) >= (set.metadata.generation ?? 1);

export const isRolledOut = (set: StatefulSet): boolean =>
  isObserved(set) && set.status?.currentRevision === set.status?.updateRevision;

export const ordinalOf = (pod: Pod): number => splitUnit(pod.metadata.name)?.number ?? 0;

export const byOrdinal = (pods: Pod[]): Pod[] => pods.toSorted((a, b) => ordinalOf(a) - ordinalOf(b));

function containerProblem(pod: string, { name, image, state, lastState }: ContainerStatus): Verdict | undefined {
  const { reason = '', message = '' } = state?.waiting ?? {};
  if (/^(ErrImage|ImagePullBackOff|InvalidImageName)/.test(reason)) {
    return waiting(
      'ImagePull',
      `pod ${pod} cannot pull the image ${image} for container ${name}: ${message || reason}; check its name and the pull Secrets`,
    );
  }
  // For much of a back-off the kubelet shows the last exit, and not yet that it is backing off.
  if (reason === 'CrashLoopBackOff' || (state?.terminated?.exitCode && lastState?.terminated)) {
    const exit = state?.terminated ?? lastState?.terminated;
    const how = exit ? ` (${exit.reason ?? 'Error'}, exit code ${exit.exitCode})` : '';
    return waiting(
      'CrashLoop',
      `container ${name} of pod ${pod} keeps crashing${how}; see kubectl logs ${pod} -c ${name} --previous`,
    );
  }
  if (/^(CreateContainer|RunContainer)/.test(reason)) {
    return waiting(
      'ContainerError',
      `container ${name} of pod ${pod} cannot start: ${message || reason}; see kubectl describe pod ${pod}`,
    );
  }
  return undefined;
}

/** Such as `kubernetes.io/hostname is rack-7`. Empty for a volume that any node can use. */
const placesOf = ({ spec }: Volume): string =>
  (spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    .map(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields]
        .map(({ key, operator, values = [] }) =>
          `${key} ${operator === 'In' ? 'is' : operator} ${someOf(values)}`.trim(),
        )
        .join(' and '),
    )
    .join(', or ');

/** What to do for an unschedulable pod if one of its volumes ties it to some nodes. Room elsewhere is then no help. */
function adviceIfTied(claims: Claim[], volumes: Volume[]): string | undefined {
  for (const { metadata, spec } of claims) {
    const volume = volumes.find((one) => one.metadata.name === spec?.volumeName);
    const places = volume && placesOf(volume);
    if (!places) continue;
    const field = `spec.storage.${metadata.labels?.[labels.store]}.abandon`;
    const lastResort = `if its data is lost for good, add it to ${field} and delete claim ${metadata.name}`;
    return `its volume ${volume.metadata.name} is only where ${places}, so uncordon, bring back or make room on such a node; ${lastResort}`;
  }
  return undefined;
}

/** What keeps a pod from running, as opposed to its not being ready yet. */
export function podProblem(pod: Pod, claims: Claim[] = [], volumes: Volume[] = []): Verdict | undefined {
  const { name } = pod.metadata;
  const scheduling = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (scheduling) {
    const wanted = (pod.spec?.volumes ?? []).map((volume) => volume.persistentVolumeClaim?.claimName);
    const used = claims.filter(({ metadata }) => wanted.includes(metadata.name));
    const unbound = used.find(({ status }) => status?.phase !== 'Bound');
    // A claim that waits for its first consumer is unbound because the pod is unschedulable, not the other way round.
    if (unbound && /claim|volume/i.test(scheduling.message ?? 'claim')) {
      const storageClass = unbound.spec?.storageClassName ?? '(none)';
      return waiting(
        'UnboundClaim',
        `pod ${name} waits for its claim ${unbound.metadata.name}, of storage class ${storageClass}, to be bound; see kubectl describe pvc ${unbound.metadata.name}`,
      );
    }
    const fix = adviceIfTied(used, volumes) ?? 'make room on a node, or ask less of one';
    return waiting('Unschedulable', `pod ${name} is unschedulable: ${scheduling.message ?? scheduling.reason}; ${fix}`);
  }
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  return containers.map((container) => containerProblem(name, container)).find(Boolean);
}

function creationRefusal(set: StatefulSet, events: KubeEvent[]): Verdict | undefined {
  const when = (event: KubeEvent) => Date.parse(event.lastTimestamp ?? event.metadata.creationTimestamp ?? '');
  const creations = events.filter(
    ({ reason = '', involvedObject }) => reason.endsWith('Create') && involvedObject.uid === set.metadata.uid,
  );
  const newest = Math.max(...creations.map(when));
  const message = creations.find((event) => event.reason === 'FailedCreate' && when(event) === newest)?.message;
  if (!message) return undefined;
  if (/quota.*must specify/.test(message))
    return waiting('QuotaExceeded', `${message}; set those in the containers' resources, or in a LimitRange`);
  if (/quota/.test(message)) return waiting('QuotaExceeded', `${message}; raise the quota, or ask for less`);
  const fix = "change the pod, or ask whoever keeps the namespace's policy";
  return waiting(/PodSecurity/.test(message) ? 'PodSecurity' : 'PodRefused', `${message}; ${fix}`);
}

/** Why fewer pods are ready than are wanted. */
export function obstacle(set: StatefulSet, { pods, claims, volumes, events = [] }: Surroundings): Verdict | undefined {
  const problem = byOrdinal(pods)
    .filter((pod) => !isPodReady(pod) && !pod.metadata.deletionTimestamp)
    .map((pod) => podProblem(pod, claims, volumes))
    .find(Boolean);
  return problem ?? (pods.length < (set.spec?.replicas ?? 1) ? creationRefusal(set, events) : undefined);
}

function resizeFailure({ metadata, status }: Claim): Verdict | undefined {
  const failure = status?.conditions?.find(({ type, status }) => type.endsWith('ResizeError') && status === 'True');
  const step = status?.allocatedResourceStatuses?.storage;
  const why = failure ? (failure.message ?? failure.type) : step && /Infeasible|Failed/.test(step) && step;
  if (!why) return undefined;
  const fix = `its data is safe, so make room in the storage, or ask for less, but more than ${status?.capacity?.storage}`;
  return waiting('ResizeFailed', `cannot grow claim ${metadata.name}: ${why}; ${fix}`);
}

/**
 * Reports a claim that is still growing. One that no pod uses is ignored, since a file system grows only while it is
 * mounted.
 */
function growth({ metadata: { name }, spec, status }: Claim, pods: Pod[]): Verdict | undefined {
  const [has, wanted] = [status?.capacity?.storage, spec?.resources?.requests?.storage];
  const user = pods.find((pod) => pod.spec?.volumes?.some((one) => one.persistentVolumeClaim?.claimName === name));
  if (!user || !has || !wanted || sizeBytes(has) >= sizeBytes(wanted)) return undefined;
  const next = status?.conditions?.some(({ type, status }) => type === 'FileSystemResizePending' && status === 'True')
    ? `its file system is left; if this storage grows none that is in use, restart pod ${user.metadata.name}`
    : `if it lasts, see kubectl describe pvc ${name}`;
  return waiting('Resizing', `claim ${name} is growing from ${has} to ${wanted}: ${next}`);
}

/**
 * Reports a resize that has failed or is under way. The API server accepts a size before it is tried, so only status
 * shows this.
 */
export const resizing = ({ pods, claims = [] }: Surroundings): Verdict | undefined =>
  claims.map(resizeFailure).find(Boolean) ?? claims.map((claim) => growth(claim, pods)).find(Boolean);

export function statefulSetReadiness(set: StatefulSet, around: Surroundings = { pods: [] }): Verdict {
  if (set.metadata.deletionTimestamp) return waiting('Deleting', 'it is being deleted');
  if (!isObserved(set)) return waiting('NotObserved', 'its controller has not seen its latest change yet');

  const wanted = set.spec?.replicas ?? 1;
  const {
    replicas = 0,
    readyReplicas = 0,
    availableReplicas = 0,
    currentReplicas = 0,
    updatedReplicas = 0,
  } = set.status ?? {};
  const unready = byOrdinal(around.pods).find((pod) => !isPodReady(pod));
  if (readyReplicas < wanted) {
    const which = unready ? `; ${unready.metadata.name} is not` : '';
    return obstacle(set, around) ?? waiting('PodsNotReady', `${readyReplicas} of ${wanted} pods are ready${which}`);
  }
  if (replicas > wanted)
    return waiting('ScalingDown', `scaling down to ${wanted}, with ${plural(replicas - wanted, 'pod')} still to go`);
  // Check the pods too, because the StatefulSet's status lags behind them.
  if (unready) return obstacle(set, around) ?? waiting('PodsNotReady', `pod ${unready.metadata.name} is not ready`);
  const minReadySeconds = set.spec?.minReadySeconds ?? 0;
  if (minReadySeconds > 0 && availableReplicas < wanted) {
    return waiting(
      'PodsNotAvailable',
      `${availableReplicas} of ${wanted} pods have been ready for ${minReadySeconds} s`,
    );
  }

  const oneRevision = set.status?.currentRevision === set.status?.updateRevision;
  const updated = oneRevision ? Math.max(currentReplicas, updatedReplicas) : updatedReplicas;
  const allReady = `${wanted} of ${wanted} pods are ready`;
  if (updated >= wanted) return ready('Ready', allReady);
  const progress = `${updated} of ${wanted} pods are updated`;
  if (set.spec?.updateStrategy?.type === 'OnDelete')
    return ready('Ready', `${allReady}; ${progress}, the rest when they are deleted`);
  const partition = partitionOf(set);
  if (partition > 0 && updated >= wanted - partition) {
    return waiting('RolloutPaused', `the rollout is paused at ${partition} by its partition: ${progress}`);
  }
  return waiting('RollingOut', `rolling out: ${progress}`);
}
