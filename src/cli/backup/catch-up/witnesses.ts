/**
 * The ledgers that were not lost are newer than the backup, and record some of what has happened since. A ledger that
 * was put back unchanged would contradict them, and the operator would treat each difference as a removal. So the files
 * in this folder first bring a backup's ledger up to date. This one finds the live units that can tell how.
 */

import { own } from '../../../api/records.ts';
import type { ApplicationKey, Bag, ToldRelation, UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../../lifecycle/ledger/ledger-index.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';

/** A unit at the far end of one of an application's relations, or a peer. */
export interface Witness {
  unit: UnitLedger;
  /** The relation as the witness sees it, so `remote` is that application. */
  link: Link;
  told: ToldRelation;
}

export const witnessesOf = (ledgers: LedgerIndex, key: ApplicationKey): Witness[] =>
  ledgers.linksTo(key).flatMap((link) =>
    ledgers.units(link.application).flatMap((unit) => {
      const told = unit.told.relations[link.id];
      return told && !unit.dead ? [{ unit, link, told }] : [];
    }),
  );

export const memberSeenBy = ({ link, told }: Witness, number: number): ToldRelation['members'][string] | undefined =>
  own(told.members, `${link.remote.name}/${number}`);

/** Raises a databag's version above any that a unit has seen, so that each runs `changed` and no version is reused. */
export function pastVersions(bag: Bag, seen: (number | undefined)[]): Bag {
  const highest = Math.max(0, ...seen.map((version) => version ?? 0));
  return highest > bag.version ? { ...bag, version: highest + 1 } : bag;
}
