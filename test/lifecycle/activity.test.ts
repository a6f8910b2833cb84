import { expect, test } from 'vitest';
import { ready, stalled, waiting } from '../../src/api/verdict.ts';
import { type Activity, shownAge, withActivity } from '../../src/lifecycle/status/activity.ts';
import { withCharmsWords, withLoss } from '../../src/lifecycle/status/assessment.ts';

const [fine, pending] = [ready('Ready', 'active'), waiting('HooksPending', 'has hooks to run')];
const failed = stalled('HookFailed', 'hook failed');
const during = (verdict: typeof fine, name: string, seconds: number, fetching?: Activity['fetching']) =>
  withActivity(verdict, { name, since: 0, ageMs: shownAge(seconds * 1000), fetching }, 'web/0', 'web-0');

test.each([
  ['config-changed', 9, pending, 'HooksPending', /^has hooks to run$/],
  ['config-changed', 750, pending, 'HookRunning', /^running config-changed for 12m; .*hookline interrupt web\/0/],
  // The change that it is about may have been taken back since.
  ['config-changed', 12, fine, 'HookRunning', /^running config-changed for 10s/],
  ['config-changed', 65, failed, 'HookFailed', /^hook failed; running config-changed for 60s/],
  ['update-status', 25, fine, 'Ready', /^active; running update-status for 20s$/],
  ['update-status', 31, fine, 'HookRunning', /^running update-status for 30s/],
  ['action backup', 9000, fine, 'Ready', /^active; running action backup for 2h$/],
  ['juju-exec', 200, pending, 'HookRunning', /^running juju-exec for 3m/],
])('%s after %i s', (name, seconds, verdict, reason, message) => {
  expect(during(verdict, name, seconds)).toMatchObject({ reason, message: expect.stringMatching(message) });
});

test('a hook that hangs for a day changes its status under 150 times', () => {
  expect(new Set(Array.from({ length: 86_400 }, (_, second) => shownAge(second * 1000))).size).toBeLessThan(150);
});

test.each([
  [1, { what: 'its charm' }, 'HooksPending', 'has hooks to run'],
  [40, { what: 'its charm' }, 'CharmUnavailable', 'install has waited 30s for its charm, which is still downloading'],
  [1, { what: 'resource theme', problem: '503' }, 'ResourceUnavailable', 'theme, which cannot be fetched: 503'],
] as const)('a hook that has waited %i s for %j', (seconds, fetching, reason, message) => {
  const verdict = during(pending, 'install', seconds, fetching);
  expect(verdict).toMatchObject({ reason, message: expect.stringContaining(message) });
});

test('a lost agent comes first, and ends no stall', () => {
  const loss = waiting('AgentLost', 'silent');
  expect(withLoss(fine, loss)).toEqual(loss);
  expect(withLoss(failed, loss)).toEqual(stalled('HookFailed', 'silent; before that, hook failed'));
});

test('the charm’s words follow any other fault, once', () => {
  const status = { state: 'blocked', message: 'no licence' } as const;
  const told = withCharmsWords(waiting('CrashLoop', 'it crashes'), status);
  expect(told.message).toBe('it crashes; its charm says blocked: no licence');
  expect(withCharmsWords(told, status)).toEqual(told);
});
