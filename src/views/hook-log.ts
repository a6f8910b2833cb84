/** The lines of a charm container's log. */
import type { HistoryEntry } from './history.ts';

export const levels = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

export interface HookLine {
  at: string;
  level: string;
  job: string;
  source: string;
  text: string;
}

export function parseHookLine(line: string): HookLine | undefined {
  const [, at = '', level, job = '', source = '', text = ''] =
    /^(\S+) ([A-Z]+) (\S+) (agent|juju-log|stdout|stderr): (.*)$/s.exec(line) ?? [];
  return level === undefined ? undefined : { at, level, job, source, text };
}

const isStart = ({ source, text }: HookLine): boolean => source === 'agent' && text === 'started';

export const isEnd = ({ source, text }: HookLine): boolean => source === 'agent' && text.startsWith('ended ');

/** The end of what a hook printed the last time that it failed. */
export function lastFailureOutput(log: string, hook: string, most = 15): string[] {
  const lines = log.split('\n').flatMap((line) => parseHookLine(line) ?? []);
  const own = lines.filter(({ job }) => job === hook);
  const end = own.findLastIndex(({ source, text }) => source === 'agent' && /^ended outcome=(?!succeeded)/.test(text));
  const before = own.slice(0, Math.max(end, 0));
  const start = before.findLastIndex(isStart);
  const output = before.slice(start + 1).filter(({ level }) => level !== 'DEBUG' && level !== 'TRACE');
  return output.slice(-most).map(({ text }) => text);
}

type Lines = AsyncIterable<string> | Iterable<string>;

export interface RunOutput {
  lines: HookLine[];
  /** How many earlier lines are left out. */
  omitted: number;
}

/** A run's last line is written just after its duration is taken. */
const endSlackMs = 1000;

/**
 * The last lines of one run, or none if this log does not have it. A run that has ended is found by its times, which
 * come from the same clock as the log's. One that is running is the last of its name to have started.
 */
export async function outputOf(run: HistoryEntry, log: Lines, most = 2000): Promise<RunOutput> {
  const job = run.hook.replace(/^action /, 'action/');
  const isRunning = run.outcome === 'running';
  const start = Date.parse(run.startedAt);
  let output: RunOutput = { lines: [], omitted: 0 };
  if (run.outcome === 'skipped') return output;
  for await (const text of log) {
    const line = parseHookLine(text);
    if (!line) continue;
    const at = Date.parse(line.at);
    if (!isRunning && at > start + run.durationMs + endSlackMs) break;
    if (line.job !== job || (!isRunning && at < start)) continue;
    if (isRunning && isStart(line)) output = { lines: [], omitted: 0 };
    if (output.lines.push(line) > most) {
      output.lines.shift();
      output.omitted++;
    }
    if (!isRunning && isEnd(line)) break;
  }
  return output;
}

/** The run that a line ends, unless a history would leave that out. A log does not say which relation it was about. */
function runEndedBy(line: HookLine, startedAt: string | undefined): HistoryEntry | undefined {
  const [, outcome, exit, duration, cause] =
    /^ended outcome=(succeeded|failed) exit=(\S+) duration=(\d+)ms(?: cause=(.*))?$/.exec(line.text) ?? [];
  const failed = outcome === 'failed';
  if (!outcome || line.job === 'juju-exec' || (line.job === 'update-status' && !failed)) return undefined;
  const durationMs = Number(duration);
  // Durations are rounded, and a run must not seem to start after its first line.
  const start = Math.min(Date.parse(line.at) - durationMs, Date.parse(startedAt ?? line.at));
  return {
    hook: line.job.replace(/^action\//, 'action '),
    startedAt: new Date(start).toISOString(),
    durationMs,
    outcome: failed ? 'failed' : 'succeeded',
    exitCode: failed && exit !== '-' ? Number(exit) : undefined,
    cause,
  };
}

/** The runs that ended after `after`, and no later than `until`. A log reaches further back than a Unit's history. */
export async function runsIn(log: Lines, after: number, until: number): Promise<HistoryEntry[]> {
  const runs: HistoryEntry[] = [];
  let started: HookLine | undefined;
  for await (const text of log) {
    const line = parseHookLine(text);
    if (line?.source !== 'agent') continue;
    const at = Date.parse(line.at);
    if (at > until) break;
    if (isStart(line)) started = line;
    if (!isEnd(line)) continue;
    const run = at > after && runEndedBy(line, started?.job === line.job ? started.at : undefined);
    if (run) runs.push(run);
    started = undefined;
  }
  return runs;
}
