/**
 * Commits a job under the application's lock: it saves the job's values, and then makes one write to the unit's ledger.
 */

import { podName, unitName } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import { printable } from '../../api/text.ts';
import { hasCode } from '../../kube/errors.ts';
import { type Commit, commit, type Ending, outcomeOf, taskName } from '../../lifecycle/hooks/commit.ts';
import { valuesTouched, type Written, withAddresses } from '../../lifecycle/hooks/effects.ts';
import type { Ticket } from '../../lifecycle/hooks/hook.ts';
import type { ApplicationLedger, UnitLedger } from '../../lifecycle/ledger/ledger.ts';
import { valuesIn } from '../../lifecycle/ledger/values.ts';
import { settleScope } from '../../lifecycle/relations/scope.ts';
import { describeFailure } from '../../lifecycle/status/assessment.ts';
import type { Value } from '../../protocol/job.ts';
import type { Operator } from '../context.ts';
import { keyOf } from '../state/cluster.ts';
import type { Transaction } from '../state/ledger-store.ts';
import { unitContextOf } from '../state/unit-context.ts';
import { ValueMissing } from '../state/value-store.ts';
import type { Caller } from './caller.ts';

class LedgerFull extends Error {}

/** The values that a commit has to store: the unit's own, and those that its outbox brings the application. */
function valuesOf(app: ApplicationLedger, unit: UnitLedger): Value[] {
  const { bags = {}, secrets = {}, actions = {} } = unit.outbox ?? {};
  const kept = keepOnly(secrets, (secret) => secret !== null) as ApplicationLedger['secrets'];
  return [...valuesIn(unit), ...valuesIn({ ...app, bags, actions, secrets: kept })];
}

function store(
  op: Operator,
  tx: Transaction,
  caller: Caller,
  before: Written,
  ticket: Ticket,
  ending: Ending,
): Promise<Commit> {
  const { app, unit } = before;
  const effects = ending.outcome === 'succeeded' ? withAddresses(ending.effects, ticket, unit) : {};
  const needed = valuesTouched(before, op.ledgers.links(unit.application), effects);
  return op.values.whenMemoryAllows(unit.application, needed, async () => {
    const values = await op.values.draft(unit.application, [app, unit], needed);
    const done = op.agents.cpuQuota.charge(caller, () => commit(op.ledgers, before, ticket, ending, values, op.now()));
    if (done.unit === unit) return done;

    // Enter and leave relations in this same write, as that needs no hook.
    const after = settleScope(op.ledgers, done.unit, unitContextOf(op, app, done.unit, caller.pod).facts);
    // Check for room only after a success. A failure adds little, and must always be recorded.
    if (after.outbox && ending.outcome === 'succeeded' && !op.ledgerStore.hasRoomFor(app, after.outbox))
      throw new LedgerFull("its application's ledger is full: delete finished Actions, or remove old secrets");
    await values.save(valuesOf(app, after));
    await tx.write(unit, after);
    await tx.rollForward();
    return { ...done, unit: after };
  });
}

function report(
  op: Operator,
  { app, unit: before }: Written,
  after: UnitLedger,
  { task }: Ticket,
  ending: Ending,
  refused?: string,
): void {
  const name = taskName(app, task);
  const outcome = refused ? 'failed' : outcomeOf(ending);
  op.metrics.jobRan(task.kind === 'hook' ? task.hook.kind : task.kind, outcome, ending.durationMs);
  if (task.kind === 'hook' && (outcome === 'succeeded' || outcome === 'failed'))
    op.metrics.hookRan(keyOf(app.model, app.name), outcome, ending.durationMs);
  const fields = {
    model: app.model,
    unit: unitName(app.name, before.number),
    job: name,
    outcome,
    durationMs: ending.durationMs,
  };
  op.log[after === before ? 'debug' : 'info'](fields, 'job ended');

  const failure = [after.failure, after.workloadFailure].find(
    (one) => one && one !== before.failure && one !== before.workloadFailure,
  );
  const warn = async (reason: string, message: string) => {
    await op.cluster.units.untilListed();
    const object = op.cluster.units.get({ namespace: app.model, name: podName(app.name, before.number) });
    if (object) op.events.record(object, 'Warning', reason, message);
  };
  if (failure) void warn('HookFailed', printable(describeFailure(failure)));
  if (ending.skipped) void warn('HookSkipped', `passed over the failed hook ${name}`);
}

/** Commits a job and reports it in the log, metrics and Events. Returns the reason if its effects were refused. */
export async function commitJob(
  op: Operator,
  tx: Transaction,
  caller: Caller,
  before: Written,
  ticket: Ticket,
  ending: Ending,
): Promise<string | undefined> {
  const done = await store(op, tx, caller, before, ticket, ending).catch(async (error: unknown) => {
    // Trying again cannot help with these, so they fail the hook where a person will see it.
    const isOurs = error instanceof ValueMissing || error instanceof LedgerFull;
    if (!isOurs && !hasCode(error, 413, 422)) throw error;
    const cause = isOurs ? error.message : 'its changes are too many for the ledger';
    const failed: Ending = { ...ending, outcome: 'failed', cause, exitCode: undefined, effects: {}, action: undefined };
    return { ...(await store(op, tx, caller, before, ticket, failed)), refused: cause };
  });
  report(op, before, done.unit, ticket, ending, done.refused);
  return done.refused;
}
