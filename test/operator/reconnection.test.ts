import { expect, test } from 'vitest';
import { isWorthWaiting } from '../../src/operator/agent-api/reconnection.ts';

test.each([
  ['wait while a crowd of agents comes back', { missing: 4000, elapsedMs: 20_000, quietMs: 100 }, true],
  ['wait for the first of a crowd', { missing: 5000, elapsedMs: 3000, quietMs: 3000 }, true],
  ['do not wait in a small cluster', { missing: 200, elapsedMs: 0, quietMs: 0 }, false],
  ['do not wait for agents that have stopped coming', { missing: 4000, elapsedMs: 20_000, quietMs: 15_000 }, false],
  ['do not wait for ever on a trickle', { missing: 4000, elapsedMs: 30_000, quietMs: 100 }, false],
])('after a takeover, the reconcilers %s', (_, reconnection, waits) => {
  expect(isWorthWaiting(reconnection)).toBe(waits);
});
