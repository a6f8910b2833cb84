import { describe, expect, onTestFinished } from 'vitest';
import type { ConfigMap, KubeObject } from '../../../src/api/kubernetes.ts';
import { Cache, type CacheOptions } from '../../../src/kube/cache.ts';
import type { Kube } from '../../../src/kube/client.ts';
import { isConflict } from '../../../src/kube/errors.ts';
import {
  claims,
  configMaps,
  namespaces,
  pods,
  type Resource,
  serviceAccounts,
  services,
} from '../../../src/kube/resources.ts';
import { configMap, eventually, log, test } from './fixtures.ts';

/** So long that only the fault under test can bring the cache up to date. */
const patient = { timing: { watchSeconds: 600, echoMs: 600_000 } };

async function follow<T extends KubeObject>(kube: Kube, resource: Resource<T>, options: Partial<CacheOptions<T>> = {}) {
  const cache = new Cache(kube, resource, { log, namespace: kube.namespace, labelSelector: 'ours=yes', ...options });
  const seen: string[] = [];
  cache.onChange((now, before) => seen.push(`${now ? (before ? '~' : '+') : '-'}${(now ?? before)?.metadata.name}`));
  onTestFinished(() => cache.stop());
  await cache.start();
  return { cache, seen };
}

test("lists, then follows others' changes, slimmed and indexed", async ({ kube, other, namespace }) => {
  await other.create(configMaps, { ...configMap(namespace, 'a'), binaryData: { big: 'AAAA' } });
  const { cache, seen } = await follow(kube, configMaps, {
    slim: ({ binaryData: _, ...rest }) => rest,
    indexes: { value: (object) => [object.data?.value ?? ''] },
  });
  expect(seen).toEqual(['+a']);
  expect(Object.keys(cache.list()[0] ?? {}).sort()).toEqual(['apiVersion', 'data', 'kind', 'metadata']);
  expect(cache.list()[0]?.metadata).not.toHaveProperty('managedFields');
  await other.create(configMaps, configMap(namespace, 'b'));
  await other.patch(configMaps, { namespace, name: 'a' }, { data: { value: '__proto__' } });
  await other.remove(configMaps, { namespace, name: 'b' });
  await eventually(() => seen).toEqual(['+a', '+b', '~a', '-b']);
  expect(cache.by('value', '1')).toEqual([]);
  expect(cache.by('value', '__proto__')).toMatchObject([{ metadata: { name: 'a' } }]);
});

test('a listener that throws harms neither the write nor other listeners', async ({ kube, namespace }) => {
  const { cache } = await follow(kube, configMaps, { metadataOnly: true });
  const heard: (ConfigMap | undefined)[] = [];
  cache.onChange(() => {
    throw new Error('broken');
  });
  cache.onChange((now) => heard.push(now));
  await kube.create(configMaps, configMap(namespace, 'a'));
  expect(heard).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.anything() }]);
});

