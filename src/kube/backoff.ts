import { setTimeout } from 'node:timers/promises';
import { doublingMs } from '../api/backoff.ts';

/** A doubling wait, less up to a quarter at random so that retries spread out. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return doublingMs(failures, firstMs, maxMs) * (1 - Math.random() / 4);
}

/** Waits, and ends early without an error when the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => {});
}
