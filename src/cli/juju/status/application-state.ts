/** An application's status and units, as Juju has them. No I/O. */
import type { Application } from '../../../api/application.ts';
import { isCharmsWord, isFault, verdictOf } from '../../../api/verdict.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { unitNumbers } from '../../../lifecycle/scaling/roster.ts';
import { applicationStatus } from '../../../lifecycle/status/workload-status.ts';
import type { WorkloadStatus } from '../../../protocol/requests.ts';
import type { Snapshot } from './snapshot.ts';
import { catchingUp, hasEditPending, type Member, type State, type UnitState } from './unit-state.ts';

export function membersOf({ ledgers }: Snapshot, object: Application, app: ApplicationLedger): Member[] {
  const units = unitNumbers(app).flatMap((number) => ledgers.unit(applicationKey(app), number) ?? []);
  return units.map((unit) => ({ object, app, unit }));
}

export const leads = ({ app, unit }: Member): boolean =>
  app.leader?.unit === unit.number && app.leader.incarnation === unit.incarnation;

/** For what is wrong outside the charm, such as a refused spec or an image that cannot be pulled. */
export function faultState(snapshot: Snapshot, object: Application): State | undefined {
  const verdict = verdictOf(object);
  const isOthers = isCharmsWord(verdict) || ['HookFailed', 'DependencyStalled'].includes(verdict.reason);
  if (!isFault(verdict) || isOthers) return undefined;
  return { current: verdict.kind === 'stalled' ? 'error' : 'waiting', message: verdict.message, since: snapshot.now };
}

export function applicationState(
  snapshot: Snapshot,
  object: Application,
  app: ApplicationLedger,
  units: (Member & UnitState)[],
): State {
  const since =
    app.status?.since ??
    Math.max(Date.parse(object.metadata.creationTimestamp ?? '') || 0, ...units.map(({ workload }) => workload.since));
  if (snapshot.outage) return { current: 'unknown', message: snapshot.outage.message, since };
  const failed = units.find(({ workload }) => workload.current === 'error');
  if (failed) return { ...failed.workload, message: failed.workload.message?.replace(/ for \S+$/, '') };
  const fault = faultState(snapshot, object);
  if (fault?.current === 'error') return { ...fault, since };

  const said = units.some((one) => leads(one) && one.isMidHook) ? object.status?.workload : app.status;
  const workloads = units.map(({ workload }) => ({ state: workload.current, message: workload.message ?? '' }));
  const { state, message } = applicationStatus(said as WorkloadStatus | undefined, workloads as WorkloadStatus[]);
  const isBehind =
    units.length !== object.spec.scale || units.some((one) => one.isBehind) || hasEditPending(snapshot, object, app);
  if (!isBehind || !['active', 'unknown'].includes(state)) return { current: state, message, since };
  return { current: 'waiting', message: fault?.message ?? catchingUp, since };
}
