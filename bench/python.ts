/** An `ops` charm with the usual libraries, beside the same charm with `warmStart: false`. */
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { scratchDir } from '../scripts/image/layer.ts';
import type { Application } from '../src/api/application.ts';
import { sha256 } from '../src/api/digest.ts';
import { packFolder } from '../src/charm/archive.ts';
import { applications } from '../src/kube/resources.ts';
import { BenchModel, inPod, kube, range } from './cluster.ts';
import { type Figure, median } from './figure.ts';
import { pythonLibraries } from './python-libraries.ts';

const deploys = 3;
const hooks = 21;

/** With no bytecode, as none that a packed charm holds is valid once it is unpacked. */
async function packed(): Promise<Buffer> {
  using folder = scratchDir();
  cpSync(join(import.meta.dirname, 'python-charm'), folder.path, { recursive: true });
  const filter = (path: string) => basename(path) !== '__pycache__';
  cpSync(await pythonLibraries(), join(folder.path, 'venv'), { recursive: true, filter });
  return await packFolder(folder.path);
}

type Source = { url: string; sha256: string };

const application = (model: BenchModel, name: string, source: Source, warmStart: boolean): Application =>
  model.application(name, {}, { charm: { ...source, warmStart } });

async function deployPair(charm: Source, warmStart: boolean): Promise<number> {
  await using model = await BenchModel.create();
  const pair = ['web', 'ca'].map((name) => application(model, name, charm, warmStart));
  return await model.deploy(pair, [model.relation('web:issuer', 'ca:signer')]);
}

/** An application's only unit, whose log says how long each hook took. */
class Unit {
  readonly #app: { namespace: string; name: string };
  #ended: AsyncIterator<string> | undefined;
  #round = 0;

  constructor(model: BenchModel, name: string) {
    this.#app = { namespace: model.name, name };
  }

  get #pod() {
    return { ...this.#app, name: `${this.#app.name}-0` };
  }

  /** The milliseconds that one `config-changed` takes. */
  async hook(): Promise<number> {
    if (!this.#ended) {
      const input = await kube.logs(this.#pod, { container: 'charm', follow: true, tailLines: 0 });
      this.#ended = createInterface({ input })[Symbol.asyncIterator]();
    }
    await kube.patch(applications, this.#app, { spec: { config: { round: ++this.#round } } });
    for (let line = await this.#ended.next(); !line.done; line = await this.#ended.next()) {
      const [, outcome, ms] = / config-changed agent: ended outcome=(\w+) .*duration=(\d+)ms/.exec(line.value) ?? [];
      if (outcome === 'succeeded') return Number(ms);
      if (outcome) break;
    }
    throw new Error(`cannot measure a hook of ${this.#app.name}: it did not succeed`);
  }

  /** In MiB, over five hooks. The charm is touched first, so that they include the making of a warm process. */
  async peakMemory(): Promise<number> {
    const shell = (script: string) => inPod(this.#pod, 'charm', ['sh', '-c', script]);
    const charm = '/var/lib/juju/agents/*/charm';
    await shell(`touch ${charm}/src/charm.py`);
    const peak = shell(`exec python3 ${charm}/peak_memory.py`);
    await shell('until [ -e /tmp/sampling ]; do sleep 0.05; done');
    for (const _ of range(5)) await this.hook();
    await shell('touch /tmp/done');
    return Number(await peak) / 1024;
  }
}

const beside = (value: number, plain: number, unit: string) => ({
  value,
  unit,
  floor: { what: 'the plain way', value: plain },
});

/** Takes samples of the two in turns, so that both run under the same load. */
async function inTurns(count: number, sample: (warm: boolean) => Promise<number>): Promise<[number, number]> {
  const [warm, plain]: [number[], number[]] = [[], []];
  for (const _ of range(count)) {
    plain.push(await sample(false));
    warm.push(await sample(true));
  }
  return [median(warm), median(plain)];
}

async function* oneUnit(charm: Source): AsyncGenerator<Figure> {
  await using model = await BenchModel.create();
  await model.deploy([application(model, 'warm', charm, true), application(model, 'plain', charm, false)]);
  const [warm, plain] = [new Unit(model, 'warm'), new Unit(model, 'plain')];
  const times = await inTurns(hooks, (isWarm) => (isWarm ? warm : plain).hook());
  yield { measure: 'A Python hook, median', target: 0.2, ...beside(...times, 'ms') };
  const peaks = await inTurns(1, (isWarm) => (isWarm ? warm : plain).peakMemory());
  yield { measure: "Its unit's peak memory", target: 1.3, ...beside(...peaks, 'MiB') };
}

export async function* measure(): AsyncGenerator<Figure> {
  const bytes = await packed();
  await using server = createServer((_, response) => response.end(bytes));
  await once(server.listen(0, process.env.HOOKLINE_NODE_IP), 'listening');
  const { address, port } = server.address() as AddressInfo;
  const charm = { url: `http://${address}:${port}/bench.charm`, sha256: sha256(bytes) };
  yield* oneUnit(charm);
  const times = await inTurns(deploys, (warm) => deployPair(charm, warm));
  yield { measure: 'Apply to Ready, two related Python charms', target: 0.4, ...beside(...times, 's') };
}
