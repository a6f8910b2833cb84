/** After a takeover every agent calls at once. Other work waits for that, since a unit that is not served runs no hook. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isPodReady } from '../../workload/readiness/pods.ts';
import { type Operator, serves } from '../context.ts';
import { stragglerMs } from './sessions.ts';

/** So few agents are served in a moment, whatever else goes on. */
const few = 200;
const longestWaitMs = 30_000;

export interface Reconnection {
  /** How many Ready pods' agents have not called. */
  missing: number;
  /** Since this operator began to serve. */
  elapsedMs: number;
  /** Since the last agent came back. */
  quietMs: number;
}

export const isWorthWaiting = ({ missing, elapsedMs, quietMs }: Reconnection): boolean =>
  missing > few && quietMs < stragglerMs && elapsedMs < longestWaitMs;

export async function untilAgentsAreBack(op: Operator, stopping: AbortSignal): Promise<void> {
  const { pods } = op.cluster;
  const expected = pods.list().filter((pod) => isPodReady(pod) && serves(op, pod.metadata.namespace ?? '')).length;
  const began = op.now();
  const look = (): Reconnection => ({
    missing: expected - op.agents.count,
    elapsedMs: op.now() - began,
    quietMs: op.now() - op.agents.listeningSince,
  });
  while (isWorthWaiting(look())) await sleep(250, undefined, { signal: stopping });
}
