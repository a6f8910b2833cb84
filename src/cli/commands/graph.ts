import { graphOf } from '../../views/graph.ts';
import { summarise } from '../../views/status.ts';
import { readModel } from '../operations/status.ts';
import { mermaid } from '../terminal/mermaid.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function graph(options: Options): Promise<void> {
  const contents = await readModel(await openSession(options));
  say(mermaid(graphOf(summarise(contents))));
}
