/** Answers the page's questions from the caches. Only a panel's details and hooks' logs take a request. */
import { LRUCache } from 'lru-cache';
import { HttpError } from '../../api/http-error.ts';
import type { Answer, Question } from '../../dashboard/questions.ts';
import { graphOf } from '../../views/graph.ts';
import { type Layout, layoutOf } from '../../views/graph-layout.ts';
import { historyOf } from '../../views/history.ts';
import { jujuName } from '../../views/names.ts';
import { overviewOf } from '../../views/overview.ts';
import { type ModelContents, summarise } from '../../views/status.ts';
import { lanesOf, runAt } from '../../views/timeline.ts';
import type { Session } from '../cluster/session.ts';
import { DetailsReader } from './details.ts';
import { HookLogs } from './hook-logs.ts';
import type { VisibleModels } from './visible-models.ts';

type Parameter = (name: string) => string;
type Answers = { [Name in Question]: (parameter: Parameter) => Promise<Answer<Name>> };

export function answersFrom(session: Session, models: VisibleModels): Answers {
  const layouts = new LRUCache<string, Layout>({ max: 20, memoMethod: (shape) => layoutOf(JSON.parse(shape)) });
  const details = new DetailsReader(session);
  const logs = new HookLogs(session.kube);

  async function contentsOf(parameter: Parameter): Promise<ModelContents> {
    const contents = await models.find(parameter('model'));
    if (contents) return contents;
    throw new HttpError(404, `context ${session.kube.context} has no model ${parameter('model')} that you may see`);
  }

  return {
    overview: async () => ({ ...overviewOf(models.all()), connection: models.connection }),

    async model(parameter) {
      const summary = summarise(await contentsOf(parameter));
      const graph = graphOf(summary);
      const edges = graph.edges.map(({ ends }, index) => ({ ends, label: summary.relations[index]?.interface ?? '' }));
      return { summary, graph, layout: layouts.memo(JSON.stringify({ nodes: graph.nodes.length, edges })) };
    },

    async timeline(parameter) {
      return lanesOf((await contentsOf(parameter)).units, Date.now(), (unit) => logs.knownEarlierRuns(unit));
    },

    why: async (parameter) => details.explanation(await contentsOf(parameter), parameter('kind'), parameter('name')),

    application: async (parameter) => details.application(await contentsOf(parameter), parameter('name')),

    async output(parameter) {
      const contents = await contentsOf(parameter);
      const unit = contents.units.find((one) => jujuName(one) === parameter('unit'));
      if (!unit) throw new HttpError(404, `model ${contents.name} has no unit ${parameter('unit')}`);
      const [hook, at] = [parameter('hook'), parameter('at')];
      const run = runAt(historyOf(unit, Date.now()), hook, at) ?? runAt(await logs.earlierRuns(unit), hook, at);
      if (!run) throw new HttpError(404, `neither the history nor the log of ${jujuName(unit)} has this run any more`);
      return { run, ...(await logs.output(unit, run)) };
    },
  };
}
