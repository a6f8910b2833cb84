/** Reads what the readiness function needs to explain anyone's StatefulSet. */
import type { KubeEvent, StatefulSet } from '../api/kubernetes.ts';
import type { Surroundings } from '../workload/readiness/pods.ts';
import type { Kube } from './client.ts';
import { hasCode } from './errors.ts';
import { claims, events, pods } from './resources.ts';

/** These only sharpen the reason, so a caller that may not list them still gets its answer. */
const ifAllowed = <T>(list: Promise<T[]>): Promise<T[]> =>
  list.catch((error: unknown) => {
    if (hasCode(error, 403)) return [];
    throw error;
  });

export const eventsAbout = (kube: Kube, { metadata: { namespace, uid } }: StatefulSet): Promise<KubeEvent[]> =>
  ifAllowed(kube.list(events, { namespace, fieldSelector: `involvedObject.uid=${uid}` }));

export async function surroundingsOf(kube: Kube, set: StatefulSet): Promise<Surroundings> {
  const { namespace, uid } = set.metadata;
  const labelSelector = Object.entries(set.spec?.selector.matchLabels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const [selected, theirClaims, theirEvents] = await Promise.all([
    ifAllowed(kube.list(pods, { namespace, labelSelector })),
    ifAllowed(kube.list(claims, { namespace, labelSelector })),
    eventsAbout(kube, set),
  ]);
  const owned = selected.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  return { pods: owned, claims: theirClaims, events: theirEvents };
}
