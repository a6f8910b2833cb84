/** The secrets and peer data that come with released volumes, because a database is no use without its password. */

import { keepOnly, mapValues } from '../../api/records.ts';
import {
  type ApplicationLedger,
  applicationKey,
  type Bags,
  type SecretRecord,
  type UnitLedger,
} from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { isPeerBag } from '../relations/link.ts';
import { highestIncarnation, keptWithVolume, newUnit } from '../scaling/roster.ts';
import { labelsClash, superseded } from '../secrets/changes.ts';

/** The removed application that a volume comes from, and the number of the unit that had it. */
export interface ReleasedState {
  app: ApplicationLedger;
  unit: number;
}

const peerBags = (bags: Bags): Bags => keepOnly(bags, (_, key) => isPeerBag(key));

/**
 * Copies a removed application's secrets, peer data and leader settings to the application that imports its volume.
 * Grants are dropped, as their relations are gone. If two secrets have one label, a secret that the importing
 * application owns keeps it, but one that a unit owns loses it to the imported secret.
 */
export function inheritApplication(
  importer: ApplicationLedger,
  unit: number,
  released: ReleasedState,
): ApplicationLedger {
  let { secrets } = importer;
  for (const [id, before] of Object.entries(released.app.secrets)) {
    if (id in secrets || (before.owner !== 'application' && before.owner !== released.unit)) continue;
    const secret: SecretRecord =
      before.owner === 'application' ? { ...before, grants: [] } : keptWithVolume({ ...before, owner: unit });
    const yields = Object.values(secrets).some((other) => other.owner === 'application' && labelsClash(secret, other));
    const arriving = yields ? superseded(id, secret) : secret;
    const present = mapValues(secrets, (other, key) => (labelsClash(arriving, other) ? superseded(key, other) : other));
    secrets = { ...present, [id]: arriving };
  }
  return {
    ...importer,
    secrets,
    bags: { ...peerBags(released.app.bags), ...importer.bags },
    leaderSettings: importer.leaderSettings ?? released.app.leaderSettings,
  };
}

export const inheritUnit = (importer: UnitLedger, former: UnitLedger | undefined): UnitLedger => ({
  ...importer,
  bags: { ...peerBags(former?.bags ?? {}), ...importer.bags },
});

/** A removed application, brought back with all that it had stored. `fresh` is what it would have started as. */
export function revived(former: ApplicationLedger, fresh: ApplicationLedger): ApplicationLedger {
  const { removal: _, gone: __, formerCharm: ___, status: ____, volumesMissingSince: _____, ...kept } = former;
  const { ticketKey, accepted, revisions, roster, cleared } = fresh;
  const secrets = mapValues(kept.secrets, (secret) =>
    typeof secret.owner === 'number' ? keptWithVolume(secret) : secret,
  );
  return {
    ...kept,
    ticketKey,
    accepted,
    revisions,
    roster,
    cleared,
    secrets,
    forgottenIncarnation: highestIncarnation(former),
  };
}

/** The units that a revived application starts with, each with the peer databags of the former unit of its number. */
export const returningUnits = (ledgers: Ledgers, app: ApplicationLedger, now: number): UnitLedger[] =>
  ledgers
    .units(applicationKey(app))
    .filter(({ dead, number }) => dead && number < app.accepted.scale)
    .map((former) => inheritUnit(newUnit(app, former.number, former, now), former));
