// People's slips, one after another, while the operator is killed. The seed fixes the steps.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { verdictOf } from '../../src/api/verdict.ts';
import { applications, claims, pods, units } from '../../src/kube/resources.ts';
import { until } from './cluster.ts';
import { actAsDatabase, dataOf, readData } from './database.ts';
import { loseState } from './lost-state.ts';
import { sql, type TestModel, web, withStore } from './model.ts';
import { keepRunning, Replicas } from './replicas.ts';

const slips = [
  'delete claim',
  'delete application ledger',
  'delete unit ledger',
  'delete model ledger',
  'delete values',
  'delete Application',
  'scale to 0',
  'kill hook',
] as const;

const lostByName: Record<string, RegExp> = {
  'delete application ledger': /^application\.\w+\.db\./,
  'delete unit ledger': /^unit\.\w+\.db\.\w+\.0$/,
  'delete model ledger': /^model\./,
  'delete values': /^value\.\w+\.db\./,
};

const aManner = fc.record({
  signal: fc.constantFrom<NodeJS.Signals | undefined>(undefined, 'SIGKILL', 'SIGTERM'),
  number: fc.nat(1),
  /** Otherwise the next slip comes on top of this one's repair. */
  settles: fc.boolean(),
});
type Step = (typeof aManner extends fc.Arbitrary<infer T> ? T : never) & { slip: (typeof slips)[number] };

const dbUnits = ['db/0', 'db/1'];

class Slips {
  readonly #replicas: Replicas;
  readonly #model: TestModel;
  readonly #marks = new Map<string, Awaited<ReturnType<typeof dataOf>>>();
  /** What units that read Ready had in their file, where it was not their mark. */
  readonly #wronglyReady: string[] = [];
  #looks = 0;
  #count = 0;

  constructor(replicas: Replicas, model: TestModel) {
    this.#replicas = replicas;
    this.#model = model;
  }

  async deploy(): Promise<void> {
    const model = this.#model;
    actAsDatabase(model, 'db');
    await this.#apply(2);
    await model.apply(model.application('web', web), model.relation('web-db', ['web', 'db']));
    await model.ready();
    for (const unit of dbUnits) this.#marks.set(unit, await dataOf(model, unit));
    model.forget();
    model.on('db', /./, `data=$(set -eo pipefail; ${readData}); note data "$data"`);
  }

  /** Looks into each unit that reads Ready, until it is disposed of. */
  watch(): AsyncDisposable {
    let isOver = false;
    const look = async () => {
      for (const [unit, { file }] of this.#marks) {
        const object = await this.#model.find(units, unit.replace('/', '-'));
        if (!object || verdictOf(object).kind !== 'ready') continue;
        const pod = (await this.#model.podUids())[object.metadata.name];
        const ran = await this.#model.inPod(unit, ['sh', '-c', 'echo "has $(cat /data/file)"']).catch(() => undefined);
        const later = await this.#model.find(pods, object.metadata.name);
        // A Unit cannot follow its pod while no operator runs, so the pod must be ready too.
        const isServing = later?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
        if (!ran?.stdout || !isServing || later?.metadata.uid !== pod) continue;
        this.#looks++;
        if (ran.stdout !== `has ${file}\n`) this.#wronglyReady.push(`${unit} ${ran.stdout}`);
      }
      expect(isOver).toBe(true);
    };
    const looking = until(look, Infinity);
    return {
      async [Symbol.asyncDispose]() {
        isOver = true;
        await looking;
      },
    };
  }

  async take(step: Step): Promise<void> {
    const model = this.#model;
    const { slip, number, signal } = step;
    const strike = async () => signal && (await (await this.#replicas.active()).process.stop(signal));
    const replicas = (count: number) =>
      until(async () => expect((await model.get(applications, 'db')).status?.replicas).toBe(count));

    if (slip === 'delete claim') {
      const claim = (await model.list(claims)).find(({ metadata }) => metadata.name.endsWith(`db-${number}`));
      if (claim) await model.remove(claims, claim.metadata.name);
      await model.remove(pods, `db-${number}`);
      await strike();
    } else if (slip === 'delete Application' || slip === 'scale to 0') {
      await (slip === 'scale to 0' ? this.#apply(0) : model.remove(applications, 'db'));
      await strike();
      await (slip === 'scale to 0' ? replicas(0) : model.gone(applications, 'db'));
      await this.#apply(2);
      await replicas(2);
    } else if (slip === 'kill hook') {
      const hook = model.hold('db', 'config-changed');
      await this.#apply(2);
      await hook.reached;
      hook.release('kill -KILL $$');
      await strike();
    } else await this.#loseAndPutBack(lostByName[slip], strike);
    if (step.settles) await this.#settle();
  }

  async check(): Promise<string> {
    const model = this.#model;
    await this.#settle();
    const calls = model.calls.filter(({ notes }) => notes.data);
    for (const { unit, label, notes } of calls)
      expect(notes.data.split('\n'), `what ${unit} found in ${label}`).toEqual(
        Object.values(this.#marks.get(unit) ?? {}),
      );
    for (const [unit, mark] of this.#marks) expect(await dataOf(model, unit)).toEqual(mark);
    expect(this.#wronglyReady).toEqual([]);
    expect([calls.length, this.#looks]).not.toContain(0);
    return `${calls.length} hooks and ${this.#looks} looks into a Ready unit found its file and passwords`;
  }

  #apply(scale: number): Promise<void> {
    const spec = { scale, config: { title: `Title ${++this.#count}` }, removal: { storage: 'Release' } };
    return this.#model.apply(this.#model.application('db', withStore({ ...sql, options: web.options }), spec));
  }

  /** Ready must be said after the last slip, so it is asked of a new generation. */
  async #settle(): Promise<void> {
    await this.#apply(2);
    await this.#model.ready();
  }

  async #loseAndPutBack(names: RegExp, strike: () => Promise<unknown>): Promise<void> {
    const model = this.#model;
    const farewells = () => model.hooks('web/0').filter((hook) => /departed|broken/.test(hook)).length;
    // The client may have yet to hear the end of an earlier, real removal.
    await this.#settle();
    const before = farewells();
    await this.#apply(2);
    const putBack = await loseState(model, names, { stateNamespace: this.#replicas.shard.stateNamespace });
    await strike();
    await model.reaches(applications, 'db', { kind: 'stalled', message: 'hookline restore' });
    await putBack();
    await this.#settle();
    expect(farewells()).toBe(before);
  }
}

/** Each round makes every slip once, in an order of its own. */
export async function runSlips(seed: number, rounds: number): Promise<void> {
  await using replicas = await Replicas.create();
  using _ = await keepRunning(replicas);
  const run = new Slips(replicas, await replicas.shard.newModel({ updateStatusInterval: '24h' }));
  await run.deploy();
  const orders = await fc.sample(fc.shuffledSubarray([...slips], { minLength: slips.length }), {
    seed,
    numRuns: rounds,
  });
  const manners = await fc.sample(fc.noBias(aManner), { seed, numRuns: rounds * slips.length });
  const steps = orders.flat().map((slip, index) => ({ slip, ...manners[index] }));
  let taken = 0;
  try {
    await using _watch = run.watch();
    for (; taken < steps.length; taken++) await run.take(steps[taken]);
    console.log(`Seed ${seed}: after ${steps.length} slips, ${await run.check()}.`);
  } catch (cause) {
    const told = steps.slice(0, taken + 1).map((step) => JSON.stringify(step));
    throw new Error(`seed ${seed} went wrong; its steps:\n${told.join('\n')}`, { cause });
  }
}
