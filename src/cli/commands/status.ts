import { applications, models, relations, units } from '../../kube/resources.ts';
import { ifAllowed, noSuchModel, type Options, openSession, type Session } from '../cluster/session.ts';
import { outageOf } from '../status/standing.ts';
import { type ModelContents, statusTables, summarise } from '../status/view.ts';
import { printData } from '../terminal/output.ts';

const clearScreen = '\x1b[H\x1b[2J';

export async function contentsOf({ kube, namespace }: Session): Promise<ModelContents> {
  const [found, ...lists] = await Promise.all([
    ifAllowed(kube.get(models, { name: namespace }).then((model) => ({ model }))),
    kube.list(applications, { namespace }),
    kube.list(units, { namespace }),
    kube.list(relations, { namespace }),
  ]);
  if (found && !found.model && lists.flat().length === 0) throw noSuchModel(namespace);
  const outage = await outageOf(kube, [found?.model, ...lists.flat()]);
  const contents = { applications: lists[0], units: lists[1], relations: lists[2] };
  return { name: namespace, model: found?.model, ...contents, outage };
}

export async function status(options: Options & { watch?: boolean }): Promise<void> {
  const session = await openSession(options);
  const first = await contentsOf(session);
  const redraws = options.watch && !options.output && process.stdout.isTTY;
  let shown = '';
  const states = options.watch ? (await import('../cluster/watching.ts')).changing(session, first) : [first];
  for await (const contents of states) {
    const summary = summarise(contents);
    // Ages move on a screen, but are no reason to add to a log.
    const essence = options.output ? JSON.stringify(summary) : statusTables(summary, redraws ? Date.now() : 0);
    if (essence === shown) continue;
    if (redraws) process.stdout.write(clearScreen);
    else if (shown) process.stdout.write(options.output === 'yaml' ? '---\n' : '\n');
    if (options.output) printData(summary, options.output);
    else process.stdout.write(statusTables(summary));
    shown = essence;
  }
}
