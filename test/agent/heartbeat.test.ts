import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { Heartbeats } from '../../src/agent/heartbeat.ts';
import type { Answer } from '../../src/agent/operator-client.ts';
import { leaderFreshMs } from '../../src/protocol/limits.ts';
import { job, snapshot } from './jobs.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function start(leader: boolean) {
  const unanswered: ((leader: boolean) => void)[] = [];
  const post = <T>(_: string, body: () => unknown) =>
    new Promise<Answer<T>>((resolve) => {
      const sentAt = performance.now();
      body();
      unanswered.push((leader) => resolve({ reply: { leader } as T, sentAt }));
    });
  const over = new AbortController();
  onTestFinished(() => over.abort());
  const options = { vouchedAt: performance.now(), progress: () => ({}), abort: () => {}, signal: over.signal };
  return {
    heartbeats: new Heartbeats({ post }, { ...options, job: job({ snapshot: snapshot({ leader }) }) }),
    unanswered,
  };
}

test('is-leader waits for word that is fresh by when it was asked for', async () => {
  const { heartbeats, unanswered } = start(true);
  expect(await heartbeats.isLeader()).toBe(true);
  await vi.advanceTimersByTimeAsync(2 * leaderFreshMs);
  const answered = vi.fn();
  void heartbeats.isLeader().then(answered);
  unanswered.shift()?.(true);
  await vi.advanceTimersByTimeAsync(0);
  expect(answered).not.toHaveBeenCalled();
  unanswered.shift()?.(true);
  await vi.advanceTimersByTimeAsync(0);
  expect(answered).toHaveBeenCalledWith(true);
});

test.each([
  [true, [false, true]],
  [false, [true]],
])('false is final for a job (leader at first: %s)', async (leader, words) => {
  const { heartbeats, unanswered } = start(leader);
  for (const word of words) {
    await vi.advanceTimersByTimeAsync(leaderFreshMs);
    unanswered.shift()?.(word);
  }
  await vi.advanceTimersByTimeAsync(10 * leaderFreshMs);
  expect(await heartbeats.isLeader()).toBe(false);
});

test('a stream of progress goes out promptly, one request at a time', async () => {
  const { heartbeats, unanswered } = start(true);
  for (let change = 0; change < 10; change++) {
    heartbeats.progressChanged();
    await vi.advanceTimersByTimeAsync(100);
  }
  expect(unanswered).toHaveLength(1);
  unanswered.shift()?.(true);
  await vi.advanceTimersByTimeAsync(200);
  expect(unanswered).toHaveLength(1);
});
