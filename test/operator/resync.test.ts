import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { resync } from '../../src/operator/runtime/resync.ts';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

function start(intervalMs: number, keys: () => string[], stop = new AbortController()) {
  const added: { key: string; at: number }[] = [];
  const rounds: number[] = [];
  const enqueue = (key: string) => added.push({ key, at: Date.now() });
  resync({ intervalMs, keys, enqueue, onRoundEnd: (count) => rounds.push(count), stopping: stop.signal });
  return { added, rounds, stop };
}

test('5,000 keys are enqueued once each in an interval, evenly spaced, with one timer and one listing', () => {
  const all = Array.from({ length: 5000 }, (_, index) => `blog/web-${index}`);
  const keys = vi.fn(() => [...all, ...all]);
  const { added, rounds } = start(1_800_000, keys);
  vi.advanceTimersByTime(1_799_999);
  expect(keys).toHaveBeenCalledOnce();
  expect(vi.getTimerCount()).toBe(1);
  vi.advanceTimersByTime(1);
  expect(added.map(({ key }) => key).sort()).toEqual(all.toSorted());
  expect(added.map(({ at }) => at)).toEqual(all.map((_, index) => 360 * (index + 1)));
  expect(rounds).toEqual([5000]);
});

test('each round takes the keys that exist when it starts, and an empty one lasts a whole interval', () => {
  let keys: string[] = [];
  const { added, rounds } = start(1000, () => keys);
  keys = ['first'];
  vi.advanceTimersByTime(1000);
  keys = ['second'];
  vi.advanceTimersByTime(2000);
  expect(added).toEqual([
    { key: 'first', at: 2000 },
    { key: 'second', at: 3000 },
  ]);
  expect(rounds).toEqual([0, 1, 1]);
});

test('it ends when the operator stops, and does not start after that', () => {
  const { added, stop } = start(1000, () => ['a', 'b']);
  vi.advanceTimersByTime(500);
  stop.abort();
  start(1000, () => ['c'], stop);
  expect(added).toHaveLength(1);
  expect(vi.getTimerCount()).toBe(0);
});
