/** The operator under thousands of units. The API server and the operator are real; pods and agents are simulated. */
import { constants, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../src/kube/resources.ts';
import { inPod, kube, mebibytes, range } from './cluster.ts';
import { type Figure, median } from './figure.ts';
import { activeOperator, operatorPods, untilStarted } from './operator.ts';
import { SimulatedFleet } from './simulated-fleet.ts';

const restarts = 3;
/** Long enough for the reconcilers' first pass. */
const settleMs = 15_000;

async function peakMemory(): Promise<number> {
  const status = await inPod((await activeOperator()).metadata, 'operator', ['cat', '/proc/1/status']);
  return mebibytes(status, 'VmHWM');
}

const memory = (measure: string, value: number): Figure => ({ measure, value, unit: 'MiB', target: 512 });

/** Of both replicas at once, so that the next active one starts with nothing in its caches. */
async function restart(fleet: SimulatedFleet): Promise<{ first: number; all: number; peak: number }> {
  const replicas = await operatorPods();
  const began = performance.now();
  const untilServed = async (agents: number) => {
    while (fleet.recovered.size < agents) await sleep(20);
    return (performance.now() - began) / 1000;
  };
  fleet.recovered.clear();
  await Promise.all(replicas.map(({ metadata }) => kube.remove(pods, metadata)));
  const [first, all] = [await untilServed(1), await untilServed(fleet.size)];
  await untilStarted();
  await sleep(settleMs);
  return { first, all, peak: await peakMemory() };
}

async function* afterRestarts(fleet: SimulatedFleet): AsyncGenerator<Figure> {
  // Real agents have nodes of their own, and take no processor time from the operator.
  setPriority(constants.priority.PRIORITY_BELOW_NORMAL);
  Error.stackTraceLimit = 0;
  const { elections } = fleet;
  const runs = [];
  for (const _ of range(restarts)) runs.push(await restart(fleet));
  const [first, all] = [runs.map((run) => run.first), runs.map((run) => run.all)];
  yield {
    measure: 'From deleting both replicas to serving again, median',
    value: median(first),
    unit: 's',
    target: 15,
  };
  yield { measure: 'The same, until every agent has been served', value: median(all), unit: 's', target: 45 };
  yield { measure: `The same, worst of ${restarts}`, value: Math.max(...all), unit: 's' };
  yield { measure: 'Leaders moved by those restarts', value: fleet.elections - elections, unit: 'leaders', target: 0 };
  yield memory("Operator's peak memory after a restart, worst", Math.max(...runs.map(({ peak }) => peak)));
}

export async function* measure(share: number): AsyncGenerator<Figure> {
  await using fleet = new SimulatedFleet();
  await fleet.growTo(500 * share);
  const floor = { what: `the hop among ${fleet.size}`, value: await fleet.medianHopMs() };
  await fleet.growTo(5000 * share);
  const among = `${fleet.size} simulated units`;
  yield { measure: `Relation hop among ${among}`, value: await fleet.medianHopMs(), unit: 'ms', floor, target: 1.5 };
  yield memory(`Operator's peak memory with ${among}`, await peakMemory());
  yield* afterRestarts(fleet);
}
