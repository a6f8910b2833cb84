/** The hooks of several units on one axis of time, and what took longest. */
import { splitUnit } from '../api/names.ts';
import type { Unit } from '../api/unit.ts';
import { historyLength } from '../lifecycle/status/activity.ts';
import { type HistoryEntry, historyOf } from './history.ts';
import { byName, jujuName } from './names.ts';

export type Span = Pick<HistoryEntry, 'startedAt' | 'durationMs'>;

export interface Lane {
  unit: string;
  application: string;
  /** From the unit's creation to its first hook: scheduling, images, volumes and `waitFor`. */
  startup?: Span;
  runs: HistoryEntry[];
  /** Its first hooks are no longer known. */
  isCut: boolean;
}

export const startOf = ({ startedAt }: Span): number => Date.parse(startedAt);
export const endOf = (span: Span): number => startOf(span) + span.durationMs;

export const isHistoryFull = (unit: Unit): boolean => (unit.status?.history?.length ?? 0) >= historyLength;

/** Of all units together, so that a large model's page stays quick. */
const mostEarlierRuns = 5000;

/** `earlier` gives the runs that have left a unit's history, as far as they are known. */
export function lanesOf(units: Unit[], now: number, earlier: (unit: Unit) => HistoryEntry[]): Lane[] {
  const share = Math.ceil(mostEarlierRuns / units.filter(isHistoryFull).length);
  return units.toSorted(byName).map((unit) => {
    const runs = [...(isHistoryFull(unit) ? earlier(unit).slice(-share) : []), ...historyOf(unit, now)];
    const isCut = isHistoryFull(unit) && !runs.some(({ hook, outcome }) => hook === 'install' && outcome !== 'failed');
    const { name, creationTimestamp: startedAt = '' } = unit.metadata;
    // Negative for a Unit that a restore has made again.
    const durationMs = (runs[0] ? startOf(runs[0]) : now) - Date.parse(startedAt);
    const startup = !isCut && durationMs > 0 ? { startedAt, durationMs } : undefined;
    return { unit: jujuName(unit), application: splitUnit(name)?.application ?? name, startup, runs, isCut };
  });
}

/** A running hook's start is known only to the second, and by the operator's clock. */
const runningSlackMs = 2000;
/** Between a run's start in a history, and in a log. */
const loggedSlackMs = 20;

/** The run that began at `startedAt`. An address still finds it once it has ended, and once it has left the history. */
export function runAt(runs: HistoryEntry[], hook: string, startedAt: string): HistoryEntry | undefined {
  const distance = (run: Span) => Math.abs(startOf(run) - Date.parse(startedAt));
  const named = runs.filter((run) => run.hook === hook).sort((a, b) => distance(a) - distance(b));
  const [closest] = named;
  if (closest && distance(closest) <= loggedSlackMs) return closest;
  const wasRunning = !startedAt.includes('.');
  // Of several that are close, the longest is the one that somebody saw running.
  const close = named.filter((run) => wasRunning && distance(run) <= runningSlackMs);
  return close.sort((a, b) => b.durationMs - a.durationMs)[0];
}

/** A time in which something was going on, such as one deploy. */
export interface Burst {
  start: number;
  end: number;
}

const quietMs = 60_000;
/** A span that is longer counts only at its ends, or a hook that hangs for a day would squeeze out all else. */
const longestSpanMs = 30 * 60_000;

export function burstsOf(lanes: Lane[]): Burst[] {
  const spans = lanes.flatMap(({ startup, runs }): Span[] => (startup ? [startup, ...runs] : runs));
  const busy = spans.flatMap((span) => {
    const [start, end] = [startOf(span), endOf(span)];
    return span.durationMs > longestSpanMs ? [start, end].map((at) => ({ start: at, end: at })) : [{ start, end }];
  });
  const bursts: Burst[] = [];
  for (const one of busy.sort((a, b) => a.start - b.start)) {
    const last = bursts.at(-1);
    if (last && one.start - last.end <= quietMs) last.end = Math.max(last.end, one.end);
    else bursts.push(one);
  }
  return bursts;
}

/** The lanes with only what overlaps a burst. Those with nothing left are dropped. */
export function lanesWithin(lanes: Lane[], { start, end }: Burst): Lane[] {
  const overlaps = (span: Span) => startOf(span) <= end && endOf(span) >= start;
  return lanes
    .map(({ startup, runs, ...lane }) => ({
      ...lane,
      startup: startup && overlaps(startup) ? startup : undefined,
      runs: runs.filter(overlaps),
    }))
    .filter(({ startup, runs }) => startup || runs.length > 0);
}

/** Time as a share of the axis' width. All bursts have one scale, and the quiet between two has a fixed width. */
export interface Axis {
  /** Each burst, with the share at which it begins and the one at which its room ends. */
  sections: (Burst & { from: number; to: number })[];
  /** The time that the whole width would stand for. */
  widthMs: number;
  place(time: number): number;
}

export function axisOf(bursts: Burst[]): Axis {
  const busyMs = Math.max(
    1000,
    bursts.reduce((sum, { start, end }) => sum + end - start, 0),
  );
  // A burst of one quick hook still needs room for its label, and many of them must leave room for the rest.
  const leastMs = busyMs * Math.min(0.16, 1 / bursts.length);
  const breakMs = busyMs * Math.min(0.04, 0.25 / bursts.length);
  const rooms = bursts.map(({ start, end }) => Math.max((end - start) * 1.02, leastMs));
  const widthMs = rooms.reduce((sum, room) => sum + room + breakMs, -breakMs);
  let usedMs = 0;
  const sections = bursts.map((burst, index) => {
    const from = usedMs / widthMs;
    usedMs += (rooms[index] ?? 0) + breakMs;
    return { ...burst, from, to: (usedMs - breakMs) / widthMs };
  });
  function place(time: number): number {
    const section = sections.findLast(({ start }) => start <= time);
    return section ? section.from + (Math.min(time, section.end) - section.start) / widthMs : 0;
  }
  return { sections, widthMs, place };
}

export interface Cost {
  application: string;
  /** Undefined for the time before the first hook. */
  hook?: string;
  /** Of the unit that spent longest in it: how often it ran, for how long in all, and its longest run. */
  count: number;
  totalMs: number;
  longest: Span & { unit: string };
}

/**
 * What each hook cost each application, and the longest wait for a first hook, the dearest first. Units run side by
 * side, so only the slowest counts.
 */
export function costsOf(lanes: Lane[]): Cost[] {
  const spent = lanes.flatMap(({ unit, application, startup, runs }) =>
    [...(startup ? [{ ...startup, hook: undefined }] : []), ...runs].map((span) => ({ ...span, unit, application })),
  );
  const sum = (spans: Span[]) => spans.reduce((total, { durationMs }) => total + durationMs, 0);
  const groups = Map.groupBy(spent, ({ application, hook }) => hook && `${application}/${hook}`);
  const costs = [...groups.values()].map((spans): Cost => {
    const byUnit = [...Map.groupBy(spans, ({ unit }) => unit).values()];
    const slowest = byUnit.reduce((a, b) => (sum(b) > sum(a) ? b : a));
    const { application, hook, unit, startedAt, durationMs } = slowest.reduce((a, b) =>
      b.durationMs > a.durationMs ? b : a,
    );
    return {
      application,
      hook,
      count: slowest.length,
      totalMs: sum(slowest),
      longest: { unit, startedAt, durationMs },
    };
  });
  return costs.sort((a, b) => b.totalMs - a.totalMs);
}
