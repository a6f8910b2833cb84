/** Reads from a unit's pod log what its status does not hold: a run's output, and the runs that have left its history. */
import { createInterface } from 'node:readline';
import { LRUCache } from 'lru-cache';
import type { Unit } from '../../api/unit.ts';
import { timestamp } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { Semaphore } from '../../kube/mutex.ts';
import type { HistoryEntry } from '../../views/history.ts';
import { outputOf, type RunOutput, runsIn } from '../../views/hook-log.ts';
import { endOf, isHistoryFull, startOf } from '../../views/timeline.ts';

/** How far a node's clock may be behind the operator's, which dates a running hook. */
const clockSlackMs = 60_000;
const mostRunsOfUnit = 300;
const retryMs = 10_000;
/** A log that stalls would otherwise keep its slot for ever. */
const readMs = 30_000;

interface Earlier {
  runs: HistoryEntry[];
  /** The time up to which the log has been read. */
  until: number;
  reading?: Promise<void>;
  failedAt?: number;
}

export class HookLogs {
  readonly #kube: Kube;
  /** By the Unit's UID. */
  readonly #earlier = new LRUCache<string, Earlier>({ max: 2000, memoMethod: () => ({ runs: [], until: 0 }) });
  /** Whole logs can be large, so few are read at once. */
  readonly #slots = new Semaphore(2);

  constructor(kube: Kube) {
    this.#kube = kube;
  }

  /** If the container has restarted since, the run is in its previous log. */
  async output(unit: Unit, run: HistoryEntry): Promise<RunOutput> {
    const read = (previous: boolean) =>
      this.#read(unit, { since: startOf(run) - clockSlackMs, previous }, (lines) => outputOf(run, lines));
    const output = await read(false);
    return output.lines.length > 0 || run.outcome === 'running' ? output : read(true);
  }

  /** The runs before a unit's history that are known so far. Any others are read meanwhile. */
  knownEarlierRuns(unit: Unit): HistoryEntry[] {
    return this.#catchUp(unit).runs;
  }

  async earlierRuns(unit: Unit): Promise<HistoryEntry[]> {
    const earlier = this.#catchUp(unit);
    await earlier.reading;
    return earlier.runs;
  }

  #catchUp(unit: Unit): Earlier {
    const earlier = this.#earlier.memo(unit.metadata.uid ?? '');
    const oldest = unit.status?.history?.[0];
    const until = oldest && isHistoryFull(unit) ? startOf(oldest) : 0;
    if (until <= earlier.until || earlier.reading || Date.now() - (earlier.failedAt ?? 0) < retryMs) return earlier;
    const last = earlier.runs.at(-1);
    const read = async () => {
      const since = last && endOf(last) - clockSlackMs;
      const runs = await this.#read(unit, { since }, (lines) => runsIn(lines, earlier.until, until));
      Object.assign(earlier, { runs: [...earlier.runs, ...runs].slice(-mostRunsOfUnit), until });
    };
    earlier.reading = this.#slots
      .run(read)
      // The timeline goes on without them, and marks the unit as cut.
      .catch(() => void Object.assign(earlier, { failedAt: Date.now() }))
      .finally(() => Object.assign(earlier, { reading: undefined }));
    return earlier;
  }

  /** A pod or a container that is not there has an empty log. */
  async #read<T>(
    { metadata }: Unit,
    { since, previous }: { since?: number; previous?: boolean },
    take: (lines: AsyncIterable<string> | string[]) => Promise<T>,
  ): Promise<T> {
    const sinceTime = since === undefined ? undefined : timestamp(since);
    const signal = AbortSignal.timeout(readMs);
    const input = await this.#kube
      .logs(metadata, { container: 'charm', sinceTime, previous, signal })
      .catch((error) => {
        if (!hasCode(error, 400, 404)) throw error;
      });
    if (!input) return take([]);
    const lines = createInterface({ input, crlfDelay: Infinity });
    try {
      return await take(lines);
    } catch (cause) {
      if (!signal.aborted) throw cause;
      throw new Error(`the log of pod ${metadata.name} did not arrive within ${readMs / 1000} s`, { cause });
    } finally {
      // Leaving a log unfinished aborts its request, which is no error.
      for (const emitter of [lines, input]) emitter.on('error', () => {});
      input.destroy();
    }
  }
}
