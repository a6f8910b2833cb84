/** What keeps one busy or hostile pod from starving the rest, or from swelling the operator's memory. */
import { LRUCache } from 'lru-cache';
import { HttpError } from './http-error.ts';

export class RateLimiter {
  readonly #intervalMs: number;
  readonly #burst: number;
  readonly #message: string;
  /** By key, when its allowance will be whole again. */
  readonly #wholeAt = new LRUCache<string, number>({ max: 20_000 });

  constructor({ perSecond, burst }: { perSecond: number; burst: number }) {
    this.#intervalMs = 1000 / perSecond;
    this.#burst = burst;
    this.#message = `over the limit of ${perSecond} requests a second`;
  }

  take(key: string, now = performance.now()): void {
    const wholeAt = Math.max(now, this.#wholeAt.get(key) ?? 0) + this.#intervalMs;
    if (wholeAt - now > this.#burst * this.#intervalMs) throw new HttpError(429, this.#message);
    this.#wholeAt.set(key, wholeAt);
  }
}

/** Counts what is in use, by key and in all. What does not fit is refused at once, so nothing queues in memory. */
export class Budget {
  readonly #limits: { each: number; total: number; what: string };
  readonly #used = new Map<string, number>();
  #total = 0;

  constructor(limits: { each: number; total: number; what: string }) {
    this.#limits = limits;
  }

  async using<T>(key: string, amount: number, work: () => Promise<T>): Promise<T> {
    const { each, total, what } = this.#limits;
    if ((this.#used.get(key) ?? 0) + amount > each || this.#total + amount > total) {
      throw new HttpError(429, `too many ${what} at once`);
    }
    this.#add(key, amount);
    try {
      return await work();
    } finally {
      this.#add(key, -amount);
    }
  }

  #add(key: string, amount: number): void {
    const used = (this.#used.get(key) ?? 0) + amount;
    if (used > 0) this.#used.set(key, used);
    else this.#used.delete(key);
    this.#total += amount;
  }
}
