/** When a status is written. Each write costs the API server twice what a hook's commit does, and is only a copy. */
import { LRUCache } from 'lru-cache';

/** An object's lesser news is written at most this often. */
const quietMs = 2000;
/** A model's objects take turns for theirs, after a first few. */
const spacingMs = 200;
const burst = 10;
/** However busy the model. */
const longestWaitMs = 10_000;

/** Between two quick hooks an application is Ready for a moment. It says so again no sooner than this. */
const readyAgainMs = 1000;

const times = () => new LRUCache<string, number>({ max: 20_000 });

export class StatusPace {
  readonly #writtenAt = times();
  readonly #scheduledAt = times();
  readonly #nextFreeAt = times();
  readonly #readyAt = times();

  /** When this object may write news that nobody waits for. It keeps its turn for as long as it has news. */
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
