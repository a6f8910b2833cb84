/** How long a real unit goes unserved when the active replica of the chart's two is stopped, and when it is killed. */
import { runningCluster } from '../scripts/cluster/cluster.ts';
import type { Pod } from '../src/api/kubernetes.ts';
import { pods } from '../src/kube/resources.ts';
import { BenchModel, inPod, kube, range } from './cluster.ts';
import type { Figure } from './figure.ts';
import { activeOperator, operatorPods } from './operator.ts';

const commitForever = `
rm -f /tmp/commits /tmp/enough
until [ -e /tmp/enough ]; do juju-exec "state-set at=$EPOCHREALTIME" && echo $EPOCHREALTIME >>/tmp/commits; done
cat /tmp/commits`;

const awaitCommits = `
until [ -e /tmp/commits ]; do sleep 0.1; done
count=$(wc -l </tmp/commits); until (($(wc -l </tmp/commits) > count + 5)); do sleep 0.1; done`;

const stop = ({ metadata }: Pod): Promise<void> => kube.remove(pods, metadata);

/** As when its node dies, nothing starts again at its address, and the Lease has to run out. */
async function kill({ metadata, status }: Pod): Promise<void> {
  const container = status?.containerStatuses?.[0]?.containerID?.split('//')[1] ?? '';
  const [ctr] = runningCluster().ctrs();
  if (!ctr) throw new Error('the cluster has no node');
  ctr(['tasks', 'kill', '--signal', 'SIGSTOP', container]);
  await kube.remove(pods, metadata, { gracePeriodSeconds: 0 });
  ctr(['tasks', 'kill', '--signal', 'SIGKILL', container]);
}

/** The longest gap between two commits of a unit that makes one after another. */
async function outage(model: BenchModel, end: (active: Pod) => Promise<void>): Promise<number> {
  const bash = (script: string) => inPod({ namespace: model.name, name: 'web-0' }, 'charm', ['bash', '-c', script]);
  const active = await activeOperator();
  const commits = bash(commitForever);
  await bash(awaitCommits);
  await end(active);
  await operatorPods();
  await bash(`${awaitCommits}; touch /tmp/enough`);
  const times = (await commits).trim().split('\n').map(Number);
  return Math.max(...times.slice(1).map((at, index) => at - Number(times[index])));
}

export async function* measure(): AsyncGenerator<Figure> {
  await using model = await BenchModel.create();
  await model.deploy([model.application('web', {})]);
  const cases = [
    { how: 'SIGTERM', end: stop, runs: 5, target: 2 },
    { how: 'a kill', end: kill, runs: 3, target: 20 },
  ];
  for (const { how, end, runs, target } of cases) {
    const outages: number[] = [];
    for (const _ of range(runs)) outages.push(await outage(model, end));
    yield { measure: `Takeover after ${how}, worst of ${runs}`, value: Math.max(...outages), unit: 's', target };
  }
}
