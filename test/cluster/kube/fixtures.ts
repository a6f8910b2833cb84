import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { test as base, expect } from 'vitest';
import type { ConfigMap, KubeObject } from '../../../src/api/kubernetes.ts';
import type { Kube } from '../../../src/kube/client.ts';
import { connect } from '../../../src/kube/connect.ts';
import { namespaces, type Resource } from '../../../src/kube/resources.ts';
import { discardNamespace } from '../../support/discarded-namespaces.ts';
import { FaultProxy, localKubeconfig } from '../../support/fault-proxy.ts';

export const log = pino({ level: 'silent' });

type Widget = KubeObject & { status?: { leader?: boolean; address?: string } };

const definitions: Resource<KubeObject & { spec: object }> = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

interface Fixtures {
  /** Somebody else, who reaches the server directly. */
  other: Kube;
  namespace: string;
  proxy: FaultProxy;
  /** The client under test, behind the proxy. */
  kube: Kube;
  /** A custom kind of the test's own, which no operator acts on. */
  widgets: Resource<Widget>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  other: async ({}, use) => {
    const other = await connect({ kubeconfig: localKubeconfig, userAgent: 'other', fieldManager: 'other' });
    await use(other);
    other.close();
  },
  namespace: async ({ other }, use) => {
    const name = `kube-test-${randomBytes(4).toString('hex')}`;
    await other.create(namespaces, { metadata: { name } });
    await use(name);
    await discardNamespace(name);
  },
  proxy: async ({ namespace }, use) => {
    const proxy = await FaultProxy.start({ namespace });
    await use(proxy);
    await proxy.close();
  },
  kube: async ({ proxy }, use) => {
    const kube = await connect({ kubeconfig: proxy.kubeconfig, userAgent: 'test' });
    await use(kube);
    kube.close();
  },
  widgets: async ({ other, namespace }, use) => {
    const group = `${namespace}.example.org`;
    const names = { kind: 'Widget', plural: 'widgets' };
    const status = { type: 'object', properties: { leader: { type: 'boolean' }, address: { type: 'string' } } };
    const schema = { openAPIV3Schema: { type: 'object', properties: { status } } };
    const versions = [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }];
    const metadata = { name: `widgets.${group}` };
    await other.create(definitions, { metadata, spec: { group, names, scope: 'Namespaced', versions } });
    const widgets = { ...names, apiVersion: `${group}/v1`, namespaced: true };
    await eventually(() => other.list(widgets)).toEqual([]);
    await use(widgets);
    await other.remove(definitions, metadata);
  },
});

export function configMap(namespace: string, name: string, value = '1'): ConfigMap {
  return { metadata: { namespace, name, labels: { ours: 'yes' } }, data: { value } };
}

export function eventually<T>(read: () => T): ReturnType<typeof expect.poll<T>> {
  return expect.poll(read, { timeout: 60_000, interval: 20 });
}
