/**
 * A backup is older than the ledgers that were not lost, and those remember something of what happened since. Put back
 * as it was, a ledger would contradict them, and the operator would take each difference for a removal. The files of
 * this folder bring a saved ledger up to date with that evidence first.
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

/** Whoever has read a later version hears that it changed, and no version is used twice. */
export function pastVersions(bag: Bag, seen: (number | undefined)[]): Bag {
  const highest = Math.max(0, ...seen.map((version) => version ?? 0));
  return highest > bag.version ? { ...bag, version: highest + 1 } : bag;
}
