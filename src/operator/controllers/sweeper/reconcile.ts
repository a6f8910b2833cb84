/** Deletes what nothing points to any more: old values, and the ledgers of units and applications that are gone. */

import { isPaused } from '../../../api/paused.ts';
import { volumes } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  splitKey,
  type UnitLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import { lostLedger } from '../../../lifecycle/ledger/losses.ts';
import { valuesIn } from '../../../lifecycle/ledger/values.ts';
import { pruneBags } from '../../../lifecycle/relations/scope.ts';
import { forgettable } from '../../../lifecycle/scaling/leavers.ts';
import type { Value } from '../../../protocol/job.ts';
import { isRetained, ledgerOfVolume } from '../../../workload/volumes/ownership.ts';
import type { Operator, RecheckAt, View } from '../../context.ts';
import type { Transaction } from '../../state/ledger-store.ts';
import { podOf } from '../../state/unit-context.ts';

/** How long a restored ledger of a removed application is kept with no volumes, as those may be restored later. */
const restoreMs = 3_600_000;

/** How long a removed application's secrets are kept for a volume that has vanished, as a person may bring it back. */
const missingVolumeMs = 30 * 86_400_000;

/**
 * Whether a removed application's ledger must stay: for its databags while a relation breaks, or its volumes' secrets.
 */
const isNeeded = (view: View, key: ApplicationKey): boolean =>
  view.ledgers.links(key).length > 0 ||
  view.ledgers.linksTo(key).length > 0 ||
  view.cluster.volumes.by('ledger', key).some(isRetained);

/**
 * Asks the API server what has become of its volumes. The cache may lag, and deleting their password cannot be undone.
 * `missing` means that one is gone and was not seen to be destroyed, as after `kubectl delete pv`, which leaves the disk.
 */
async function fateOfVolumes(op: Operator, app: ApplicationLedger): Promise<'kept' | 'missing' | 'done'> {
  const names = Object.values(app.volumes ?? {}).map(({ name }) => name);
  const found = await Promise.all(names.map((name) => op.kube.get(volumes, { name })));
  if (found.some((volume) => volume && isRetained(volume) && ledgerOfVolume(volume) === applicationKey(app)))
    return 'kept';
  const isMissing = names.some((name, index) => !found[index] && !op.destroyedVolumes.has(name));
  return isMissing && app.removal?.storage !== 'Destroy' ? 'missing' : 'done';
}

function graceUntil(view: View, app: ApplicationLedger): number {
  const createdAt = view.ledgerStore.createdAt(app);
  // A ledger's Secret that is younger than the removal that it records has been restored.
  const isRestored = app.removal?.storage === 'Release' && createdAt > app.removal.since + 2000;
  return isRestored ? createdAt + restoreMs : 0;
}

/**
 * Deletes the ledgers of departed units. Their highest incarnation is stored first, so that a new namesake gets a
 * higher one.
 */
async function forgetLeavers(op: Operator, tx: Transaction, app: ApplicationLedger): Promise<void> {
  const runningOn = ({ application, number }: UnitLedger) => {
    const owner = op.ledgers.application(application);
    return owner && op.agents.get(application, number, podOf(op, owner, number)?.metadata.uid)?.running?.ticket.task;
  };
  const leavers = forgettable(op.ledgers, app, runningOn);
  const highest = Math.max(0, ...leavers.map(({ incarnation }) => incarnation));
  if (highest > (app.forgottenIncarnation ?? 0)) await tx.write(app, { ...app, forgottenIncarnation: highest });
  await together(leavers.map((unit) => tx.remove(unit)));
}

const neededValues = (view: View, app: ApplicationLedger): Value[] =>
  [app, ...view.ledgers.units(applicationKey(app))].flatMap(valuesIn);

async function sweepLive(op: Operator, tx: Transaction, app: ApplicationLedger): Promise<void> {
  const key = applicationKey(app);
  if (lostLedger(op.ledgers, key)) return;
  const bags = pruneBags(op.ledgers, key, app.bags);
  const pruned = await tx.write(app, bags === app.bags ? app : { ...app, bags });
  await forgetLeavers(op, tx, pruned);
  await op.values.removeAllBut(key, neededValues(op, pruned));
}

async function sweepGone(op: Operator, tx: Transaction, app: ApplicationLedger): Promise<RecheckAt> {
  const key = applicationKey(app);
  op.agents.forget(key);
  const fate = isNeeded(op, key) ? 'kept' : await fateOfVolumes(op, app);
  const volumesMissingSince = fate === 'missing' ? (app.volumesMissingSince ?? op.now()) : undefined;
  if (fate !== 'done' && volumesMissingSince !== app.volumesMissingSince)
    await tx.write(app, { ...app, volumesMissingSince });
  if (fate === 'kept') {
    // What a lost ledger pointed to is not known, and may be the password of those volumes.
    if (!app.writtenOff) await op.values.removeAllBut(key, neededValues(op, app));
    return undefined;
  }
  const keptUntil = Math.max(graceUntil(op, app), volumesMissingSince ? volumesMissingSince + missingVolumeMs : 0);
  if (op.now() < keptUntil) return keptUntil;
  // The application's ledger goes last: it is what brings the sweeper back after a restart.
  await op.values.removeAllBut(key, []);
  await tx.removeUnreadableUnits();
  await together(op.ledgers.units(key).map((unit) => tx.remove(unit)));
  await tx.remove(app);
  return undefined;
}

/**
 * Deletes the values of an application that was deleted before it had a ledger, unless that ledger may only be lost.
 */
async function sweepUnborn(op: Operator, key: ApplicationKey): Promise<void> {
  const { model: namespace, name } = splitKey(key);
  const mayBeLost =
    op.ledgers.units(key).length > 0 ||
    op.ledgerStore.problemWith(namespace, name) ||
    op.cluster.statefulSets.get({ namespace, name }) ||
    isNeeded(op, key);
  if (!mayBeLost) await op.values.removeAllBut(key, []);
}

export function sweep(op: Operator, key: ApplicationKey): Promise<RecheckAt> {
  return op.ledgerStore.transaction(key, async (tx) => {
    const { model: name } = splitKey(key);
    const [app, model] = [op.ledgers.application(key), op.cluster.models.get({ name })];
    const isStaying = model && !model.metadata.deletionTimestamp;
    // A restore may be under way. Without the model's ledger, nobody can tell which relations need this one.
    if (isStaying && (isPaused(model) || !op.ledgers.model(name))) return undefined;
    if (app?.gone) return sweepGone(op, tx, app);
    if (model) await (app ? sweepLive(op, tx, app) : sweepUnborn(op, key));
    return undefined;
  });
}
