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

const deleted = (one: Pod, agoMs: number, finalizers?: string[]) =>
  ({
    ...one,
    spec: { nodeName: 'rack-7' },
    metadata: { ...one.metadata, deletionTimestamp: new Date(now - agoMs).toISOString(), finalizers },
  }) as Pod;

const onLostNode = (one: Pod) =>
  ({
    ...one,
    spec: { nodeName: 'rack-7' },
    status: { conditions: [...(one.status?.conditions ?? []), { type: 'ContainersReady', status: 'True' }] },
  }) as Pod;

test.for<[string, Pod, string | undefined]>([
  ['waits for one that is terminating', deleted(pod(1, 'old'), 1000), undefined],
  ['goes although one does not terminate', deleted(pod(1, 'old'), 60_000), 'db-0'],
  ['goes although a finalizer keeps one', deleted(pod(1, 'new'), 60_000, ['a/b']), 'db-0'],
  ['goes although an updated one is on a lost node', onLostNode(pod(1, 'new', 1)), 'db-0'],
])('a stuck pod %s', ([, other, replaced]) => {
  const pods = [pod(0, 'old', patienceMs + 1), other];
  expect(podToReplace(setAt(0), pods, { now, hasFailedHook: () => false })?.pod.metadata.name).toBe(replaced);
});

test('a pod that works is not replaced while another is stranded', () => {
  const facts = { now, hasFailedHook: () => false };
  const withStore = setAt(0);
  Object.assign(withStore.spec ?? {}, { volumeClaimTemplates: [{ metadata: { name: 'data' } }] });
  const newAccount = { ...facts, accountCreatedAt: '2026-02-01T00:00:00Z' };
  const replaced = (second: Pod) =>
    [
      podToReplace(withStore, [pod(0, 'old'), second], facts),
      podToReplace(setAt(0), [pod(0, 'old'), second], newAccount),
    ].map((replacement) => replacement?.pod.metadata.name);
  expect(replaced(pod(1, 'old'))).toEqual(['db-0', 'db-1']);
  expect(replaced(deleted(pod(1, 'old'), 60_000))).toEqual([undefined, undefined]);
});

test.for([
  ['from the highest down', {}, 0, [2, 1, 0]],
  ['down to the partition', {}, 1, [2, 1]],
  ['from the lowest up for an added store', { data: { bytes: 1 } }, 0, [0, 1, 2]],
  ['not at all for an added store at a partition', { data: { bytes: 1 } }, 1, []],
])('a rollout goes %s', ([, storage, partition, order]) => {
  expect(rolloutOrder(application('db', { accepted: { storage } }), setAt(partition), [1, 0, 2]).order).toEqual(order);
});

test("a leaver's unready pod says nothing of the new revision", () => {
  const pods = [pod(0, 'old', patienceMs + 1), pod(1, 'new', 1)];
  expect(podToReplace(setAt(0), pods, { now, hasFailedHook: () => false, leavers: [1] })?.pod).toBe(pods[0]);
});
