import { expect, onTestFinished, vi } from 'vitest';
import type { Kube } from '../../../src/kube/client.ts';
import { Elector, type ElectorOptions } from '../../../src/kube/lease.ts';
import { leases } from '../../../src/kube/resources.ts';
import { eventually, log, test } from './fixtures.ts';

const name = 'lead';
/** Never expires or is polled within a test, so a takeover can only have come from the watch. */
const FOREVER_MS = 3_600_000;

function replica(kube: Kube, namespace: string, identity: string, options: Partial<ElectorOptions> = {}) {
  const onLost = vi.fn();
  const address = `${identity}:8443`;
  const elector = new Elector(kube, {
    log,
    namespace,
    name,
    identity,
    address,
    onLost,
    durationMs: FOREVER_MS,
    ...options,
  });
  onTestFinished(() => elector.release());
  return { elector, onLost };
}

test('a standby knows the holder, and takes over on a release', async ({ kube, other, namespace }) => {
  const [a, b] = [replica(kube, namespace, 'a'), replica(other, namespace, 'b')];
  const holders: (string | undefined)[] = [];
  b.elector.onHolderChange((address) => holders.push(address));
  await a.elector.acquire();
  const standing = b.elector.acquire();
  await eventually(() => b.elector.holderAddress).toBe('a:8443');
  expect([a.elector.held, b.elector.held]).toEqual([true, false]);
  await a.elector.release();
  await standing;
  expect([a.elector.held, b.elector.held]).toEqual([false, true]);
  expect(holders).toEqual(['a:8443', undefined, 'b:8443']);
  expect(a.onLost).not.toHaveBeenCalled();
});

test('a handicap leaves a freed Lease to others, but not one that was free already', async ({ kube, namespace }) => {
  const [a, b, cold] = ['a', 'b', 'cold'].map((identity) => replica(kube, namespace, identity).elector);
  const handicap = () => FOREVER_MS;
  await a.acquire();
  const giveUp = new AbortController();
  const standing = cold.acquire(giveUp.signal, handicap).catch(() => 'gave up');
  await eventually(() => cold.holderAddress).toBe('a:8443');
  await a.release();
  await eventually(() => cold.holderAddress).toBeUndefined();
  await b.acquire();
  await eventually(() => cold.holderAddress).toBe('b:8443');
  giveUp.abort();
  expect(await standing).toBe('gave up');

  await b.release();
  await cold.acquire(undefined, handicap);
  expect(cold.held).toBe(true);
});

test('of replicas that start together, one leads and the rest can stop standing', async ({ kube, namespace }) => {
  const electors = ['a', 'b', 'c'].map((identity) => replica(kube, namespace, identity).elector);
  const stop = new AbortController();
  const outcomes = Promise.allSettled(electors.map((elector) => elector.acquire(stop.signal)));
  await eventually(() => electors.every((elector) => elector.holderAddress)).toBe(true);
  stop.abort();
  expect((await outcomes).map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
  expect(new Set(electors.map((elector) => elector.holderAddress)).size).toBe(1);
});

test('a holder that is cut off gives up before a standby takes over', async ({ kube, other, proxy, namespace }) => {
  const [a, b] = [replica(kube, namespace, 'a', { durationMs: 3_000 }), replica(other, namespace, 'b')];
  await a.elector.acquire();
  const restore = proxy.outage();
  await b.elector.acquire();
  expect(a.elector.held).toBe(false);
  expect(a.onLost).toHaveBeenCalledOnce();
  restore();
  await a.elector.release();
  await b.elector.confirm();
});

test('a frozen holder knows on waking, before any timer runs', async ({ kube, namespace }) => {
  const { elector, onLost } = replica(kube, namespace, 'a', { durationMs: 1_000 });
  await elector.acquire();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1_000);
  expect(elector.held).toBe(false);
  await expect(elector.confirm()).rejects.toThrow('is not ours');
  expect(onLost).toHaveBeenCalledOnce();
});

test('a restarted process takes over from its predecessor, whose confirm then fails', async ({
  kube,
  other,
  namespace,
}) => {
  const before = replica(kube, namespace, 'a');
  await before.elector.acquire();
  await replica(other, namespace, 'a').elector.acquire();
  await expect(before.elector.confirm()).rejects.toThrow('is not ours');
  expect(before.onLost).toHaveBeenCalledOnce();
  expect(before.elector.held).toBe(false);
});

test('lost replies and failed renewals do not cost the Lease', async ({ kube, proxy, namespace }) => {
  const { elector, onLost } = replica(kube, namespace, 'a', { durationMs: 10_000 });
  proxy.dropReply({ verb: 'create' });
  await elector.acquire();
  proxy.answer(500, { verb: 'update' }, { times: 2 });
  proxy.dropReply({ verb: 'update' });
  await eventually(() =>
    proxy.requests
      .filter(({ verb }) => verb === 'update')
      .slice(1, 6)
      .map(({ code }) => code),
  ).toEqual([500, 500, 200, 409, 200]);
  const restore = proxy.answer(403, { verb: 'get' });
  await expect(elector.confirm()).rejects.toThrow('injected 403');
  restore();
  await elector.confirm();
  expect(onLost).not.toHaveBeenCalled();
});

test('deleting the Lease makes no second holder', async ({ kube, other, namespace }) => {
  const [a, b] = [replica(kube, namespace, 'a', { durationMs: 3_000 }), replica(other, namespace, 'b')];
  await a.elector.acquire();
  const standing = b.elector.acquire();
  await eventually(() => b.elector.holderAddress).toBe('a:8443');
  await other.remove(leases, { namespace, name });
  await standing;
  expect(a.onLost).toHaveBeenCalledOnce();
});

test('confirms share a read, but never one that began before them', async ({ kube, other, proxy, namespace }) => {
  const { elector } = replica(kube, namespace, 'a');
  await elector.acquire();
  proxy.requests.length = 0;
  const deliver = proxy.holdReply({ verb: 'get' });
  const early = elector.confirm();
  await eventually(() => proxy.count({ verb: 'get', code: 200 })).toBe(1);
  await other.patch(leases, { namespace, name }, { spec: { holderIdentity: 'b' } });
  const late = Promise.allSettled([elector.confirm(), elector.confirm(), elector.confirm()]);
  deliver();
  await early;
  expect((await late).map(({ status }) => status)).toEqual(['rejected', 'rejected', 'rejected']);
  expect(proxy.count({ verb: 'get' })).toBe(2);
});
