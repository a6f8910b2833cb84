/** `POST /v1/next`, the long poll: commits the agent's last result, then holds the request until there is a job. */
import { setTimeout as sleep } from 'node:timers/promises';
import { sameJson } from '../../api/digest.ts';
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
import { wantedCopies } from './copies.ts';
import { type Dispatch, dispatchNextJob } from './dispatch.ts';
import { type Answer, HeldPoll } from './held-poll.ts';
import { commitJob } from './results.ts';
import { type AgentSession, closePoll, newTick, openPoll, type Report } from './sessions.ts';
import { isOpen, openTicket } from './tickets.ts';

const nonUnitHoldMs = 2000;

/** What a poll needs of the HTTP request that it came in. */
export interface PollConnection {
  /** Aborts when the agent hangs up or the operator shuts down. */
  signal: AbortSignal;
  /** The request has a large body, and should be answered at once to free it. */
  isLarge: boolean;
  /** Shows the agent that the operator is still there. Gives false if the poll should be answered instead. */
  keepAlive(): boolean;
}

/** A unit's poll that has yet to be answered. */
interface OpenPoll {
  caller: Caller;
  key: ApplicationKey;
  session: AgentSession;
  report: Report;
  poll: HeldPoll;
}

/** Commits a job's result. One that is already committed, or whose unit has since died, is dropped. */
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
  // Any hook that ends while `update-status` is due counts as it, and the wait for the next one starts.
  const isTick = ticket.task.kind === 'hook' && ticket.task.hook.kind === 'update-status';
  if (isTick || (ticket.task.kind === 'hook' && facts.now >= (facts.updateStatusAt ?? Infinity)))
    session.tick = newTick(op.now());
  return refused;
}

/** Fails the hook that was running if the agent has restarted since. `dispatchNextJob` does the same for actions. */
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
  // The agent process that ran `start` is an earlier one, not a new one, so a poll from it proves no restart.
  if (stored && boot !== stored.unit.told.startedBoot && isOpen(ticket, stored.unit, caller.uid))
    await commitJob(op, tx, caller, stored, ticket, lostWithContainer(ticket, progress, caller.pod, op.now()));
}

/**
 * Whether a poll with nothing to do may be kept open for another hold. Only a new request proves that an agent is
 * alive, so a leader's poll is answered, and so are those of the units that may have to replace a silent leader. So is
 * one whose pod has changed, since a poll looks at its pod as it was when the request came.
 */
export function mayExtendHold(view: View, { pod }: Caller, key: ApplicationKey, { leads }: Dispatch): boolean {
  return !leads && view.agents.leaderSilentMs(key) < pollSilenceMs && view.cluster.pods.get(pod.metadata) === pod;
}

function lookForJob(op: Operator, { caller, key, session, report, poll }: OpenPoll): Promise<Dispatch | undefined> {
  return op.ledgerStore.transaction(key, async (tx) => {
    if (poll.isCancelled) return undefined;
    const dispatch = await dispatchNextJob(op, tx, caller, report);
    const { ticket } = dispatch;
    if (ticket) session.running = { ticket, progress: {}, since: ticket.at ?? op.now(), ageMs: 0 };
    // Under the lock, so that no other unit can take the lead between the decision and this record of it.
    if (dispatch.leads) op.agents.toldLeader(key);
    return dispatch;
  });
}

/** An agent that polls is running no job, so this ends the one on record. Gives the reason if its result was refused. */
function endLastJob(op: Operator, open: OpenPoll, result: Result | undefined): Promise<string | undefined> {
  const { caller, key, session, report, poll } = open;
  return op.ledgerStore.transaction(key, async (tx) => {
    await failLostHook(op, tx, caller, session, report.boot);
    const refused = result && (await takeResult(op, tx, caller, session, result, report.terminating));
    if (!poll.isReplaced) session.running = session.fetching = undefined;
    return refused;
  });
}

async function awaitJob(
  op: Operator,
  open: OpenPoll,
  connection: PollConnection,
  holdUntil: number | undefined,
): Promise<Answer> {
  const { caller, key, session, report, poll } = open;
  session.polls.held++;
  try {
    return await poll.answer({
      ready: report.ready,
      holdUntil,
      look: () => lookForJob(op, open),
      extend: (dispatch) => mayExtendHold(op, caller, key, dispatch) && connection.keepAlive(),
    });
  } finally {
    session.polls.held--;
    session.polls.endedAt = op.now();
  }
}

/** For a pod that is not a unit, or whose ledgers are lost. It has no session to wake, so it asks again soon. */
async function answerNonUnit(report: Report, frozen: string | undefined, signal: AbortSignal): Promise<PollReply> {
  // An abort only ends the wait early.
  if (!report.terminating) await sleep(nonUnitHoldMs, undefined, { signal }).catch(() => {});
  const execRefused = frozen ?? 'this pod is no unit of a running application';
  return { next: report.terminating ? 'exit' : 'idle', ready: report.ready, heldMs: 0, execRefused };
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
  if (!key || frozen) return answerNonUnit(report, frozen, connection.signal);

  const session = op.agents.arrive(key, caller.unit, caller.uid);
  if (!session.report && op.ledgers.unit(key, caller.unit)?.told.pod === caller.uid) op.agents.noteReturn();
  const lastTask = session.running?.ticket.task;
  const isNews =
    session.report?.boot !== report.boot ||
    session.report.workloadEvent?.id !== report.workloadEvent?.id ||
    !sameJson(session.report.edits, report.edits);
  const updateStatus = () => enqueueUnitStatus(op, caller.model, podName(caller.application, caller.unit));
  const poll = new HeldPoll(connection.signal, op.now);
  const open = { caller, key, session, report, poll };
  openPoll(session, report, poll);
  try {
    const refused = await endLastJob(op, open, result);
    if (lastTask || isNews) updateStatus();
    if (poll.isReplaced) return { next: 'idle', ready: report.ready, heldMs: 0, refused };

    // The agent logs a refusal, lets a `juju-exec` command return, and hands back a copy only once this is answered.
    const wanted = wantedCopies(op, caller, report);
    const answersAtOnce =
      connection.isLarge || refused !== undefined || (result && lastTask?.kind !== 'hook') || wanted;
    const answer = await awaitJob(op, open, connection, answersAtOnce ? undefined : began + pollHoldMs);
    if (typeof answer.next === 'object') updateStatus();
    return { ...answer, heldMs: op.now() - began, refused, wanted };
  } finally {
    closePoll(session, poll);
  }
}
