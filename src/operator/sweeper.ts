/** Deletes what nothing points to any more: old values, and the ledgers of units and applications that are gone. */

import { volumes } from '../kube/resources.ts';
import { forgettable } from '../lifecycle/leavers.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  splitKey,
  type UnitLedger,
} from '../lifecycle/ledger.ts';
import { lostLedger } from '../lifecycle/losses.ts';
import { pruneBags } from '../lifecycle/scope.ts';
import { valuesIn } from '../lifecycle/values.ts';
import type { Value } from '../protocol/job.ts';
import { isRetained, ledgerOfVolume } from '../workload/volumes.ts';
import { podOf } from './agents/scene.ts';
import { together } from './application/children.ts';
import { isPaused, type Operator, type RecheckAt } from './context.ts';

/** A restore may bring a removed application's ledger some time before the volumes that keep it. */
const restoreMs = 3_600_000;

/** The other side of a relation reads a leaver's databags through `broken`, and released volumes keep its secrets. */
const isNeeded = (op: Operator, key: ApplicationKey): boolean =>
  op.books.links(key).length > 0 ||
  op.books.linksTo(key).length > 0 ||
  op.cluster.volumes.by('ledger', key).some(isRetained);

/** The cache holds only volumes with our label, and may lag. Deleting their password needs the API server's word. */
async function hasVolumeLeft(op: Operator, app: ApplicationLedger): Promise<boolean> {
  const found = await Promise.all(Object.values(app.volumes ?? {}).map(({ name }) => op.kube.get(volumes, { name })));
  return found.some((volume) => volume && isRetained(volume) && ledgerOfVolume(volume) === applicationKey(app));
}

function graceUntil(op: Operator, app: ApplicationLedger): number {
  const createdAt = op.ledgers.createdAt(app);
  // A ledger's Secret that is younger than the removal that it records has been restored.
  const isRestored = app.removal?.storage === 'Release' && createdAt > app.removal.since + 2000;
  return isRestored ? createdAt + restoreMs : 0;
}

/** The ledger keeps their highest incarnation first, so that a name that comes back is still a new unit. */
async function forgetLeavers(op: Operator, app: ApplicationLedger): Promise<void> {
  const runningOn = ({ application, number }: UnitLedger) => {
    const owner = op.books.application(application);
    return owner && op.agents.get(application, number, podOf(op, owner, number)?.metadata.uid)?.running?.ticket.task;
  };
  const leavers = forgettable(op.books, app, runningOn);
  const highest = Math.max(0, ...leavers.map(({ incarnation }) => incarnation));
  if (highest > (app.forgottenIncarnation ?? 0)) await op.ledgers.write(app, { ...app, forgottenIncarnation: highest });
  await together(leavers.map((unit) => op.ledgers.remove(unit)));
}

const neededValues = (op: Operator, app: ApplicationLedger): Value[] =>
  [app, ...op.books.units(applicationKey(app))].flatMap(valuesIn);

async function sweepLive(op: Operator, app: ApplicationLedger): Promise<void> {
  const key = applicationKey(app);
  if (lostLedger(op.books, key)) return;
  const bags = pruneBags(op.books, key, app.bags);
  const pruned = await op.ledgers.write(app, bags === app.bags ? app : { ...app, bags });
  await forgetLeavers(op, pruned);
  await op.values.removeAllBut(key, neededValues(op, pruned));
}

async function sweepGone(op: Operator, app: ApplicationLedger): Promise<RecheckAt> {
  const key = applicationKey(app);
  op.agents.forget(key);
  if (isNeeded(op, key) || (await hasVolumeLeft(op, app))) {
    // What a lost ledger pointed to is not known, and may be the password of those volumes.
    if (!app.writtenOff) await op.values.removeAllBut(key, neededValues(op, app));
    return undefined;
  }
  if (Date.now() < graceUntil(op, app)) return graceUntil(op, app);
  // The application's ledger goes last: it is what brings the sweeper back after a restart.
  await op.values.removeAllBut(key, []);
  await op.ledgers.removeUnreadableUnits(key);
  await together(op.books.units(key).map((unit) => op.ledgers.remove(unit)));
  await op.ledgers.remove(app);
  return undefined;
}

/** The values of an application that was deleted before its ledger was written, unless that ledger is only lost. */
async function sweepUnborn(op: Operator, key: ApplicationKey): Promise<void> {
  const { model: namespace, name } = splitKey(key);
  const mayBeLost =
    op.books.units(key).length > 0 ||
    op.ledgers.problemWith(namespace, name) ||
    op.cluster.statefulSets.get({ namespace, name }) ||
    isNeeded(op, key);
  if (!mayBeLost) await op.values.removeAllBut(key, []);
}

export function sweep(op: Operator, key: ApplicationKey): Promise<RecheckAt> {
  return op.ledgers.locked(key, async () => {
    const { model: name } = splitKey(key);
    const [app, model] = [op.books.application(key), op.cluster.models.get({ name })];
    const isStaying = model && !model.metadata.deletionTimestamp;
    // A restore may be under way. Without the model's ledger, nobody can tell which relations need this one.
    if (isStaying && (isPaused(model) || !op.books.model(name))) return undefined;
    if (app?.gone) return sweepGone(op, app);
    if (model) await (app ? sweepLive(op, app) : sweepUnborn(op, key));
    return undefined;
  });
}
