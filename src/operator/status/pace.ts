/** Rate limits for status writes that are not urgent. Each costs the API server twice what a hook's commit does. */
import { LRUCache } from 'lru-cache';

/** The least time between two such writes to one object. */
const quietMs = 2000;
/** The least time between two such writes in one model, after a first `burst` of them. */
const spacingMs = 200;
const burst = 10;
/** The longest that the model's limit delays a write. */
const longestWaitMs = 10_000;

/** The least time between two changes to Ready. An Application is Ready for a moment between any two quick hooks. */
const readyAgainMs = 1000;

const times = () => new LRUCache<string, number>({ max: 20_000 });

export class StatusPace {
  readonly #writtenAt = times();
  readonly #scheduledAt = times();
  readonly #nextFreeAt = times();
  readonly #readyAt = times();

  /**
   * When this object may make a write that is not urgent. It keeps that slot until it has written, or has nothing to
   * write.
   */
  nextWriteAt(model: string, uid: string, now: number): number {
    const given = this.#scheduledAt.get(uid);
    if (given !== undefined) return given;
    const next = Math.max(this.#nextFreeAt.get(model) ?? 0, now - (burst - 1) * spacingMs);
    const free = Math.min(next, now + longestWaitMs);
    this.#nextFreeAt.set(model, free + spacingMs);
    const at = Math.max(now, free, (this.#writtenAt.get(uid) ?? 0) + quietMs);
    this.#scheduledAt.set(uid, at);
    return at;
  }

  upToDate(uid: string): void {
    this.#scheduledAt.delete(uid);
  }

  written(uid: string, now: number): void {
    this.#writtenAt.set(uid, now);
    this.upToDate(uid);
  }

  becameReady(generation: string, now: number): void {
    this.#readyAt.set(generation, now);
  }

  readyAgainAt(generation: string): number {
    return (this.#readyAt.get(generation) ?? 0) + readyAgainMs;
  }
}
