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
  /** As in a unit's history. */
  name: string;
  since: number;
  /** As `shownAge` gives it. */
  ageMs: number;
  fetching?: Fetching;
}

/** From here on a job is shown with its duration, and may be interrupted. */
export const slowMs = 10_000;

/** On a busy node `update-status` can be slow every time, and Ready must not flap with it. */
const slowRoutineMs = 30_000;

const [minute, hour] = [60_000, 3_600_000];

/** Each new value costs a write of status, so the steps grow. */
export function shownAge(ms: number): number {
  const step = ms < 30_000 ? slowMs : ms < 2 * minute ? 30_000 : ms < 2 * hour ? minute : hour;
  return Math.max(0, ms - (ms % step));
}

/** These come for ever, and a settled model must stay silent. */
export const isRoutine = (task: Task): boolean =>
  task.kind === 'exec' || (task.kind === 'hook' && task.hook.kind === 'update-status');

export const isHookName = (name: string): boolean => name !== 'juju-exec' && !name.startsWith('action ');

export const describeActivity = ({ name, ageMs }: Activity): string =>
  `running ${name}${ageMs >= slowMs ? ` for ${formatAge(ageMs)}` : ''}`;

function fetchVerdict({ name, ageMs, fetching }: Activity): Verdict | undefined {
  if (!fetching || (fetching.problem === undefined && ageMs < slowMs)) return undefined;
  const { what, problem } = fetching;
  const waits = `${name} ${ageMs >= slowMs ? `has waited ${formatAge(ageMs)}` : 'waits'} for ${what}`;
  const why = problem === undefined ? 'is still downloading' : `cannot be fetched: ${problem}`;
  const next = 'it is tried until it comes, so check its source, or name another in the spec';
  return waiting(what === 'its charm' ? 'CharmUnavailable' : 'ResourceUnavailable', `${waits}, which ${why}; ${next}`);
}

/** `unit` is the name that people type, and `object` that of its Unit. */
export function withActivity(verdict: Verdict, activity: Activity, unit: string, object: string): Verdict {
  const fetch = fetchVerdict(activity);
  if (!fetch && activity.ageMs < slowMs) return verdict;
  const running = describeActivity(activity);
  // An action or a command is somebody's own request, and is no fault while it holds no hook up.
  const mayLast = activity.name === 'update-status' ? activity.ageMs < slowRoutineMs : !isHookName(activity.name);
  if (verdict.kind === 'ready' && mayLast) return { ...verdict, message: `${verdict.message}; ${running}` };

  const end = `hookline interrupt ${unit}, or annotate Unit ${object} with ${annotations.interrupt}=retry`;
  const own = fetch ?? waiting('HookRunning', `${running}; if it hangs, end it with ${end}`);
  if (verdict.kind === 'ready' || hasTrait(verdict, 'vague')) return own;
  return { ...verdict, message: `${verdict.message}; ${own.message}` };
}
