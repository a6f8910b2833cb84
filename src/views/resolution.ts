/** What the statuses of a Unit and its Application show of a failed hook that somebody has asked to retry or skip. */
import type { Application } from '../api/application.ts';
import type { HookRun, Unit } from '../api/unit.ts';
import { verdictOf } from '../api/verdict.ts';
import { isHookName, slowMs } from '../lifecycle/status/activity.ts';

/** The runs of a hook that `after` has in its history and `before` has not. With no name, those of any hook. */
export function runsSince(before: Unit, after: Unit | undefined, hook: string | undefined): HookRun[] {
  const runs = (unit: Unit | undefined) =>
    (unit?.status?.history ?? []).filter((run) => (hook === undefined ? isHookName(run.hook) : run.hook === hook));
  const since = runs(before).at(-1)?.startedAt ?? '';
  return runs(after).filter(({ startedAt }) => startedAt > since);
}

/** Whether a unit that is not Ready has been in one job for so long that it may hang. A download is not counted. */
export function mayHang(unit: Unit, now: number): boolean {
  const { kind, reason } = verdictOf(unit);
  if (kind === 'ready' || reason === 'CharmUnavailable' || reason === 'ResourceUnavailable') return false;
  return reason === 'HookRunning' || now - Date.parse(unit.status?.running?.startedAt ?? '') >= slowMs;
}

/** Whether an Application reports a failed hook that none of these units accounts for, so that its status lags. */
export function reportsOldFailure(app: Application, units: Unit[]): boolean {
  const reported = verdictOf(app);
  if (reported.reason !== 'HookFailed') return false;
  return !units
    .map(verdictOf)
    .some(({ kind, reason }) => reason === 'HookFailed' && (kind === 'stalled' || reported.kind !== 'stalled'));
}
