import type { Condition } from './fields.ts';
import { hasTrait, type Reason } from './reasons.ts';
import { printable, someOf } from './text.ts';

/** The outcome of a check, which becomes an object's conditions: ready, waiting for something named, or stalled. */
export interface Verdict {
  kind: 'ready' | 'waiting' | 'stalled';
  reason: Reason;
  message: string;
  /** When to check again, if the passing of time alone can change the outcome. */
  recheckAt?: number;
}

export const ready = (reason: Reason, message: string): Verdict => ({ kind: 'ready', reason, message });

export const waiting = (reason: Reason, message: string, recheckAt?: number): Verdict => ({
  kind: 'waiting',
  reason,
  message,
  recheckAt,
});

/** Only for what a person must fix, because Flux and Helm give up on an object that is Stalled. */
export const stalled = (reason: Reason, message: string): Verdict => ({ kind: 'stalled', reason, message });

/** Thrown to refuse what a spec asks for. Trying again at once would not help. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly verdict: Verdict;

  constructor(reason: Reason, message: string, kind: 'stalled' | 'waiting' = 'stalled', recheckAt?: number) {
    super(message);
    this.verdict = { kind, reason, message, recheckAt };
  }
}

/** Runs one step, and returns its `Refusal` as a verdict instead of throwing it, so that later steps still run. */
export async function unlessRefused(
  step: () => Promise<Verdict | undefined> | Promise<void>,
): Promise<Verdict | undefined> {
  try {
    return (await step()) ?? undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.verdict;
    throw error;
  }
}

export const about = (subject: string, verdict: Verdict): Verdict => ({
  ...verdict,
  message: `${subject}: ${verdict.message}`,
});

export function earliest(times: (number | undefined)[]): number | undefined {
  const first = times.reduce<number>((soonest, time) => Math.min(soonest, time ?? Infinity), Infinity);
  return first === Infinity ? undefined : first;
}

/** The first stalled verdict, or else the first waiting one, with the earliest `recheckAt` of them all. */
export function worst(verdicts: (Verdict | undefined)[]): Verdict | undefined {
  const found = verdicts.find((one) => one?.kind === 'stalled') ?? verdicts.find((one) => one?.kind === 'waiting');
  return found && { ...found, recheckAt: earliest(verdicts.map((one) => one?.recheckAt)) };
}

export const isFault = (verdict: Verdict | undefined): verdict is Verdict =>
  verdict !== undefined && verdict.kind !== 'ready' && !hasTrait(verdict, 'underWay');

export const isCharmsWord = (verdict: Verdict): boolean => hasTrait(verdict, 'charmsWord');

/** A condition's message is cut at this length. */
const longestMessage = 2048;

/**
 * `first`, with the message of every other fault appended. If that is too long, each message is cut to an equal share.
 */
export function alongside(first: Verdict, others: (Verdict | undefined)[]): Verdict {
  const messages = [first.message];
  for (const { message } of others.filter(isFault)) {
    if (!messages.some((told) => told.includes(message))) messages.push(message);
  }
  const separator = '; also ';
  const joined = (room: number) => messages.map((message) => printable(message, room)).join(separator);
  const whole = joined(Infinity);
  return {
    ...first,
    message:
      whole.length <= longestMessage ? whole : joined(Math.floor(longestMessage / messages.length) - separator.length),
    recheckAt: earliest([first, ...others].map((one) => one?.recheckAt)),
  };
}

/** The worst verdict, with the messages of the other faults appended. */
export function allOf(verdicts: (Verdict | undefined)[]): Verdict | undefined {
  const first = worst(verdicts);
  return first && alongside(first, verdicts);
}

/** The worst of several objects' verdicts, a fault before mere progress, with the names of the others that wait. */
export function worstAmong(objects: [subject: string, Verdict][]): Verdict | undefined {
  const rank = ([, verdict]: [string, Verdict]) => Number(isFault(verdict)) + Number(verdict.kind === 'stalled');
  const [first, ...rest] = objects.filter(([, { kind }]) => kind !== 'ready').sort((a, b) => rank(b) - rank(a));
  if (!first) return undefined;
  const told = about(...first);
  const others = someOf(rest.map(([subject]) => subject));
  return others ? { ...told, message: `${told.message}; also not ready: ${others}` } : told;
}

export const timestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

/**
 * Ready is always there; Reconciling and Stalled only while true, and never together. Reconciling dates from the latest
 * spec, so that a fix gets the whole of a progress deadline.
 */
export function conditionsFor(verdict: Verdict, generation: number, before: Condition[], now: number): Condition[] {
  const lasting = before.filter((old) => old.type !== 'Reconciling' || old.observedGeneration === generation);
  const condition = (type: Condition['type'], status: Condition['status']): Condition => ({
    type,
    status,
    reason: verdict.reason,
    message: printable(verdict.message, longestMessage),
    observedGeneration: generation,
    lastTransitionTime:
      lasting.find((old) => old.type === type && old.status === status)?.lastTransitionTime ?? timestamp(now),
  });
  if (verdict.kind === 'ready') return [condition('Ready', 'True')];
  return [condition('Ready', 'False'), condition(verdict.kind === 'stalled' ? 'Stalled' : 'Reconciling', 'True')];
}

export interface Observed {
  metadata: { generation?: number; deletionTimestamp?: string };
  status?: { observedGeneration: number; conditions?: Condition[]; stateNamespace?: string };
}

/** Reads an object's verdict back from its status. The status of an older generation counts for nothing. */
export function verdictOf({ metadata, status }: Observed): Verdict {
  const readiness = status?.conditions?.find(({ type }) => type === 'Ready');
  if (!readiness || status?.observedGeneration !== metadata.generation) {
    return waiting('NotObserved', 'its latest change has not been seen yet');
  }
  const isStalled = status?.conditions?.some(({ type }) => type === 'Stalled');
  const kind = readiness.status === 'True' ? 'ready' : isStalled ? 'stalled' : 'waiting';
  return { kind, reason: readiness.reason as Reason, message: readiness.message };
}

/** Since when an object has not been Ready, if its status says so. */
export const unreadySince = ({ status }: Observed): string | undefined =>
  status?.conditions?.find(({ type, status }) => type === 'Ready' && status === 'False')?.lastTransitionTime;
