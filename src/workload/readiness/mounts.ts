/** Volumes that a node cannot mount. Their pod only seems to be starting, and the cause is in its Events alone. */
import type { KubeEvent, Pod } from '../../api/kubernetes.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';

/** A pod that has a node gets its address only once all its volumes are mounted. */
export const awaitsVolumes = ({ metadata, spec, status }: Pod): boolean =>
  Boolean(spec?.nodeName) && !status?.podIP && !metadata.deletionTimestamp;

export function mountFailure({ metadata: { name } }: Pod, events: KubeEvent[]): Verdict | undefined {
  const failure = events.findLast(({ reason }) => reason === 'FailedMount' || reason === 'FailedAttachVolume');
  const fix = 'correct spec.pod.volumes, or what it names';
  return failure && waiting('MountFailed', `pod ${name} cannot mount a volume: ${failure.message}; ${fix}`);
}
