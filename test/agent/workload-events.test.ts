import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkloadEvents } from '../../src/agent/workload-events.ts';
import type { WorkloadEvent } from '../../src/protocol/requests.ts';

const ready = { kind: 'pebble-ready', container: 'web' } as const;
const notice = { kind: 'pebble-custom-notice', container: 'web', noticeId: '1', noticeKey: 'a.b/c' } as const;

let events: WorkloadEvents;
const settle = (outcome: 'succeeded' | 'failed' | 'interrupted') =>
  events.settle(events.next as WorkloadEvent, outcome);

beforeEach(() => {
  vi.useFakeTimers();
  events = new WorkloadEvents();
});
afterEach(() => void vi.useRealTimers());

test('a failed pebble-ready comes back after 5 s, doubling to 5 min', () => {
  events.add(ready);
  for (const seconds of [5, 10, 20, 40, 80, 160, 300, 300]) {
    settle('failed');
    vi.advanceTimersByTime(seconds * 1000 - 1);
    expect(events.next).toBeUndefined();
    vi.advanceTimersByTime(1);
    expect(events.next).toMatchObject(ready);
  }
});

test('a failed event blocks nothing, an interrupted one stays, and a failed notice is dropped', () => {
  events.add(ready);
  events.add(notice);
  settle('failed');
  settle('interrupted');
  expect(events.next).toMatchObject(notice);
  settle('failed');
  vi.runAllTimers();
  settle('succeeded');
  expect(events.next).toBeUndefined();
});

test('a restart during pebble-ready is announced once, whatever became of the first', () => {
  events.add(ready);
  const running = events.next as WorkloadEvent;
  events.add(ready);
  events.settle(running, 'failed');
  expect(events.next?.id).not.toBe(running.id);
  settle('succeeded');
  vi.runAllTimers();
  expect(events.next).toBeUndefined();
});

test('a full queue turns notices away, but never a start', () => {
  const accepted = Array.from({ length: 1000 }, () => events.add(notice)).filter(Boolean);
  expect([accepted.length, events.add(ready)]).toEqual([256, true]);
});
