import type { Logger } from 'pino';
import { messageOf } from '../api/text.ts';
import { backoffMs } from './backoff.ts';
import { isConflict } from './errors.ts';

export interface WorkQueueOptions {
  name: string;
  log: Logger;
  concurrency: number;
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing must fit
  run: (key: string) => Promise<{ recheckMs?: number } | void>;
  /** Groups keys by tenant. Tenants are served round-robin, and none may use every worker. */
  tenantOf?: (key: string) => string;
  /** Called for every error that `run` throws, conflicts included. */
  onError?: (key: string, error: unknown) => void;
}

/** The longest delay that `setTimeout` takes. With a longer one, it fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;
/**
 * The wait for a key that was added while its run was failing. The run's own writes may have added it, so it is not 0.
 */
const MAX_RERUN_DELAY_MS = 1_000;

/** A work queue as in client-go. A key waits once however often it is added, and never runs twice at the same time. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #log: Logger;
  readonly #tenantLimit: number;
  /** The keys that are due, by tenant. The first tenant is served next. */
  readonly #due = new Map<string, Set<string>>();
  readonly #delayed = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #runningByTenant = new Map<string, number>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #failures = new Map<string, number>();
  #state: 'new' | 'started' | 'drained' = 'new';
  #dispatching = false;

  constructor(options: WorkQueueOptions) {
    const { name, log, concurrency, tenantOf } = options;
    this.#options = options;
    this.#log = log.child({ queue: name });
    this.#tenantLimit = tenantOf ? Math.max(1, Math.floor(concurrency * 0.75)) : concurrency;
  }

  /** How many keys are due and not yet running. */
  get depth(): number {
    return this.#due.values().reduce((sum, keys) => sum + keys.size, this.#addedWhileRunning.size);
  }

  /** Queues a key, now or after a delay. If it is already queued, the earlier time wins. */
  add(key: string, delayMs = 0): void {
    const tenant = this.#options.tenantOf?.(key) ?? '';
    if (this.#state === 'drained' || this.#addedWhileRunning.has(key) || this.#due.get(tenant)?.has(key)) return;
    const at = performance.now() + delayMs;
    const delayed = this.#delayed.get(key);
    if (delayed && delayMs > 0 && delayed.at <= at) return;
    clearTimeout(delayed?.timer);
    this.#delayed.delete(key);
    if (delayMs > 0) {
      this.#delayed.set(key, { at, timer: setTimeout(() => this.add(key), Math.min(delayMs, MAX_DELAY_MS)).unref() });
    } else if (this.#running.has(key)) {
      this.#addedWhileRunning.add(key);
    } else {
      this.#due.set(tenant, (this.#due.get(tenant) ?? new Set<string>()).add(key));
      this.#dispatchSoon();
    }
  }

  start(): void {
    if (this.#state === 'new') this.#state = 'started';
    this.#dispatchSoon();
  }

  /** Takes no more work, for good, and waits for what is running. */
  async drain(): Promise<void> {
    this.#state = 'drained';
    for (const { timer } of this.#delayed.values()) clearTimeout(timer);
    this.#delayed.clear();
    this.#due.clear();
    this.#addedWhileRunning.clear();
    await Promise.all(this.#running.values());
  }

  /** Starts due keys later: the caller may be a cache's listener, and I/O must get a chance between runs. */
  #dispatchSoon(): void {
    if (this.#dispatching || this.#state !== 'started') return;
    this.#dispatching = true;
    setImmediate(() => {
      this.#dispatching = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    // A tenant that is put back goes to the end of the map, where this loop meets it again.
    for (const [tenant, keys] of this.#due) {
      if (this.#running.size >= this.#options.concurrency) return;
      const [key] = keys;
      if (key === undefined || (this.#runningByTenant.get(tenant) ?? 0) >= this.#tenantLimit) continue;
      keys.delete(key);
      this.#due.delete(tenant);
      if (keys.size > 0) this.#due.set(tenant, keys);
      this.#count(tenant, +1);
      this.#running.set(
        key,
        Promise.resolve().then(() => this.#work(key, tenant)),
      );
    }
  }

  async #work(key: string, tenant: string): Promise<void> {
    let againMs: number | undefined;
    try {
      const outcome = await this.#options.run(key);
      this.#failures.delete(key);
      againMs = this.#addedWhileRunning.has(key) ? 0 : outcome?.recheckMs;
    } catch (error) {
      againMs = this.#fail(key, error);
      if (this.#addedWhileRunning.has(key)) againMs = Math.min(againMs, MAX_RERUN_DELAY_MS);
    }
    this.#running.delete(key);
    this.#addedWhileRunning.delete(key);
    this.#count(tenant, -1);
    if (againMs !== undefined) this.add(key, againMs);
    this.#dispatchSoon();
  }

  /** Reports a failure and says how long to wait. */
  #fail(key: string, error: unknown): number {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    if (isConflict(error)) this.#log.debug({ key, error: messageOf(error) }, 'work met a conflict');
    else this.#log.warn({ key, failures, err: error }, 'work failed');
    try {
      this.#options.onError?.(key, error);
    } catch (err) {
      this.#log.error({ key, err }, 'error handler failed');
    }
    return isConflict(error) ? backoffMs(failures, 10, 5_000) : backoffMs(failures, 200, 60_000);
  }

  #count(tenant: string, change: number): void {
    const running = (this.#runningByTenant.get(tenant) ?? 0) + change;
    if (running > 0) this.#runningByTenant.set(tenant, running);
    else this.#runningByTenant.delete(tenant);
  }
}
