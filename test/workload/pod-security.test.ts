import { expect, test } from 'vitest';
import type { PodSpec } from '../../src/api/kubernetes.ts';
import { accept } from '../../src/workload/spec/acceptance.ts';
import { proposal } from './proposal.ts';

const withUser = (uid?: number) => ({ containers: { app: { resource: 'image', uid } } });
const podOf = (metadata: object, pod?: object) =>
  accept(proposal({ pod }, { metadata })).template.pod.spec as Required<PodSpec>;
const contextsIn = ({ initContainers, containers }: Required<PodSpec>) =>
  [...initContainers, ...containers].map(({ securityContext }) => securityContext ?? {});

// OpenShift cannot run here. These are the rules of its SecurityContextConstraints `anyuid`, which lists no
// seccompProfiles and no allowedCapabilities, and which every container of a pod must meet.
test.for<[string, object, object?]>([
  ['a root charm', {}],
  ['a root charm with a non-root workload', withUser(584)],
  ['a sudoer charm', { 'charm-user': 'sudoer', ...withUser(584) }],
  ['a non-root charm with a root workload', { 'charm-user': 'non-root', ...withUser(0) }],
  ["a non-root charm with a workload of its image's user", { 'charm-user': 'non-root', ...withUser() }],
  [
    'a non-root charm that the spec makes root',
    { 'charm-user': 'non-root', ...withUser(584) },
    { containers: { charm: { securityContext: { runAsUser: 0 } } } },
  ],
])("the pod of %s asks for nothing that OpenShift's anyuid forbids", ([, metadata, given]) => {
  const pod = podOf(metadata, given);
  expect(JSON.stringify(pod)).not.toMatch(/seccomp|seLinux|"add"|"privileged"|"host[A-Z]/);
  expect(new Set(pod.volumes.flatMap(Object.keys))).toEqual(new Set(['name', 'emptyDir', 'projected']));
  for (const context of contextsIn(pod).filter(({ runAsUser }) => runAsUser && runAsUser !== 171))
    expect(context).toMatchObject({ runAsNonRoot: true, allowPrivilegeEscalation: false });
});

test.for<[string, object, object?]>([
  ['its charm', { 'charm-user': 'non-root', ...withUser(584) }],
  ['its spec', {}, { securityContext: { runAsUser: 4242 } }],
])('a pod that %s keeps from root has a seccomp profile, and drops capabilities', ([, metadata, given]) => {
  const hardened = { seccompProfile: { type: 'RuntimeDefault' }, capabilities: { drop: ['ALL'] } };
  expect(contextsIn(podOf(metadata, given))).toMatchObject([hardened, hardened, hardened]);
});

test('a template that an earlier release rendered is kept until the spec for the pods changes', () => {
  const now = accept(proposal({}));
  const before = { ...now, template: { ...now.template, pod: { spec: { containers: [] } } } };
  expect(accept({ ...proposal({ scale: 3 }), before }).template).toBe(before.template);
  expect(accept({ ...proposal({ pod: { labels: {} } }), before }).template.pod).toEqual(now.template.pod);
});
