/** Brings a backup's unit ledger up to date, from the live ledgers of its application and of related units. */
import { splitUnit } from '../../../api/names.ts';
import { keepOnly, mapValues, own } from '../../../api/records.ts';
import type { ToldRelation, UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../../lifecycle/ledger/ledger-index.ts';
import { inline, mapText } from '../../../lifecycle/ledger/values.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { addressKeys } from '../../../lifecycle/relations/scope.ts';
import { readableSecret } from '../../../lifecycle/secrets/access.ts';
import { memberSeenBy, pastVersions, witnessesOf } from './witnesses.ts';

/**
 * Drops the members that have left since the backup. The unit has run `departed` for them, and must not do so twice.
 */
function withoutLeavers(ledgers: LedgerIndex, told: ToldRelation, { remote }: Link): ToldRelation {
  const roster = ledgers.application(remote.application ?? '')?.roster;
  const stays = ({ incarnation }: { incarnation: number }, name: string) =>
    !roster || roster[splitUnit(name)?.number ?? -1]?.incarnation === incarnation;
  return { ...told, members: keepOnly(told.members, stays) };
}

/** `address` is the cluster IP of the application's Service. */
export function caughtUpUnit(unit: UnitLedger, ledgers: LedgerIndex, address: string | undefined): UnitLedger {
  const witnesses = witnessesOf(ledgers, unit.application);
  const relations: UnitLedger['told']['relations'] = {};
  const bags = { ...unit.bags };
  for (const link of ledgers.links(unit.application)) {
    const seen = witnesses
      .filter((witness) => witness.link.remote.id === link.id)
      .flatMap((witness) => memberSeenBy(witness, unit.number) ?? []);
    // The unit stays in a relation that it entered after the backup. It runs that relation's hooks again, so its charm
    // fills the databag again.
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
