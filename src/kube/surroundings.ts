/**
 * Reads the pods, claims and Events that explain why a StatefulSet is not ready. They only sharpen the reason, so a
 * caller that may not list them still gets an answer.
 */
import type { KubeEvent, KubeObject, StatefulSet } from '../api/kubernetes.ts';
import type { Surroundings } from '../workload/readiness/pods.ts';
import type { Kube } from './client.ts';
import { ifAllowed } from './errors.ts';
import { claims, events, pods } from './resources.ts';

export const eventsAbout = async (kube: Kube, { metadata: { namespace, uid } }: KubeObject): Promise<KubeEvent[]> =>
  (await ifAllowed(kube.list(events, { namespace, fieldSelector: `involvedObject.uid=${uid}` }))) ?? [];

export async function surroundingsOf(kube: Kube, set: StatefulSet): Promise<Surroundings> {
  const { namespace, uid } = set.metadata;
  const labelSelector = Object.entries(set.spec?.selector.matchLabels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const [selected = [], theirClaims = [], theirEvents] = await Promise.all([
    ifAllowed(kube.list(pods, { namespace, labelSelector })),
    ifAllowed(kube.list(claims, { namespace, labelSelector })),
    eventsAbout(kube, set),
  ]);
  const owned = selected.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  return { pods: owned, claims: theirClaims, events: theirEvents };
}
