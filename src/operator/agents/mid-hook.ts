/** The requests that an agent makes while a job runs. */
import { sameJson } from '../../api/digest.ts';
import { podName } from '../../api/names.ts';
import { hasCode } from '../../kube/errors.ts';
import { shownAge, slowMs } from '../../lifecycle/activity.ts';
import { latestLog } from '../../lifecycle/commit.ts';
import type { Written } from '../../lifecycle/effects.ts';
import type { Ticket } from '../../lifecycle/hook.ts';
import { withdrawals } from '../../lifecycle/interruptions.ts';
import { leaderTerm } from '../../lifecycle/leadership.ts';
import { own } from '../../lifecycle/records.ts';
import { readSecret } from '../../lifecycle/secret-access.ts';
import { changeBag } from '../../lifecycle/values.ts';
import type { HeartbeatReply, LeaderSetReply, SecretReply } from '../../protocol/job.ts';
import { limits } from '../../protocol/limits.ts';
import type { Heartbeat, LeaderSet, SecretRead } from '../../protocol/requests.ts';
import { keyOf } from '../cluster.ts';
import type { Operator } from '../context.ts';
import { showUnit, statusDelayMs } from '../show.ts';
import { ValueMissing } from '../state/value-store.ts';
import { type Caller, keyFor, ledgersOf } from './caller.ts';
import { openTicket } from './tickets.ts';

interface InJob extends Written {
  ticket: Ticket;
  leads: boolean;
}

/** Undefined when the ticket is of no job that still counts. */
async function inJob<T>(
  op: Operator,
  caller: Caller,
  text: string,
  work: (job: InJob) => Promise<T>,
): Promise<T | undefined> {
  const key = keyFor(op, caller);
  if (!key) return undefined;
  return op.ledgers.locked(key, async () => {
    const ledgers = ledgersOf(op, caller);
    const ticket = ledgers && openTicket(ledgers.app, ledgers.unit, caller.uid, text);
    if (!ledgers || !ticket) return undefined;
    const { term } = ticket.seen;
    return work({ ...ledgers, ticket, leads: term !== undefined && term === leaderTerm(ledgers.app, ledgers.unit) });
  });
}

function whyAbort(op: Operator, { app, unit, ticket: { task } }: InJob): string | undefined {
  if (task.kind === 'action') {
    const action = own(app.actions, task.action);
    return action?.id !== task.id || action.finished ? 'it was cancelled' : undefined;
  }
  const relation = task.kind === 'hook' && 'relation' in task.hook ? task.hook.relation : undefined;
  const isGone =
    relation !== undefined &&
    op.books.model(app.model) &&
    !op.books.links(unit.application).some(({ id }) => id === relation);
  return isGone ? withdrawals.relationGone : undefined;
}

export async function answerHeartbeat(
  op: Operator,
  caller: Caller,
  { ticket, progress }: Heartbeat,
): Promise<HeartbeatReply> {
  const reply = await inJob(op, caller, ticket, async (job) => {
    const { app, unit, leads } = job;
    const { task } = job.ticket;
    const presence = op.agents.arrive(unit.application, unit.number, caller.uid);
    const applicationStatus = leads ? progress.applicationStatus : undefined;
    const actionLog = progress.actionLog && latestLog(progress.actionLog);
    // The ticket of an older operator has no time.
    const since = job.ticket.at ?? presence.running?.since ?? Date.now();
    const ageMs = shownAge(Date.now() - since);
    const running = { ticket: job.ticket, progress: { ...progress, applicationStatus, actionLog }, since, ageMs };
    const isLate = job.ticket.at !== undefined && job.ticket.at === presence.lastEnded;
    if (!isLate && !sameJson(presence.running, running)) {
      presence.running = running;
      showUnit(op, app.model, podName(app.name, unit.number));
      if (task.kind === 'action') op.queues.actions.add(keyOf(app.model, task.action), statusDelayMs.unit);
    }
    // A unit that was made leader after this job began is not told so, but it is alive.
    if (leaderTerm(app, unit) !== undefined) op.agents.toldLeader(unit.application);
    if (leads) await op.ledgers.claim(app);
    // Only a slow job is ended, lest the word strike the one after a hook that has just got through.
    if (presence.interruption?.since === since && ageMs >= slowMs)
      return { leader: leads, abort: presence.interruption.cause, fails: true };
    return { leader: leads, abort: whyAbort(op, job) };
  });
  return reply ?? { leader: false, abort: withdrawals.abandoned };
}

export async function answerLeaderSet(
  op: Operator,
  caller: Caller,
  { ticket, changes }: LeaderSet,
): Promise<LeaderSetReply> {
  const reply = await inJob(op, caller, ticket, async ({ app, unit, leads }) => {
    if (!leads) return undefined;
    const values = await op.values.draft(unit.application, [app], app.leaderSettings ? [app.leaderSettings.value] : []);
    const leaderSettings = op.agents.shares.charge(caller, () => changeBag(app.leaderSettings, changes, values));
    if (!leaderSettings || leaderSettings === app.leaderSettings) return {};
    if (leaderSettings.value.bytes > limits.leaderSettings) {
      return { error: `cannot write leadership settings: they are over the limit of ${limits.leaderSettings} bytes` };
    }
    await values.save([leaderSettings.value]);
    await op.ledgers.write(app, { ...app, leaderSettings });
    return {};
  });
  return reply ?? { error: 'cannot write leadership settings: cannot write settings: not the leader' };
}

export async function answerSecretRead(
  op: Operator,
  caller: Caller,
  { ticket, ...request }: SecretRead,
): Promise<SecretReply> {
  const reply = await inJob(op, caller, ticket, async ({ app, unit }): Promise<SecretReply> => {
    const reading = readSecret(op.books, app, unit, request);
    if ('error' in reading) return reading;
    try {
      const text = await op.values.text(reading.owner, reading.content);
      const content = op.agents.shares.charge(caller, () => JSON.parse(text));
      await op.ledgers.write(unit, reading.unit);
      return { id: reading.id, content };
    } catch (error) {
      if (hasCode(error, 413, 422)) return { error: 'this unit tracks more secrets than its ledger can hold' };
      if (!(error instanceof ValueMissing)) throw error;
      // Not "not found": a charm takes that as its cue to make a new password.
      return { error: `the stored content of secret ${reading.id} has vanished` };
    }
  });
  return reply ?? { error: withdrawals.abandoned };
}
