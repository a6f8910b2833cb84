/** Which units an application has: adding them, marking them dying, and forgetting them once their pods are gone. */

import { keepOnly, mapValues } from '../../api/records.ts';
import { nothingTold } from '../hooks/told.ts';
import {
  type ApplicationLedger,
  applicationKey,
  type Member,
  type SecretRecord,
  type UnitLedger,
} from '../ledger/ledger.ts';
import { notingForce, type RemovalPolicy, startDying } from '../removal/policy.ts';

export const unitNumbers = (app: ApplicationLedger): number[] => Object.keys(app.roster).map(Number);

export const dyingNumbers = (app: ApplicationLedger): number[] =>
  unitNumbers(app).filter((number) => app.roster[number]?.dying);

/** Marks the units at and above `scale` as dying, all in one write. The same ledger when nothing changes. */
export function markLeavers(
  app: ApplicationLedger,
  scale: number,
  policy: RemovalPolicy,
  now: number,
): ApplicationLedger {
  const roster = mapValues(app.roster, (member, number): Member => {
    if (!member.dying) return Number(number) < scale ? member : { ...member, dying: startDying(policy, now) };
    const dying = notingForce(member.dying, policy, now);
    return dying === member.dying ? member : { ...member, dying };
  });
  return unitNumbers(app).every((number) => roster[number] === app.roster[number]) ? app : { ...app, roster };
}

/** The numbers of the units to add. That of a leaver is not among them until it has left the roster. */
export function missingNumbers(app: ApplicationLedger): number[] {
  if (app.removal) return [];
  return Array.from({ length: app.accepted.scale }, (_, number) => number).filter((number) => !app.roster[number]);
}

/**
 * The ledger of a new unit. `before` is a dead unit of that number, or a new one that the operator stored just before
 * it was killed, which is used as it is.
 */
export function newUnit(
  app: ApplicationLedger,
  number: number,
  before: UnitLedger | undefined,
  now: number,
): UnitLedger {
  if (before && !before.dead) return before;
  return {
    kind: 'unit',
    application: applicationKey(app),
    number,
    incarnation: Math.max(before?.incarnation ?? 0, app.forgottenIncarnation ?? 0) + 1,
    seq: 0,
    told: nothingTold,
    bags: {},
    former: before && { incarnation: before.incarnation, bags: before.bags },
    ports: {},
    status: { state: 'waiting', message: 'waiting for its pod', since: now },
    tracking: {},
    history: [],
  };
}

/**
 * Stands in for a lost unit ledger, so that force can end the unit. It counts as installed, so only force skips its
 * hooks.
 */
export function standInFor(app: ApplicationLedger, number: number, now: number): UnitLedger {
  const unit = newUnit(app, number, undefined, now);
  return { ...unit, incarnation: app.roster[number]?.incarnation ?? 0, told: { ...unit.told, installedAt: now } };
}

export function withMembers(app: ApplicationLedger, units: UnitLedger[]): ApplicationLedger {
  const members = units.map(({ number, incarnation }) => [number, { incarnation }]);
  return withStorageIds({ ...app, roster: { ...app.roster, ...Object.fromEntries(members) } });
}

/** Gives each new slot a storage id. Ids are never dropped, because a unit that comes back gets its old volume. */
export function withStorageIds(app: ApplicationLedger): ApplicationLedger {
  const known = new Set(app.storageIds);
  const wanted = unitNumbers(app).flatMap((number) =>
    Object.keys(app.accepted.storage).map((store) => `${store}/${number}`),
  );
  const added = wanted.filter((id) => !known.has(id));
  return added.length > 0 ? { ...app, storageIds: [...app.storageIds, ...added] } : app;
}

export const asDead = (unit: UnitLedger): UnitLedger => ({
  ...unit,
  dead: true,
  seq: unit.seq + 1,
  failure: undefined,
  told: { ...unit.told, relations: {} },
});

/** Stored as units leave the roster, so that a name that comes back is a new unit even if its old ledger is lost. */
export const highestIncarnation = ({ roster, forgottenIncarnation = 0 }: ApplicationLedger): number =>
  Math.max(forgottenIncarnation, ...Object.values(roster).map(({ incarnation }) => incarnation));

export const keptWithVolume = (secret: SecretRecord): SecretRecord => ({ ...secret, inherited: true, grants: [] });

/**
 * Drops these dead units from the roster, with their secrets. A unit that had a volume keeps them, as one may be the
 * disk's key.
 */
export function withoutLeavers(app: ApplicationLedger, numbers: number[]): ApplicationLedger {
  const roster = keepOnly(app.roster, (_, number) => !numbers.includes(Number(number)));
  const isLeavers = ({ owner }: SecretRecord) => typeof owner === 'number' && !(owner in roster);
  const hadVolume = ({ owner }: SecretRecord) => app.storageIds.some((id) => id.endsWith(`/${owner}`));
  const kept = keepOnly(app.secrets, (secret) => !isLeavers(secret) || hadVolume(secret));
  return {
    ...app,
    roster,
    forgottenIncarnation: highestIncarnation(app),
    secrets: mapValues(kept, (secret) => (isLeavers(secret) ? keptWithVolume(secret) : secret)),
  };
}
