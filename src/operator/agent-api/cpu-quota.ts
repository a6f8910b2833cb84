/**
 * CPU quotas for agents' requests. The time that a request takes is charged to its pod and to its model, and one that
 * is over its quota gets a 429. The operator has one thread, so a busy model could otherwise starve the others.
 */
import { LRUCache } from 'lru-cache';
import type { Caller } from './caller.ts';

/** A leaky bucket for each key. */
export class RateLimiter {
  readonly #perMs: number;
  readonly #burstMs: number;
  /** By key, when its whole burst will be available again. */
  readonly #wholeAt = new LRUCache<string, number>({ max: 20_000 });

  constructor({ perSecond, burst }: { perSecond: number; burst: number }) {
    this.#perMs = perSecond / 1000;
    this.#burstMs = burst / this.#perMs;
  }

  isSpent(key: string, now = performance.now()): boolean {
    return (this.#wholeAt.get(key) ?? 0) - now >= this.#burstMs;
  }

  /** May go over the limit, since a cost is often known only afterwards. */
  spend(key: string, amount: number, now = performance.now()): void {
    this.#wholeAt.set(key, Math.max(now, this.#wholeAt.get(key) ?? 0) + amount / this.#perMs);
  }

  /** Spends one, if any is left. */
  take(key: string, now = performance.now()): boolean {
    if (this.isSpent(key, now)) return false;
    this.spend(key, 1, now);
    return true;
  }
}

type Payer = Pick<Caller, 'uid' | 'model'>;

/** This thread's CPU time. Elapsed time would charge a pod for the operator's waits on a busy node. */
function threadMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

export class CpuQuota {
  // In milliseconds. A pod runs out well before its model does, so one pod cannot get the rest of its model throttled.
  readonly #pods: RateLimiter;
  readonly #models = new RateLimiter({ perSecond: 500, burst: 15_000 });

  constructor(podMsPerSecond: number) {
    this.#pods = new RateLimiter({ perSecond: podMsPerSecond, burst: 3000 });
  }

  /** Which quota is used up, if any. */
  spentBy({ uid, model }: Payer): 'pod' | 'model' | undefined {
    if (this.#pods.isSpent(uid)) return 'pod';
    return this.#models.isSpent(model) ? 'model' : undefined;
  }

  /** Runs `work` and charges its CPU time. Only its synchronous part is counted. */
  charge<T>({ uid, model }: Payer, work: () => T): T {
    const before = threadMs();
    try {
      return work();
    } finally {
      const ms = threadMs() - before;
      this.#pods.spend(uid, ms);
      this.#models.spend(model, ms);
    }
  }
}
