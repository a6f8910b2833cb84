/** A job's result becomes one new unit ledger: its effects and the fact that it ran, together or not at all. */
import { sameJson } from '../../api/digest.ts';
import { unitName } from '../../api/names.ts';
import { keepOnly, mapValues, own } from '../../api/records.ts';
import { printable } from '../../api/text.ts';
import type { HookRun } from '../../api/unit.ts';
import type { Result } from '../../protocol/requests.ts';
import type { ApplicationLedger, Failure, Outbox, UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostNearby, mayExist } from '../ledger/losses.ts';
import type { Values } from '../ledger/values.ts';
import { readableSecret } from '../secrets/access.ts';
import { type Author, secretsAfterHook } from '../secrets/changes.ts';
import { historyLength, isRoutine } from '../status/activity.ts';
import { statusAfter, statusDuring, timed } from '../status/workload-status.ts';
import { CommitRefused } from './commit-refused.ts';
import { applyEffects, type Written, withAddresses } from './effects.ts';
import { type Hook, hookName, type Ticket } from './hook.ts';
import { byHand } from './interruptions.ts';
import { leaderTerm } from './leadership.ts';
import { toldAfter } from './told.ts';

export type Ending = Omit<Result, 'ticket'> & { skipped?: true };

export interface Commit {
  /** The unit's new ledger, or the same object if there is nothing to store. */
  unit: UnitLedger;
  /** Why a job that exited 0 has failed all the same. */
  refused?: string;
}

export const skipped = (now: number): Ending => ({
  startedAt: now,
  durationMs: 0,
  outcome: 'succeeded',
  skipped: true,
  progress: {},
  effects: {},
});

export function commit(
  ledgers: Ledgers,
  before: Written,
  ticket: Ticket,
  ending: Ending,
  values: Values,
  now: number,
): Commit {
  const { unit, app } = before;
  const leads = ticket.seen.term !== undefined && ticket.seen.term === leaderTerm(app, unit);
  const knowsUnit: Author['knowsUnit'] = ({ id, remote }, number) =>
    own(unit.told.relations[id]?.members ?? {}, unitName(remote.name, number)) !== undefined ||
    (remote.application !== undefined && mayExist(ledgers, remote.application, number));
  const author = { unit: unit.number, leads, links: ledgers.links(unit.application), knowsUnit, values, now };
  if (ending.outcome !== 'succeeded') return { unit: conclude(ledgers, before, before, ticket, ending, author) };
  try {
    const written = applyEffects(before, withAddresses(ending.effects, ticket, unit), author);
    return { unit: conclude(ledgers, before, written, ticket, ending, author) };
  } catch (error) {
    if (!(error instanceof CommitRefused)) throw error;
    const failed: Ending = { ...ending, outcome: 'failed', exitCode: undefined, cause: error.message };
    return { unit: conclude(ledgers, before, before, ticket, failed, author), refused: error.message };
  }
}

function conclude(
  ledgers: Ledgers,
  before: Written,
  written: Written,
  ticket: Ticket,
  ending: Ending,
  author: Author,
): UnitLedger {
  const { task } = ticket;
  let after = withProgress(written, ticket, ending, author);
  if (task.kind === 'action') after = { ...after, app: withActionEnded(after.app, task, ending, author) };
  if (task.kind === 'hook' && ending.outcome === 'succeeded')
    after = withHookDone(ledgers, before, after, task.hook, ticket, author);
  if (task.kind === 'hook' && ending.outcome === 'failed') {
    after = { ...after, unit: withFailure(after.unit, task.hook, ticket, ending, author.now) };
  }

  const outbox = outboxFor(before.app, after.app);
  // A routine or interrupted job that changed nothing is not recorded, so that a settled model writes nothing.
  const leavesNoTrace = isRoutine(task) || ending.outcome === 'interrupted';
  if (leavesNoTrace && !outbox && sameJson(after.unit, before.unit)) return before.unit;

  const run = hookRun(before.app, ticket, ending);
  const history = run ? [...after.unit.history, run].slice(-historyLength) : after.unit.history;
  return { ...after.unit, seq: before.unit.seq + 1, history, outbox };
}

function withProgress({ unit, app }: Written, { task }: Ticket, ending: Ending, { leads, now }: Author): Written {
  const { progress } = ending;
  const status = (ending.outcome === 'succeeded' ? statusAfter : statusDuring)(unit, task, progress);
  return {
    unit: {
      ...unit,
      status: timed(unit.status, status, now),
      // `stop` overwrites the charm's status, so the charm counts as having set none until it sets one again.
      charmSetStatus:
        task.kind === 'hook' && task.hook.kind === 'stop' ? undefined : progress.status ? true : unit.charmSetStatus,
      workloadVersion: progress.workloadVersion ?? unit.workloadVersion,
    },
    app:
      leads && progress.applicationStatus
        ? { ...app, status: timed(app.status, progress.applicationStatus, now) }
        : app,
  };
}

