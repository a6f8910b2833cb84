import { type LogQuery, readLogs } from '../operations/logs.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function logs(options: Options & LogQuery, names: string[]): Promise<void> {
  await readLogs(await openSession(options), names, options, ({ unit, text }) => say(`${unit} ${text}`));
}
