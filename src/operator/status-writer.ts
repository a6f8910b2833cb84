import { LRUCache } from 'lru-cache';
import { sameJson } from '../api/digest.ts';
import type { Condition } from '../api/fields.ts';
import type { KubeObject } from '../api/kubernetes.ts';
import { messageOf, printable } from '../api/text.ts';
import { conditionsFor, earliest, type Verdict, verdictOf, waiting } from '../api/verdict.ts';
import type { Kube } from '../kube/client.ts';
import { isConflict } from '../kube/errors.ts';
import type { Recorder } from '../kube/events.ts';
import type { Resource } from '../kube/resources.ts';

interface Status {
  observedGeneration: number;
  conditions?: Condition[];
}

export type WithStatus = KubeObject & { status?: Status };
export type Fields<T extends WithStatus> = Omit<NonNullable<T['status']>, keyof Status>;

/** News that changes no verdict is written at most this often, so a burst of hooks costs few writes. */
const quietMs = 2000;

/** Between two quick hooks an object is Ready for a moment. Once it has lost Ready, it says so again no sooner than this. */
const readyAgainMs = 1000;

/** The admission policy and waiters read these, so they never wait. */
const urgentFields = ['volumes', 'storageDecision', 'paused', 'phase'];

const generationOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.generation}`;

export class StatusWriter {
  readonly #kube: Kube;
  readonly #events: Recorder;
  readonly #writtenAt = new LRUCache<string, number>({ max: 20_000 });
  /** By UID and generation. */
  readonly #readyAt = new LRUCache<string, number>({ max: 20_000 });

  constructor(kube: Kube, events: Recorder) {
    this.#kube = kube;
    this.#events = events;
  }

  /** Until when this verdict would not be written. */
  heldUntil(object: WithStatus, verdict: Verdict): number | undefined {
    if (verdict.kind !== 'ready' || verdictOf(object).kind === 'ready') return undefined;
    const until = (this.#readyAt.get(generationOf(object)) ?? 0) + readyAgainMs;
    return Date.now() < until ? until : undefined;
  }

  /** Writes only on change. Gives the time at which the caller should come again. */
  async write<T extends WithStatus>(
    resource: Resource<T>,
    object: T,
    fields: Fields<T>,
    verdict: Verdict,
    urgent = false,
  ): Promise<number | undefined> {
    const { uid = '', generation = 1 } = object.metadata;
    const now = Date.now();
    const conditions = conditionsFor(verdict, generation, object.status?.conditions ?? [], now);
    const status = { ...fields, observedGeneration: generation, conditions };
    if (sameJson(status, object.status)) return verdict.recheckAt;

    const before = verdictOf(object);
    const changed = (field: string) => !sameJson(Reflect.get(status, field), Reflect.get(object.status ?? {}, field));
    const isUrgent = urgent || verdict.kind !== before.kind || ['observedGeneration', ...urgentFields].some(changed);
    const allowedAt = (this.#writtenAt.get(uid) ?? 0) + quietMs;
    if (!isUrgent && now < allowedAt) return earliest([allowedAt, verdict.recheckAt]);

    await this.#kube.replaceStatus(resource, object, status as NonNullable<T['status']>);
    this.#writtenAt.set(uid, now);
    if (verdict.kind === 'ready' && before.kind !== 'ready') this.#readyAt.set(generationOf(object), now);
    if (verdict.kind === 'stalled' && (before.kind !== 'stalled' || before.reason !== verdict.reason)) {
      this.#events.record(object, 'Warning', verdict.reason, printable(verdict.message));
    }
    return verdict.recheckAt;
  }

  /** Runs a reconciler's steps. If they throw, status says so, and the queue backs off. */
  async reporting<R>(steps: () => Promise<R>, write: (verdict: Verdict) => Promise<unknown>): Promise<R> {
    try {
      return await steps();
    } catch (error) {
      // A conflict only means that a cache was behind.
      if (!isConflict(error)) await write(waiting('Retrying', messageOf(error))).catch(() => {});
      throw error;
    }
  }
}
