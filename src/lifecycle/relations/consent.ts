/**
 * Consent that names a model: an offer, or `allowVolumesFrom`. A name can pass to a new tenant, so a bare name is
 * pinned to the models that had it when the consent was first seen. `NAME@UUID` needs no pin.
 */

import { sameJson } from '../../api/digest.ts';
import { keepOnly, mapValues, own, unlessEmpty } from '../../api/records.ts';
import type { ApplicationLedger, Pins } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';

export const isListed = (entries: string[], name: string, uuid: string | undefined): boolean =>
  entries.includes(name) || entries.includes(`${name}@${uuid}`);

/** Pins each listed name to its models, and keeps existing pins. A name that no model has had yet gets no pin. */
export function pinsFor(entries: string[], before: Pins = {}, uuidsOf: (name: string) => string[]): Pins | undefined {
  const pins = entries.map((name): [string, string[]] => [name, own(before, name) ?? uuidsOf(name)]);
  return unlessEmpty(Object.fromEntries(pins.filter(([, uuids]) => uuids.length > 0)));
}

/** Pins the model names in an application's offers. Returns the same ledger if no pin changes. */
export function withPinnedOffers(ledgers: Ledgers, app: ApplicationLedger): ApplicationLedger {
  const uuidsOf = (name: string) => [ledgers.model(name)?.uuid].filter((uuid) => uuid !== undefined);
  const all = mapValues(
    app.accepted.offers,
    (entries, endpoint) => pinsFor(entries, own(app.offeredTo ?? {}, endpoint), uuidsOf) ?? {},
  );
  const offeredTo = unlessEmpty(keepOnly(all, (pins) => unlessEmpty(pins) !== undefined));
  return sameJson(offeredTo, app.offeredTo) ? app : { ...app, offeredTo };
}

/** Whether a new list still names the model of an accepted entry. Going between `NAME` and `NAME@UUID` withdraws nothing. */
export function isStillOffered(app: ApplicationLedger, endpoint: string, entry: string, entries: string[]): boolean {
  const [name = '', uuid] = entry.split('@');
  const uuids = uuid ? [uuid] : (own(own(app.offeredTo ?? {}, endpoint) ?? {}, name) ?? []);
  return entries.includes(name) || uuids.some((one) => isListed(entries, name, one));
}

/**
 * Whether an endpoint is offered to a model. `unpinned` lasts until the offering application is next reconciled.
 * `earlier` means that the offer was made to an earlier model of the same name.
 */
export type Offer = 'open' | 'unpinned' | 'earlier' | 'none';

export function offerTo(app: ApplicationLedger, endpoint: string, model: { name: string; uuid?: string }): Offer {
  const entries = own(app.accepted.offers, endpoint) ?? [];
  if (entries.includes(`${model.name}@${model.uuid}`)) return 'open';
  if (!entries.includes(model.name)) return 'none';
  const pinned = own(own(app.offeredTo ?? {}, endpoint) ?? {}, model.name);
  if (!pinned) return 'unpinned';
  return pinned.includes(model.uuid ?? '') ? 'open' : 'earlier';
}
