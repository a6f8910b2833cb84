/** A unit's saved ledger, beside its application and the units that it is related to. */
import { splitUnit } from '../../../api/names.ts';
import type { Books } from '../../../lifecycle/books.ts';
import type { ToldRelation, UnitLedger } from '../../../lifecycle/ledger.ts';
import type { Link } from '../../../lifecycle/link.ts';
import { keepOnly, mapValues, own } from '../../../lifecycle/records.ts';
import { addressKeys } from '../../../lifecycle/scope.ts';
import { readableSecret } from '../../../lifecycle/secret-access.ts';
import { inline, mapText } from '../../../lifecycle/values.ts';
import { memberSeenBy, pastVersions, witnessesOf } from './witnesses.ts';

/** It has heard `departed` for those who have left since, and must not hear it twice. */
function withoutLeavers(books: Books, told: ToldRelation, { remote }: Link): ToldRelation {
  const roster = books.application(remote.application ?? '')?.roster;
  const stays = ({ incarnation }: { incarnation: number }, name: string) =>
    !roster || roster[splitUnit(name)?.number ?? -1]?.incarnation === incarnation;
  return { ...told, members: keepOnly(told.members, stays) };
}

/** `address` is its application's. */
export function caughtUpUnit(unit: UnitLedger, books: Books, address: string | undefined): UnitLedger {
  const witnesses = witnessesOf(books, unit.application);
  const relations: UnitLedger['told']['relations'] = {};
  const bags = { ...unit.bags };
  for (const link of books.links(unit.application)) {
    const seen = witnesses
      .filter((witness) => witness.link.remote.id === link.id)
      .flatMap((witness) => memberSeenBy(witness, unit.number) ?? []);
    // It stays in a relation that it has entered since. Its charm hears of that again, and so fills the databag again.
    const told = unit.told.relations[link.id] ?? (seen.length > 0 ? { members: {} } : undefined);
    if (!told) continue;
    relations[link.id] = withoutLeavers(books, told, link);
    const blank = { version: 1, value: inline(mapText(address ? addressKeys(address) : [])) };
    bags[link.bagKey] = pastVersions(
      own(bags, link.bagKey) ?? blank,
      seen.map(({ version }) => version),
    );
  }
  const tracking = mapValues(unit.tracking, (tracked, id) => {
    const found = readableSecret(books, unit, id);
    return found && !found.secret.revisions[tracked.revision] ? { ...tracked, revision: found.latest } : tracked;
  });
  const told = { ...unit.told, relations };
  return { ...unit, told, bags, tracking, failure: undefined, workloadFailure: undefined, outbox: undefined };
}
