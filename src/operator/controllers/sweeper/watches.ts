/** What wakes the sweeper. Its keys are those of the applications' ledgers. */
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type UnitLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import { valuesIn } from '../../../lifecycle/ledger/values.ts';
import type { Operator, View } from '../../context.ts';
import { type Changes, endsOf } from '../changes.ts';
import { allApplications, differs, onVolumeChange } from '../handlers.ts';

/** A value that has been replaced stays this long, since an agent may be about to fetch it. */
const sweepDelayMs = 5000;

export const sweepKeys = (view: View): ApplicationKey[] => allApplications(view).map(applicationKey);

/** Whether a ledger points to values that have Secrets of their own. Small ones are inline, and leave no garbage. */
const hasStoredValues = (ledger?: ApplicationLedger | UnitLedger): boolean =>
  ledger !== undefined && valuesIn(ledger).some(({ text }) => text === undefined);

const remoteUnitsKnown = (unit?: UnitLedger): number =>
  Object.values(unit?.told.relations ?? {}).reduce((sum, told) => sum + Object.keys(told.members).length, 0);

export function watchForSweeps(op: Operator, changes: Changes): void {
  const { ledgers } = op;
  const sweepNow = (key: ApplicationKey) => op.queues.sweeps.add(key);
  const sweepSoon = (key: ApplicationKey) => op.queues.sweeps.add(key, sweepDelayMs);
  changes.on('model', (name) => ledgers.applicationsIn(name).map(applicationKey).forEach(sweepSoon));
  changes.on('valueAdded', sweepSoon);

  // A removed application's ledgers are kept for as long as a volume or a relation needs them.
  onVolumeChange(op, sweepNow);
  changes.on('relationRecord', (_, record, hasLeft) => {
    if (hasLeft) endsOf(record).forEach(sweepNow);
  });

  changes.on('applicationLedger', (app, now, before) => {
    if (now?.gone) sweepNow(applicationKey(app));
    else if (differs(now, before, 'roster') || hasStoredValues(before)) sweepSoon(applicationKey(app));
  });
  changes.on('unitLedger', ({ application }, now, before) => {
    if (hasStoredValues(before)) sweepSoon(application);
    // This unit may have been the last to see a remote unit depart, whose ledger can then go.
    if (remoteUnitsKnown(now) < remoteUnitsKnown(before))
      for (const { remote } of ledgers.links(application)) if (remote.application) sweepSoon(remote.application);
  });
}
