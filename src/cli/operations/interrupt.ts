/** Ends the hook, action or command that a unit is running, and waits until it has ended. */
import { annotations } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import { ready, type Verdict, waiting } from '../../api/verdict.ts';
import { units } from '../../kube/resources.ts';
import { byHand } from '../../lifecycle/hooks/interruptions.ts';
import { isHookName } from '../../lifecycle/status/activity.ts';
import { jujuName } from '../../views/names.ts';
import { findUnit, type Session } from '../cluster/session.ts';
import { until } from '../cluster/waiting.ts';

export interface InterruptRequest {
  /** Count the hook as done, instead of as failed. */
  skip?: boolean;
  timeout?: string;
}

export interface Interruption {
  unit: string;
  /** The hook's name, `action NAME` or `juju-exec`. */
  job: string;
  /** `finished`: it ended by itself first. `ended` is for an action or a command, which leaves no error to resolve. */
  outcome: 'finished' | 'ended' | 'skipped' | 'failed';
}

type Running = NonNullable<NonNullable<Unit['status']>['running']>;

function progressOf(unit: Unit | undefined, { hook, startedAt }: Running): Verdict {
  if (unit?.metadata.annotations?.[annotations.interrupt])
    return waiting('NotObserved', 'the request has not been seen yet');
  const { running, agent } = unit?.status ?? {};
  if (agent?.state === 'lost') throw new Error(`cannot end ${hook}: ${agent.message}`);
  const isRunning = running?.hook === hook && running.startedAt === startedAt;
  return isRunning ? waiting('Ending', `waiting for ${hook} to end`) : ready('Ended', '');
}

function outcomeOf(before: Unit, after: Unit | undefined, job: string, skip: boolean): Interruption['outcome'] {
  const last = before.status?.history?.at(-1)?.startedAt ?? '';
  const causes: unknown[] = Object.values(byHand);
  const wasEnded = after?.status?.history?.some((run) => run.startedAt > last && causes.includes(run.cause));
  // The history has no `juju-exec` commands, so one is assumed to have been ended.
  if (!wasEnded && job !== 'juju-exec') return 'finished';
  if (!isHookName(job)) return 'ended';
  return skip ? 'skipped' : 'failed';
}

export async function interruptUnit(
  session: Session,
  name: string,
  { skip = false, timeout }: InterruptRequest = {},
): Promise<Interruption> {
  const unit = await findUnit(session, name);
  const subject = jujuName(unit);
  const { running, agent } = unit.status ?? {};
  if (agent?.state === 'lost') throw new Error(`cannot reach ${subject}: ${agent.message}`);
  if (!running) throw new Error(`${subject} shows no running hook, so there is nothing to interrupt`);
  if (skip && (!isHookName(running.hook) || running.hook.endsWith('-pebble-ready')))
    throw new Error(`${running.hook} cannot be skipped: leave out --skip`);

  const metadata = { annotations: { [annotations.interrupt]: skip ? 'skip' : 'retry' } };
  await session.kube.patch(units, unit.metadata, { metadata });
  let latest: Unit | undefined;
  const look = async () => {
    latest = await session.kube.get(units, unit.metadata);
    return progressOf(latest, running);
  };
  await session.interruptible((signal) => until(session, subject, look, { timeout, signal }));
  return { unit: subject, job: running.hook, outcome: outcomeOf(unit, latest, running.hook, skip) };
}
