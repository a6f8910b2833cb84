import { expect, onTestFinished, test, vi } from 'vitest';
import { Cache } from '../../../src/kube/cache.ts';
import { Elector } from '../../../src/kube/lease.ts';
import { configMaps, leases } from '../../../src/kube/resources.ts';
import { ControlPlane } from '../../support/control-plane.ts';
import { configMap, eventually, log } from './fixtures.ts';

const namespace = 'default';

test("when etcd's data is put back, caches follow it, and the active replica gives up its Lease", async () => {
  await using plane = new ControlPlane();
  await plane.start();
  const [kube, other] = [await plane.connect(), await plane.connect()];
  const set = (name: string, value: string) => other.apply(configMaps, configMap(namespace, name, value));
  const cache = new Cache(kube, configMaps, { log, namespace, labelSelector: 'ours=yes' });
  const held = () => Object.fromEntries(cache.list().map(({ metadata, data }) => [metadata.name, data?.value]));
  const lease = { namespace, name: 'lead' };
  const onLost = vi.fn();
  // It outlasts the outage, so only the restore can end it.
  const elector = new Elector(kube, { log, ...lease, identity: 'a', address: 'a:1', onLost, durationMs: 3_600_000 });
  onTestFinished(() => cache.stop());
  await Promise.all([set('changed', 'old'), set('deleted', 'old'), cache.start(), elector.acquire()]);

  plane.copyData();
  for (let count = 1; count <= 200; count++) await set('changed', `lost ${count}`);
  await set('added', 'lost');
  await kube.remove(configMaps, { namespace, name: 'deleted' });
  await other.patch(leases, lease, { metadata: { labels: { written: 'since' } } });
  await elector.confirm();
  await eventually(held).toEqual({ changed: 'lost 200', added: 'lost' });

  await plane.putDataBack();
  await expect.soft(elector.confirm()).rejects.toThrow('is not ours');
  expect.soft(onLost).toHaveBeenCalledOnce();
  await eventually(held).toEqual({ changed: 'old', deleted: 'old' });
  await set('changed', 'new');
  await eventually(held).toEqual({ changed: 'new', deleted: 'old' });
});
