import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { KubeEvent, KubeObject } from '../api/kubernetes.ts';
import { messageOf } from '../api/text.ts';
import type { Kube } from './client.ts';
import { KeyedMutex } from './mutex.ts';
import { WorkQueue } from './queue.ts';
import { events } from './resources.ts';

/** One Event, and how often it has been repeated. */
interface Series {
  event: KubeEvent & { count: number };
  /** The count at the last try to write it, and when that was. */
  written?: { count: number; at: number };
}

const MAX_MESSAGE_BYTES = 1024;
const MAX_REMEMBERED = 2_000;
const MAX_WAITING = 1_000;
const REPEAT_MS = 30_000;
/** An object may have this many different Events at once, and earns one more at each interval. */
const BURST = 25;
const REFILL_MS = 10_000;

/**
 * Writes Events in the background. Nothing depends on them, so they are dropped past the limits, or if a write fails.
 */
export class Recorder {
  readonly #kube: Kube;
  readonly #log: Logger;
  readonly #isTerminating: (namespace: string) => boolean;
  readonly #series = new Map<string, Series>();
  /** By object, when it will have earned back its whole burst. */
  readonly #refilledAt = new Map<string, number>();
  readonly #mutex = new KeyedMutex();
  readonly #queue: WorkQueue;

  constructor(kube: Kube, log: Logger, isTerminating: (namespace: string) => boolean = () => false) {
    this.#kube = kube;
    this.#log = log;
    this.#isTerminating = isTerminating;
    this.#queue = new WorkQueue({
      name: 'events',
      log,
      concurrency: 4,
      run: (key) => this.#write(key),
      tenantOf: (key) => key.slice(0, key.indexOf('/')),
    });
    this.#queue.start();
  }

  record(object: KubeObject, type: 'Normal' | 'Warning', reason: string, message: string): void {
    const { subject, text, key } = identify(object, type, reason, message);
    if (this.#isTerminating(object.metadata.namespace ?? '')) {
      this.#log.info({ subject, reason, text }, 'event in a namespace that is being deleted');
      return;
    }
    let series = this.#series.get(key);
    if (!series) {
      if (this.#queue.depth >= MAX_WAITING || !this.#allow(subject)) {
        this.#log.debug({ subject, reason }, 'event dropped');
        return;
      }
      series = { event: newEvent(object, type, reason, text) };
    }
    series.event.count++;
    series.event.lastTimestamp = new Date().toISOString();
    keepRecent(this.#series, key, series);
    this.#queue.add(key, series.written ? series.written.at + REPEAT_MS - performance.now() : 0);
  }

  /** For a lasting state that every reconcile finds again: records it unless the same Event was recorded lately. */
  recordOnce(object: KubeObject, type: 'Normal' | 'Warning', reason: string, message: string): void {
    if (!this.#series.has(identify(object, type, reason, message).key)) this.record(object, type, reason, message);
  }

  /** Writes all that is waiting, repeats included. Never rejects. */
  async flush(): Promise<void> {
    await Promise.all(Array.from(this.#series.keys(), (key) => this.#write(key)));
  }

  #allow(subject: string): boolean {
    const now = performance.now();
    const refilledAt = Math.max(now, this.#refilledAt.get(subject) ?? 0);
    if (refilledAt - now > (BURST - 1) * REFILL_MS + 1) return false;
    keepRecent(this.#refilledAt, subject, refilledAt + REFILL_MS);
    return true;
  }

  #write(key: string): Promise<void> {
    return this.#mutex.run(key, async () => {
      const series = this.#series.get(key);
      if (!series || series.written?.count === series.event.count) return;
      const { event, written } = series;
      const { count, lastTimestamp } = event;
      series.written = { count, at: performance.now() };
      try {
        // The server forgets an Event after an hour, and a repeat then makes it anew.
        const patched = written && (await this.#kube.patch(events, event.metadata, { count, lastTimestamp }));
        if (!patched) await this.#kube.create(events, event);
      } catch (error) {
        this.#log.debug({ reason: event.reason, error: messageOf(error) }, 'cannot record an event');
      }
    });
  }
}

/** Events with the same `key` are one series. */
function identify({ kind, metadata }: KubeObject, type: string, reason: string, message: string) {
  const subject = [metadata.namespace ?? '', kind, metadata.name, metadata.uid].join('/');
  const text = shorten(message);
  return { subject, text, key: [subject, type, reason, text].join('/') };
}

function newEvent(object: KubeObject, type: string, reason: string, message: string): Series['event'] {
  const { namespace, name, uid } = object.metadata;
  const stem = name.slice(0, 200).replace(/[.-]+$/, '');
  return {
    metadata: { namespace: namespace || 'default', name: `${stem}.${randomBytes(8).toString('hex')}` },
    involvedObject: { apiVersion: object.apiVersion, kind: object.kind, namespace, name, uid },
    source: { component: 'hookline' },
    reportingComponent: 'hookline',
    firstTimestamp: new Date().toISOString(),
    count: 0,
    type,
    reason,
    message,
  };
}

function shorten(message: string): string {
  if (Buffer.byteLength(message) <= MAX_MESSAGE_BYTES) return message;
  const bytes = new Uint8Array(MAX_MESSAGE_BYTES - Buffer.byteLength('…'));
  const { written } = new TextEncoder().encodeInto(message, bytes);
  return `${new TextDecoder().decode(bytes.subarray(0, written))}…`;
}

/** Sets a key as the newest, and forgets the oldest when there are too many. */
function keepRecent<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.keys();
  if (map.size > MAX_REMEMBERED && oldest !== undefined) map.delete(oldest);
}
