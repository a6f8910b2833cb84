import { annotations, splitUnit } from '../../api/names.ts';
import type { HookRun, Unit } from '../../api/unit.ts';
import { ready, stalled, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import { applications, units } from '../../kube/resources.ts';
import { findUnit, ifAllowed, jujuName, type Options, openSession, type Session } from '../cluster/session.ts';
import { say } from '../terminal/terminal.ts';
import { interruptible, until } from '../terminal/waiting.ts';

interface ResolveOptions extends Options {
  skip?: boolean;
  timeout: string;
}

const isInError = (unit: Unit | undefined): boolean => unit?.status?.agent?.state === 'error';

/** An Application's status trails its units', and a `wait` that came next would give up on the old failure. */
async function isStillBlamed({ kube, namespace }: Session, unit: Unit): Promise<boolean> {
  const name = splitUnit(unit.metadata.name)?.application ?? '';
  const app = await ifAllowed(kube.get(applications, { namespace, name }));
  const verdict = app && verdictOf(app);
  return verdict?.reason === 'HookFailed' && verdict.message.includes(`${jujuName(unit)}: `);
}

async function outcome(session: Session, before: Unit, hook: string, skip = false): Promise<Verdict> {
  const unit = await session.kube.get(units, before.metadata);
  // The operator takes the annotation off once it has stored the resolution.
  if (unit?.metadata.annotations?.[annotations.resolve])
    return waiting('NotObserved', 'the resolution has not been seen yet');
  const runs = (of: Unit | undefined): HookRun[] => (of?.status?.history ?? []).filter((run) => run.hook === hook);
  const since = runs(before).at(-1)?.startedAt ?? '';
  const later = runs(unit).filter(({ startedAt }) => startedAt > since);
  const hint =
    unit && verdictOf(unit).message.includes('hookline interrupt') ? '; if it hangs, use `hookline interrupt`' : '';
  const pending = waiting('Resolving', `waiting for it to get past ${hook}${hint}`);
  if (!isInError(unit)) return (await isStillBlamed(session, before)) ? pending : ready('Resolved', '');
  // Then it is another hook that has failed.
  if (later.some((run) => run.outcome !== 'failed')) return ready('Resolved', `; now ${unit?.status?.agent?.message}`);
  return later.length > 0 && !skip ? stalled('HookFailed', '') : pending;
}

export async function resolve(options: ResolveOptions, name: string): Promise<void> {
  const session = await openSession(options);
  const unit = await findUnit(session, name);
  const subject = jujuName(unit);
  const hook = isInError(unit) ? /"(.+?)"/.exec(unit.status?.agent?.message ?? '')?.[1] : undefined;
  const running = unit.status?.running?.hook;
  if (!hook && running)
    throw new Error(`${subject} is still running ${running}: if that hangs, use \`hookline interrupt\``);
  if (!hook) throw new Error(`${subject} has no failed hook, so there is nothing to resolve`);
  if (/-pebble-(ready|custom-notice|check-\w+)$/.test(hook)) {
    throw new Error(`${subject} retries ${hook} by itself, and cannot skip it: fix the charm or its config`);
  }

  const resolution = options.skip ? 'skip' : 'retry';
  await session.kube.patch(units, unit.metadata, { metadata: { annotations: { [annotations.resolve]: resolution } } });
  const { kind, message } = await interruptible((signal) =>
    until(subject, () => outcome(session, unit, hook, options.skip), { ...options, signal }),
  );
  if (kind === 'stalled') throw new Error(`${hook} failed again on ${subject}: see \`hookline why ${subject}\``);
  say(`${subject} ${options.skip ? 'skipped' : 'got past'} ${hook}${message}`);
}
