/** What a hook costs, between two real pods that pass a counter back and forth over a relation. */
import { setTimeout as sleep } from 'node:timers/promises';
import { apiVersion } from '../src/api/names.ts';
import { units } from '../src/kube/resources.ts';
import { BenchModel, inPod, kube, mebibytes, range } from './cluster.ts';
import { type Figure, median, percentile } from './figure.ts';

const hops = 600;
const rounds = 3;

// The clock is read first and last, by a builtin. Both pods share the machine's clock.
const rally = `
began=$EPOCHREALTIME
case $JUJU_HOOK_NAME in
  update-status) echo >>/tmp/ticks ;;
  ball-relation-changed)
    n=$(relation-get n)
    if [[ $n && $(((n + 1) % ${hops + 1})) != 0 ]]; then relation-set n=$((n + 1)); fi
    if [[ $n ]]; then echo "$n $began $EPOCHREALTIME" >>/tmp/hops; fi ;;
esac`;

const toolCalls = `
for round in {1..1000}; do
  a=$EPOCHREALTIME; /bin/true >/dev/null; b=$EPOCHREALTIME; config-get round >/dev/null; echo "$a $b $EPOCHREALTIME"
done`;

const rowsOf = (printed: string): number[][] =>
  printed
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' ').map(Number));

class Pair {
  readonly #namespace: string;
  #rallies = 0;

  constructor(model: BenchModel) {
    this.#namespace = model.name;
  }

  bash(application: string, script: string): Promise<string> {
    return inPod({ namespace: this.#namespace, name: `${application}-0` }, 'charm', ['bash', '-c', script]);
  }

  inHook(application: string, script: string): Promise<string> {
    return inPod({ namespace: this.#namespace, name: `${application}-0` }, 'charm', ['/usr/bin/juju-exec', script]);
  }

  /** The milliseconds from each hook's exit to the start of the other side's. */
  async rally(): Promise<number[]> {
    const first = this.#rallies++ * (hops + 1);
    await this.inHook('ping', `relation-set -r $(relation-ids ball) n=${first}`);
    await this.bash('pong', `until grep -qs '^${first + hops} ' /tmp/hops; do sleep 0.5; done`);
    const logs = await Promise.all(['ping', 'pong'].map((application) => this.bash(application, 'cat /tmp/hops')));
    const hooks = new Map(rowsOf(logs.join('')).map(([n, began = 0, ended = 0]) => [n, { began, ended }]));
    return range(hops).map(
      (n) => 1000 * (Number(hooks.get(first + n + 1)?.began) - Number(hooks.get(first + n)?.ended)),
    );
  }

  /** Fills both sides' databags of another relation. */
  async load(bytes: number): Promise<void> {
    const value = `head -c ${bytes * 0.75} /dev/urandom | base64 -w0`;
    const script = `{ printf '{"cargo": "'; ${value}; printf '"}'; } | relation-set -r $(relation-ids cargo) --file -`;
    for (const application of ['ping', 'pong']) await this.inHook(application, script);
    for (const application of ['ping', 'pong']) await this.inHook(application, 'true');
  }
}

/** The milliseconds from the start of a small status write until a watch shows it. */
async function bareWrites(): Promise<number[]> {
  await using model = await BenchModel.create({ unserved: true });
  const scope = { namespace: model.name };
  const unit = await kube.create(units, { apiVersion, kind: 'Unit', metadata: { ...scope, name: 'floor-0' } });
  const signal = AbortSignal.timeout(600_000);
  const { resourceVersion = '' } = unit.metadata;
  const events = (await kube.watch(units, { ...scope, resourceVersion, timeoutSeconds: 600, signal }))[
    Symbol.asyncIterator
  ]();
  const samples: number[] = [];
  for (const n of range(300)) {
    const began = performance.now();
    const written = kube.replaceStatus(units, unit, { observedGeneration: n + 1 });
    while ((await events.next()).value?.type === 'BOOKMARK');
    samples.push(performance.now() - began);
    await written;
  }
  await events.return?.();
  return samples;
}

async function toolCall(pair: Pair): Promise<Figure> {
  const rows = rowsOf(await pair.inHook('ping', toolCalls));
  const ms = (from: number) => median(rows.map((row) => 1000 * (Number(row[from + 1]) - Number(row[from]))));
  return { measure: 'Hook tool call', value: ms(1), unit: 'ms', floor: { what: '/bin/true', value: ms(0) }, target: 2 };
}

/** Status is written a little after the hook that changed it. */
const statusCatchesUp = (): Promise<void> => sleep(3000);

async function* settled(model: BenchModel, pair: Pair): AsyncGenerator<Figure> {
  await statusCatchesUp();
  const before = model.writes().length;
  await pair.bash('ping', 'echo >/tmp/ticks; until (($(wc -l </tmp/ticks) > 3)); do sleep 1; done');
  await statusCatchesUp();
  const measure = 'API writes in a settled model, over three update-status hooks';
  yield { measure, value: model.writes().length - before, unit: 'writes', target: 0 };

  const agent = await pair.bash(
    'ping',
    'cat $(dirname $(grep -l "agent[.]cjs" /proc/[0-9]*/cmdline | head -1))/status',
  );
  yield { measure: 'Idle agent, anonymous memory', value: mebibytes(agent, 'RssAnon'), unit: 'MiB', target: 25 };
}

export async function* measure(): AsyncGenerator<Figure> {
  await using model = await BenchModel.create({ spec: { updateStatusInterval: '10s' } });
  const endpoints = { ball: 'ball', cargo: 'cargo' };
  await model.deploy(
    [
      model.application('ping', { metadata: { provides: endpoints }, script: rally }),
      model.application('pong', { metadata: { requires: endpoints }, script: rally }),
    ],
    [model.relation('ping:ball', 'pong'), model.relation('ping:cargo', 'pong')],
  );
  const pair = new Pair(model);
  yield await toolCall(pair);

  const before = model.writes().length;
  // Alternate the two, so that both run under the same load.
  const [samples, bare]: [number[], number[]] = [[], []];
  for (const _ of range(rounds)) {
    bare.push(...(await bareWrites()));
    samples.push(...(await pair.rally()));
    await statusCatchesUp();
  }
  const floor = { what: 'a bare write seen on a watch', value: median(bare) };
  const writes = (model.writes().length - before) / (rounds * (hops + 1));
  yield { measure: 'Relation hop, median', value: median(samples), unit: 'ms', floor, target: 4 };
  yield { measure: 'Relation hop, p99', value: percentile(samples, 0.99), unit: 'ms', floor };
  yield { measure: 'API writes per hook', value: writes, unit: 'writes', target: 2 };
  yield* settled(model, pair);

  await pair.load(1_600_000);
  const light = { what: 'the hop beside 1.6 MB', value: median(await pair.rally()) };
  await pair.load(16_000_000);
  const value = median(await pair.rally());
  yield { measure: 'Relation hop beside 16 MB of databags per unit', value, unit: 'ms', floor: light, target: 1.5 };
}
