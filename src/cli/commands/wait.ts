import { withAge } from '../../views/standing.ts';
import { parseTarget } from '../arguments/target.ts';
import { waitFor } from '../operations/wait.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function wait(options: Options & { timeout?: string }, names: string[]): Promise<void> {
  const targets = names.map((name) => parseTarget(name, ['statefulset', 'application', 'model', 'relation']));
  const session = await openSession(options);
  const since = Date.now();
  for (const { kind, name } of targets) {
    const subject = `${kind}/${name}`;
    const verdict = await waitFor(session, { kind, name }, { timeout: options.timeout, since });
    if (verdict.kind === 'stalled') throw new Error(`${subject} is stalled: ${withAge(verdict, Date.now())}`);
    say(`${subject} is ready: ${verdict.message}`);
  }
}
