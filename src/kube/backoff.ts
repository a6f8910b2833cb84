import { setTimeout } from 'node:timers/promises';

/** Doubles with each failure from `firstMs` up to `maxMs`, less some jitter so that retries spread out. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 4);
}

/** Waits, and ends early without an error when the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => {});
}