describe('our own writes', () => {
  test('are there at once, and their late echoes change nothing', async ({ kube, other, proxy, namespace }) => {
    const openWatch = proxy.holdReply({ verb: 'watch' });
    const { cache, seen } = await follow(kube, configMaps, patient);
    const ref = { namespace, name: 'a' };
    await kube.create(configMaps, configMap(namespace, 'a'));
    await kube.apply(configMaps, configMap(namespace, 'a', '2'));
    await kube.patch(configMaps, ref, { metadata: { labels: { ours: 'no' } } });
    await kube.patch(configMaps, ref, { metadata: { labels: { ours: 'yes' } } });
    await kube.remove(configMaps, ref);
    await kube.applyNew(configMaps, configMap(namespace, 'a'));
    await kube.remove(configMaps, ref);
    const ours = ['+a', '~a', '-a', '+a', '-a', '+a', '-a'];
    expect(seen).toEqual(ours);
    await other.create(configMaps, configMap(namespace, 'last'));
    openWatch();
    await eventually(() => cache.get({ namespace, name: 'last' })).toBeDefined();
    expect(seen).toEqual([...ours, '+last']);
  });

  test('show a deletion as it goes, whichever way the kind answers', async ({
    kube,
    other,
    proxy,
    namespace,
    widgets,
  }) => {
    proxy.hideEvents();
    await eventually(() => other.get(serviceAccounts, { namespace, name: 'default' })).toBeDefined();
    const kinds: [Resource<KubeObject>, object][] = [
      [configMaps, {}],
      [widgets, {}],
      [serviceAccounts, {}],
      [services, { spec: { ports: [{ port: 80 }] } }],
      [pods, { spec: { schedulerName: 'none', containers: [{ name: 'a', image: 'localhost/none:1' }] } }],
    ];
    for (const [resource, fields] of kinds) {
      const { cache } = await follow(kube, resource, patient);
      const metadata = { namespace, name: 'a', labels: { ours: 'yes' } };
      await kube.create(resource, { metadata, ...fields });
      await kube.remove(resource, metadata);
      expect(cache.list(), resource.kind).toEqual([]);
      await kube.create(resource, { metadata: { ...metadata, finalizers: ['example.org/hold'] }, ...fields });
      await kube.remove(resource, metadata);
      expect(cache.get(metadata)?.metadata.deletionTimestamp, resource.kind).toBeDefined();
      await kube.patch(resource, metadata, { metadata: { finalizers: null } });
      expect(cache.list(), resource.kind).toEqual([]);
      expect(await other.get(resource, metadata), resource.kind).toBeUndefined();
    }
  });

  test('keep a claim or a namespace that is only terminating', async ({ kube, proxy, namespace }) => {
    proxy.hideEvents();
    const claim = await follow(kube, claims, patient);
    const { metadata } = await kube.create(claims, {
      metadata: { namespace, name: 'a', labels: { ours: 'yes' } },
      spec: { storageClassName: '', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    });
    await kube.remove(claims, metadata);
    expect(claim.cache.get(metadata)?.metadata.deletionTimestamp).toBeDefined();
    const { cache } = await follow(kube, namespaces, { ...patient, name: namespace, labelSelector: undefined });
    await kube.remove(namespaces, { name: namespace });
    expect(cache.list()).toMatchObject([{ status: { phase: 'Terminating' } }]);
  });

  test('bring the truth after a conflict, a lost reply or a 404', async ({ kube, other, proxy, namespace }) => {
    proxy.hideEvents();
    const { cache } = await follow(kube, configMaps, patient);
    const first = await kube.create(configMaps, configMap(namespace, 'a'));
    await other.patch(configMaps, first.metadata, { data: { value: 'theirs' } });
    await expect(kube.replace(configMaps, first)).rejects.toSatisfy(isConflict);
    expect(cache.get(first.metadata)?.data).toEqual({ value: 'theirs' });
    proxy.dropReply({ verb: 'patch' });
    await expect(kube.patch(configMaps, first.metadata, { data: { value: 'ours' } })).rejects.toThrow('cannot reach');
    expect(cache.get(first.metadata)?.data).toEqual({ value: 'ours' });
    await other.remove(configMaps, first.metadata);
    await kube.patch(configMaps, first.metadata, {});
    expect(cache.list()).toEqual([]);
  });

  test('cannot, by a slow reply, undo what the watch has shown since', async ({ kube, other, proxy, namespace }) => {
    const { cache, seen } = await follow(kube, configMaps);
    const ref = { namespace, name: 'a' };
    const deliverCreate = proxy.holdReply({ verb: 'create' });
    const creating = kube.create(configMaps, configMap(namespace, 'a'));
    await eventually(() => seen).toEqual(['+a']);
    const deliverDelete = proxy.holdReply({ verb: 'delete' });
    const removing = kube.remove(configMaps, ref);
    await eventually(() => seen).toEqual(['+a', '-a']);
    deliverCreate();
    await creating;
    await other.create(configMaps, configMap(namespace, 'a', 'successor'));
    await eventually(() => seen).toEqual(['+a', '-a', '+a']);
    deliverDelete();
    await removing;
    expect(seen).toEqual(['+a', '-a', '+a']);
    expect(cache.get(ref)?.data).toEqual({ value: 'successor' });
  });

  test('survive a list that was read before them', async ({ kube, other, proxy, namespace }) => {
    await other.create(configMaps, configMap(namespace, 'old'));
    const deliverList = proxy.holdReply({ verb: 'list' });
    const following = follow(kube, configMaps);
    await eventually(() => proxy.count({ verb: 'list', code: 200 })).toBe(1);
    await kube.create(configMaps, configMap(namespace, 'new'));
    await kube.remove(configMaps, { namespace, name: 'old' });
    deliverList();
    expect((await following).seen).toEqual(['+new']);
  });
});

describe('bad watches', () => {
  test('a stall is noticed when our own write does not come back', async ({ kube, other, proxy, namespace }) => {
    const { seen } = await follow(kube, configMaps, { timing: { watchSeconds: 600, echoMs: 200 } });
    await eventually(() => proxy.openWatches()).toBe(1);
    proxy.stallWatches();
    await other.create(configMaps, configMap(namespace, 'theirs'));
    await kube.create(configMaps, configMap(namespace, 'ours'));
    await eventually(() => seen).toEqual(['+ours', '+theirs']);
  });

  test('a stall is noticed when the watch outlives its timeout', async ({ kube, other, proxy, namespace }) => {
    const { seen } = await follow(kube, configMaps, { timing: { watchSeconds: 1, echoMs: 200 } });
    await eventually(() => proxy.openWatches()).toBe(1);
    proxy.stallWatches();
    await other.create(configMaps, configMap(namespace, 'a'));
    await eventually(() => seen).toEqual(['+a']);
  });

  test('watches that all stay silent give way to a list', async ({ kube, other, proxy, namespace }) => {
    proxy.hideEvents();
    const { seen } = await follow(kube, configMaps, { timing: { watchSeconds: 600, echoMs: 50 } });
    await other.create(configMaps, configMap(namespace, 'theirs'));
    await kube.create(configMaps, configMap(namespace, 'ours'));
    await eventually(() => seen).toEqual(['+ours', '+theirs']);
  });

  test('a 410 brings what was missed, and nothing else', async ({ kube, other, proxy, namespace }) => {
    for (const name of ['changed', 'deleted', 'recreated', 'same'])
      await other.create(configMaps, configMap(namespace, name));
    const expire = proxy.hideEvents();
    const { seen } = await follow(kube, configMaps, patient);
    seen.length = 0;
    await other.patch(configMaps, { namespace, name: 'changed' }, { data: { value: '2' } });
    await other.remove(configMaps, { namespace, name: 'deleted' });
    await other.remove(configMaps, { namespace, name: 'recreated' });
    await other.create(configMaps, configMap(namespace, 'recreated'));
    await eventually(() => proxy.openWatches()).toBe(1);
    expire();
    await eventually(() => seen).toEqual(['-deleted', '~changed', '-recreated', '+recreated']);
  });

  test.for([403, 429, 500])(
    'start waits out lists answered with %i',
    async (code, { kube, other, proxy, namespace }) => {
      await other.create(configMaps, configMap(namespace, 'a'));
      proxy.answer(code, { verb: 'list' }, { times: code === 403 ? 2 : 6 });
      expect((await follow(kube, configMaps)).seen).toEqual(['+a']);
    },
  );

  test('an outage shows in its health, and loses nothing', async ({ kube, other, proxy, namespace }) => {
    const { cache, seen } = await follow(kube, configMaps);
    expect(cache.healthy).toBe(true);
    const restore = proxy.outage();
    await eventually(() => cache.healthy).toBe(false);
    await other.create(configMaps, configMap(namespace, 'a'));
    proxy.answer(500, { verb: 'watch' }, { times: 2 });
    restore();
    await eventually(() => seen).toEqual(['+a']);
    // A list brings what was missed, before a watch is up again.
    await eventually(() => cache.healthy).toBe(true);
  });

  test('a quiet kind is not listed again', async ({ kube, proxy, widgets }) => {
    await follow(kube, widgets, { timing: { watchSeconds: 1 } });
    await eventually(() => proxy.count({ verb: 'watch' })).toBeGreaterThan(4);
    expect(proxy.count({ verb: 'list' })).toBe(1);
  });

  test('stop closes the watch', async ({ kube, proxy }) => {
    const { cache } = await follow(kube, configMaps, patient);
    await eventually(() => proxy.openWatches()).toBe(1);
    cache.stop();
    await eventually(() => proxy.openWatches()).toBe(0);
    expect(cache.healthy).toBe(false);
  });
});
