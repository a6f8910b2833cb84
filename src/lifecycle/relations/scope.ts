/** Entering and leaving relations: the changes to a unit's ledger that take no hook. */
import { isIPv6 } from 'node:net';
import { keepOnly, own } from '../../api/records.ts';
import type { Changes } from '../../protocol/requests.ts';
import type { Facts } from '../hooks/facts.ts';
import type { ApplicationKey, Bags, UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { inline, mapText } from '../ledger/values.ts';
import { isPeerBag } from './link.ts';

export const addressKeys = (address: string): [string, string][] & Changes => [
  ['egress-subnets', `${address}/${isIPv6(address) ? 128 : 32}`],
  ['ingress-address', address],
  ['private-address', address],
];

/** Drops the databags of relations that no model has a record of any more. */
export function pruneBags(ledgers: Ledgers, application: ApplicationKey, bags: Bags): Bags {
  const near = new Set(ledgers.links(application).map(({ bagKey }) => bagKey));
  return keepOnly(
    bags,
    (_, key) =>
      isPeerBag(key) || near.has(key) || ledgers.linksTo(application).some(({ remote }) => remote.bagKey === key),
  );
}

/**
 * Enters new relations and leaves ended ones. Call it only between jobs. Returns the same ledger if nothing changes.
 */
export function settleScope(ledgers: Ledgers, unit: UnitLedger, facts: Facts): UnitLedger {
  if (unit.told.installedAt === undefined || unit.dead || facts.paused) return unit;

  let relations = keepOnly(unit.told.relations, ({ created }, id) => {
    const relation = facts.relations.find((other) => String(other.id) === id);
    // Leave an ending relation at once if `relation-created` never ran, since the charm does not know of it.
    return relation !== undefined && (created === true || !(relation.dying || facts.dying));
  });
  let bags = pruneBags(ledgers, unit.application, unit.bags);
  const mayEnter = !facts.dying && !facts.terminating && !unit.told.queued && unit.told.pod === facts.pod;
  for (const { id, dying, link } of mayEnter ? facts.relations : []) {
    if (dying || relations[id]) continue;
    relations = { ...relations, [id]: { members: {} } };
    if (own(bags, link.bagKey)) continue;
    bags = { ...bags, [link.bagKey]: { version: 1, value: inline(mapText(addressKeys(facts.address))) } };
  }
  if (relations === unit.told.relations && bags === unit.bags) return unit;
  return { ...unit, bags, told: { ...unit.told, relations } };
}
