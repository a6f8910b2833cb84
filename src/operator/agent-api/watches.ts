/** What wakes a held poll, so that it looks for a job again. It needs no resync, as it also looks whenever a hold ends. */
import { applicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Operator } from '../context.ts';
import type { Changes } from '../controllers/changes.ts';
import { nameKey, onChange, onChildChange, onVolumeChange, resolutionOf } from '../controllers/handlers.ts';
import { ownerOf, refOf } from '../state/cluster.ts';

export function watchForAgents(op: Operator, changes: Changes): void {
  const { agents, cluster, ledgers } = op;
  const wakeUnitsOf = (application: string) => {
    const { namespace, name } = refOf(application);
    for (const key of ledgers.keysNamed(namespace, name)) agents.wake(key);
  };
  changes.on('application', wakeUnitsOf);
  changes.on('unitLedger', ({ application, number }) => agents.wake(application, number));
  onChildChange(cluster.services, wakeUnitsOf);
  onChildChange(cluster.claims, wakeUnitsOf);
  onVolumeChange(op, (owner) => wakeUnitsOf(nameKey(owner)));
  onChange(cluster.units, (unit, now, before) => {
    if (!before || resolutionOf(now) !== resolutionOf(before)) ownerOf(unit).forEach(wakeUnitsOf);
  });

  // While a ledger was lost, no leader could be told that it leads. Its silence counts from the ledger's return.
  changes.on('modelLedger', ({ name }, _, before) => {
    if (!before) for (const app of ledgers.applicationsIn(name)) agents.toldLeader(applicationKey(app));
  });
  changes.on('applicationLedger', (app, now, before) => {
    if (!before && now?.leader) agents.toldLeader(applicationKey(app));
  });
}
