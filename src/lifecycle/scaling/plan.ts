/**
 * The scaling planner: the next step that brings an application's units to its accepted scale. Surplus units (leavers)
 * are set to dying, run their hooks, lose their pods and leave the roster, in that order. They go together, and new units
 * wait for them, until one of them is slow. From then on each unit goes or comes by itself.
 */
import { mapValues } from '../../api/records.ts';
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
  podUid(unit: number): string | undefined;
  /** Whether the unit's agent is running a job. */
  isBusy(unit: number): boolean;
  now: number;
}

export interface Wait {
  kind: 'wait';
  /** The dead units whose pods are to be deleted, so that new units of the same numbers get new ones. */
  replace: number[];
  /** The dead units whose pods still exist after the force timeout, as a pod on a dead node does. */
  forceDelete: number[];
  until?: number;
}

export type ScaleMove =
  /** Make these writes, and plan again. `abandoned` are the units whose hooks force has stopped waiting for. */
  | { kind: 'write'; writes: LedgerWrite[]; abandoned?: number[] }
  /** Like `write`, but it adds units. If the caller refuses them, as for a pod's name that is taken, it does `otherwise`. */
  | { kind: 'add'; writes: LedgerWrite[]; units: number[]; otherwise: Wait }
  | Wait;

const nothingToDo: Wait = { kind: 'wait', replace: [], forceDelete: [] };

/** How long the rest of a scaling waits for a leaver. Many workloads prefer not to gain and lose members at once. */
export const leaverPatienceMs = 60_000;

/** The units that have been leaving for longer than the others wait. */
export const slowLeavers = (app: ApplicationLedger, now: number): number[] =>
  dyingNumbers(app).filter((number) => now >= (app.roster[number]?.dying?.since ?? now) + leaverPatienceMs);

const hasSlowLeaver = (app: ApplicationLedger, now: number): boolean =>
  !app.removal && slowLeavers(app, now).length > 0;

/**
 * Whether a unit has no hooks left to run. One whose ledger is lost is not dead: it runs them once the ledger is back.
 */
export const isDead = (ledgers: Ledgers, app: ApplicationLedger, number: number): boolean =>
  memberLedger(ledgers, app, number)?.dead === true;

/**
 * The replica count for the StatefulSet, which can only remove its highest ordinals. Leavers keep their pods until all
 * of them have run their hooks, or one is slow. Even then, a dead one keeps its pod while a higher unit needs one.
 */
export function wantedReplicas(ledgers: Ledgers, app: ApplicationLedger, now: number): number {
  const dying = dyingNumbers(app);
  const dead = dying.filter((number) => isDead(ledgers, app, number));
  const released = dead.length === dying.length || hasSlowLeaver(app, now) ? dead : [];
  return Math.max(-1, ...unitNumbers(app).filter((number) => !released.includes(number))) + 1;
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

/** Whether a dead unit's pod has gone. Below the replica count, the StatefulSet may have made a new one already. */
function hasLostPod({ app, replicas, podUid }: ScaleInputs, number: number): boolean {
  const lastPod = app.roster[number]?.lastPod;
  return number >= replicas ? podUid(number) === undefined : lastPod !== undefined && podUid(number) !== lastPod;
}

/** Notes the pods of dead units whose numbers are wanted again. The same ledger when there is none to note. */
function withLastPods({ app, replicas, podUid }: ScaleInputs, dead: number[]): ApplicationLedger {
  const isWantedAgain = (number: number) => number < Math.min(app.accepted.scale, replicas);
  const numbers = dead.filter((number) => isWantedAgain(number) && app.roster[number]?.lastPod === undefined);
  const roster = mapValues(app.roster, (member, number) =>
    numbers.includes(Number(number)) ? { ...member, lastPod: podUid(Number(number)) ?? '' } : member,
  );
  return numbers.length > 0 ? { ...app, roster } : app;
}

function planLeavers(inputs: ScaleInputs): ScaleMove {
  const { ledgers, app, policy, now } = inputs;
  const leavers = leaversOf(ledgers, app, now);
  const unborn = leavers.filter(({ told, number }) => told.installedAt === undefined && !inputs.isBusy(number));
  const abandoned = leavers.filter((unit) => !unborn.includes(unit) && hasOutstayed(inputs, unit.number));
  const writes = endWithoutHooks(ledgers, [...unborn, ...abandoned]);
  if (writes.length > 0) return { kind: 'write', writes, abandoned: abandoned.map(({ number }) => number) };

  const deadlines = Object.values(app.roster).flatMap(({ dying }) =>
    dying ? [deadline(dying, policy), dying.since + leaverPatienceMs] : [],
  );
  const until = earliest(deadlines.filter((at) => at !== undefined && at > now));
  // When the whole application goes, the removal planner deletes its pods.
  if (app.removal) return { ...nothingToDo, until };

  const dying = dyingNumbers(app);
  const dead = dying.filter((number) => isDead(ledgers, app, number));
  const gone = dead.filter((number) => hasLostPod(inputs, number));
  const oneByOne = hasSlowLeaver(app, now);
  if (gone.length > 0 && (oneByOne || gone.length === dying.length))
    return { kind: 'write', writes: change(app, withoutLeavers(app, gone)) };
  const noted = oneByOne ? withLastPods(inputs, dead) : app;
  if (noted !== app) return { kind: 'write', writes: change(app, noted) };

  const lingering = dead.filter((number) => !gone.includes(number));
  const replace = lingering.filter((number) => app.roster[number]?.lastPod !== undefined);
  const going = lingering.filter((number) => number >= inputs.replicas || replace.includes(number));
  return { kind: 'wait', replace, forceDelete: going.filter((number) => hasOutstayed(inputs, number)), until };
}

export function planScale(inputs: ScaleInputs): ScaleMove {
  const { ledgers, app, policy, now } = inputs;
  const marked = markLeavers(app, app.removal ? 0 : app.accepted.scale, policy, now);
  if (marked !== app) return { kind: 'write', writes: change(app, marked) };
  const hasLeavers = dyingNumbers(app).length > 0;
  const move = hasLeavers ? planLeavers(inputs) : nothingToDo;
  const units = missingNumbers(app);
  if (move.kind !== 'wait' || units.length === 0 || (hasLeavers && !hasSlowLeaver(app, now))) return move;

  const stored = (number: number) => ledgers.unit(applicationKey(app), number);
  const fresh = units.map((number) => newUnit(app, number, stored(number), now));
  const writes = [
    ...fresh.flatMap((unit) => change(stored(unit.number), unit)),
    ...change(app, withMembers(app, fresh)),
  ];
  return { kind: 'add', writes, units, otherwise: move };
}
