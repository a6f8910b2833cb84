/** What status says of state that is lost or damaged. */
import { stalled, type Verdict } from '../api/verdict.ts';
import { type ApplicationLedger, applicationKey, type UnitLedger } from '../lifecycle/ledger.ts';
import { vitalValuesIn } from '../lifecycle/values.ts';
import type { Operator } from './context.ts';

export const putItBack = 'put it back with `hookline restore FILE`';

export function ledgerMissing(op: Operator, name: string): Verdict {
  const missing = `ledger ${name} is missing from ${op.settings.stateNamespace}: ${putItBack}`;
  return stalled('LedgerMissing', op.ledgers.problemOf(name) ?? missing);
}

/** Of the values that a unit needs: its own and its application's. */
export function valueMissing(op: Operator, app: ApplicationLedger, unit?: UnitLedger): Verdict | undefined {
  const needed = (unit ? [app, unit] : [app]).flatMap(vitalValuesIn);
  const name = op.values.firstLost(applicationKey(app), needed);
  if (!name) return undefined;
  return stalled(
    'ValueMissing',
    `the stored value ${name} is missing from ${op.settings.stateNamespace}, or damaged: ${putItBack}`,
  );
}
