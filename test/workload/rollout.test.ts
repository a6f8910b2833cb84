import { expect, test } from 'vitest';
import type { Pod, StatefulSet } from '../../src/api/kubernetes.ts';
import { patienceMs, podToReplace, rolloutOrder } from '../../src/workload/readiness/rollout.ts';
import { application } from '../lifecycle/ledgers.ts';

const now = Date.parse('2026-06-01T00:00:00Z');

const setAt = (partition: number) =>
  ({
    metadata: { name: 'db', generation: 1 },
    spec: { replicas: 2, updateStrategy: { rollingUpdate: { partition } } },
    status: { observedGeneration: 1, updateRevision: 'new' },
  }) as StatefulSet;

/** Made long ago, and unready for that long if it is. */
function pod(number: number, revision: string, unreadyMs?: number) {
  const ready = unreadyMs === undefined ? 'True' : 'False';
  const labels = { 'controller-revision-hash': revision };
  return {
    metadata: { name: `db-${number}`, labels, creationTimestamp: '2026-01-01T00:00:00Z' },
    status: {
      conditions: [
        { type: 'Ready', status: ready, lastTransitionTime: new Date(now - (unreadyMs ?? 0)).toISOString() },
      ],
    },
  } as Pod;
}

test.for<[string, number, Pod[], string | undefined]>([
  ['has failed one probe stays', 0, [pod(0, 'old', 5000), pod(1, 'new')], undefined],
  ['has long been unready goes', 0, [pod(0, 'old', patienceMs + 1), pod(1, 'new')], 'db-0'],
  ['is below the partition stays', 1, [pod(0, 'old', patienceMs + 1), pod(1, 'new')], undefined],
  ['waits for a new one to prove itself', 0, [pod(0, 'old', patienceMs + 1), pod(1, 'new', 1)], undefined],
])('an outdated pod that %s', ([, partition, pods, replaced]) => {
  expect(podToReplace(setAt(partition), pods, { now, hasFailedHook: () => false })?.pod.metadata.name).toBe(replaced);
});

test.for([
  ['from the highest down', {}, 0, [2, 1, 0]],
  ['down to the partition', {}, 1, [2, 1]],
  ['from the lowest up for an added store', { data: { bytes: 1 } }, 0, [0, 1, 2]],
  ['not at all for an added store at a partition', { data: { bytes: 1 } }, 1, []],
])('a rollout goes %s', ([, storage, partition, order]) => {
  expect(rolloutOrder(application('db', { accepted: { storage } }), setAt(partition), [1, 0, 2]).order).toEqual(order);
});
