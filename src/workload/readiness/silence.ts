/** Agents that have stopped calling, nodes that have stopped answering, and pods that do not go, as far as a pod shows. */
import type { Pod } from '../../api/kubernetes.ts';
import { timestamp, type Verdict, waiting } from '../../api/verdict.ts';

/** How long past its grace period a pod may linger before it counts as stuck. */
const overdueMs = 30_000;

/**
 * When the agent's container started, or undefined if it is not running. The cache drops a healthy container's status,
 * so the pod's creation time stands in.
 */
export function agentUpSince({ metadata, status }: Pod): number | undefined {
  if (!status?.containerStatuses) return undefined;
  const charm = status.containerStatuses.find(({ name }) => name === 'charm');
  const startedAt = charm ? charm.state?.running?.startedAt : metadata.creationTimestamp;
  return startedAt ? Date.parse(startedAt) : undefined;
}

export function lostAgent({ metadata: { name }, spec }: Pod, since: number): Verdict {
  const fix = `see kubectl logs ${name} -c charm, and check NetworkPolicies, DNS and node ${spec?.nodeName}`;
  return waiting(
    'AgentLost',
    `its agent has not called the operator since ${timestamp(since)}, so no hook runs; ${fix}`,
  );
}

const isOverdue = ({ metadata }: Pod, now: number): boolean =>
  now >= Date.parse(metadata.deletionTimestamp ?? '') + overdueMs;

/**
 * Detects a lost node from its pod. A live kubelet would have set ContainersReady along with Ready, and would have
 * ended an overdue pod.
 */
function signOfLostNode(pod: Pod, now: number): string | undefined {
  const { metadata, status } = pod;
  const condition = (wanted: string) => status?.conditions?.find(({ type }) => type === wanted);
  const readiness = condition('Ready');
  const isGated = readiness?.reason === 'ReadinessGatesNotReady';
  if (readiness && readiness.status !== 'True' && !isGated && condition('ContainersReady')?.status === 'True')
    return 'has stopped reporting';
  return isOverdue(pod, now) && !metadata.finalizers?.length
    ? 'has not confirmed the end of the pod, and may be down'
    : undefined;
}

export function lostNode(pod: Pod, now: number): Verdict | undefined {
  const [node, sign] = [pod.spec?.nodeName, signOfLostNode(pod, now)];
  if (!node || !sign) return undefined;
  const fix = 'bring it back, or delete the Node once you are sure that it is off: until then the pod may still write';
  return waiting('NodeLost', `node ${node} of pod ${pod.metadata.name} ${sign}; ${fix}`);
}

function heldByFinalizer(pod: Pod, now: number): Verdict | undefined {
  const { name, finalizers: [finalizer] = [] } = pod.metadata;
  if (!finalizer || !isOverdue(pod, now)) return undefined;
  return waiting('PodTerminating', `pod ${name} is held by the finalizer ${finalizer}; ask that finalizer's owner`);
}

/** Why a pod is stranded: it does no work, and Kubernetes cannot replace it. */
export const stranding = (pod: Pod, now: number): Verdict | undefined =>
  lostNode(pod, now) ?? heldByFinalizer(pod, now);
