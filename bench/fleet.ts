/** The operator under thousands of units. The API server and the operator are real; pods and agents are simulated. */
import { setTimeout as sleep } from 'node:timers/promises';
import { applications, pods } from '../src/kube/resources.ts';
import type { Job } from '../src/protocol/job.ts';
import type { Effects } from '../src/protocol/requests.ts';
import { BenchModel, inPod, kube, mebibytes, range } from './cluster.ts';
import { type Figure, median } from './figure.ts';
import { activeOperator, operatorPods } from './operator.ts';
import type { Behaviour, SimulatedAgent } from './simulated-agent.ts';
import { SimulatedNode, simulated } from './simulated-node.ts';

const unitsPerModel = 100;
const hops = 400;
const requirer = { metadata: { requires: { db: 'sql' } } };
const provider = { metadata: { provides: { db: 'sql' } } };

const write = ({ env }: Job, key: string, value: string): Effects => ({
  relations: [{ id: Number(env.JUJU_RELATION_ID?.split(':')[1]), unit: [[key, value]] }],
});

/** Two units that pass a counter back and forth. A change of config serves the ball. */
class Rally {
  #at: number[] = [];
  #done: PromiseWithResolvers<void> | undefined;
  #round = 0;

  runHook = (job: Job): Effects => {
    const isServe = job.env.JUJU_HOOK_NAME === 'config-changed' && job.snapshot.config.round === this.#round;
    if (!this.#done || !(isServe || job.env.JUJU_HOOK_NAME === 'db-relation-changed')) return {};
    if (this.#at.push(performance.now()) > hops) this.#done.resolve();
    const id = job.snapshot.relations[0]?.id ?? 0;
    return { relations: [{ id, unit: [['n', `${this.#round} ${this.#at.length}`]] }] };
  };

  /** Gives the time at which each hook ran. */
  async play(namespace: string): Promise<number[]> {
    this.#at = [];
    this.#done = Promise.withResolvers();
    await kube.patch(applications, { namespace, name: 'ping' }, { spec: { config: { round: ++this.#round } } });
    await this.#done.promise;
    this.#done = undefined;
    return this.#at;
  }
}

const medianGap = (times: number[]): number => median(times.slice(1).map((at, index) => at - Number(times[index])));

const peakMemory = async (): Promise<number> =>
  mebibytes(await inPod((await activeOperator()).metadata, 'operator', ['cat', '/proc/1/status']), 'VmHWM');

/** Five pairs of related applications, with 19 units on one side and one on the other. */
async function populate(model: BenchModel, node: SimulatedNode, onRecovered: Behaviour['onRecovered']): Promise<void> {
  const runHook = (job: Job) =>
    job.env.JUJU_HOOK_NAME?.endsWith('-created') ? write(job, 'cert', 'x'.repeat(1000)) : {};
  const apps = range(5).flatMap((n) => [
    model.application(`web${n}`, requirer, { ...simulated, scale: 19 }),
    model.application(`sql${n}`, provider, simulated),
  ]);
  const related = range(5).map((n) => model.relation(`web${n}`, `sql${n}`));
  await Promise.all([model.deploy(apps, related), node.runPods(model.name, unitsPerModel, { runHook, onRecovered })]);
}

export async function* measure(share: number): AsyncGenerator<Figure> {
  const units = 5000 * share;
  const models: BenchModel[] = [];
  const newModel = async () => models[models.push(await BenchModel.create()) - 1] as BenchModel;
  const node = new SimulatedNode();
  const recovered = new Set<SimulatedAgent>();
  const onRecovered = (agent: SimulatedAgent) => void recovered.add(agent);
  const growTo = async (count: number) => {
    while (node.agents.length < count) await populate(await newModel(), node, onRecovered);
    // The last statuses are still being written.
    await sleep(5000);
  };

  try {
    const [court, rally] = [await newModel(), new Rally()];
    const players = [court.application('ping', requirer, simulated), court.application('pong', provider, simulated)];
    await Promise.all([
      court.deploy(players, [court.relation('ping', 'pong')]),
      node.runPods(court.name, 2, { runHook: rally.runHook, onRecovered }),
    ]);

    await growTo(units / 10);
    const floor = { what: `the hop among ${node.agents.length}`, value: medianGap(await rally.play(court.name)) };
    await growTo(units);
    const among = `${node.agents.length} simulated units`;
    const value = medianGap(await rally.play(court.name));
    yield { measure: `Relation hop among ${among}`, value, unit: 'ms', floor, target: 1.5 };
    yield { measure: `Operator's peak memory with ${among}`, value: await peakMemory(), unit: 'MiB', target: 512 };

    // Both replicas, so that the new one starts with nothing in its caches.
    const replicas = await operatorPods();
    const began = performance.now();
    recovered.clear();
    await Promise.all(replicas.map(({ metadata }) => kube.remove(pods, metadata)));
    const firstAnswer = await secondsUntil(began, () => recovered.size > 0);
    const lastAnswer = await secondsUntil(began, () => recovered.size === node.agents.length);
    yield {
      measure: "From deleting both of the operator's pods to the first agent served",
      ...firstAnswer,
      target: 15,
    };
    yield { measure: "From deleting both of the operator's pods to every agent served", ...lastAnswer, target: 15 };
    yield { measure: "Operator's peak memory after that", value: await peakMemory(), unit: 'MiB', target: 512 };
  } finally {
    node.stop();
    await Promise.all(models.map((model) => model.discard()));
  }
}

async function secondsUntil(began: number, holds: () => boolean): Promise<Pick<Figure, 'value' | 'unit'>> {
  while (!holds()) await sleep(20);
  return { value: (performance.now() - began) / 1000, unit: 's' };
}
