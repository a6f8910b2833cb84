/**
 * The operator has one thread. The time that a pod's requests take of it is charged to the pod and to its model, and
 * whoever is past their share waits, so that the other models are served meanwhile.
 */
import { LRUCache } from 'lru-cache';
import type { Caller } from './caller.ts';

/** A leaky bucket for each key. */
export class RateLimiter {
  readonly #perMs: number;
  readonly #burstMs: number;
  /** By key, when its allowance will be whole again. */
  readonly #wholeAt = new LRUCache<string, number>({ max: 20_000 });

  constructor({ perSecond, burst }: { perSecond: number; burst: number }) {
    this.#perMs = perSecond / 1000;
    this.#burstMs = burst / this.#perMs;
  }

  isSpent(key: string, now = performance.now()): boolean {
    return (this.#wholeAt.get(key) ?? 0) - now >= this.#burstMs;
  }

  /** May overdraw, since a cost is often known only afterwards. */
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

/** Processor time, so that a crowded node makes nobody look greedy. */
function threadMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

export class CpuQuota {
  // In milliseconds. A pod runs out well before its model does, so one pod cannot silence its neighbours.
  readonly #pods: RateLimiter;
  readonly #models = new RateLimiter({ perSecond: 500, burst: 15_000 });

  constructor(podMsPerSecond: number) {
    this.#pods = new RateLimiter({ perSecond: podMsPerSecond, burst: 3000 });
  }

  /** Who has used up their share, if anyone. */
  spentBy({ uid, model }: Payer): 'pod' | 'model' | undefined {
    if (this.#pods.isSpent(uid)) return 'pod';
    return this.#models.isSpent(model) ? 'model' : undefined;
  }

  /** Only what `work` does before it returns is counted. */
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
