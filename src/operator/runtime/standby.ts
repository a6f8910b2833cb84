/** A replica's time before it is the active one. It fills its caches, turns Ready, and stands for the Lease. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Elector } from '../../kube/lease.ts';
import { copyFromActive } from '../agent-api/http/standby-copies.ts';
import type { Operator } from '../context.ts';

/** How long a standby waits for the active replica to answer. A rollout must be able to replace one that never does. */
const longestWaitMs = 10_000;

/** How long a replica with empty caches leaves a freed Lease to one that has full ones, and would serve sooner. */
const coldHandicapMs = 500;

/** All but the Units, which only the active replica lists. */
const cachesOf = ({ cluster: { units: _, ...others } }: Operator) => Object.values(others);

/** Resolves once the caches hold the present state. After an outage, they hold an old one until they have relisted. */
export async function fillCaches(op: Operator, stopping: AbortSignal): Promise<void> {
  await Promise.all(cachesOf(op).map((cache) => cache.start()));
  while (cachesOf(op).some((cache) => cache.awaitsList)) await sleep(50, undefined, { signal: stopping });
}

/**
 * Resolves once this replica holds the Lease, which may be before it has listed anything. When all replicas start
 * together, only the active one then lists the cluster, and the others wait until it serves.
 */
export async function standBy(
  op: Operator,
  elector: Elector,
  stopping: AbortSignal,
  becomeReady: () => void,
): Promise<void> {
  // One that cannot read some kind, as when its CRD is missing, must not keep the Lease from one that can.
  await Promise.all(cachesOf(op).map((cache) => cache.tryListing())).catch(() => fillCaches(op, stopping));

  // Ready only when an agent would be answered: thousands that call sooner only slow the active replica.
  const warmUp = () => elector.held || fillCaches(op, stopping).then(becomeReady, () => {});
  void copyFromActive(op, elector, stopping, warmUp);
  setTimeout(warmUp, longestWaitMs).unref();
  await elector.acquire(stopping, () => (cachesOf(op).every((cache) => cache.listed) ? 0 : coldHandicapMs));
}
