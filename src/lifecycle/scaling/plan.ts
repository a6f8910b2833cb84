/**
 * The scaling planner: the next step that brings an application's units to its accepted scale. Surplus units (leavers)
 * are set to dying, run their hooks, lose their pods and leave the roster, in that order. New units are added only once
 * no leaver is left.
 */
import { earliest } from '../../api/verdict.ts';
import { type ApplicationLedger, applicationKey, type UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { memberLedger } from '../ledger/losses.ts';
import { change, type LedgerWrite } from '../ledger/writes.ts';
import { deadline, isOverdue, type RemovalPolicy } from '../removal/policy.ts';
import {
  asDead,
  dyingNumbers,
  markLeavers,
  missingNumbers,
  newUnit,
  standInFor,
  unitNumbers,
  withMembers,
  withoutLeavers,
} from './roster.ts';

export interface ScaleInputs {
  ledgers: Ledgers;
  app: ApplicationLedger;
  policy: RemovalPolicy;
  /** The StatefulSet's `spec.replicas`. */
  replicas: number;
  hasPod(unit: number): boolean;
  /** Whether the unit's agent is running a job. */
  isBusy(unit: number): boolean;
  now: number;
}

export type ScaleMove =
  /** Make these writes, and plan again. `abandoned` are the units whose hooks force has stopped waiting for. */
  | { kind: 'write'; writes: LedgerWrite[]; abandoned?: number[] }
  /** Like `write`, but it adds units. The caller may refuse them first, for example if a pod's name is taken. */
  | { kind: 'add'; writes: LedgerWrite[]; units: number[] }
  /** `forceDelete` are the leavers whose pods still exist after the force timeout, as a pod on a dead node does. */
  | { kind: 'wait'; forceDelete: number[]; until?: number };

/**
 * Whether a unit has no hooks left to run. One whose ledger is lost is not dead: it runs them once the ledger is back.
 */
export const isDead = (ledgers: Ledgers, app: ApplicationLedger, number: number): boolean =>
  memberLedger(ledgers, app, number)?.dead === true;

/**
 * The replica count for the StatefulSet. Leavers keep their pods until all of them have run their hooks, because a
 * StatefulSet can only remove its highest ordinals.
 */
export function wantedReplicas(ledgers: Ledgers, app: ApplicationLedger): number {
  const dying = dyingNumbers(app);
  return unitNumbers(app).length - (dying.every((number) => isDead(ledgers, app, number)) ? dying.length : 0);
}

/** The dying units that have hooks left to run. */
export const leaversOf = (ledgers: Ledgers, app: ApplicationLedger, now: number): UnitLedger[] =>
  dyingNumbers(app)
    .map((number) => memberLedger(ledgers, app, number) ?? standInFor(app, number, now))
    .filter(({ dead }) => !dead);

/** Marks units as dead, without the rest of their hooks. */
export const endWithoutHooks = (ledgers: Ledgers, units: UnitLedger[]): LedgerWrite[] =>
  units.flatMap((unit) => change(ledgers.unit(unit.application, unit.number), asDead(unit)));

function hasOutstayed({ app, policy, now }: ScaleInputs, number: number): boolean {
  const dying = app.roster[number]?.dying;
  return dying !== undefined && isOverdue(dying, policy, now);
}

function planLeavers(inputs: ScaleInputs): ScaleMove {
  const { ledgers, app, policy, now } = inputs;
  const leavers = leaversOf(ledgers, app, now);
  const unborn = leavers.filter(({ told, number }) => told.installedAt === undefined && !inputs.isBusy(number));
  const abandoned = leavers.filter((unit) => !unborn.includes(unit) && hasOutstayed(inputs, unit.number));
  const writes = endWithoutHooks(ledgers, [...unborn, ...abandoned]);
  if (writes.length > 0) return { kind: 'write', writes, abandoned: abandoned.map(({ number }) => number) };

  const dying = dyingNumbers(app);
  const deadlines = Object.values(app.roster).map((member) => member.dying && deadline(member.dying, policy));
  const until = earliest(deadlines.filter((at) => at !== undefined && at > now));
  // When the whole application goes, the removal planner deletes its pods.
  if (app.removal || leavers.length > 0 || dying.some((number) => number < inputs.replicas))
    return { kind: 'wait', forceDelete: [], until };
  const withPods = dying.filter(inputs.hasPod);
  if (withPods.length === 0) return { kind: 'write', writes: change(app, withoutLeavers(app)) };
  return { kind: 'wait', forceDelete: withPods.filter((number) => hasOutstayed(inputs, number)), until };
}

export function planScale(inputs: ScaleInputs): ScaleMove {
  const { ledgers, app, policy, now } = inputs;
  const marked = markLeavers(app, app.removal ? 0 : app.accepted.scale, policy, now);
  if (marked !== app) return { kind: 'write', writes: change(app, marked) };
  if (dyingNumbers(app).length > 0) return planLeavers(inputs);

  const units = missingNumbers(app);
  if (units.length === 0) return { kind: 'wait', forceDelete: [] };
  const stored = (number: number) => ledgers.unit(applicationKey(app), number);
  const fresh = units.map((number) => newUnit(app, number, stored(number), now));
  const writes = [
    ...fresh.flatMap((unit) => change(stored(unit.number), unit)),
    ...change(app, withMembers(app, fresh)),
  ];
  return { kind: 'add', writes, units };
}
