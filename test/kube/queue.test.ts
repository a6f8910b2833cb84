import { pino } from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ApiError } from '../../src/kube/errors.ts';
import { WorkQueue, type WorkQueueOptions } from '../../src/kube/queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const lasting = (ms: number) => () => new Promise<void>((resolve) => setTimeout(resolve, ms));
const tenantOf = (key: string): string => key.charAt(0);

function queueOf({ run = async () => {}, ...options }: Partial<WorkQueueOptions> = {}) {
  const ran: string[] = [];
  const queue = new WorkQueue({
    name: 'test',
    log: pino({ level: 'silent' }),
    concurrency: 4,
    run: (key) => {
      ran.push(key);
      return run(key);
    },
    ...options,
  });
  return { queue, ran };
}

test('keeps keys until started, once each', async () => {
  const { queue, ran } = queueOf();
  for (const key of ['a', 'b', 'a']) queue.add(key);
  await pass(100);
  expect([ran, queue.depth]).toEqual([[], 2]);
  queue.start();
  await pass(100);
  expect([ran, queue.depth]).toEqual([['a', 'b'], 0]);
});

test('the earliest time wins', async () => {
  const { queue, ran } = queueOf();
  queue.start();
  for (const delayMs of [500, 100, 300]) queue.add('a', delayMs);
  queue.add('far', 2 ** 40);
  await pass(90);
  expect(ran).toEqual([]);
  await pass(20);
  expect(ran).toEqual(['a']);
  await pass(1_000);
  expect(ran).toEqual(['a']);
});

test('a key added while it runs runs once more, afterwards', async () => {
  const { queue, ran } = queueOf({ run: lasting(100) });
  queue.start();
  queue.add('a');
  await pass(10);
  queue.add('a');
  queue.add('a');
  await pass(50);
  expect(ran).toEqual(['a']);
  await pass(1_000);
  expect(ran).toEqual(['a', 'a']);
});

test('a run may ask for a recheck', async () => {
  const { queue, ran } = queueOf({ run: async () => ({ recheckMs: 1_000 }) });
  queue.start();
  queue.add('a');
  await pass(2_500);
  expect(ran).toHaveLength(3);
});

test('failures back off, and conflicts come back sooner', async () => {
  const onError = vi.fn();
  const run = (key: string) => Promise.reject(new ApiError(Number(key), 'Failed', 'no'));
  const { queue, ran } = queueOf({ run, onError });
  queue.start();
  queue.add('500');
  queue.add('409');
  await pass(100);
  expect(ran.slice(0, 4)).toEqual(['500', '409', '409', '409']);
  await pass(30_000);
  expect(ran.filter((key) => key === '500')).toHaveLength(8);
  expect(onError).toHaveBeenCalledTimes(ran.length);
});

test('a failing run that adds its own key does not spin', async () => {
  const { queue, ran } = queueOf({
    run: (key) => {
      queue.add(key);
      throw new Error('no');
    },
  });
  queue.start();
  queue.add('a');
  await pass(10_000);
  expect(ran.length).toSatisfy((runs: number) => runs > 5 && runs < 15);
});

test('tenants take turns', async () => {
  const { queue, ran } = queueOf({ concurrency: 1, tenantOf });
  for (const key of ['a1', 'a2', 'a3', 'b1', 'b2', 'c1']) queue.add(key);
  queue.start();
  await pass(100);
  expect(ran).toEqual(['a1', 'b1', 'c1', 'a2', 'b2', 'a3']);
});

test('a tenant whose work hangs leaves a worker for the others', async () => {
  const { queue, ran } = queueOf({ tenantOf, run: lasting(60_000) });
  queue.start();
  for (const key of ['a1', 'a2', 'a3', 'a4', 'a5']) queue.add(key);
  await pass(100);
  queue.add('b1');
  queue.add('c1');
  await pass(100);
  expect(ran).toEqual(['a1', 'a2', 'a3', 'b1']);
});

test('drain waits for what runs and starts nothing', async () => {
  const { queue, ran } = queueOf({ concurrency: 1, run: lasting(100) });
  queue.start();
  queue.add('a');
  queue.add('b');
  await pass(10);
  const drained = vi.fn();
  void queue.drain().then(drained);
  queue.add('c');
  await pass(10);
  expect(drained).not.toHaveBeenCalled();
  await pass(1_000);
  expect(drained).toHaveBeenCalled();
  expect(ran).toEqual(['a']);
});
