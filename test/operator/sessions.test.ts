import { afterEach, expect, test, vi } from 'vitest';
import { CpuQuota } from '../../src/operator/agent-api/cpu-quota.ts';
import { AgentSessions } from '../../src/operator/agent-api/sessions.ts';

afterEach(() => vi.restoreAllMocks());

const everySecond = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test.each([
  { name: 'with nobody back, from the takeover', returns: [], from: 0 },
  { name: 'while a crowd comes back, from the last of it', returns: everySecond(90), from: 90 },
  { name: 'from the last of a crowd that was slow to begin', returns: [20, 30, 40], from: 40 },
  { name: 'not from a latecomer', returns: [1, 2, 60, 61], from: 2 },
  { name: 'from three minutes at the latest', returns: everySecond(290), from: 179 },
])('an unheard leader’s silence counts $name', ({ returns, from }) => {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0);
  const agents = new AgentSessions(new CpuQuota(200), Date.now);
  agents.startListening();
  for (const second of returns) {
    now.mockReturnValue(second * 1000);
    agents.noteReturn();
  }
  now.mockReturnValue(300_000);
  expect(agents.leaderSilentMs('blog.web.1')).toBe((300 - from) * 1000);
});
