/** A unit's saved ledger, beside its application and the units that it is related to. */
import { splitUnit } from '../../../api/names.ts';
import { keepOnly, mapValues, own } from '../../../api/records.ts';
import type { ToldRelation, UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../../lifecycle/ledger/ledger-index.ts';
import { inline, mapText } from '../../../lifecycle/ledger/values.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { addressKeys } from '../../../lifecycle/relations/scope.ts';
import { readableSecret } from '../../../lifecycle/secrets/access.ts';
import { memberSeenBy, pastVersions, witnessesOf } from './witnesses.ts';

/** It has heard `departed` for those who have left since, and must not hear it twice. */
function withoutLeavers(ledgers: LedgerIndex, told: ToldRelation, { remote }: Link): ToldRelation {
  const roster = ledgers.application(remote.application ?? '')?.roster;
  const stays = ({ incarnation }: { incarnation: number }, name: string) =>
    !roster || roster[splitUnit(name)?.number ?? -1]?.incarnation === incarnation;
  return { ...told, members: keepOnly(told.members, stays) };
}

/** `address` is its application's. */
export function caughtUpUnit(unit: UnitLedger, ledgers: LedgerIndex, address: string | undefined): UnitLedger {
  const witnesses = witnessesOf(ledgers, unit.application);
  const relations: UnitLedger['told']['relations'] = {};
  const bags = { ...unit.bags };
  for (const link of ledgers.links(unit.application)) {
    const seen = witnesses
      .filter((witness) => witness.link.remote.id === link.id)
      .flatMap((witness) => memberSeenBy(witness, unit.number) ?? []);
    // It stays in a relation that it has entered since. Its charm hears of that again, and so fills the databag again.
    const told = unit.told.relations[link.id] ?? (seen.length > 0 ? { members: {} } : undefined);
    if (!told) continue;
    relations[link.id] = withoutLeavers(ledgers, told, link);
    const blank = { version: 1, value: inline(mapText(address ? addressKeys(address) : [])) };
    bags[link.bagKey] = pastVersions(
      own(bags, link.bagKey) ?? blank,
      seen.map(({ version }) => version),
    );
  }
  const tracking = mapValues(unit.tracking, (tracked, id) => {
    const found = readableSecret(ledgers, unit, id);
    return found && !found.secret.revisions[tracked.revision] ? { ...tracked, revision: found.latest } : tracked;
  });
  const told = { ...unit.told, relations };
  return { ...unit, told, bags, tracking, failure: undefined, workloadFailure: undefined, outbox: undefined };
}
