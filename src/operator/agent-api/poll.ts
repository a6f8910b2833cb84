/** The long poll: "here is my last result, what next?". */

import { podName } from '../../api/names.ts';
import { judged, lostWithContainer } from '../../lifecycle/hooks/interruptions.ts';
import type { ApplicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { PollReply } from '../../protocol/job.ts';
import { pollHoldMs, pollSilenceMs } from '../../protocol/limits.ts';
import type { Poll, Result } from '../../protocol/requests.ts';
import type { Operator, View } from '../context.ts';
import type { Transaction } from '../state/ledger-store.ts';
import { unitContextOf } from '../state/unit-context.ts';
import { enqueueUnitStatus } from '../status/enqueue.ts';
import { type Caller, keyFor, ledgersOf, whyFrozen } from './caller.ts';
import { type Dispatch, dispatchNextJob } from './dispatch.ts';
import { commitJob } from './results.ts';
import { type AgentSession, newTick } from './sessions.ts';
import { isOpen, openTicket } from './tickets.ts';

/** An agent whose pod is no unit has nothing to be woken for. */
const nonUnitHoldMs = 2000;
const longestHoldMs = 8 * pollHoldMs;

/** The connection that a poll came on. */
export interface PollConnection {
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
  tx: Transaction,
  caller: Caller,
  session: AgentSession,
  result: Result,
  terminating: boolean,
): Promise<string | undefined> {
  const stored = ledgersOf(op, caller);
  const ticket = stored && openTicket(stored.app, stored.unit, caller.uid, result.ticket);
  if (!stored || !ticket) return undefined;
  const refused = await commitJob(op, tx, caller, stored, ticket, judged(ticket.task, result, terminating));
  session.lastEnded = ticket.at;
  const { facts } = unitContextOf(op, stored.app, stored.unit, caller.pod);
  // Any hook that ends while update-status is due uses up that tick.
  const isTick = ticket.task.kind === 'hook' && ticket.task.hook.kind === 'update-status';
  if (isTick || (ticket.task.kind === 'hook' && facts.now >= (facts.updateStatusAt ?? Infinity)))
    session.tick = newTick();
  return refused;
}

/** The hook that an earlier run of this agent was in has failed. Its actions are failed at the next turn. */
async function failLostHook(
  op: Operator,
  tx: Transaction,
  caller: Caller,
  { running }: AgentSession,
  boot: string,
): Promise<void> {
  if (running?.ticket.task.kind !== 'hook' || running.ticket.seen.boot === boot) return;
  const { ticket, progress } = running;
  const stored = ledgersOf(op, caller);
  // A run that we know from before is no sign of a restart.
  if (stored && boot !== stored.unit.told.startedBoot && isOpen(ticket, stored.unit, caller.uid))
    await commitJob(op, tx, caller, stored, ticket, lostWithContainer(ticket, progress, caller.pod, op.now()));
}

/** Ends at `until`, when woken, or when the agent hangs up. Armed before the turn, so that no wake-up is missed. */
function alarm(session: AgentSession | undefined, signal: AbortSignal): (until: number) => Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  if (session) session.wake = resolve;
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
function mayHoldOn(view: View, { pod }: Caller, key: ApplicationKey, { leads }: Dispatch): boolean {
  return !leads && view.agents.leaderSilentMs(key) < pollSilenceMs && view.cluster.pods.get(pod.metadata) === pod;
}

/** `firstUntil` is the end of the first hold, or 0 for none. */
async function awaitJob(
  op: Operator,
  caller: Caller,
  key: ApplicationKey,
  session: AgentSession,
  firstUntil: number,
  { signal, keepAlive }: PollConnection,
): Promise<Omit<PollReply, 'heldMs'>> {
  const { report } = session;
  const lastUntil = firstUntil + longestHoldMs;
  let holdUntil = firstUntil;
  const holdsOn = (dispatch: Dispatch) => {
    const now = op.now();
    if (now < holdUntil) return true;
    holdUntil = now + pollHoldMs;
    return holdUntil < lastUntil && mayHoldOn(op, caller, key, dispatch) && keepAlive();
  };
  for (;;) {
    const sleep = alarm(session, signal);
    const dispatch = await op.ledgerStore.transaction(key, async (tx) => {
      // A later poll of the same agent has taken this one's place.
      if (!report || session.report !== report || signal.aborted) return undefined;
      const dispatch = await dispatchNextJob(op, tx, caller, report);
      const { ticket } = dispatch;
      if (ticket) session.running = { ticket, progress: {}, since: ticket.at ?? op.now(), ageMs: 0 };
      const isOver = dispatch.next !== 'idle' || dispatch.ready !== report.ready || !holdsOn(dispatch);
      // Under the lock, so that leadership cannot move between the decision and the promise.
      if (dispatch.leads) op.agents.toldLeader(key);
      return { ...dispatch, isOver };
    });
    if (!dispatch) return { next: 'idle', ready: report?.ready ?? false };
    if (dispatch.isOver) return { next: dispatch.next, ready: dispatch.ready };
    await sleep(Math.min(holdUntil, dispatch.until ?? Infinity));
    if (session.report !== report) return { next: 'idle', ready: dispatch.ready };
  }
}

export async function answerPoll(
  op: Operator,
  caller: Caller,
  { result, ...report }: Poll,
  connection: PollConnection,
): Promise<PollReply> {
  const began = op.now();
  const key = keyFor(op, caller);
  const frozen = whyFrozen(op, caller);
  if (!key || frozen) {
    if (!report.terminating) await alarm(undefined, connection.signal)(began + nonUnitHoldMs);
    const execRefused = frozen ?? 'this pod is no unit of a running application';
    return { next: report.terminating ? 'exit' : 'idle', ready: report.ready, heldMs: 0, execRefused };
  }

  const session = op.agents.arrive(key, caller.unit, caller.uid);
  if (!session.report && op.ledgers.unit(key, caller.unit)?.told.pod === caller.uid) op.agents.noteReturn();
  const was = session.running?.ticket.task;
  const isNews = session.report?.boot !== report.boot || session.report.workloadEvent?.id !== report.workloadEvent?.id;
  session.report = report;
  session.wake?.();
  const refused = await op.ledgerStore.transaction(key, async (tx) => {
    await failLostHook(op, tx, caller, session, report.boot);
    const refused = result && (await takeResult(op, tx, caller, session, result, report.terminating));
    if (session.report === report) session.running = session.fetching = undefined;
    return refused;
  });
  const show = () => enqueueUnitStatus(op, caller.model, podName(caller.application, caller.unit));
  if (was || isNews) show();
  if (session.report !== report) return { next: 'idle', ready: report.ready, heldMs: 0, refused };

  const answersAtOnce = connection.isLarge || refused !== undefined || (result && was?.kind !== 'hook');
  session.polls.held++;
  const reply = await awaitJob(op, caller, key, session, answersAtOnce ? 0 : began + pollHoldMs, connection).finally(
    () => {
      session.polls.held--;
      session.polls.endedAt = op.now();
    },
  );
  if (typeof reply.next === 'object') show();
  return { ...reply, heldMs: op.now() - began, refused };
}
