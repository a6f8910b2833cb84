/** What a running job adds to its unit's verdict. A slow hook looks just like one that hangs, so neither stalls. */

import { annotations } from '../../api/names.ts';
import { formatAge } from '../../api/quantities.ts';
import { hasTrait } from '../../api/reasons.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';
import type { Task } from '../hooks/hook.ts';

/** What the operator is fetching for a job, and why its last try failed. */
export interface Fetching {
  what: 'its charm' | `resource ${string}`;
  problem?: string;
}

export interface Activity {
  /** The job's name, as a unit's history shows it. */
  name: string;
  since: number;
  /** How long it has run, rounded by `shownAge`. */
  ageMs: number;
  fetching?: Fetching;
  /** It runs on a person's terminal. */
  attended?: boolean;
}

/** How many jobs a unit's history holds. */
export const historyLength = 30;

/** A job that has run this long is shown with its duration, and may be interrupted. */
export const slowMs = 10_000;

/**
 * How long `update-status` may run before its unit stops being Ready. On a busy node it is often slow, and Ready must
 * not flap.
 */
const slowRoutineMs = 30_000;

const [minute, hour] = [60_000, 3_600_000];

/** Rounds a job's age down for status. The steps grow with the age, because each new value costs a status write. */
export function shownAge(ms: number): number {
  const step = ms < 30_000 ? slowMs : ms < 2 * minute ? 30_000 : ms < 2 * hour ? minute : hour;
  return Math.max(0, ms - (ms % step));
}

/** Whether a job recurs even in a settled model. Such a job is not recorded unless it changes something. */
export const isRoutine = (task: Task): boolean =>
  task.kind === 'exec' || (task.kind === 'hook' && task.hook.kind === 'update-status');

export const isHookName = (name: string): boolean => name !== 'juju-exec' && !name.startsWith('action ');

export const describeActivity = ({ name, ageMs, attended }: Activity): string =>
  `${attended ? 'a person is holding' : 'running'} ${name}${ageMs >= slowMs ? ` for ${formatAge(ageMs)}` : ''}`;

function fetchVerdict({ name, ageMs, fetching }: Activity): Verdict | undefined {
  if (!fetching || (fetching.problem === undefined && ageMs < slowMs)) return undefined;
  const { what, problem } = fetching;
  const waits = `${name} ${ageMs >= slowMs ? `has waited ${formatAge(ageMs)}` : 'waits'} for ${what}`;
  const why = problem === undefined ? 'is still downloading' : `cannot be fetched: ${problem}`;
  const next = 'it is tried until it comes, so check its source, or name another in the spec';
  return waiting(what === 'its charm' ? 'CharmUnavailable' : 'ResourceUnavailable', `${waits}, which ${why}; ${next}`);
}

/**
 * Adds a slow job to its unit's verdict. `unit` is the name that people type, and `object` is the Unit object's name.
 */
export function withActivity(verdict: Verdict, activity: Activity, unit: string, object: string): Verdict {
  const fetch = fetchVerdict(activity);
  if (!fetch && !activity.attended && activity.ageMs < slowMs) return verdict;
  const running = describeActivity(activity);
  // A slow action or command leaves a Ready unit Ready: somebody asked for it, and no hook is waiting behind it.
  const mayLast = activity.name === 'update-status' ? activity.ageMs < slowRoutineMs : !isHookName(activity.name);
  if (verdict.kind === 'ready' && mayLast) return { ...verdict, message: `${verdict.message}; ${running}` };

  const end = `hookline interrupt ${unit}, or annotate Unit ${object} with ${annotations.interrupt}=retry`;
  const own = activity.attended
    ? waiting('HookHeld', `${running} on a terminal; to take the unit back, use ${end}`)
    : (fetch ?? waiting('HookRunning', `${running}; if it hangs, end it with ${end}`));
  if (verdict.kind === 'ready' || hasTrait(verdict, 'vague')) return own;
  return { ...verdict, message: `${verdict.message}; ${own.message}` };
}
