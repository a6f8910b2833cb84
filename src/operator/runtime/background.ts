/** Slow work, such as a download, kept off the queues' workers. One job a key; asking for another replaces it. */
interface Job {
  identity: string;
  settled: Promise<void>;
  outcome?: { value: unknown } | { error: unknown; retryAt: number };
  failures: number;
  /** The last error, to report while the next try runs. */
  lastError?: unknown;
}

export type Progress<T> = { value: T } | { error: unknown; retryAt?: number } | { running: true };

/** Quick work is waited for, which spares a status write that would only say "loading". */
const patienceMs = 200;

export class Background {
  readonly #jobs = new Map<string, Job>();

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
    if (!job || !previous || (failure && Date.now() >= failure.retryAt)) {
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
        job.outcome = { error, retryAt: Date.now() + Math.min(2000 * 2 ** job.failures++, longestBackoffMs) };
      },
    );
    return job;
  }
}
