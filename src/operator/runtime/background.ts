/** Runs slow work, such as a download, in the background, so that it does not occupy a queue's worker. */
import { doublingMs } from '../../api/backoff.ts';

interface Job {
  /** What the work is for. A key has one job, and a request with another identity replaces it. */
  identity: string;
  settled: Promise<void>;
  outcome?: { value: unknown } | { error: unknown; retryAt: number };
  failures: number;
  /** The last error, to report while the next try runs. */
  lastError?: unknown;
}

export type Progress<T> = { value: T } | { error: unknown; retryAt?: number } | { running: true };

/** How long `run` waits for new work. If it ends by then, no status write has to say "loading". */
const patienceMs = 200;

export class Background {
  readonly #jobs = new Map<string, Job>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Starts `work` unless it is running, done or backing off. `onDone` is called if it outlasts this call. */
  async run<T>(
    key: string,
    identity: string,
    work: () => Promise<T>,
    onDone: () => void,
    longestBackoffMs: number,
  ): Promise<Progress<T>> {
    let job = this.#jobs.get(key);
    const previous = job?.identity === identity ? job : undefined;
    const failure = previous?.outcome && 'error' in previous.outcome ? previous.outcome : undefined;
    if (!job || !previous || (failure && this.#now() >= failure.retryAt)) {
      job = this.#start(identity, work, previous?.failures ?? 0, failure?.error, longestBackoffMs);
      this.#jobs.set(key, job);
      const { promise: timedOut, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, patienceMs);
      await Promise.race([job.settled, timedOut]);
      clearTimeout(timer);
      if (!job.outcome) void job.settled.then(onDone);
    }
    if (job.outcome) return job.outcome as Progress<T>;
    return job.lastError ? { error: job.lastError } : { running: true };
  }

  forget(key: string): void {
    this.#jobs.delete(key);
  }

  #start(
    identity: string,
    work: () => Promise<unknown>,
    failures: number,
    lastError: unknown,
    longestBackoffMs: number,
  ): Job {
    const job: Job = { identity, failures, lastError, settled: Promise.resolve() };
    job.settled = work().then(
      (value) => {
        job.outcome = { value };
      },
      (error: unknown) => {
        job.outcome = { error, retryAt: this.#now() + doublingMs(++job.failures, 2000, longestBackoffMs) };
      },
    );
    return job;
  }
}
