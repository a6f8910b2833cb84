/** Brings along what a released volume's former application had stored: its secrets and its peer data. */
import type { Volume } from '../../../api/kubernetes.ts';
import type { ApplicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { valuesIn } from '../../../lifecycle/ledger/values.ts';
import { inheritApplication, inheritUnit } from '../../../lifecycle/removal/inheritance.ts';
import { ledgerOfVolume, slotOfVolume } from '../../../workload/volumes/ownership.ts';
import type { Operator } from '../../context.ts';

/**
 * Copies the former application's secrets and peer data to the importer. Call it before reserving the volume, which
 * overwrites the annotation that names the former ledger. Safe to repeat.
 */
export async function inherit(op: Operator, key: ApplicationKey, number: number, volume: Volume): Promise<void> {
  const formerKey = ledgerOfVolume(volume) ?? '';
  const former = op.ledgers.application(formerKey);
  if (!former || formerKey === key) return;
  const released = { app: former, unit: slotOfVolume(volume).unit };
  await op.ledgerStore.update(key, async (before, tx) => {
    const app = inheritApplication(before, number, released);
    const member = op.ledgers.unit(key, number);
    const unit = member && inheritUnit(member, op.ledgers.unit(formerKey, released.unit));
    await op.values.copy(formerKey, key, [app, ...(unit ? [unit] : [])].flatMap(valuesIn));
    if (unit) await tx.write(member, unit);
    return app;
  });
}
