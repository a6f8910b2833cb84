/** What status says of state that is lost or damaged. */
import { stalled, type Verdict } from '../../api/verdict.ts';
import { type ApplicationLedger, applicationKey, type UnitLedger } from '../../lifecycle/ledger/ledger.ts';
import { vitalValuesIn } from '../../lifecycle/ledger/values.ts';
import type { View } from '../context.ts';

const putItBack = 'put it back with `hookline restore FILE`';

export function ledgerMissing(view: View, name: string): Verdict {
  const missing = `ledger ${name} is missing from ${view.settings.stateNamespace}: ${putItBack}`;
  return stalled('LedgerMissing', view.ledgerStore.problemOf(name) ?? missing);
}

/** Reports the first stored value that hooks need and that is lost: the application's, or else the unit's. */
export function valueMissing(view: View, app: ApplicationLedger, unit?: UnitLedger): Verdict | undefined {
  const needed = (unit ? [app, unit] : [app]).flatMap(vitalValuesIn);
  const name = view.values.firstLost(applicationKey(app), needed);
  if (!name) return undefined;
  return stalled(
    'ValueMissing',
    `the stored value ${name} is missing from ${view.settings.stateNamespace}, or damaged: ${putItBack}`,
  );
}
