/** The pods of the installed operator. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../src/api/kubernetes.ts';
import { startingAnnotation } from '../src/api/names.ts';
import { leases, pods } from '../src/kube/resources.ts';
import { isPodReady } from '../src/workload/readiness/pods.ts';
import { kube } from './cluster.ts';

const readLease = () => kube.get(leases, { namespace: 'hookline-state', name: 'hookline' });

/** Waits until the active replica's reconcilers run. */
export async function untilStarted(): Promise<void> {
  while ((await readLease())?.metadata.annotations?.[startingAnnotation]) await sleep(200);
}

/** Waits until the chart's two replicas are Ready, and no other is on its way out. */
export async function operatorPods(): Promise<Pod[]> {
  for (; ; await sleep(200)) {
    const all = await kube.list(pods, { namespace: 'hookline-system' });
    if (all.length === 2 && all.every(isPodReady)) return all;
  }
}

export async function activeOperator(): Promise<Pod> {
  const replicas = await operatorPods();
  const lease = await readLease();
  const active = replicas.find(({ metadata }) => lease?.spec?.holderIdentity?.startsWith(`${metadata.name}_`));
  if (!active) throw new Error('cannot find the active operator: no replica holds the lease');
  return active;
}
