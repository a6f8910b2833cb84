import { expect, test } from 'vitest';
import type { Pod } from '../../src/api/kubernetes.ts';
import { commit, type Ending } from '../../src/lifecycle/hooks/commit.ts';
import type { Task, Ticket } from '../../src/lifecycle/hooks/hook.ts';
import { judged, lostWithContainer, whereToLook, withdrawals } from '../../src/lifecycle/hooks/interruptions.ts';
import { nextStep, seenBy } from '../../src/lifecycle/hooks/scheduler.ts';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import { charmOf } from '../charm/fixtures.ts';
import { type Agent, World } from './world.ts';

const hook = (kind: 'start' | 'stop'): Task => ({ kind: 'hook', hook: { kind } });
const action: Task = { kind: 'action', action: 'backup', id: 1 };
const ending = (fields: Partial<Ending>): Ending => ({
  ...{ startedAt: 0, durationMs: 1, outcome: 'interrupted', progress: {}, effects: {} },
  ...fields,
});

/** A unit with nothing left to run, and a way to see what one more job would make of its ledger. */
function settled() {
  const world = new World({ web: charmOf({}) });
  world.accept('web', { scale: 1 });
  world.reconcile('web');
  const agent = world.agents.get('web/0') as Agent;
  for (world.ask(agent); agent.running; world.ask(agent)) world.finish(agent, 'succeeded');
  const context = world.context(agent);
  const after = (task: Task, fields: Partial<Ending>) => {
    const ticket = { incarnation: 1, seq: context.unit.seq, task, seen: seenBy(task, context.facts) };
    const values = { textOf: ({ text = '{}' }) => text, keep: inline };
    return commit(world.ledgers, context, ticket, judged(task, ending(fields), false), values, world.now).unit;
  };
  return { facts: context.facts, after };
}

test.each([
  ['a signal', hook('start'), 'killed by SIGKILL', false, 'failed'],
  ['a signal in a pod that is going', hook('start'), 'killed by SIGTERM', true, 'interrupted'],
  ['a signal to the last hook of a pod', hook('stop'), 'killed by SIGKILL', true, 'failed'],
  ['a heartbeat that was refused', hook('start'), 'the operator refused a heartbeat: no', false, 'failed'],
  ['our own withdrawal', hook('start'), withdrawals.relationGone, false, 'interrupted'],
  ['the end of an action, which never runs again,', action, 'killed by SIGTERM', true, 'failed'],
])('%s is judged', (_, task, cause, terminating, outcome) => {
  expect(judged(task, ending({ cause }), terminating)).toMatchObject({ outcome, cause });
});

test('a Pebble event whose hook was killed waits its turn, however soon the agent offers it again', () => {
  const { facts, after } = settled();
  const event = { kind: 'pebble-custom-notice', id: '1', container: 'db', noticeId: '1', noticeKey: 'a/b' } as const;
  const unit = after({ kind: 'hook', hook: event }, { cause: 'killed by SIGKILL' });
  const until = facts.now + 5000;
  expect(nextStep(unit, { ...facts, workloadEvent: event })).toEqual({ kind: 'wait', until });
  expect(nextStep(unit, { ...facts, workloadEvent: event, now: until })).toEqual({ kind: 'hook', hook: event });
  expect(nextStep(unit, { ...facts, workloadEvent: { ...event, id: '2' } }).kind).toBe('hook');
});

test.each([
  [{ outcome: 'succeeded', exitCode: 0, action: { results: '{}', failure: 'no space' } }, 'no space'],
  [{ outcome: 'succeeded', exitCode: 0, action: { results: '{}', failure: '' } }, undefined],
  [{ outcome: 'interrupted', cause: 'it was cancelled' }, 'it was cancelled'],
] as const)('history lists the action that ended with %j as failed', (fields, cause) => {
  const run = settled().after(action, fields).history.at(-1);
  expect(run).toMatchObject({ hook: 'action backup', outcome: 'failed', exitCode: undefined, cause });
});

test.each([
  ['2026-05-01T10:00:00Z', 'its container ran out of memory'],
  ['2026-05-01T09:00:00Z', 'its container died'],
])('a hook that was lost with its container, last OOM-killed at %s: %s', (finishedAt, cause) => {
  const at = Date.parse('2026-05-01T10:00:00.400Z');
  const lastState = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt } };
  const pod = { status: { containerStatuses: [{ name: 'charm', lastState }] } } as Pod;
  expect(lostWithContainer({ at } as Ticket, {}, pod, at + 900)).toMatchObject({ outcome: 'failed', cause });
});

test.each([
  [undefined, /-c charm$/],
  ['killed by SIGKILL', /-c charm, and the memory limit/],
  ['its container ran out of memory', /-c charm --previous, and the memory limit/],
])('a failure with the cause %s says where to look', (cause, advice) => {
  expect(whereToLook(cause, 'web-0')).toMatch(advice);
});
