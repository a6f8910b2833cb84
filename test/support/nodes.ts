// The nodes of a local cluster that has three, and what befalls them.
import { expect, onTestFinished } from 'vitest';
import { changeNode } from '../../scripts/cluster/workers.ts';
import { leases, pods } from '../../src/kube/resources.ts';
import { isPodReady } from '../../src/workload/readiness/pods.ts';
import { kube, kubectl, run, until } from './cluster.ts';
import type { TestModel } from './model.ts';

/** The first also runs the control plane, so it can be drained, and not broken. */
export const nodes = ['node', 'node-2', 'node-3'];
const [firstNode] = nodes;

export const drain = (node: string) => kubectl('drain', node, '--delete-emptydir-data', '--timeout=10m');

/** Asks, as a drain does, whether a pod may be evicted now. */
export async function mayEvict(model: TestModel, pod: string): Promise<boolean> {
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: model.ref(pods, pod) };
  const path = `/api/v1/namespaces/${model.name}/pods/${pod}/eviction?dryRun=All`;
  const { code, stderr } = await run('kubectl', ['create', '--raw', path, '-f', '-'], JSON.stringify(eviction));
  if (code !== 0) expect(stderr).toContain('disruption budget');
  return code === 0;
}

/** The node of each of an application's pods, by unit. */
export async function nodesOf(model: TestModel, application: string): Promise<(string | undefined)[]> {
  const own = await kube.list(pods, {
    namespace: model.name,
    labelSelector: `hookline.dev/application=${application}`,
  });
  return own.map(({ spec }) => spec?.nodeName);
}

/** Pods that are scheduled during `work` go to none of these nodes. */
export async function avoiding<T>(avoided: string[], work: () => Promise<T>): Promise<T> {
  await kubectl('cordon', ...avoided);
  try {
    return await work();
  } finally {
    await kubectl('uncordon', ...avoided);
  }
}

/** Has every node on, connected and open to pods again when the test ends, however it ends. */
export function mendNodesAfterwards(): void {
  onTestFinished(async () => {
    for (const node of nodes.slice(1)) {
      await changeNode('power-on', node);
      await changeNode('reconnect', node);
    }
    await until(() => kubectl('uncordon', ...nodes));
    await until(async () => expect(await kubectl('get', 'nodes', '-o=jsonpath={..taints}')).toBe(''));
    await operatorPods();
  }, 600_000);
}

/** Waits until both of the operator's pods are ready, and gives the active one first. */
const operatorPods = () =>
  until(async () => {
    const both = await kube.list(pods, { namespace: 'hookline-system' });
    expect(both.map(isPodReady)).toEqual([true, true]);
    const lease = await kube.get(leases, { namespace: 'hookline-state', name: 'hookline' });
    const active = both.find(({ metadata }) => lease?.spec?.holderIdentity?.includes(metadata.name));
    if (!active) throw new Error(`no pod is ${lease?.spec?.holderIdentity}, which holds the Lease`);
    return [active, ...both.filter((pod) => pod !== active)];
  }, 300_000);

/** Moves the active operator to a node that can be broken, and its standby to another. Gives the first of them. */
export async function nodeOfActiveOperator(): Promise<string> {
  for (;;) {
    const [active, standby] = await operatorPods();
    const node = active.spec?.nodeName ?? '';
    const misplaced = node === firstNode ? active : standby.spec?.nodeName === node ? standby : undefined;
    if (!misplaced) return node;
    await avoiding([node], async () => {
      await kube.remove(pods, misplaced.metadata);
      await operatorPods();
    });
  }
}
