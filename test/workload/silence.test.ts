import { expect, test } from 'vitest';
import type { Pod } from '../../src/api/kubernetes.ts';
import { slimPod } from '../../src/operator/state/cluster.ts';
import { agentUpSince, lostNode, stranding } from '../../src/workload/readiness/silence.ts';

const at = (time: string) => `2026-05-01T${time}Z`;
const now = Date.parse(at('12:00:00'));

const cached = (metadata: object, status: object) =>
  slimPod({
    metadata: { name: 'web-0', creationTimestamp: at('10:00:00'), ...metadata },
    spec: { nodeName: 'rack-7', containers: [] },
    status,
  } as Pod);

const marked = (pod: string, containers: string, reason?: string) => ({
  conditions: [
    { type: 'Ready', status: pod, reason },
    { type: 'ContainersReady', status: containers },
  ],
});

test.each([
  ['ready', {}, marked('True', 'True'), false],
  ['failing its probe', {}, marked('False', 'False'), false],
  ['held by a readiness gate', {}, marked('False', 'True', 'ReadinessGatesNotReady'), false],
  ['marked by the node controller', {}, marked('False', 'True'), true],
  ['terminating in time', { deletionTimestamp: at('11:59:50') }, marked('False', 'False'), false],
  ['terminating for too long', { deletionTimestamp: at('11:59:00') }, marked('False', 'False'), true],
  ['kept by a finalizer', { deletionTimestamp: at('11:59:00'), finalizers: ['a/b'] }, marked('False', 'False'), false],
])('the node of a pod that is %s', (_, metadata, status, isLost) => {
  const named = expect.stringContaining('node rack-7 of pod web-0');
  expect(lostNode(cached(metadata, status), now)?.message).toEqual(isLost ? named : undefined);
});

test('a finalizer that keeps a pod past its grace period is named', () => {
  const held = (time: string) => cached({ deletionTimestamp: at(time), finalizers: ['a/b'] }, marked('False', 'False'));
  expect(stranding(held('11:59:50'), now)).toBeUndefined();
  expect(stranding(held('11:59:00'), now)?.message).toContain('web-0 is held by the finalizer a/b');
});

test.each([
  ['not yet created', undefined, undefined],
  ['pulling its image', { ready: false, state: { waiting: {} } }, undefined],
  ['starting', { ready: false, state: { running: { startedAt: at('11:00:00') } } }, at('11:00:00')],
  ['well', { ready: true, state: { running: { startedAt: at('11:00:00') } } }, at('10:00:00')],
])('when an agent could first call from a container that is %s', (_, charm, since) => {
  const containerStatuses = charm && [{ name: 'charm', ...charm }];
  expect(agentUpSince(cached({}, { containerStatuses }))).toBe(since && Date.parse(since));
});