function withHookDone(
  ledgers: Ledgers,
  before: Written,
  { unit, app }: Written,
  hook: Hook,
  { seen }: Ticket,
  { now }: Author,
): Written {
  const heard = (id: string) => hook.kind === 'secret-changed' && hook.secret === id;
  const stillThere = keepOnly(
    unit.tracking,
    (_, id) =>
      id in app.secrets || readableSecret(ledgers, unit, id) !== undefined || !!lostNearby(ledgers, unit.application),
  );
  const tracking =
    hook.kind === 'secret-changed'
      ? mapValues(stillThere, (tracked, id) =>
          heard(id) ? { ...tracked, announced: seen.version ?? tracked.announced } : tracked,
        )
      : stillThere;
  const recovered =
    hook.kind === 'upgrade-charm' || (unit.workloadFailure && hookName(unit.workloadFailure.hook) === hookName(hook));
  return {
    unit: {
      ...unit,
      told: toldAfter(unit.told, hook, seen, now),
      tracking,
      failure: undefined,
      workloadFailure: recovered ? undefined : unit.workloadFailure,
      dead: hook.kind === 'remove' ? true : unit.dead,
    },
    app: 'secret' in hook ? { ...app, secrets: secretsAfterHook(before.app.secrets, app.secrets, hook, now) } : app,
  };
}

function withFailure(
  unit: UnitLedger,
  hook: Hook,
  { seen }: Ticket,
  { exitCode, cause }: Ending,
  now: number,
): UnitLedger {
  // A failed `stop` in a pod that is being replaced counts as done, because there will be no second try.
  if (hook.kind === 'stop' && !seen.dying) return { ...unit, told: toldAfter(unit.told, hook, seen, now) };
  const after = (last?: Failure): Failure => {
    const before = last?.pod === seen.pod && hookName(last.hook) === hookName(hook) ? last : undefined;
    const count = before?.config === seen.config ? before.count + 1 : 1;
    // Keep a request to skip that arrived while this retry was running.
    const resolution = before?.resolution === 'skip' || cause === byHand.skip ? 'skip' : undefined;
    return { hook, pod: seen.pod, at: now, config: seen.config, count, exitCode, cause, resolution };
  };
  if ('container' in hook) return { ...unit, workloadFailure: after(unit.workloadFailure) };
  return { ...unit, failure: after(unit.failure) };
}

function actionFailure({ outcome, action, cause, exitCode }: Ending): string | undefined {
  return outcome === 'succeeded' ? action?.failure : (cause ?? `exit status ${exitCode}`);
}

function withActionEnded(
  app: ApplicationLedger,
  task: { action: string; id: number },
  ending: Ending,
  author: Author,
): ApplicationLedger {
  const record = own(app.actions, task.action);
  if (record?.id !== task.id || record.finished) return app;
  const finished = {
    at: author.now,
    failure: actionFailure(ending),
    results: ending.action && author.values.keep(ending.action.results),
    log: latestLog(ending.progress.actionLog),
  };
  return { ...app, actions: { ...app.actions, [task.action]: { ...record, finished } } };
}

/** The end of an action's log, shortened for status and the ledger. The pod's log has all of it. */
export const latestLog = (log: Result['progress']['actionLog'] = []): { at: number; message: string }[] =>
  log.slice(-20).map(({ at, message }) => ({ at, message: message.slice(0, 256) }));

function outboxFor(before: ApplicationLedger, after: ApplicationLedger): Outbox | undefined {
  const changedIn = <T>(was: Record<string, T>, is: Record<string, T>) =>
    was === is ? {} : keepOnly(is, (value, key) => !sameJson(value, own(was, key)));
  const orNone = <T extends object>(record: T) => (Object.keys(record).length > 0 ? record : undefined);
  const removed = mapValues(
    keepOnly(before.secrets, (_, id) => !(id in after.secrets)),
    () => null,
  );
  const changes = {
    bags: orNone(changedIn(before.bags, after.bags)),
    secrets: orNone({ ...removed, ...changedIn(before.secrets, after.secrets) }),
    actions: orNone(changedIn(before.actions, after.actions)),
    status: after.status === before.status ? undefined : after.status,
  };
  return Object.values(changes).some(Boolean) ? { seq: before.rolled + 1, ...changes } : undefined;
}

export function taskName(app: ApplicationLedger, task: Ticket['task']): string {
  // A Pebble hook's name includes a container name that the agent sent, so it may hold control characters.
  if (task.kind === 'hook') return printable(hookName(task.hook));
  return task.kind === 'exec' ? 'juju-exec' : `action ${own(app.actions, task.action)?.name ?? task.action}`;
}

/** An action that calls `action-fail`, and a command that exits non-zero, commit but have failed all the same. */
export function outcomeOf(ending: Ending): Ending['outcome'] | 'skipped' {
  if (ending.skipped) return 'skipped';
  return ending.action?.failure === undefined && !ending.exitCode ? ending.outcome : 'failed';
}

function hookRun(app: ApplicationLedger, { task }: Ticket, ending: Ending): HookRun | undefined {
  const outcome = outcomeOf(ending);
  if (outcome === 'interrupted' || task.kind === 'exec') return undefined;
  const cause = ending.cause ?? ending.action?.failure;
  const relationHook = task.kind === 'hook' && 'relation' in task.hook ? task.hook : undefined;
  return {
    hook: taskName(app, task),
    relation: relationHook?.relation,
    remoteUnit: relationHook?.unit,
    startedAt: new Date(Math.min(ending.startedAt, 253402300799000)).toISOString(),
    durationMs: ending.durationMs,
    outcome,
    exitCode: ending.outcome === 'failed' ? ending.exitCode : undefined,
    cause: outcome === 'failed' && cause ? printable(cause, 200) : undefined,
  };
}
