/**
 * The unit planner: what happens next for a unit that is between jobs. It settles leadership, lost actions and relation
 * scope, none of which takes a hook, and then asks the scheduler for the next job.
 */
import { mapValues, own } from '../../api/records.ts';
import { earliest } from '../../api/verdict.ts';
import type { ActionRecord, ApplicationLedger } from '../ledger/ledger.ts';
import { change, type LedgerWrite } from '../ledger/writes.ts';
import { settleScope } from '../relations/scope.ts';
import type { Task, Ticket } from './hook.ts';
import type { UnitContext } from './job.ts';
import { leaderMove, withLeader } from './leadership.ts';
import { nextStep, seenBy } from './scheduler.ts';

export type UnitMove =
  /** Make these writes, and plan again. `elected` says that they make this unit the leader. */
  | { kind: 'write'; writes: LedgerWrite[]; elected?: true }
  /** Commit the failed hook as done without running it, and plan again. */
  | { kind: 'skip'; ticket: Ticket }
  /** Make these writes, and then hand the job to the agent. */
  | { kind: 'run'; ticket: Ticket; writes: LedgerWrite[] }
  /** The pod is going, and has no hook left to run. */
  | { kind: 'exit' }
  /** `until` is when time alone may bring a job. */
  | { kind: 'wait'; until?: number };

/**
 * The writes that make this unit the leader. The old leader's term is revoked first, so that its commit in flight
 * conflicts.
 */
function election({ ledgers, app, unit }: UnitContext): LedgerWrite[] {
  const old = app.leader && ledgers.unit(unit.application, app.leader.unit);
  const isDeposed = old && old !== unit && old.incarnation === app.leader?.incarnation;
  return [...(isDeposed ? change(old, { ...old, revokedTerm: app.term }) : []), ...change(app, withLeader(app, unit))];
}

/** Fails the actions that an earlier run of this agent was given. They may have run in part, and must not run twice. */
function withLostActionsFailed({ app, unit, facts }: UnitContext): ApplicationLedger {
  const isLost = ({ started, finished }: ActionRecord) =>
    !finished && started?.unit === unit.number && started.boot !== facts.boot;
  if (!Object.values(app.actions).some(isLost)) return app;
  const finished = { at: facts.now, failure: 'it was cut off when its pod or its agent restarted', log: [] };
  return { ...app, actions: mapValues(app.actions, (action) => (isLost(action) ? { ...action, finished } : action)) };
}

/** Marks an action as started before it runs, so that nothing runs it twice. */
function withActionStarted({ app, unit, facts }: UnitContext, task: Task): ApplicationLedger {
  if (task.kind !== 'action') return app;
  const action = own(app.actions, task.action);
  if (!action || action.started) return app;
  const started = { at: facts.now, unit: unit.number, boot: facts.boot };
  return { ...app, actions: { ...app.actions, [task.action]: { ...action, started } } };
}

const ticketFor = ({ unit, facts }: UnitContext, task: Task): Ticket => ({
  incarnation: unit.incarnation,
  seq: unit.seq,
  task,
  seen: seenBy(task, facts),
  at: facts.now,
});

/** `leaderSilentMs` is how long the application's leader has not been heard from. */
export function planUnit(context: UnitContext, leaderSilentMs: number): UnitMove {
  const { ledgers, app, unit, facts } = context;
  const lead = facts.paused ? undefined : leaderMove(app, unit, leaderSilentMs);
  if (lead?.kind === 'resign') return { kind: 'write', writes: change(app, withLeader(app, undefined)) };
  if (lead?.kind === 'take' && !facts.terminating) return { kind: 'write', writes: election(context), elected: true };

  const failed = withLostActionsFailed(context);
  const writes = failed === app ? change(unit, settleScope(ledgers, unit, facts)) : change(app, failed);
  if (writes.length > 0) return { kind: 'write', writes };

  const step = nextStep(unit, facts);
  if (step.kind === 'exit') return step;
  if (step.kind === 'skip') return { kind: 'skip', ticket: ticketFor(context, { kind: 'hook', hook: step.hook }) };
  if (step.kind !== 'wait')
    return { kind: 'run', ticket: ticketFor(context, step), writes: change(app, withActionStarted(context, step)) };
  const lapsesAt = lead?.kind === 'stay' && lead.recheckInMs !== undefined ? facts.now + lead.recheckInMs : undefined;
  return { kind: 'wait', until: earliest([step.until, lapsesAt]) };
}
