import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CpuQuota } from '../../src/operator/agent-api/cpu-quota.ts';
import { type Answer, HeldPoll, type HoldOptions, type Look } from '../../src/operator/agent-api/held-poll.ts';
import { mayExtendHold } from '../../src/operator/agent-api/poll.ts';
import { AgentSessions, closePoll, openPoll } from '../../src/operator/agent-api/sessions.ts';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const idle: Look = { next: 'idle', ready: true };
const job = { next: { ticket: 'ticket' }, ready: true } as Look;
const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

/** A poll whose looks give `found`, with the times at which it looked and was answered. */
class Trial {
  readonly hangUp = new AbortController();
  readonly poll = new HeldPoll(this.hangUp.signal, () => Date.now());
  readonly looks: number[] = [];
  found: Look | undefined | Promise<Look> = idle;
  answered?: Answer & { at: number };

  start(options: Partial<HoldOptions<Look>> = {}): this {
    const look = async () => {
      this.looks.push(Date.now());
      return this.found;
    };
    void this.poll.answer({ ready: true, holdUntil: 15_000, look, extend: () => false, ...options }).then((answer) => {
      this.answered = { ...answer, at: Date.now() };
    });
    return this;
  }
}

test.each([
  ['a job', job, job],
  ['the word to exit', { next: 'exit', ready: true }, { next: 'exit', ready: true }],
  ['a change of readiness', { next: 'idle', ready: false }, { next: 'idle', ready: false }],
  ['nothing, as it was cancelled first', undefined, idle],
] as const)('a poll is answered at once when its look gives %s', async (_, found, expected) => {
  const trial = new Trial();
  trial.found = found;
  trial.start();
  await pass();
  expect(trial.answered).toEqual({ ...expected, at: 0 });
});

test('an answer carries nothing of the look but the job and the readiness', async () => {
  const trial = new Trial();
  trial.found = { ...job, until: 5, leads: true } as Look;
  trial.start();
  await pass();
  expect(trial.answered).toEqual({ ...job, at: 0 });
});

test('a poll with no hold is answered after one look, and never extended', async () => {
  const extend = vi.fn(() => true);
  const trial = new Trial().start({ holdUntil: undefined, extend });
  await pass();
  expect(trial.answered).toEqual({ ...idle, at: 0 });
  expect(trial.looks).toEqual([0]);
  expect(extend).not.toHaveBeenCalled();
});

test('an idle poll looks once more when its hold ends, and is then answered', async () => {
  const trial = new Trial().start();
  await pass(60_000);
  expect(trial.looks).toEqual([0, 15_000]);
  expect(trial.answered).toEqual({ ...idle, at: 15_000 });
});

test('a hold is extended every 15 s, for two minutes in all', async () => {
  const extensions: number[] = [];
  const trial = new Trial().start({ extend: () => extensions.push(Date.now()) > 0 });
  await pass(300_000);
  expect(extensions).toEqual([15, 30, 45, 60, 75, 90, 105].map((seconds) => seconds * 1000));
  expect(trial.answered).toEqual({ ...idle, at: 120_000 });
});

test('a poll looks again at the time that its last look named', async () => {
  const trial = new Trial();
  trial.found = { ...idle, until: 4000 };
  trial.start();
  trial.found = job;
  await pass(60_000);
  expect(trial.answered).toEqual({ ...job, at: 4000 });
});

test('several wake-ups cost one look, and do not lengthen the hold', async () => {
  const trial = new Trial().start();
  await pass(1000);
  trial.poll.wake();
  trial.poll.wake();
  await pass(60_000);
  expect(trial.looks).toEqual([0, 1000, 15_000]);
});

test('a wake-up during a look is not lost', async () => {
  const trial = new Trial();
  const slow = Promise.withResolvers<Look>();
  trial.found = slow.promise;
  trial.start();
  trial.found = job;
  trial.poll.wake();
  slow.resolve(idle);
  await pass();
  expect(trial.answered).toEqual({ ...job, at: 0 });
});

test('a wake-up before the first look, as from the commit of its own result, costs no look', async () => {
  const trial = new Trial();
  trial.poll.wake();
  trial.start();
  await pass(1000);
  expect(trial.looks).toEqual([0]);
});

const cancellations = [
  ['is replaced', (trial: Trial) => trial.poll.replace()],
  ['loses its agent', (trial: Trial) => trial.hangUp.abort()],
] as const;

test.each(cancellations)('a waiting poll that %s ends with no look, and leaves nothing behind', async (_, cancel) => {
  const trial = new Trial().start();
  await pass(1000);
  trial.found = job;
  cancel(trial);
  trial.poll.wake();
  await pass();
  expect(trial.answered).toEqual({ ...idle, at: 1000 });
  expect(vi.getTimerCount()).toBe(0);
  expect(getEventListeners(trial.hangUp.signal, 'abort')).toEqual([]);
});

test.each(cancellations)('a poll that %s during a look does not go on to wait', async (_, cancel) => {
  const trial = new Trial().start();
  cancel(trial);
  await pass();
  expect(trial.answered).toEqual({ ...idle, at: 0 });
});

test('an agent’s later poll replaces its earlier one, and alone is woken', async () => {
  const agents = new AgentSessions(new CpuQuota(200), () => Date.now());
  const session = agents.arrive('blog.web.1', 0, 'uid');
  const report = { boot: 'boot', ready: true, execWaiting: false, terminating: false };
  const [earlier, later] = [new Trial(), new Trial()];
  for (const trial of [earlier, later]) {
    openPoll(session, report, trial.poll);
    trial.start();
    await pass(1000);
  }
  closePoll(session, earlier.poll);
  earlier.found = later.found = job;
  agents.wake('blog.web.1');
  await pass();
  expect(earlier.answered).toEqual({ ...idle, at: 1000 });
  expect(later.answered).toEqual({ ...job, at: 2000 });
  closePoll(session, later.poll);
  expect(session.poll).toBeUndefined();
});

test.each([
  { who: 'a follower', leads: false, silentMs: 17_999, isSamePod: true, expected: true },
  { who: 'a leader', leads: true, silentMs: 0, isSamePod: true, expected: false },
  { who: 'a follower of a silent leader', leads: false, silentMs: 18_000, isSamePod: true, expected: false },
  { who: 'a follower whose pod has changed', leads: false, silentMs: 0, isSamePod: false, expected: false },
])('whether the hold of $who may be extended', ({ leads, silentMs, isSamePod, expected }) => {
  const pod = { metadata: { name: 'web-0' } };
  const pods = { get: () => (isSamePod ? pod : { ...pod }) };
  const view = { agents: { leaderSilentMs: () => silentMs }, cluster: { pods } };
  expect(mayExtendHold(view as never, { pod } as never, 'blog.web.1', { ...idle, leads })).toBe(expected);
});
