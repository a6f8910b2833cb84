import { afterEach, expect, test, vi } from 'vitest';
import { CpuQuota, RateLimiter } from '../../src/operator/agent-api/cpu-quota.ts';
import { InFlightLimit } from '../../src/operator/agent-api/http/throttle.ts';

afterEach(() => vi.restoreAllMocks());

test('an allowance gives its burst, then its rate, to each key apart', () => {
  const rate = new RateLimiter({ perSecond: 10, burst: 3 });
  const taken = (key: string, now: number) =>
    Array.from({ length: 9 }, () => rate.take(key, now)).filter(Boolean).length;
  expect([taken('a', 0), taken('b', 0), taken('a', 200), taken('a', 60_000)]).toEqual([3, 3, 2, 3]);
});

test('many pods that each keep to their share still run out of their model’s, and no other model does', () => {
  let microseconds = 0;
  vi.spyOn(process, 'threadCpuUsage').mockImplementation(() => ({ user: microseconds, system: 0 }));
  vi.spyOn(performance, 'now').mockReturnValue(0);
  const cpuQuota = new CpuQuota(200);
  const refusals = Array.from({ length: 8 }, (_, pod) => {
    const payer = { uid: `pod${pod}`, model: 'busy' };
    cpuQuota.charge(payer, () => {
      microseconds += 2_000_000;
    });
    return cpuQuota.spentBy(payer);
  });
  expect(refusals).toEqual([...Array(7).fill(undefined), 'model']);
  expect(cpuQuota.spentBy({ uid: 'another', model: 'quiet' })).toBeUndefined();
});

test('a budget refuses at once what does not fit, and has room again afterwards', async () => {
  const budget = new InFlightLimit({ each: 1, total: 2, what: 'requests' });
  const held = Promise.withResolvers<void>();
  const holding = ['a', 'b'].map((key) => budget.using(key, 1, () => held.promise));
  for (const key of ['a', 'c']) await expect(budget.using(key, 1, async () => {})).rejects.toThrow('requests');
  held.resolve();
  await Promise.all(holding);
  expect(await budget.using('a', 1, async () => 'served')).toBe('served');
});
