/** Keeps a list and a watch going for ever, whatever the server or the network does. */
import type { Logger } from 'pino';
import type { KubeObject } from '../api/kubernetes.ts';
import { messageOf } from '../api/text.ts';
import { backoffMs, pause } from './backoff.ts';
import type { Kube, ListOptions } from './client.ts';
import { hasCode } from './errors.ts';
import type { Resource } from './resources.ts';
import type { WatchEvent } from './watch.ts';

export interface WatchTiming {
  /** The longest that one watch request lasts. One that stays silent for longer has stalled. */
  watchSeconds: number;
  /** How long a watch may stay silent when a write of ours shows that an event is on its way. */
  echoMs: number;
}

export interface Sink<T> {
  /** The resourceVersion up to which every change has been taken in. */
  cursor(): bigint;
  takeList(pages: AsyncIterable<{ items: T[]; resourceVersion: string }>): Promise<void>;
  takeEvent(event: WatchEvent<T>): void;
}

const DEFAULT_TIMING: WatchTiming = { watchSeconds: 60, echoMs: 3_000 };
/** After this many failed watches in a row with no event, list again: the server may no longer know our version. */
const MAX_BARREN_WATCHES = 3;
const MIN_WATCH_MS = 500;

class Stalled extends Error {}

/**
 * Whether to watch on from the same version, with no new list. Only if the server has stayed up: one that was away may
 * have been restored from an older etcd, and would accept a watch from our version but send nothing.
 */
const mayResumeAfter = (error: unknown): boolean => error instanceof Stalled || hasCode(error, 401, 403, 429);

export class Reflector<T extends KubeObject> {
  readonly #kube: Kube;
  readonly #resource: Resource<T>;
  readonly #scope: ListOptions;
  readonly #sink: Sink<T>;
  readonly #log: Logger;
  readonly #timing: WatchTiming;
  readonly #stopping = new AbortController();
  #healthy = false;
  #mustList = true;
  #owed = 0n;
  #resetAlarm?: () => void;

  constructor(
    kube: Kube,
    resource: Resource<T>,
    options: { scope: ListOptions; sink: Sink<T>; log: Logger; timing?: Partial<WatchTiming> },
  ) {
    this.#kube = kube;
    this.#resource = resource;
    this.#scope = options.scope;
    this.#sink = options.sink;
    this.#log = options.log;
    this.#timing = { ...DEFAULT_TIMING, ...options.timing };
  }

  get healthy(): boolean {
    return this.#healthy;
  }

  get awaitsList(): boolean {
    return this.#mustList;
  }

  /** Notes that an event with this version is on its way. Until it comes, a short silence counts as a stalled watch. */
  expect(version: bigint): void {
    const wasOwing = this.#owing;
    if (version > this.#owed) this.#owed = version;
    if (!wasOwing) this.#resetAlarm?.();
  }

  stop(): void {
    this.#healthy = false;
    this.#stopping.abort();
  }

  /** Ends only when stopped, and never rejects. */
  async run(): Promise<void> {
    const { signal } = this.#stopping;
    let failures = 0;
    let barren = 0;
    while (!signal.aborted && !this.#kube.closed) {
      let watchedFrom: { cursor: bigint; at: number } | undefined;
      let failed = false;
      try {
        if (this.#mustList || barren >= MAX_BARREN_WATCHES) {
          await this.#list();
          this.#mustList = false;
          barren = 0;
        }
        watchedFrom = { cursor: this.#sink.cursor(), at: performance.now() };
        await this.#watch();
      } catch (error) {
        if (signal.aborted || this.#kube.closed) break;
        failed = true;
        this.#healthy = false;
        this.#mustList ||= !mayResumeAfter(error);
        this.#log[hasCode(error, 410) ? 'debug' : 'warn']({ error: messageOf(error) }, 'watch interrupted');
      }
      const advanced = watchedFrom !== undefined && this.#sink.cursor() > watchedFrom.cursor;
      const lasted = watchedFrom !== undefined && performance.now() - watchedFrom.at >= MIN_WATCH_MS;
      // A kind that nobody writes gets no bookmarks either, so a watch that ends on time with no event has not failed.
      const quiet = lasted && !failed && !this.#owing;
      barren = advanced || quiet ? 0 : barren + 1;
      failures = (advanced && lasted) || quiet ? 0 : failures + 1;
      if (failures > 0) await pause(backoffMs(failures, 100, 5_000), signal);
    }
    this.#healthy = false;
  }

  get #owing(): boolean {
    return this.#owed > this.#sink.cursor();
  }

  async #list(): Promise<void> {
    const owedBefore = this.#owed;
    await this.#sink.takeList(this.#kube.pages(this.#resource, { ...this.#scope, signal: this.#stopping.signal }));
    // The list includes every change that was expected when it began.
    if (this.#owed === owedBefore) this.#owed = 0n;
    this.#healthy = !this.#stopping.signal.aborted;
  }

  async #watch(): Promise<void> {
    const { watchSeconds, echoMs } = this.#timing;
    // Varied, so that the watches of one process do not all end together.
    const timeoutSeconds = Math.ceil(watchSeconds * (1 - Math.random() / 4));
    const stall = new AbortController();
    const signal = AbortSignal.any([stall.signal, this.#stopping.signal]);
    const resourceVersion = String(this.#sink.cursor());
    const events = await this.#kube.watch(this.#resource, { ...this.#scope, resourceVersion, timeoutSeconds, signal });
    let alarm: NodeJS.Timeout | undefined;
    this.#resetAlarm = () => {
      clearTimeout(alarm);
      alarm = setTimeout(() => stall.abort(), echoMs + (this.#owing ? 0 : timeoutSeconds * 1000));
    };
    this.#resetAlarm();
    this.#healthy = !signal.aborted;
    try {
      for await (const event of events) {
        if (signal.aborted) break;
        this.#sink.takeEvent(event);
        this.#resetAlarm();
      }
    } catch (error) {
      throw stall.signal.aborted ? new Stalled('the watch has stalled') : error;
    } finally {
      this.#resetAlarm = undefined;
      clearTimeout(alarm);
    }
  }
}
