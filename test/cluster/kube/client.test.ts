import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import type { KubeObject, StatefulSet } from '../../../src/api/kubernetes.ts';
import { connect } from '../../../src/kube/connect.ts';
import { isConflict, isRefusal } from '../../../src/kube/errors.ts';
import {
  clusterRoleBindings,
  configMaps,
  leases,
  type Resource,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
  statefulSets,
} from '../../../src/kube/resources.ts';
import { FaultProxy, localKubeconfig } from '../../support/fault-proxy.ts';
import { configMap, eventually, test } from './fixtures.ts';

const statefulSetSpec: StatefulSet['spec'] = {
  replicas: 0,
  serviceName: 'a',
  selector: { matchLabels: { app: 'a' } },
  template: { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'a', image: 'localhost/none:1' }] } },
};
const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' };

test('applyNew creates each kind once, owning only what it sent', async ({ kube, other, namespace }) => {
  const kinds: [Resource<KubeObject>, object][] = [
    [statefulSets, { spec: statefulSetSpec }],
    [services, { spec: { ports: [{ port: 80 }] } }],
    [serviceAccounts, {}],
    [roles, { rules: [] }],
    [roleBindings, { roleRef }],
    [clusterRoleBindings, { roleRef }],
    [configMaps, { data: { a: 'b' } }],
    [secrets, { data: { a: 'Yg==' } }],
  ];
  try {
    for (const [resource, fields] of kinds) {
      const ref = { name: namespace, namespace: resource.namespaced ? namespace : undefined };
      const labelled = (labels: Record<string, string>): KubeObject => ({ metadata: { ...ref, labels }, ...fields });
      const made = await kube.applyNew(resource, labelled({ first: 'yes' }));
      expect(made.metadata.managedFields).toMatchObject([{ manager: 'hookline', operation: 'Apply' }]);
      for (const labels of [{ first: 'yes' }, { second: 'yes' }] as Record<string, string>[]) {
        await expect(kube.applyNew(resource, labelled(labels))).rejects.toMatchObject({
          code: 409,
          reason: 'AlreadyExists',
        });
      }
      expect((await other.get(resource, ref))?.metadata.labels).toEqual({ first: 'yes' });
      expect((await kube.apply(resource, labelled({ third: 'yes' }))).metadata.labels).toEqual({ third: 'yes' });
    }
  } finally {
    await other.remove(clusterRoleBindings, { name: namespace });
  }
});

test("applyNew leaves a stranger's object untouched, even one that could not be changed to fit", async ({
  kube,
  other,
  namespace,
}) => {
  const metadata = { namespace, name: 'a' };
  const theirs = await other.create(roleBindings, { metadata, roleRef: { ...roleRef, name: 'edit' } });
  await expect(kube.applyNew(roleBindings, { metadata, roleRef })).rejects.toSatisfy(isConflict);
  expect(await other.get(roleBindings, metadata)).toEqual(theirs);
});

test('of several applyNew at once, exactly one wins', async ({ kube, namespace }) => {
  const tries = ['1', '2', '3', '4', '5', '6'].map((value) =>
    kube.applyNew(configMaps, configMap(namespace, 'a', value)),
  );
  const outcomes = await Promise.all(
    tries.map((each) =>
      each.then(
        () => 200,
        (error) => error.code,
      ),
    ),
  );
  expect(outcomes.sort()).toEqual([200, 409, 409, 409, 409, 409]);
});

test('guarded writes fail on a stale version, and missing objects are not errors', async ({ kube, namespace }) => {
  const first = await kube.create(configMaps, configMap(namespace, 'a'));
  const { resourceVersion } = first.metadata;
  await kube.replace(configMaps, { ...first, data: { value: '2' } });
  await expect(kube.replace(configMaps, first)).rejects.toSatisfy(isConflict);
  await expect(kube.replace(configMaps, configMap(namespace, 'a'))).rejects.toThrow('no resourceVersion');
  await expect(kube.patch(configMaps, first.metadata, { metadata: { resourceVersion } })).rejects.toSatisfy(isConflict);
  await expect(kube.remove(configMaps, first.metadata, { resourceVersion })).rejects.toSatisfy(isConflict);
  await expect(kube.remove(configMaps, first.metadata, { uid: 'another' })).rejects.toSatisfy(isConflict);
  await kube.remove(configMaps, first.metadata, { uid: first.metadata.uid });
  await kube.remove(configMaps, first.metadata);
  expect(await kube.get(configMaps, first.metadata)).toBeUndefined();
  expect(await kube.patch(configMaps, first.metadata, {})).toBeUndefined();
});

test("a refusal carries the server's words", async ({ kube, namespace }) => {
  const error = await kube.create(configMaps, configMap(namespace, 'No Good?#')).catch((thrown) => thrown);
  expect(error).toSatisfy(isRefusal);
  expect(error.message).toMatch(/^ConfigMap "No Good\?#" is invalid/);
});

test('replaceStatus sets the whole status of that very object', async ({ kube, other, namespace, widgets }) => {
  const metadata = { namespace, name: 'a-0' };
  const widget = await kube.create(widgets, { metadata });
  await kube.replaceStatus(widgets, widget, { leader: true, address: 'x' });
  await other.patch(widgets, metadata, { metadata: { labels: { changed: 'yes' } } });
  expect((await kube.replaceStatus(widgets, widget, { leader: false }))?.status).not.toHaveProperty('address');
  await expect(kube.replaceStatus(widgets, widget, { leader: 'maybe' as never })).rejects.toSatisfy(isRefusal);
  await other.remove(widgets, metadata);
  expect(await kube.replaceStatus(widgets, widget, { leader: true })).toBeUndefined();
  await other.create(widgets, { metadata });
  expect(await kube.replaceStatus(widgets, widget, { leader: true })).toBeUndefined();
  expect((await other.get(widgets, metadata))?.status?.leader).toBeUndefined();
});

