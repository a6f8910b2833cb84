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

/** None while others are leaving: a name that comes back needs a new pod. */
export function missingNumbers(app: ApplicationLedger): number[] {
  if (app.removal || dyingNumbers(app).length > 0) return [];
  return Array.from({ length: app.accepted.scale }, (_, number) => number).filter((number) => !app.roster[number]);
}

/** `before` is a dead unit of that name, or one that an operator made and did not live to put in the roster. */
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

/** In place of a lost ledger, for force to mark dead. It counts as installed, so nothing but force excuses its hooks. */
export function standInFor(app: ApplicationLedger, number: number, now: number): UnitLedger {
  const unit = newUnit(app, number, undefined, now);
  return { ...unit, incarnation: app.roster[number]?.incarnation ?? 0, told: { ...unit.told, installedAt: now } };
}

export function withMembers(app: ApplicationLedger, units: UnitLedger[]): ApplicationLedger {
  const members = units.map(({ number, incarnation }) => [number, { incarnation }]);
  return withStorageIds({ ...app, roster: { ...app.roster, ...Object.fromEntries(members) } });
}

/** A unit that comes back finds its volume again, and so its storage id. */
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

export const keptWithVolume = (secret: SecretRecord): SecretRecord => ({ ...secret, inherited: true, grants: [] });

/** A unit's own secrets stay if it had a volume, as one may be that disk's key. Otherwise they go with it. */
export function withoutLeavers(app: ApplicationLedger): ApplicationLedger {
  const roster = keepOnly(app.roster, ({ dying }) => !dying);
  const isLeavers = ({ owner }: SecretRecord) => typeof owner === 'number' && !(owner in roster);
  const hadVolume = ({ owner }: SecretRecord) => app.storageIds.some((id) => id.endsWith(`/${owner}`));
  const kept = keepOnly(app.secrets, (secret) => !isLeavers(secret) || hadVolume(secret));
  return {
    ...app,
    roster,
    secrets: mapValues(kept, (secret) => (isLeavers(secret) ? keptWithVolume(secret) : secret)),
  };
}
