/** A pod's volumes are fixed. As in Juju, what `storage-add` asks for is counted and listed, but never attached. */

import { own } from '../../api/records.ts';
import { counts } from '../../protocol/limits.ts';
import type { Effects } from '../../protocol/requests.ts';
import { type ApplicationLedger, acceptedRevision, type UnitLedger } from '../ledger/ledger.ts';
import { CommitRefused } from './commit-refused.ts';

/**
 * The offset between the ids of a store's instances. It keeps pending ids apart from those of volumes with no stored
 * counter.
 */
const pendingStride = 1_000_000;

/** Instance 0 is the unit's volume. */
export const storageId = (app: ApplicationLedger, store: string, unit: number, instance = 0): string =>
  `${store}/${app.storageIds.indexOf(`${store}/${unit}`) + instance * pendingStride}`;

export const pendingStorageIds = (app: ApplicationLedger, unit: UnitLedger): string[] =>
  Object.entries(unit.pendingStorage ?? {})
    .filter(([store]) => own(acceptedRevision(app).charm.storage, store))
    .flatMap(([store, length]) => Array.from({ length }, (_, index) => storageId(app, store, unit.number, index + 1)));

export function pendingStorageAfter(
  app: ApplicationLedger,
  unit: UnitLedger,
  asked: Effects['storage'] = [],
): UnitLedger['pendingStorage'] {
  let pending = unit.pendingStorage;
  for (const [store, count] of asked) {
    const refusal = (reason: string) => new CommitRefused(`cannot add storage ${JSON.stringify(store)}: ${reason}`);
    const declared = own(acceptedRevision(app).charm.storage, store);
    if (!declared) throw refusal('the charm does not declare it');
    if (!declared.maxInstances) throw refusal('it is singular; give it a multiple.range in metadata.yaml');
    const most = Math.min(declared.maxInstances, counts.storageInstances);
    const added = (own(pending ?? {}, store) ?? 0) + count;
    if (1 + added > most) throw refusal(`that makes ${1 + added} instances, and the most is ${most}`);
    pending = { ...pending, [store]: added };
  }
  return pending;
}