test('a long list comes whole, over few connections', async ({ kube, proxy, namespace }) => {
  await Promise.all(Array.from({ length: 260 }, (_, n) => kube.create(configMaps, configMap(namespace, `c${n}`))));
  const listed = await kube.list(configMaps, { namespace, labelSelector: 'ours', metadataOnly: true });
  expect(listed).toHaveLength(260);
  expect(listed[0]).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.anything() });
  expect(proxy.count({ verb: 'list' })).toBe(2);
  expect(proxy.connections).toBeLessThanOrEqual(32);
});

test('a read is repeated after a 429, a 500 and a lost reply', async ({ kube, proxy }) => {
  proxy.answer(429, {}, { times: 1, retryAfterSeconds: 1 });
  proxy.answer(500, {}, { times: 1 });
  proxy.dropReply({});
  expect(await kube.version()).toMatch(/^v1\./);
  expect(proxy.requests.map((request) => request.code)).toEqual([429, 500, 200, 200]);
});

test('a write is repeated after a 429, but never when it may have been stored', async ({
  kube,
  other,
  proxy,
  namespace,
}) => {
  proxy.answer(429, {}, { times: 2 });
  await kube.create(configMaps, configMap(namespace, 'a'));
  proxy.answer(500, {}, { times: 1 });
  await expect(kube.create(configMaps, configMap(namespace, 'b'))).rejects.toMatchObject({ code: 500 });
  proxy.dropReply({});
  await expect(kube.create(configMaps, configMap(namespace, 'c'))).rejects.toThrow('cannot reach the Kubernetes API');
  expect(proxy.requests.map((request) => request.code)).toEqual([429, 429, 201, 500, 201]);
  expect(await other.get(configMaps, { namespace, name: 'c' })).toBeDefined();
});

test('a call that gets no answer ends at its deadline', async ({ proxy }) => {
  const kube = await connect({ kubeconfig: proxy.kubeconfig, userAgent: 'test', timeoutMs: 200 });
  onTestFinished(() => kube.close());
  proxy.holdReply({});
  await expect(kube.version()).rejects.toThrow('no answer within 0.2 s');
});

test('a call on a Lease has a deadline of its own only where one is asked for', async ({ proxy, namespace }) => {
  const options = { kubeconfig: proxy.kubeconfig, userAgent: 'test', timeoutMs: 200 };
  const [reader, holder] = [await connect(options), await connect({ ...options, leaseTimeoutMs: 100 })];
  onTestFinished(() => reader.close());
  onTestFinished(() => holder.close());
  proxy.holdReply({}, Infinity);
  await expect(reader.get(leases, { namespace, name: 'a' })).rejects.toThrow('no answer within 0.2 s');
  await expect(holder.get(leases, { namespace, name: 'a' })).rejects.toThrow('no answer within 0.1 s');
  await expect(holder.version()).rejects.toThrow('no answer within 0.2 s');
});

test('a backlog delays no lease, and the guard is asked when a write leaves it', async ({ kube, proxy, namespace }) => {
  const release = proxy.holdReply({ verb: 'get' }, Infinity);
  const reads = Array.from({ length: 40 }, () => kube.version());
  const queued = kube.create(configMaps, configMap(namespace, 'a'));
  await eventually(() => proxy.requests.length).toBe(32);
  kube.guardWrites(() => {
    throw new Error('not the leader');
  });
  await kube.create(leases, { metadata: { namespace, name: 'a' } });
  expect(await kube.reviewToken('nonsense', 'hookline')).toBeUndefined();
  expect(proxy.count({ verb: 'get' })).toBe(32);
  release();
  await expect(queued).rejects.toThrow('not the leader');
  await Promise.all(reads);
  expect(proxy.writes).toEqual([]);
});

test('a token is good only for its audience, and the proxy can act with one', async ({ kube, other, namespace }) => {
  await other.create(serviceAccounts, { metadata: { namespace, name: 'agent' } });
  const kubectl = join(dirname(localKubeconfig), 'bin/kubectl');
  const issue = (...flags: string[]): string =>
    execFileSync(kubectl, ['--kubeconfig', localKubeconfig, '-n', namespace, 'create', 'token', 'agent', ...flags])
      .toString()
      .trim();
  const token = issue('--audience=hookline');
  expect(await kube.reviewToken(token, 'hookline')).toMatchObject({
    username: `system:serviceaccount:${namespace}:agent`,
  });
  expect(await kube.reviewToken(token, 'another')).toBeUndefined();
  const forApi = issue();
  expect(await kube.reviewToken(forApi, 'hookline')).toBeUndefined();

  await using proxy = await FaultProxy.start({ token: forApi });
  const agent = await connect({ kubeconfig: proxy.kubeconfig, userAgent: 'test' });
  await expect(agent.list(secrets, { namespace })).rejects.toThrow(
    `User "system:serviceaccount:${namespace}:agent" cannot list`,
  );
});

test.for(['delivered', 'lost'] as const)(
  'a client stopped after its second write, reply %s, makes no third',
  async (reply, { kube, other, proxy, namespace }) => {
    const stopped = Promise.withResolvers<void>();
    proxy.afterWrite(2, reply, async () => {
      await eventually(() => proxy.requests.length).toBe(4);
      kube.close();
      stopped.resolve();
    });
    await Promise.allSettled(['a', 'b', 'c', 'd'].map((name) => kube.create(configMaps, configMap(namespace, name))));
    await stopped.promise;
    await eventually(() => other.list(configMaps, { namespace, labelSelector: 'ours' })).toHaveLength(2);
    expect(proxy.writes).toHaveLength(2);
  },
);
