import { expect, test } from 'vitest';
import { alongside, ready, stalled, type Verdict, waiting, worstAmong } from '../../src/api/verdict.ts';
import { charmVerdict } from '../../src/lifecycle/status/workload-status.ts';
import type { WorkloadStatus } from '../../src/protocol/requests.ts';
import { causeOf, type Findings } from '../../src/workload/readiness/causes.ts';

const well = ready('Ready', 'db/0: active');
const busy = waiting('HooksPending', 'db/0: has hooks to run');
const failed = stalled('HookFailed', 'db/1: hook failed');
const paused = waiting('RolloutPaused', 'paused at 1');

const said = (state: WorkloadStatus['state'], minutes = 0) =>
  charmVerdict({ state, message: 'no quorum', since: 0 }, minutes * 60_000);

test.for<[string, Partial<Findings>, Partial<Verdict> | undefined]>([
  ['an active leader', { said: said('active') }, undefined],
  ['a waiting leader', { said: said('waiting', 60) }, waiting('Waiting', 'its leader says waiting: no quorum')],
  ['a leader in maintenance', { said: said('maintenance') }, { kind: 'waiting', reason: 'Maintenance' }],
  ['a leader just blocked', { said: said('blocked', 9) }, { kind: 'waiting', reason: 'Blocked', recheckAt: 600_000 }],
  ['a leader long blocked', { said: said('blocked', 10) }, stalled('Blocked', 'its leader says blocked: no quorum')],
  [
    'a long block that a hook may yet end',
    { units: [busy], said: said('blocked', 10) },
    waiting('HooksPending', 'db/0: has hooks to run; also its leader says blocked: no quorum'),
  ],
  [
    'a long block in a rollout that the charm has paused',
    { statefulSet: paused, said: said('blocked', 10) },
    waiting('RolloutPaused', 'paused at 1; also its leader says blocked: no quorum'),
  ],
  [
    'a leader that says what its unit does',
    { units: [waiting('Blocked', 'db/0: blocked: no quorum')], said: said('blocked') },
    { message: 'db/0: blocked: no quorum' },
  ],
  [
    'several faults',
    {
      units: [busy, failed, waiting('HookFailed', 'db/2: hook failed'), waiting('Waiting', 'db/3: waiting: for db/1')],
      obstacles: [waiting('ImagePull', 'no image')],
    },
    stalled('HookFailed', 'db/1: hook failed; also no image; also db/3: waiting: for db/1'),
  ],
])('the verdict on %s', ([, findings, expected]) => {
  const cause = causeOf({ units: [well], obstacles: [], statefulSet: well, pending: [], ...findings });
  expect(cause).toEqual(expected && expect.objectContaining(expected));
});

test("a long message crowds no other out of a condition's", () => {
  const { message } = alongside(waiting('Blocked', 'x'.repeat(5000)), [failed]);
  expect(message.slice(0, 2048)).toMatch(/^x+…; also db\/1: hook failed$/);
});

test('of several objects the one at fault is told, and the others are named', () => {
  const verdicts = { a: busy, b: well, c: waiting('ImagePull', 'no image') };
  expect(worstAmong(Object.entries(verdicts))?.message).toBe('c: no image; also not ready: a');
});
