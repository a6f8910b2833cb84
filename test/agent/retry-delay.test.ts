import { expect, test } from 'vitest';
import { retryDelayMs } from '../../src/agent/operator-client.ts';

test.each([
  { when: 'at the first failure', failures: 0, failingForMs: 0, attemptMs: 1, longest: 25 },
  { when: 'for as long as a takeover may last', failures: 20, failingForMs: 29_000, attemptMs: 3000, longest: 800 },
  { when: 'after that, when it is refused', failures: 40, failingForMs: 60_000, attemptMs: 1, longest: 4000 },
  { when: 'after that, when it times out', failures: 40, failingForMs: 60_000, attemptMs: 3000, longest: 12_000 },
])('an agent waits up to $longest ms $when', ({ failures, failingForMs, attemptMs, longest }) => {
  const waits = [0, 1].map((random) => retryDelayMs(failures, failingForMs, attemptMs, random));
  expect(waits).toEqual([longest / 2, longest]);
});
