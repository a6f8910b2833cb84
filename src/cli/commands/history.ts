import { formatDuration } from '../../api/quantities.ts';
import { type HistoryEntry, historyOf, outcomeText } from '../../views/history.ts';
import { findUnit } from '../cluster/session.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { type Cell, table } from '../terminal/terminal.ts';

const colours = { succeeded: 'green', failed: 'red', skipped: 'yellow', running: 'yellow' } as const;

const row = ({ startedAt, hook, relation, remoteUnit, durationMs, ...ending }: HistoryEntry): Cell[] => [
  startedAt,
  hook,
  String(relation ?? ''),
  remoteUnit ?? '',
  formatDuration(durationMs),
  { text: outcomeText(ending), colour: colours[ending.outcome] },
];

export async function history(options: Options, name: string): Promise<void> {
  const runs = historyOf(await findUnit(await openSession(options), name), Date.now());
  if (options.output) printData(runs, options.output);
  else process.stdout.write(table(['Started', 'Hook', 'Relation', 'Remote', 'Took', 'Outcome'], runs.map(row)));
}
