// A real API server that authorizes everything, as stock MicroK8s does. It has no node, so a StatefulSet is as far as a
// charm can get.
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { apiVersion } from '../../src/api/names.ts';
import { verdictOf } from '../../src/api/verdict.ts';
import { applications, models, namespaces, statefulSets } from '../../src/kube/resources.ts';
import { kubectl, nodeIp, until } from '../support/cluster.ts';
import { ControlPlane } from '../support/control-plane.ts';
import { copyOfBuild, freePort, OperatorProcess } from '../support/operator.ts';

test('where RBAC is not enforced no new charm starts, until it is or an administrator accepts that', async () => {
  await using plane = new ControlPlane();
  await plane.start('AlwaysAllow');
  const kube = await plane.connect();
  const inPlane = (...args: string[]) => kubectl('--kubeconfig', plane.kubeconfig, ...args);
  await inPlane('create', '-f', join(import.meta.dirname, '../../crds'));
  await inPlane('wait', '--for=condition=Established', '--timeout=150s', 'crd', '--all');
  for (const name of ['hookline-state', 'blog']) await kube.create(namespaces, { metadata: { name } });
  await kube.create(models, { metadata: { name: 'blog' }, spec: {} as never });

  const agentPort = await freePort();
  const start = (more: object = {}) => {
    const settings = {
      ...{ url: `https://${nodeIp}:${agentPort}`, listen: nodeIp, agentPort, healthPort: 0, leaseSeconds: 30 },
      ...{ image: 'hookline', charmBases: { default: 'base' }, cacheDir: join(dirname(plane.kubeconfig), 'cache') },
    };
    const operator = new OperatorProcess(copyOfBuild(), { ...settings, ...more }, plane.kubeconfig);
    onTestFinished(async () => void (await operator.stop()));
    return operator;
  };
  const ref = (name: string) => ({ namespace: 'blog', name });
  const deploy = (name: string, { scale = 1, dispatch = '#!/bin/sh' } = {}) => {
    const spec = { charm: { files: { 'metadata.yaml': `name: ${name}`, dispatch } }, scale } as never;
    return kube.apply(applications, { apiVersion, kind: 'Application', metadata: ref(name), spec });
  };
  const replicasOf = async (name: string) => (await kube.get(statefulSets, ref(name)))?.spec?.replicas;
  const isRefused = (name: string) =>
    until(async () => {
      expect(verdictOf((await kube.get(applications, ref(name))) ?? { metadata: {} })).toMatchObject({
        kind: 'stalled',
        reason: 'RbacNotEnforced',
        message: expect.stringContaining('acceptUnenforcedRbac'),
      });
    });
  const modelSays = async () => verdictOf((await kube.get(models, { name: 'blog' })) ?? { metadata: {} }).message;

  let operator = start();
  await until(async () => expect(await modelSays()).toMatch(/^0 applications ready; warning: .*RBAC is off/));
  await deploy('web');
  await isRefused('web');
  expect(await inPlane('get', 'statefulsets,serviceaccounts', '-n', 'blog', '-o=name')).toBe('');

  await operator.stop();
  operator = start({ acceptUnenforcedRbac: true });
  await until(async () => expect(await replicasOf('web')).toBe(1));

  // As after an upgrade from a release that did not ask: what runs can still be changed, but gets no new charm.
  await operator.stop();
  operator = start();
  await Promise.all([deploy('web', { scale: 2 }), deploy('sql')]);
  await until(async () => expect(await replicasOf('web')).toBe(2));
  await deploy('web', { scale: 2, dispatch: '#!/bin/bash' });
  await Promise.all([isRefused('web'), isRefused('sql')]);
  expect(await replicasOf('sql')).toBeUndefined();

  // Kubernetes would start an operator again that had lost its Lease meanwhile.
  void operator.exited.then((how) => typeof how === 'number' && start());
  await plane.restart('RBAC');
  await until(async () => expect(await replicasOf('sql')).toBe(1));
  await until(async () => expect(await modelSays()).not.toContain('RBAC'));
}, 900_000);
