/** The operator under thousands of units. The API server and the operator are real; pods and agents are simulated. */
import { constants, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../src/kube/resources.ts';
import { inPod, kube, mebibytes } from './cluster.ts';
import type { Figure } from './figure.ts';
import { activeOperator, operatorPods } from './operator.ts';
import { SimulatedFleet } from './simulated-fleet.ts';

async function peakMemory(measure: string): Promise<Figure> {
  const status = await inPod((await activeOperator()).metadata, 'operator', ['cat', '/proc/1/status']);
  return { measure, value: mebibytes(status, 'VmHWM'), unit: 'MiB', target: 512 };
}

/** Of both replicas at once, so that the next active one starts with nothing in its caches. */
async function* restart(fleet: SimulatedFleet): AsyncGenerator<Figure> {
  const replicas = await operatorPods();
  const [began, elections] = [performance.now(), fleet.elections];
  const untilServed = async (agents: number) => {
    while (fleet.recovered.size < agents) await sleep(20);
    return { value: (performance.now() - began) / 1000, unit: 's' };
  };
  // Real agents have nodes of their own, and take no processor time from the operator.
  setPriority(constants.priority.PRIORITY_BELOW_NORMAL);
  Error.stackTraceLimit = 0;
  fleet.recovered.clear();
  await Promise.all(replicas.map(({ metadata }) => kube.remove(pods, metadata)));
  yield { measure: 'From deleting both replicas to serving again', ...(await untilServed(1)), target: 15 };
  yield { measure: 'The same, until every agent has been served', ...(await untilServed(fleet.size)), target: 45 };
  yield { measure: 'Leaders moved by that restart', value: fleet.elections - elections, unit: 'leaders', target: 0 };
}

export async function* measure(share: number): AsyncGenerator<Figure> {
  await using fleet = new SimulatedFleet();
  await fleet.growTo(500 * share);
  const floor = { what: `the hop among ${fleet.size}`, value: await fleet.medianHopMs() };
  await fleet.growTo(5000 * share);
  const among = `${fleet.size} simulated units`;
  yield { measure: `Relation hop among ${among}`, value: await fleet.medianHopMs(), unit: 'ms', floor, target: 1.5 };
  yield await peakMemory(`Operator's peak memory with ${among}`);
  yield* restart(fleet);
  yield await peakMemory("Operator's peak memory after that restart");
}
