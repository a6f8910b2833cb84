import { formatAge } from '../../api/quantities.ts';
import type { HookRun } from '../../api/unit.ts';
import { findUnit, type Options, openSession } from '../cluster/session.ts';
import { printData } from '../terminal/output.ts';
import { type Cell, table } from '../terminal/terminal.ts';

const colours = { succeeded: 'green', failed: 'red', skipped: 'yellow', running: 'yellow' } as const;

type Entry = Omit<HookRun, 'outcome'> & { outcome: keyof typeof colours };

function took(ms: number): string {
  if (ms >= 120_000) return formatAge(ms);
  return ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`;
}

function outcomeCell({ outcome, exitCode, cause }: Pick<Entry, 'outcome' | 'exitCode' | 'cause'>): Cell {
  const why = cause ?? (exitCode === undefined ? undefined : `exit code ${exitCode}`);
  return { text: why ? `${outcome} (${why})` : outcome, colour: colours[outcome] };
}

const row = ({ startedAt, hook, relation, remoteUnit, durationMs, ...ending }: Entry): Cell[] => [
  startedAt,
  hook,
  String(relation ?? ''),
  remoteUnit ?? '',
  took(durationMs),
  outcomeCell(ending),
];

export async function history(options: Options, name: string): Promise<void> {
  const { history = [], running } = (await findUnit(await openSession(options), name)).status ?? {};
  const runs: Entry[] = [...history];
  if (running)
    runs.push({ ...running, durationMs: Math.max(0, Date.now() - Date.parse(running.startedAt)), outcome: 'running' });
  if (options.output) printData(runs, options.output);
  else process.stdout.write(table(['Started', 'Hook', 'Relation', 'Remote', 'Took', 'Outcome'], runs.map(row)));
}
