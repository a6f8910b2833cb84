import { formatAge } from '../../api/quantities.ts';
import { type HistoryEntry, historyOf } from '../../views/history.ts';
import { findUnit } from '../cluster/session.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { type Cell, table } from '../terminal/terminal.ts';

const colours = { succeeded: 'green', failed: 'red', skipped: 'yellow', running: 'yellow' } as const;

function took(ms: number): string {
  if (ms >= 120_000) return formatAge(ms);
  return ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`;
}

function outcomeCell({ outcome, exitCode, cause }: Pick<HistoryEntry, 'outcome' | 'exitCode' | 'cause'>): Cell {
  const why = cause ?? (exitCode === undefined ? undefined : `exit code ${exitCode}`);
  return { text: why ? `${outcome} (${why})` : outcome, colour: colours[outcome] };
}

const row = ({ startedAt, hook, relation, remoteUnit, durationMs, ...ending }: HistoryEntry): Cell[] => [
  startedAt,
  hook,
  String(relation ?? ''),
  remoteUnit ?? '',
  took(durationMs),
  outcomeCell(ending),
];

export async function history(options: Options, name: string): Promise<void> {
  const runs = historyOf(await findUnit(await openSession(options), name), Date.now());
  if (options.output) printData(runs, options.output);
  else process.stdout.write(table(['Started', 'Hook', 'Relation', 'Remote', 'Took', 'Outcome'], runs.map(row)));
}
