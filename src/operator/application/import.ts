/** Brings along what a released volume's former application had stored: its secrets and its peer data. */
import type { Volume } from '../../api/kubernetes.ts';
import { inheritApplication, inheritUnit } from '../../lifecycle/inheritance.ts';
import type { ApplicationKey } from '../../lifecycle/ledger.ts';
import { valuesIn } from '../../lifecycle/values.ts';
import { ledgerOfVolume, slotOfVolume } from '../../workload/volumes.ts';
import type { Operator } from '../context.ts';

/** Before the volume is taken, since its marks are the only way to that ledger. Safe to repeat. */
export async function inherit(op: Operator, key: ApplicationKey, number: number, volume: Volume): Promise<void> {
  const formerKey = ledgerOfVolume(volume) ?? '';
  const former = op.books.application(formerKey);
  if (!former || formerKey === key) return;
  const estate = { app: former, unit: slotOfVolume(volume).unit };
  await op.ledgers.update(key, async (before) => {
    const app = inheritApplication(before, number, estate);
    const member = op.books.unit(key, number);
    const unit = member && inheritUnit(member, op.books.unit(formerKey, estate.unit));
    await op.values.copy(formerKey, key, [app, ...(unit ? [unit] : [])].flatMap(valuesIn));
    if (unit) await op.ledgers.write(member, unit);
    return app;
  });
}
