import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Claim, Pod, StatefulSet, Volume } from '../../src/api/kubernetes.ts';
import { podProblem, resizing, statefulSetReadiness } from '../../src/workload/readiness/pods.ts';

const setOf = (spec: object, status: object, generation = 2) =>
  ({
    metadata: { name: 'db', uid: 'u', generation },
    spec: { replicas: 3, ...spec },
    status: { observedGeneration: 2, currentRevision: 'a', updateRevision: 'a', ...status },
  }) as StatefulSet;

const up = { replicas: 3, readyReplicas: 3 };
const rolling = { ...up, updateRevision: 'b' };
const partition = (at: number) => ({ updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: at } } });

test.for<[string, object, object, string, string]>([
  ['healthy without updatedReplicas', {}, { ...up, currentReplicas: 3 }, 'Ready', '3 of 3'],
  ['healthy without currentReplicas', {}, { ...up, updatedReplicas: 3 }, 'Ready', '3 of 3'],
  [
    'in mid-rollout',
    {},
    { ...rolling, currentReplicas: 1, readyReplicas: 2, updatedReplicas: 2 },
    'PodsNotReady',
    '2 of 3 pods are ready',
  ],
  ['all ready, none updated', {}, { ...rolling, currentReplicas: 3 }, 'RollingOut', '0 of 3 pods are updated'],
  ['all updated, before the revisions agree', {}, { ...rolling, updatedReplicas: 3 }, 'Ready', '3 of 3'],
  ['with no counters', {}, {}, 'PodsNotReady', '0 of 3'],
  ['with no replicas in its spec', { replicas: undefined }, {}, 'PodsNotReady', '0 of 1'],
  ['healthy, but not observed', {}, { ...up, currentReplicas: 3, observedGeneration: 1 }, 'NotObserved', 'not seen'],
  ['at scale 0', { replicas: 0 }, {}, 'Ready', '0 of 0'],
  ['at scale 0 with a pod left', { replicas: 0 }, { replicas: 1 }, 'ScalingDown', '1 pod still to go'],
  ['with surplus pods', { replicas: 1 }, { ...up, currentReplicas: 3 }, 'ScalingDown', '2 pods still to go'],
  [
    'within minReadySeconds',
    { minReadySeconds: 30 },
    { ...up, currentReplicas: 3, availableReplicas: 2 },
    'PodsNotAvailable',
    '2 of 3 pods have been ready for 30 s',
  ],
  ['past minReadySeconds', { minReadySeconds: 30 }, { ...up, currentReplicas: 3, availableReplicas: 3 }, 'Ready', ''],
  ['outdated under OnDelete', { updateStrategy: { type: 'OnDelete' } }, rolling, 'Ready', 'when they are deleted'],
  ['on its way to a partition', partition(1), { ...rolling, updatedReplicas: 1 }, 'RollingOut', '1 of 3'],
  ['held at a partition', partition(2), { ...rolling, updatedReplicas: 1 }, 'RolloutPaused', 'paused at 2'],
  ['held at a partition above its replicas', partition(9), rolling, 'RolloutPaused', 'paused at 9'],
  ['with a partition and nothing to roll', partition(9), { ...up, currentReplicas: 3 }, 'Ready', ''],
])('a StatefulSet %s', ([, spec, status, reason, message]) => {
  expect(statefulSetReadiness(setOf(spec, status))).toMatchObject({
    kind: reason === 'Ready' ? 'ready' : 'waiting',
    reason,
    message: expect.stringContaining(message),
  });
});

const user = {
  metadata: { name: 'db-0' },
  spec: { volumes: [{ persistentVolumeClaim: { claimName: 'data' } }] },
} as Pod;
const small = { capacity: { storage: '1Gi' } };
const failing = { ...small, conditions: [{ type: 'ControllerResizeError', status: 'True', message: 'pool is full' }] };

test.for<[string, object, Pod[], string | undefined]>([
  ['is not bound yet', {}, [user], undefined],
  ['has its size in other units', { capacity: { storage: '2048Mi' } }, [user], undefined],
  ['was given more', { capacity: { storage: '3Gi' } }, [user], undefined],
  ['has yet to grow', small, [user], 'Resizing'],
  ['has yet to grow, and is not mounted', small, [], undefined],
  ['cannot grow, mounted or not', failing, [], 'ResizeFailed'],
  ['never will', { ...small, allocatedResourceStatuses: { storage: 'NodeResizeInfeasible' } }, [user], 'ResizeFailed'],
])('a claim that %s', ([, status, pods, reason]) => {
  const claim = { metadata: { name: 'data' }, spec: { resources: { requests: { storage: '2Gi' } } }, status } as Claim;
  expect(resizing({ pods, claims: [claim] })?.reason).toBe(reason);
});

const aCluster = fc.record({
  wanted: fc.nat(3),
  pods: fc.array(fc.record({ ready: fc.constantFrom(true, true, true, false), updated: fc.boolean() }), {
    maxLength: 4,
  }),
  hasNewRevision: fc.boolean(),
  heldAt: fc.nat(5),
  observed: fc.constantFrom(true, true, true, false),
  /** Which counter a controller fills when both revisions are one. */
  counts: fc.constantFrom('current', 'updated', 'both'),
});

test('it is ready exactly when its pods are, whichever counters Kubernetes leaves out', async () => {
  const reasons = new Set<string>();
  const property = fc.property(aCluster, ({ wanted, pods, hasNewRevision, heldAt, observed, counts }) => {
    const updated = hasNewRevision ? pods.filter((pod) => pod.updated).length : pods.length;
    const counters = {
      replicas: pods.length,
      readyReplicas: pods.filter((pod) => pod.ready).length,
      currentReplicas: hasNewRevision ? pods.length - updated : counts === 'updated' ? 0 : pods.length,
      updatedReplicas: !hasNewRevision && counts === 'current' ? 0 : updated,
    };
    const verdictWith = (shown: object) =>
      statefulSetReadiness(
        setOf(
          { replicas: wanted, ...partition(heldAt) },
          { ...shown, updateRevision: hasNewRevision ? 'b' : 'a' },
          observed ? 2 : 3,
        ),
      );
    const verdict = verdictWith(counters);
    reasons.add(verdict.reason);

    const isReady = observed && pods.length === wanted && updated === wanted && pods.every((pod) => pod.ready);
    expect(verdict.kind).toBe(isReady ? 'ready' : 'waiting');
    expect(verdictWith(Object.fromEntries(Object.entries(counters).filter(([, count]) => count)))).toEqual(verdict);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 5000 });
  expect([...reasons].sort().join()).toBe('NotObserved,PodsNotReady,Ready,RollingOut,RolloutPaused,ScalingDown');
});

test('an unschedulable pod is told of a volume that ties it to a zone, and only then', () => {
  const pod = {
    metadata: { name: 'db-0' },
    spec: { volumes: [{ persistentVolumeClaim: { claimName: 'data-0' } }] },
    status: { conditions: [{ type: 'PodScheduled', status: 'False', message: '0/3 nodes are available' }] },
  } as Pod;
  const claim = { metadata: { name: 'data-0' }, spec: { volumeName: 'disk' }, status: { phase: 'Bound' } } as Claim;
  const advice = (spec: object) => podProblem(pod, [claim], [{ metadata: { name: 'disk' }, spec } as Volume])?.message;
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'zone', operator: 'In', values: ['west'] }] }];
  expect(advice({ nodeAffinity: { required: { nodeSelectorTerms } } })).toContain('disk is only where zone is west');
  expect(advice({})).toContain('make room on a node');
});
