/** When the ledger of a unit that was scaled away can be deleted. */
import { unitName } from '../../api/names.ts';
import type { Task } from '../hooks/hook.ts';
import { type ApplicationLedger, applicationKey, type UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostNearby } from '../ledger/losses.ts';

/** The dead units whose databags nobody will read again, as every unit that knew them has run `departed`. */
export function forgettable(
  ledgers: Ledgers,
  app: ApplicationLedger,
  runningOn: (unit: UnitLedger) => Task | undefined,
): UnitLedger[] {
  const key = applicationKey(app);
  const leavers = ledgers.units(key).filter(({ number, dead }) => dead && !app.roster[number]);
  if (leavers.length === 0 || lostNearby(ledgers, key)) return [];

  const isKnown = (number: number) =>
    ledgers.linksTo(key).some(({ id, application, remote }) => {
      const name = unitName(remote.name, number);
      return ledgers.units(application).some((other) => {
        // A `relation-joined` that is running, or will be retried, is about to make the dead unit a member.
        const task = runningOn(other);
        const hooks = [other.failure?.hook, task?.kind === 'hook' ? task.hook : undefined];
        const isJoining = hooks.some((hook) => hook && 'relation' in hook && hook.unit === name);
        return !other.dead && (isJoining || other.told.relations[id]?.members[name] !== undefined);
      });
    });
  return leavers.filter(({ number }) => !isKnown(number));
}
