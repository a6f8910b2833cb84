import type { HookRun } from '../../api/unit.ts';
import { printData } from '../output.ts';
import { findUnit, type Options, openSession } from '../session.ts';
import { type Cell, table } from '../terminal.ts';

const colours = { succeeded: 'green', failed: 'red', skipped: 'yellow' } as const;

function outcomeCell({ outcome, exitCode, cause }: Pick<HookRun, 'outcome' | 'exitCode' | 'cause'>): Cell {
  const why = cause ?? (exitCode === undefined ? undefined : `exit code ${exitCode}`);
  return { text: why ? `${outcome} (${why})` : outcome, colour: colours[outcome] };
}

const row = ({ startedAt, hook, relation, remoteUnit, durationMs, ...ending }: HookRun): Cell[] => [
  startedAt,
  hook,
  String(relation ?? ''),
  remoteUnit ?? '',
  durationMs < 1000 ? `${durationMs}ms` : `${(durationMs / 1000).toFixed(1)}s`,
  outcomeCell(ending),
];

export async function history(options: Options, name: string): Promise<void> {
  const runs = (await findUnit(await openSession(options), name)).status?.history ?? [];
  if (options.output) printData(runs, options.output);
  else process.stdout.write(table(['Started', 'Hook', 'Relation', 'Remote', 'Took', 'Outcome'], runs.map(row)));
}
