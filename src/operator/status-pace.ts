/** When a status is written. Each write costs the API server twice what a hook's commit does, and is only a copy. */
import { LRUCache } from 'lru-cache';

/** An object's lesser news is written at most this often. */
const quietMs = 2000;
/** A model's objects take turns for theirs, after a first few. */
const turnMs = 200;
const freeTurns = 10;
/** However busy the model. */
const longestWaitMs = 10_000;

/** Between two quick hooks an application is Ready for a moment. It says so again no sooner than this. */
const readyAgainMs = 1000;

const times = () => new LRUCache<string, number>({ max: 20_000 });

export class StatusPace {
  readonly #writtenAt = times();
  readonly #turnAt = times();
  readonly #nextTurnAt = times();
  readonly #readyAt = times();

  /** When this object may write news that nobody waits for. It keeps its turn for as long as it has news. */
  turnOf(model: string, uid: string, now: number): number {
    const given = this.#turnAt.get(uid);
    if (given !== undefined) return given;
    const next = Math.max(this.#nextTurnAt.get(model) ?? 0, now - (freeTurns - 1) * turnMs);
    const turn = Math.min(next, now + longestWaitMs);
    this.#nextTurnAt.set(model, turn + turnMs);
    const at = Math.max(now, turn, (this.#writtenAt.get(uid) ?? 0) + quietMs);
    this.#turnAt.set(uid, at);
    return at;
  }

  upToDate(uid: string): void {
    this.#turnAt.delete(uid);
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
