import { sameJson } from '../../api/digest.ts';
import { driftOf } from '../../api/drift.ts';
import type { Condition } from '../../api/fields.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { hasTrait } from '../../api/reasons.ts';
import { unlessEmpty } from '../../api/records.ts';
import { messageOf, printable } from '../../api/text.ts';
import { conditionsFor, earliest, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import type { Recorder } from '../../kube/events.ts';
import type { Resource } from '../../kube/resources.ts';
import { StatusPace } from './pace.ts';

interface Status {
  observedGeneration: number;
  conditions?: Condition[];
  volumes?: { total: number };
  operational?: boolean;
}

export type WithStatus = KubeObject & { status?: Status };
export type Fields<T extends WithStatus> = Omit<NonNullable<T['status']>, 'observedGeneration' | 'conditions'>;

/** The status fields that are written without delay, because the admission policy and those who wait read them. */
const urgentFields = ['observedGeneration', 'volumes', 'storageDecision', 'paused', 'phase', 'operational'];

/** Whether anyone could be misled, or kept waiting, until this status is written. */
export function isUrgent(object: WithStatus, status: Status, verdict: Verdict): boolean {
  const before = verdictOf(object);
  if (verdict.kind !== before.kind || (verdict.reason === 'HookFailed') !== (before.reason === 'HookFailed'))
    return true;
  const { status: shown } = object;
  // An object with no conditions yet already reads as "in progress".
  if (!shown?.conditions) return !hasTrait(verdict, 'initial') || Boolean(status.volumes?.total || status.operational);
  return urgentFields.some((field) => !sameJson(Reflect.get(status, field), Reflect.get(shown, field)));
}

const generationOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.generation}`;

export interface WriteOptions {
  /** For a caller that knows better than `isUrgent`. */
  urgent?: boolean;
  /** Runs just before a write that turns the object Ready or Stalled, and so ends somebody's wait. */
  beforeEnding?: () => Promise<void>;
}

export class StatusWriter {
  readonly #kube: Kube;
  readonly #events: Recorder;
  readonly #stateNamespace: string;
  readonly #now: () => number;
  readonly #pace = new StatusPace();

  constructor(kube: Kube, events: Recorder, stateNamespace: string, now: () => number) {
    this.#kube = kube;
    this.#events = events;
    this.#stateNamespace = stateNamespace;
    this.#now = now;
  }

  /** Writes only on change. Gives the time at which the caller should come again. */
  async write<T extends WithStatus>(
    resource: Resource<T>,
    object: T,
    fields: Fields<T>,
    verdict: Verdict,
    { urgent, beforeEnding }: WriteOptions = {},
  ): Promise<number | undefined> {
    const { namespace, name, uid = '', generation = 1 } = object.metadata;
    const now = this.#now();
    const conditions = conditionsFor(verdict, generation, object.status?.conditions ?? [], now);
    const shared = { conditions, stateNamespace: this.#stateNamespace, drift: unlessEmpty(driftOf(object)) };
    const status = { ...fields, observedGeneration: generation, ...shared };
    if (sameJson(status, object.status)) {
      this.#pace.upToDate(uid);
      return verdict.recheckAt;
    }

    const before = verdictOf(object);
    const ending = verdict.kind === before.kind || verdict.kind === 'waiting' ? undefined : verdict.kind;
    const mayFlicker = ending === 'ready' && object.kind === 'Application';
    const dueAt = Math.max(
      (urgent ?? isUrgent(object, status, verdict)) ? now : this.#pace.nextWriteAt(namespace ?? name, uid, now),
      mayFlicker ? this.#pace.readyAgainAt(generationOf(object)) : now,
    );
    if (now < dueAt) return earliest([dueAt, verdict.recheckAt]);

    if (ending) await beforeEnding?.();
    await this.#kube.replaceStatus(resource, object, status as NonNullable<T['status']>);
    this.#pace.written(uid, now);
    if (mayFlicker) this.#pace.becameReady(generationOf(object), now);
    if (verdict.kind === 'stalled' && (before.kind !== 'stalled' || before.reason !== verdict.reason)) {
      this.#events.record(object, 'Warning', verdict.reason, printable(verdict.message));
    }
    return verdict.recheckAt;
  }

  /** Runs `sync`. If it throws, writes `Retrying` to status and throws on, so that the queue backs off. */
  async reporting<R>(sync: () => Promise<R>, write: (verdict: Verdict) => Promise<unknown>): Promise<R> {
    try {
      return await sync();
    } catch (error) {
      // A conflict only means that a cache was behind.
      if (!isConflict(error)) await write(waiting('Retrying', messageOf(error))).catch(() => {});
      throw error;
    }
  }
}
