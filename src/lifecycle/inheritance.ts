/** What comes with released volumes: a database is no use without its password. */
import type { Books } from './books.ts';
import { type ApplicationLedger, applicationKey, type Bags, type SecretRecord, type UnitLedger } from './ledger.ts';
import { isPeerBag } from './link.ts';
import { keepOnly, mapValues } from './records.ts';
import { keptWithVolume, newUnit } from './roster.ts';
import { labelsClash, superseded } from './secret-changes.ts';

/** The removed application that a volume comes from, and the number of the unit that had it. */
export interface Estate {
  app: ApplicationLedger;
  unit: number;
}

const peerBags = (bags: Bags): Bags => keepOnly(bags, (_, key) => isPeerBag(key));

/**
 * Grants stay behind, with their relations. Where two secrets have one label, the heir's application keeps it, and a
 * unit's goes to the secret that comes with the volume.
 */
export function inheritApplication(heir: ApplicationLedger, unit: number, estate: Estate): ApplicationLedger {
  let { secrets } = heir;
  for (const [id, before] of Object.entries(estate.app.secrets)) {
    if (id in secrets || (before.owner !== 'application' && before.owner !== estate.unit)) continue;
    const secret: SecretRecord =
      before.owner === 'application' ? { ...before, grants: [] } : keptWithVolume({ ...before, owner: unit });
    const yields = Object.values(secrets).some((other) => other.owner === 'application' && labelsClash(secret, other));
    const arriving = yields ? superseded(id, secret) : secret;
    const present = mapValues(secrets, (other, key) => (labelsClash(arriving, other) ? superseded(key, other) : other));
    secrets = { ...present, [id]: arriving };
  }
  return {
    ...heir,
    secrets,
    bags: { ...peerBags(estate.app.bags), ...heir.bags },
    leaderSettings: heir.leaderSettings ?? estate.app.leaderSettings,
  };
}

export const inheritUnit = (heir: UnitLedger, former: UnitLedger | undefined): UnitLedger => ({
  ...heir,
  bags: { ...peerBags(former?.bags ?? {}), ...heir.bags },
});

/** A removed application, brought back with all that it had stored. `fresh` is what it would have started as. */
export function revived(former: ApplicationLedger, fresh: ApplicationLedger): ApplicationLedger {
  const { removal: _, gone: __, formerCharm: ___, status: ____, ...kept } = former;
  const { ticketKey, accepted, revisions, roster, cleared } = fresh;
  const secrets = mapValues(kept.secrets, (secret) =>
    typeof secret.owner === 'number' ? keptWithVolume(secret) : secret,
  );
  return { ...kept, ticketKey, accepted, revisions, roster, cleared, secrets };
}

/** The units that a revived application starts with, each with the peer databags of its namesake. */
export const returningUnits = (books: Books, app: ApplicationLedger, now: number): UnitLedger[] =>
  books
    .units(applicationKey(app))
    .filter(({ dead, number }) => dead && number < app.accepted.scale)
    .map((former) => inheritUnit(newUnit(app, former.number, former, now), former));
