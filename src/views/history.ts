/** What a Unit's status tells of its hooks. */
import type { HookRun, Unit } from '../api/unit.ts';
import { isHookName } from '../lifecycle/status/activity.ts';

export type HistoryEntry = Omit<HookRun, 'outcome'> & { outcome: HookRun['outcome'] | 'running' };

/** The latest hooks, oldest first, and then the one that is running. */
export function historyOf(unit: Unit, now: number): HistoryEntry[] {
  const { history = [], running } = unit.status ?? {};
  if (!running) return history;
  const durationMs = Math.max(0, now - Date.parse(running.startedAt));
  return [...history, { ...running, durationMs, outcome: 'running' }];
}

/** Such as `failed (exit code 1)`. */
export function outcomeText({
  outcome,
  exitCode,
  cause,
}: Pick<HistoryEntry, 'outcome' | 'exitCode' | 'cause'>): string {
  const why = cause ?? (exitCode === undefined ? undefined : `exit code ${exitCode}`);
  return why ? `${outcome} (${why})` : outcome;
}

export const isPebbleHook = (hook: string): boolean => /-pebble-(ready|custom-notice|check-\w+)$/.test(hook);

export const isInError = (unit: Unit | undefined): boolean => unit?.status?.agent?.state === 'error';

/**
 * The hook that keeps a unit in error. Undefined if the unit is not in error, or if so many actions have run since that
 * the hook has left the history.
 */
export function failedHookOf(unit: Unit): string | undefined {
  if (!isInError(unit)) return undefined;
  const runs = (unit.status?.history ?? []).filter(({ hook }) => isHookName(hook));
  // An ordinary hook that fails stops the others, so it can only be the last of them.
  const last = runs.findLast(({ hook }) => !isPebbleHook(hook));
  if (last?.outcome === 'failed') return last.hook;
  // Other hooks go on after a failed Pebble hook, and of those only `pebble-ready` puts the unit in error.
  return runs.findLast(({ hook, outcome }) => outcome === 'failed' && hook.endsWith('-pebble-ready'))?.hook;
}
