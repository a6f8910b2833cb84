/**
 * A unit's two statuses, as Juju has them. No I/O.
 *
 * Test suites take "active and idle" to mean that their last change has been dealt with. A Unit's status is written up
 * to a few seconds late, so it cannot tell. This asks the hook scheduler instead, on the ledgers.
 */

import type { Application } from '../../../api/application.ts';
import { hasEnd } from '../../../api/endpoint.ts';
import type { KubeObject, Pod } from '../../../api/kubernetes.ts';
import { annotations, podName } from '../../../api/names.ts';
import { hasTrait } from '../../../api/reasons.ts';
import type { Relation } from '../../../api/relation.ts';
import type { Unit } from '../../../api/unit.ts';
import { isFault, verdictOf } from '../../../api/verdict.ts';
import { type Facts, factsFor } from '../../../lifecycle/hooks/facts.ts';
import { hookFailed, hookName } from '../../../lifecycle/hooks/hook.ts';
import { nextStep } from '../../../lifecycle/hooks/scheduler.ts';
import { type ApplicationLedger, revisionOf, type UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import { removalPolicy } from '../../../lifecycle/removal/policy.ts';
import { isHookName } from '../../../lifecycle/status/activity.ts';
import { shownFailure } from '../../../lifecycle/status/assessment.ts';
import { awaitsUpdate } from '../../../workload/readiness/rollout.ts';
import type { Snapshot } from './snapshot.ts';

export interface State {
  current: string;
  message?: string;
  since: number;
}

export interface UnitState {
  workload: State;
  agent: State;
  /** A change has yet to reach its charm, so what the charm has said may be out of date. */
  isBehind: boolean;
  /** What a running hook has said has had time to reach the objects' status, and is not in the ledgers yet. */
  isMidHook: boolean;
}

export interface Member {
  object: Application;
  app: ApplicationLedger;
  unit: UnitLedger;
}

/** A hook's `status-set` is in its Unit's status within this long. */
const statusLagMs = 5000;

export const catchingUp = 'catching up with a change';

const named = <T extends KubeObject>(objects: T[], name: string): T | undefined =>
  objects.find(({ metadata }) => metadata.name === name);

export const podOf = ({ pods }: Snapshot, { app, unit }: Member): Pod | undefined =>
  named(pods, podName(app.name, unit.number));

function factsOf(snapshot: Snapshot, { object, app, unit }: Member, pod: Pod | undefined): Facts {
  const { charm, keptConfig, edits } = revisionOf(app, pod);
  return factsFor(snapshot.ledgers, app, unit, {
    now: snapshot.now,
    pod: pod?.metadata.uid ?? '',
    boot: unit.told.startedBoot ?? '',
    charm,
    keptConfig,
    edits: edits?.digest,
    address: object.status?.address ?? '',
    removal: removalPolicy(object.spec.removal, snapshot.model.spec.removal),
    // A retry that is only due by the clock does not end an error, or a wait for one could miss it.
    retryHooks: snapshot.model.spec.retryHooks,
    firstRetryMs: Infinity,
    loading: [],
  });
}

/** Whether the operator has yet to record a Relation that was created or deleted. */
function isUnrecorded({ ledgers, name }: Snapshot, relation: Relation): boolean {
  const record = ledgers.model(name)?.relations.find(({ object }) => object?.name === relation.metadata.name);
  if (relation.metadata.deletionTimestamp) return record !== undefined && !record.dying;
  const verdict = verdictOf(relation);
  return !record && (!isFault(verdict) || hasTrait(verdict, 'undecided') || verdict.reason === 'StillBreaking');
}

/** Whether an edit of the objects is on its way to the application's ledger. */
export function hasEditPending(snapshot: Snapshot, object: Application, app: ApplicationLedger): boolean {
  // An annotation brings no new generation, so the object's status cannot say whether it has been seen.
  const roll = object.metadata.annotations?.[annotations.roll];
  const isRolled = roll === undefined || roll === app.accepted.template.pod.metadata?.annotations?.[annotations.roll];
  return (
    hasTrait(verdictOf(object), 'undecided') ||
    (!isRolled && !app.removal && verdictOf(object).kind !== 'stalled') ||
    (object.metadata.deletionTimestamp !== undefined && !app.removal) ||
    snapshot.relations.some(
      (relation) => hasEnd(relation.spec.endpoints, app.model, app.name) && isUnrecorded(snapshot, relation),
    )
  );
}

/** What the unit is doing or about to do, or undefined if it has heard all that there is. */
function work(snapshot: Snapshot, member: Member, facts: Facts, pod: Pod): string | undefined {
  const { object, app, unit } = member;
  const step = nextStep(unit, { ...facts, action: undefined });
  if (step.kind === 'hook' || step.kind === 'skip') return `running ${hookName(step.hook)} hook`;
  const set = named(snapshot.statefulSets, app.name);
  if (pod.metadata.deletionTimestamp || (set && awaitsUpdate(set, pod))) return 'waiting for its pod to be replaced';
  const silent = Object.keys(facts.charm.containers).find((name) => !unit.told.workloads.includes(name));
  if (silent && !facts.dying) return `waiting for Pebble in container ${silent}`;
  return hasEditPending(snapshot, object, app) ? catchingUp : undefined;
}

/** The job that the Unit object shows, unless the ledger has one that ended later. */
function runningJob(shown: Unit | undefined, { history }: UnitLedger) {
  const { running, history: known = [] } = shown?.status ?? {};
  const [a, b] = [known.at(-1), history.at(-1)];
  return a?.startedAt === b?.startedAt && a?.hook === b?.hook && a?.durationMs === b?.durationMs ? running : undefined;
}

export function unitState(snapshot: Snapshot, member: Member): UnitState {
  const { app, unit } = member;
  const pod = podOf(snapshot, member);
  const shown = named(snapshot.units, podName(app.name, unit.number));
  const last = unit.history.at(-1);
  const since = last ? Date.parse(last.startedAt) + last.durationMs : unit.status.since;
  const state = (current: string, message?: string): State => ({ current, message, since });
  const settled = { isBehind: false, isMidHook: false };
  const said = { current: unit.status.state, message: unit.status.message, since: unit.status.since };

  const lost = snapshot.outage ?? (shown?.status?.agent?.state === 'lost' ? shown.status.agent : undefined);
  if (lost) return { ...settled, workload: state('unknown', lost.message), agent: state('lost', lost.message) };

  const facts = factsOf(snapshot, member, pod);
  const failure = shownFailure(unit, facts);
  const doing = pod && work(snapshot, member, facts, pod);
  if (
    failure &&
    (failure === unit.workloadFailure || nextStep(unit, { ...facts, action: undefined }).kind === 'wait')
  ) {
    return { ...settled, workload: state('error', hookFailed(failure.hook)), agent: state('idle') };
  }

  const job = runningJob(shown, unit);
  const live = job && shown?.status?.workload;
  const isMidHook = job !== undefined && snapshot.now - Date.parse(job.startedAt) >= statusLagMs;
  const isBehind = (!pod || doing !== undefined) && !(isMidHook && isHookName(job.hook));
  const latest = live ? state(live.state, live.message) : said;
  const workload = isBehind && latest.current === 'active' ? state('maintenance', catchingUp) : latest;
  if (!pod || (unit.told.pod !== facts.pod && !job && !failure)) {
    const cause = shown && verdictOf(shown);
    return { workload, agent: state('allocating', isFault(cause) ? cause.message : undefined), isBehind, isMidHook };
  }
  const action = facts.action && `running action ${app.actions[facts.action.action]?.name}`;
  const activity = doing ?? action ?? (job && `running ${job.hook}`);
  return { workload, agent: activity ? state('executing', activity) : state('idle'), isBehind, isMidHook };
}
