/** Models of simulated units under the installed operator, with two units that pass a counter back and forth. */
import { setTimeout as sleep } from 'node:timers/promises';
import { applications } from '../src/kube/resources.ts';
import type { Job } from '../src/protocol/job.ts';
import type { Effects } from '../src/protocol/requests.ts';
import { BenchModel, kube, range } from './cluster.ts';
import { median } from './figure.ts';
import type { Behaviour, SimulatedAgent } from './simulated-agent.ts';
import { SimulatedNode, simulated } from './simulated-node.ts';

const unitsPerModel = 100;
const hops = 1000;
/** Long enough for the last statuses to be written, and for idle agents to renew their connections. */
const settleMs = 20_000;
const requirer = { metadata: { requires: { db: 'sql' } } };
const provider = { metadata: { provides: { db: 'sql' } } };

const write = ({ env }: Job, key: string, value: string): Effects => ({
  relations: [{ id: Number(env.JUJU_RELATION_ID?.split(':')[1]), unit: [[key, value]] }],
});

/** Two related units that pass a counter back and forth, starting at a change of config. */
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

export class SimulatedFleet implements AsyncDisposable {
  /** The agents that have been answered again after a failure. */
  readonly recovered = new Set<SimulatedAgent>();
  /** How many `leader-elected` hooks have run. */
  elections = 0;
  readonly #node = new SimulatedNode();
  readonly #rally = new Rally();
  readonly #models: BenchModel[] = [];

  get size(): number {
    return this.#node.agents.length;
  }

  async growTo(units: number): Promise<void> {
    if (this.size === 0) await this.#addPlayers();
    while (this.size < units) await this.#addModel();
    await sleep(settleMs);
  }

  async medianHopMs(): Promise<number> {
    const times = await this.#rally.play(this.#models[0]?.name ?? '');
    return median(times.slice(1).map((at, index) => at - Number(times[index])));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#node.stop();
    await Promise.all(this.#models.map((model) => model.discard()));
  }

  async #addPlayers(): Promise<void> {
    const model = await this.#newModel();
    const players = [model.application('ping', requirer, simulated), model.application('pong', provider, simulated)];
    await Promise.all([
      model.deploy(players, [model.relation('ping', 'pong')]),
      this.#runPods(model, 2, this.#rally.runHook),
    ]);
  }

  /** Five pairs of related applications, with 19 units on one side and one on the other. */
  async #addModel(): Promise<void> {
    const model = await this.#newModel();
    const runHook = (job: Job) =>
      job.env.JUJU_HOOK_NAME?.endsWith('-created') ? write(job, 'cert', 'x'.repeat(1000)) : {};
    const apps = range(5).flatMap((n) => [
      model.application(`web${n}`, requirer, { ...simulated, scale: 19 }),
      model.application(`sql${n}`, provider, simulated),
    ]);
    const related = range(5).map((n) => model.relation(`web${n}`, `sql${n}`));
    await Promise.all([model.deploy(apps, related), this.#runPods(model, unitsPerModel, runHook)]);
  }

  async #newModel(): Promise<BenchModel> {
    const model = await BenchModel.create();
    this.#models.push(model);
    return model;
  }

  #runPods(model: BenchModel, count: number, charm: Behaviour['runHook']): Promise<void> {
    return this.#node.runPods(model.name, count, {
      runHook: (job) => {
        if (job.env.JUJU_HOOK_NAME === 'leader-elected') this.elections++;
        return charm(job);
      },
      onRecovered: (agent) => void this.recovered.add(agent),
    });
  }
}
