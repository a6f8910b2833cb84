/** Where an application's pods go, unless its spec says. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { PodSpec } from '../../api/kubernetes.ts';
import { type Identity, selectorOf } from './names.ts';

/**
 * A preference for a node that has no other unit. It is no topology spread constraint, since a pod with one loses the
 * cluster's default constraints, such as that for zones. It ignores the scale, so that scaling restarts no pod.
 */
export function apart(app: Identity): NonNullable<PodSpec['affinity']>['podAntiAffinity'] {
  const podAffinityTerm = { labelSelector: { matchLabels: selectorOf(app) }, topologyKey: 'kubernetes.io/hostname' };
  return { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] };
}

/** The spec's affinity. Units keep apart unless it says how to spread them. */
export const affinityFor = (app: Identity, pod: NonNullable<ApplicationSpec['pod']>): PodSpec['affinity'] =>
  pod.topologySpreadConstraints?.length ? pod.affinity : { podAntiAffinity: apart(app), ...pod.affinity };
