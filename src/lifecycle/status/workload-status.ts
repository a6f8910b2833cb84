/** A workload's status: what the charm sets, and what Juju sets around certain hooks. */
import { stalled, type Verdict, waiting } from '../../api/verdict.ts';
import type { Progress, WorkloadStatus } from '../../protocol/requests.ts';
import type { Task } from '../hooks/hook.ts';
import type { TimedStatus, UnitLedger } from '../ledger/ledger.ts';

const maintenance = (message: string): WorkloadStatus => ({ state: 'maintenance', message });

const hookOf = (task: Task): string | undefined => (task.kind === 'hook' ? task.hook.kind : undefined);

export function statusDuring(unit: UnitLedger, task: Task, progress: Progress = {}): WorkloadStatus {
  if (progress.status) return progress.status;
  if (hookOf(task) === 'install' && !unit.charmSetStatus) return maintenance('installing charm software');
  if (hookOf(task) === 'stop') return maintenance('stopping charm software');
  if (hookOf(task) === 'remove') return maintenance('cleaning up prior to charm deletion');
  return { state: unit.status.state, message: unit.status.message };
}

export function statusAfter(unit: UnitLedger, task: Task, progress: Progress): WorkloadStatus {
  if (hookOf(task) === 'start' && !unit.charmSetStatus && !progress.status) return { state: 'unknown', message: '' };
  if (hookOf(task) === 'stop') return maintenance('');
  if (hookOf(task) === 'remove') return { state: 'terminated', message: '' };
  return statusDuring(unit, task, progress);
}

/** Adds the time at which the state last changed; a new message does not count. Returns `before` if nothing changed. */
export function timed(before: TimedStatus | undefined, { state, message }: WorkloadStatus, now: number): TimedStatus {
  if (before?.state !== state) return { state, message, since: now };
  return before.message === message ? before : { ...before, message };
}

const bySeverity = ['error', 'blocked', 'maintenance', 'waiting', 'active', 'terminated', 'unknown'];

/** What the leader has set, or else the worst of the units'. */
export function applicationStatus(said: WorkloadStatus | undefined, units: WorkloadStatus[]): WorkloadStatus {
  const [worst] = units.toSorted((a, b) => bySeverity.indexOf(a.state) - bySeverity.indexOf(b.state));
  const { state, message } = said ?? worst ?? { state: 'unknown', message: '' };
  return { state, message };
}

const blockedUntilStalledMs = 10 * 60_000;

export const inWords = ({ state, message }: WorkloadStatus): string => `${state}${message && `: ${message}`}`;

/** The verdict for a charm that says it is blocked, waiting or in maintenance. Undefined for any other state. */
export function charmVerdict(status: TimedStatus, now: number): Verdict | undefined {
  const said = inWords(status);
  if (status.state === 'blocked') {
    const stallsAt = status.since + blockedUntilStalledMs;
    return now >= stallsAt ? stalled('Blocked', said) : waiting('Blocked', said, stallsAt);
  }
  if (status.state === 'waiting') return waiting('Waiting', said);
  return status.state === 'maintenance' ? waiting('Maintenance', said) : undefined;
}
