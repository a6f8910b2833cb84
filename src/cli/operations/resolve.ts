/** Retries or skips a unit's failed hook, and waits for the outcome. */
import { annotations, splitUnit } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import { ready, stalled, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, units } from '../../kube/resources.ts';
import { failedHookOf, isInError, isPebbleHook } from '../../views/history.ts';
import { jujuName } from '../../views/names.ts';
import { mayHang, reportsOldFailure, runsSince } from '../../views/resolution.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { findUnit, type Session } from '../cluster/session.ts';
import { until } from '../cluster/waiting.ts';

export interface ResolveRequest {
  /** Count the hook as done, instead of running it again. */
  skip?: boolean;
  timeout?: string;
}

export interface Resolution {
  unit: string;
  /** The hook's name, or words that stand for it if the unit's history no longer has it. */
  hook: string;
  outcome: 'succeeded' | 'skipped' | 'failed';
  /** What the unit says, if it got past this hook and another has failed since. */
  nextFailure?: string;
}

const unnamedHook = 'its failed hook';

/** An Application's status lags behind its units', and a `wait` that ran next would give up on the old failure. */
async function isStillReported({ kube, namespace }: Session, { metadata }: Unit): Promise<boolean> {
  const name = splitUnit(metadata.name)?.application ?? '';
  const app = await ifAllowed(kube.get(applications, { namespace, name }));
  if (!app || verdictOf(app).reason !== 'HookFailed') return false;
  const isSibling = (other: string) => other !== metadata.name && splitUnit(other)?.application === name;
  const siblings = (await ifAllowed(kube.list(units, { namespace })))?.filter((unit) => isSibling(unit.metadata.name));
  return siblings !== undefined && reportsOldFailure(app, siblings);
}

/** When Ready, the message is that of the next failure, if there is one. */
async function look(session: Session, before: Unit, hook: string | undefined, skip: boolean): Promise<Verdict> {
  const unit = await session.kube.get(units, before.metadata);
  // The operator removes the annotation once it has stored the resolution.
  if (unit?.metadata.annotations?.[annotations.resolve])
    return waiting('NotObserved', 'the resolution has not been seen yet');
  const hint = unit && mayHang(unit, Date.now()) ? '; if it hangs, use `hookline interrupt`' : '';
  const pending = waiting('Resolving', `waiting for it to get past ${hook ?? unnamedHook}${hint}`);
  if (!isInError(unit)) return (await isStillReported(session, before)) ? pending : ready('Resolved', '');
  const later = runsSince(before, unit, hook);
  // The unit is in error although this hook has passed, so another has failed.
  if (later.some((run) => run.outcome !== 'failed')) return ready('Resolved', unit?.status?.agent?.message ?? '');
  return later.length > 0 && !skip ? stalled('HookFailed', '') : pending;
}

/** Asks the operator to retry or skip the unit's failed hook, and does not wait for it. */
export async function requestResolution({ kube }: Session, unit: Unit, skip: boolean): Promise<void> {
  await kube.patch(units, unit.metadata, {
    metadata: { annotations: { [annotations.resolve]: skip ? 'skip' : 'retry' } },
  });
}

export async function resolveUnit(
  session: Session,
  name: string,
  { skip = false, timeout }: ResolveRequest = {},
): Promise<Resolution> {
  const unit = await findUnit(session, name);
  const subject = jujuName(unit);
  if (!isInError(unit)) {
    const running = unit.status?.running?.hook;
    if (running) throw new Obstacle('hookRunning', `${subject} is still running ${running}`, { unit: subject });
    throw new Error(`${subject} has no failed hook, so there is nothing to resolve`);
  }
  const hook = failedHookOf(unit);
  if (hook && isPebbleHook(hook)) {
    throw new Error(`${subject} retries ${hook} by itself, and cannot skip it: fix the charm or its config`);
  }

  await requestResolution(session, unit, skip);
  const { kind, message } = await session.interruptible((signal) =>
    until(session, subject, () => look(session, unit, hook, skip), { timeout, signal }),
  );
  const outcome = kind === 'stalled' ? 'failed' : skip ? 'skipped' : 'succeeded';
  return { unit: subject, hook: hook ?? unnamedHook, outcome, nextFailure: message || undefined };
}

/** Lets a unit that is leaving go without the rest of its hooks, and gives its name. */
export async function abandonUnit(session: Session, name: string, { timeout }: ResolveRequest = {}): Promise<string> {
  const { kube } = session;
  const unit = await findUnit(session, name);
  const subject = jujuName(unit);
  if (!unit.status?.dying)
    throw new Error(`${subject} is not leaving, so it cannot be abandoned: first lower its Application's scale`);
  await kube.patch(units, unit.metadata, { metadata: { annotations: { [annotations.resolve]: 'abandon' } } });
  const isTaken = async () =>
    (await kube.get(units, unit.metadata))?.metadata.annotations?.[annotations.resolve]
      ? waiting('NotObserved', 'the resolution has not been seen yet')
      : ready('Resolved', '');
  await session.interruptible((signal) => until(session, subject, isTaken, { timeout, signal }));
  return subject;
}
