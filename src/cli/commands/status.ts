import { summarise } from '../../views/status.ts';
import { readModel } from '../operations/status.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { statusTables } from '../terminal/status-tables.ts';

const clearScreen = '\x1b[H\x1b[2J';

export async function status(options: Options & { watch?: boolean }): Promise<void> {
  const session = await openSession(options);
  const first = await readModel(session);
  const redraws = options.watch && !options.output && process.stdout.isTTY;
  let shown = '';
  const states = options.watch ? (await import('../cluster/watching.ts')).watchModel(session, first) : [first];
  for await (const contents of states) {
    const summary = summarise(contents);
    // A change of ages alone redraws a screen, but prints nothing to a pipe.
    const essence = options.output ? JSON.stringify(summary) : statusTables(summary, redraws ? Date.now() : 0);
    if (essence === shown) continue;
    if (redraws) process.stdout.write(clearScreen);
    else if (shown) process.stdout.write(options.output === 'yaml' ? '---\n' : '\n');
    if (options.output) printData(summary, options.output);
    else process.stdout.write(statusTables(summary));
    shown = essence;
  }
}
