/**
 * The periodic resync. Watches are what wakes a reconciler; this only bounds how long a change that none of them maps
 * to a key goes unnoticed. It reads the caches, and a reconciler with nothing to do writes nothing.
 */

export interface ResyncOptions {
  intervalMs: number;
  /** Called at the start of each round. It may give a key more than once. */
  keys(): string[];
  enqueue(key: string): void;
  onRoundEnd(keys: number): void;
  stopping: AbortSignal;
}

/** Enqueues each key once in each interval. They are evenly spaced, so that thousands of keys cause no burst. */
export function resync({ intervalMs, keys, enqueue, onRoundEnd, stopping }: ResyncOptions): void {
  let timer: NodeJS.Timeout | undefined;
  const startRound = () => {
    const round = [...new Set(keys())];
    const count = round.length;
    const spacingMs = intervalMs / Math.max(1, count);
    // Each timer is set when the last has fired, so an operator that was held up does not catch up all at once.
    const step = () => {
      const key = round.pop();
      if (key !== undefined) enqueue(key);
      if (round.length > 0) timer = setTimeout(step, spacingMs);
      else {
        onRoundEnd(count);
        startRound();
      }
    };
    timer = setTimeout(step, spacingMs);
  };
  if (stopping.aborted) return;
  stopping.addEventListener('abort', () => clearTimeout(timer));
  startRound();
}
