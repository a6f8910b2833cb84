import { annotations } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import { ready, type Verdict, waiting } from '../../api/verdict.ts';
import { units } from '../../kube/resources.ts';
import { byHand } from '../../lifecycle/hooks/interruptions.ts';
import { isHookName } from '../../lifecycle/status/activity.ts';
import { findUnit, jujuName, type Options, openSession } from '../cluster/session.ts';
import { say } from '../terminal/terminal.ts';
import { interruptible, until } from '../terminal/waiting.ts';

interface InterruptOptions extends Options {
  skip?: boolean;
  timeout: string;
}

type Running = NonNullable<NonNullable<Unit['status']>['running']>;

function outcome(unit: Unit | undefined, before: Unit, { hook, startedAt }: Running, skip: boolean): Verdict {
  if (unit?.metadata.annotations?.[annotations.interrupt])
    return waiting('NotObserved', 'the request has not been seen yet');
  const { running, agent, history = [] } = unit?.status ?? {};
  if (agent?.state === 'lost') throw new Error(`cannot end ${hook}: ${agent.message}`);
  if (running?.hook === hook && running.startedAt === startedAt) return waiting('Ending', `waiting for ${hook} to end`);

  const subject = jujuName(before);
  const last = before.status?.history?.at(-1)?.startedAt ?? '';
  const causes: unknown[] = Object.values(byHand);
  const wasEnded = history.some((run) => run.startedAt > last && causes.includes(run.cause));
  // History leaves commands out.
  if (!wasEnded && hook !== 'juju-exec') return ready('Ended', `${hook} ended by itself on ${subject}`);
  const next = skip ? ', and counts as done' : `, and has failed: see \`hookline why ${subject}\``;
  return ready('Ended', `${hook} was ended on ${subject}${isHookName(hook) ? next : ''}`);
}

export async function interrupt(options: InterruptOptions, name: string): Promise<void> {
  const session = await openSession(options);
  const unit = await findUnit(session, name);
  const [subject, { running, agent }, skip] = [jujuName(unit), unit.status ?? {}, options.skip ?? false];
  if (agent?.state === 'lost') throw new Error(`cannot reach ${subject}: ${agent.message}`);
  if (!running) throw new Error(`${subject} shows no running hook, so there is nothing to interrupt`);
  if (skip && (!isHookName(running.hook) || running.hook.endsWith('-pebble-ready')))
    throw new Error(`${running.hook} cannot be skipped: leave out --skip`);

  const metadata = { annotations: { [annotations.interrupt]: skip ? 'skip' : 'retry' } };
  await session.kube.patch(units, unit.metadata, { metadata });
  const look = async () => outcome(await session.kube.get(units, unit.metadata), unit, running, skip);
  say((await interruptible((signal) => until(subject, look, { ...options, signal }))).message);
}
