/** The long poll: "here is my last result, what next?". */
import { podName } from '../../api/names.ts';
import { judged, lostWithContainer } from '../../lifecycle/interruptions.ts';
import type { ApplicationKey } from '../../lifecycle/ledger.ts';
import type { PollReply } from '../../protocol/job.ts';
import { pollHoldMs, pollSilenceMs } from '../../protocol/limits.ts';
import type { Poll, Result } from '../../protocol/requests.ts';
import type { Operator } from '../context.ts';
import { showUnit } from '../show.ts';
import { type Caller, keyFor, ledgersOf, whyFrozen } from './caller.ts';
import { newTick, type Presence } from './presence.ts';
import { commitJob } from './results.ts';
import { sceneOf } from './scene.ts';
import { isOpen, openTicket } from './tickets.ts';
import { type Turn, takeTurn } from './turn.ts';

/** An agent whose pod is no unit has nothing to be woken for. */
const strangerHoldMs = 2000;
const longestHoldMs = 8 * pollHoldMs;

/** The connection that a poll came on. */
export interface Line {
  /** Aborts when the agent hangs up or the operator winds down. */
  signal: AbortSignal;
  /** Answer at once, so that neither side holds on to the result. */
  isLarge: boolean;
  /** Shows the agent that we are still here. False if this poll had better be answered. */
  keepAlive(): boolean;
}

/** A result that was committed before, or whose unit has since died, is simply dropped. */
async function takeResult(
  op: Operator,
  caller: Caller,
  presence: Presence,
  result: Result,
  terminating: boolean,
): Promise<string | undefined> {
  const ledgers = ledgersOf(op, caller);
  const ticket = ledgers && openTicket(ledgers.app, ledgers.unit, caller.uid, result.ticket);
  if (!ledgers || !ticket) return undefined;
  const refused = await commitJob(op, caller, ledgers, ticket, judged(ticket.task, result, terminating));
  presence.lastEnded = ticket.at;
  const { facts } = sceneOf(op, ledgers.app, ledgers.unit, caller.pod);
  // Any hook that ends while update-status is due uses up that tick.
  const isTick = ticket.task.kind === 'hook' && ticket.task.hook.kind === 'update-status';
  if (isTick || (ticket.task.kind === 'hook' && facts.now >= (facts.updateStatusAt ?? Infinity)))
    presence.tick = newTick();
  return refused;
}

/** The hook that an earlier run of this agent was in has failed. Its actions are failed at the next turn. */
async function failLostHook(op: Operator, caller: Caller, { running }: Presence, boot: string): Promise<void> {
  if (running?.ticket.task.kind !== 'hook' || running.ticket.seen.boot === boot) return;
  const { ticket, progress } = running;
  const ledgers = ledgersOf(op, caller);
  if (ledgers && isOpen(ticket, ledgers.unit, caller.uid))
    await commitJob(op, caller, ledgers, ticket, lostWithContainer(ticket, progress, caller.pod, Date.now()));
}

/** Ends at `until`, when woken, or when the agent hangs up. Armed before the turn, so that no wake-up is missed. */
function alarm(presence: Presence | undefined, signal: AbortSignal): (until: number) => Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  if (presence) presence.wake = resolve;
  return async (until) => {
    const wake = () => resolve();
    const timer = setTimeout(wake, Math.max(1, until - Date.now()));
    signal.addEventListener('abort', wake);
    if (!signal.aborted) await promise;
    clearTimeout(timer);
    signal.removeEventListener('abort', wake);
  };
}

/**
 * Idle polls are most of a large cluster's load, so a follower's goes on while nothing changes. Only a new request
 * proves an agent alive, so that is asked of a leader, and of those who may have to succeed one that has gone quiet.
 */
function mayHoldOn(op: Operator, { pod }: Caller, key: ApplicationKey, { leads }: Turn): boolean {
  return !leads && op.agents.leaderSilentMs(key) < pollSilenceMs && op.cluster.pods.get(pod.metadata) === pod;
}

/** `firstUntil` is the end of the first hold, or 0 for none. */
async function awaitJob(
  op: Operator,
  caller: Caller,
  key: ApplicationKey,
  presence: Presence,
  firstUntil: number,
  { signal, keepAlive }: Line,
): Promise<Omit<PollReply, 'heldMs'>> {
  const { report } = presence;
  const lastUntil = firstUntil + longestHoldMs;
  let holdUntil = firstUntil;
  const holdsOn = (turn: Turn) => {
    const now = Date.now();
    if (now < holdUntil) return true;
    holdUntil = now + pollHoldMs;
    return holdUntil < lastUntil && mayHoldOn(op, caller, key, turn) && keepAlive();
  };
  for (;;) {
    const sleep = alarm(presence, signal);
    const turn = await op.ledgers.locked(key, async () => {
      // A later poll of the same agent has taken this one's place.
      if (!report || presence.report !== report || signal.aborted) return undefined;
      const turn = await takeTurn(op, caller, report);
      const { ticket } = turn;
      if (ticket) presence.running = { ticket, progress: {}, since: ticket.at ?? Date.now(), ageMs: 0 };
      const isOver = turn.next !== 'idle' || turn.ready !== report.ready || !holdsOn(turn);
      // Under the lock, so that leadership cannot move between the decision and the promise.
      if (turn.leads) op.agents.toldLeader(key);
      return { ...turn, isOver };
    });
    if (!turn) return { next: 'idle', ready: report?.ready ?? false };
    if (turn.isOver) return { next: turn.next, ready: turn.ready };
    await sleep(Math.min(holdUntil, turn.until ?? Infinity));
    if (presence.report !== report) return { next: 'idle', ready: turn.ready };
  }
}

export async function answerPoll(
  op: Operator,
  caller: Caller,
  { result, ...report }: Poll,
  line: Line,
): Promise<PollReply> {
  const began = Date.now();
  const key = keyFor(op, caller);
  const frozen = whyFrozen(op, caller);
  if (!key || frozen) {
    if (!report.terminating) await alarm(undefined, line.signal)(began + strangerHoldMs);
    const execRefused = frozen ?? 'this pod is no unit of a running application';
    return { next: report.terminating ? 'exit' : 'idle', ready: report.ready, heldMs: 0, execRefused };
  }

  const presence = op.agents.arrive(key, caller.unit, caller.uid);
  if (!presence.report && op.books.unit(key, caller.unit)?.told.pod === caller.uid) op.agents.noteReturn();
  const was = presence.running?.ticket.task;
  const isNews =
    presence.report?.boot !== report.boot || presence.report.workloadEvent?.id !== report.workloadEvent?.id;
  presence.report = report;
  presence.wake?.();
  const refused = await op.ledgers.locked(key, async () => {
    await failLostHook(op, caller, presence, report.boot);
    const refused = result && (await takeResult(op, caller, presence, result, report.terminating));
    if (presence.report === report) presence.running = presence.fetching = undefined;
    return refused;
  });
  const show = () => showUnit(op, caller.model, podName(caller.application, caller.unit));
  if (was || isNews) show();
  if (presence.report !== report) return { next: 'idle', ready: report.ready, heldMs: 0, refused };

  const answersAtOnce = line.isLarge || refused !== undefined || (result && was?.kind !== 'hook');
  presence.polls.held++;
  const reply = await awaitJob(op, caller, key, presence, answersAtOnce ? 0 : began + pollHoldMs, line).finally(() => {
    presence.polls.held--;
    presence.polls.endedAt = Date.now();
  });
  if (typeof reply.next === 'object') show();
  return { ...reply, heldMs: Date.now() - began, refused };
}
