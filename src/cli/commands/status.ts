import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { pause } from '../../kube/backoff.ts';
import { applications, models, type Resource, relations, units } from '../../kube/resources.ts';
import { printData } from '../output.ts';
import { ifAllowed, noSuchModel, type Options, openSession, type Session } from '../session.ts';
import { type ModelContents, statusTables, summarise } from '../status-view.ts';
import { progress } from '../terminal.ts';

const redrawMs = 250;
const clearScreen = '\x1b[H\x1b[2J';

export async function contentsOf({ kube, namespace }: Session): Promise<ModelContents> {
  const [found, ...lists] = await Promise.all([
    ifAllowed(kube.get(models, { name: namespace }).then((model) => ({ model }))),
    kube.list(applications, { namespace }),
    kube.list(units, { namespace }),
    kube.list(relations, { namespace }),
  ]);
  if (found && !found.model && lists.flat().length === 0) throw noSuchModel(namespace);
  return { name: namespace, model: found?.model, applications: lists[0], units: lists[1], relations: lists[2] };
}

async function* changing({ kube, namespace }: Session, first: ModelContents): AsyncGenerator<ModelContents> {
  const [{ Cache }, { pino }] = await Promise.all([import('../../kube/cache.ts'), import('pino')]);
  const log = pino({ enabled: false });
  let changed = true;
  async function follow<T extends KubeObject>(resource: Resource<T>, scope: { namespace: string } | { name: string }) {
    const cache = new Cache(kube, resource, { log, ...scope });
    cache.onChange(() => {
      changed = true;
    });
    await cache.start();
    return cache;
  }
  const model = first.model && (await follow<Model>(models, { name: namespace }));
  const caches = await Promise.all([
    follow<Application>(applications, { namespace }),
    follow<Unit>(units, { namespace }),
    follow<Relation>(relations, { namespace }),
  ]);
  const warn = progress();
  for (const { signal } = new AbortController(); ; await pause(redrawMs, signal)) {
    if (!caches.every(({ healthy }) => healthy)) warn('the watch is broken, so this may be out of date; trying again');
    if (!changed) continue;
    changed = false;
    const contents = { applications: caches[0].list(), units: caches[1].list(), relations: caches[2].list() };
    yield { name: namespace, model: model?.list()[0], ...contents };
  }
}

export async function status(options: Options & { watch?: boolean }): Promise<void> {
  const session = await openSession(options);
  const first = await contentsOf(session);
  let shown = '';
  for await (const contents of options.watch ? changing(session, first) : [first]) {
    const summary = summarise(contents);
    const text = options.output ? JSON.stringify(summary) : statusTables(summary);
    if (text === shown) continue;
    const redraws = options.watch && !options.output && process.stdout.isTTY;
    if (redraws) process.stdout.write(clearScreen);
    else if (shown) process.stdout.write(options.output === 'yaml' ? '---\n' : '\n');
    if (options.output) printData(summary, options.output);
    else process.stdout.write(text);
    shown = text;
  }
}
