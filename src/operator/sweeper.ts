/** Deletes what nothing points to any more: old values, and the ledgers of applications that are gone. */
import { type ApplicationKey, type ApplicationLedger, splitKey } from '../lifecycle/ledger.ts';
import { pruneBags } from '../lifecycle/scope.ts';
import { valuesIn } from '../lifecycle/values.ts';
import { together } from './application/children.ts';
import { isRetained } from './application/volumes.ts';
import { isPaused, type Operator, type RecheckAt } from './context.ts';

/** A restore may bring a removed application's ledger some time before the volumes that keep it. */
const restoreMs = 3_600_000;

/** The other side of a relation reads a leaver's databags through `broken`, and released volumes keep its secrets. */
const isNeeded = (op: Operator, key: ApplicationKey): boolean =>
  op.books.links(key).length > 0 ||
  op.books.linksTo(key).length > 0 ||
  op.cluster.volumes.by('ledger', key).some(isRetained);

function graceUntil(op: Operator, app: ApplicationLedger): number {
  const createdAt = op.ledgers.createdAt(app);
  // A ledger's Secret that is younger than the removal that it records has been restored.
  const isRestored = app.removal?.storage === 'Release' && createdAt > app.removal.since + 2000;
  return isRestored ? createdAt + restoreMs : 0;
}

export function sweep(op: Operator, key: ApplicationKey): Promise<RecheckAt> {
  return op.ledgers.locked(key, async () => {
    const { model: namespace, name } = splitKey(key);
    const [app, units] = [op.books.application(key), op.books.units(key)];
    const model = op.cluster.models.get({ name: namespace });
    const isRestoring = isPaused(model) && !model?.metadata.deletionTimestamp;
    if (isRestoring || op.ledgers.problemWith(namespace, name)) return undefined;

    if (!app) {
      // Values of an application that was deleted before its ledger was written, unless that ledger is only lost.
      const mayBeLost = !model || units.length > 0 || op.cluster.statefulSets.get({ namespace, name });
      if (!mayBeLost) await op.values.removeAllBut(key, []);
      return undefined;
    }
    if (!app.gone) {
      if (!model || !op.books.model(namespace)) return undefined;
      const bags = pruneBags(op.books, key, app.bags);
      const pruned = await op.ledgers.write(app, bags === app.bags ? app : { ...app, bags });
      const isWhole = Object.keys(app.roster).every((number) => op.books.unit(key, Number(number)));
      if (isWhole) await op.values.removeAllBut(key, [pruned, ...units].flatMap(valuesIn));
      return undefined;
    }

    op.agents.forget(key);
    if (isNeeded(op, key)) {
      await op.values.removeAllBut(key, [app, ...units].flatMap(valuesIn));
      return undefined;
    }
    if (Date.now() < graceUntil(op, app)) return graceUntil(op, app);
    // The application's ledger goes last: it is what brings the sweeper back after a restart.
    await op.values.removeAllBut(key, []);
    await together(units.map((unit) => op.ledgers.remove(unit)));
    await op.ledgers.remove(app);
    return undefined;
  });
}
