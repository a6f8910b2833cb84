/** The requests that an agent makes while a job runs. */

import { sameJson } from '../../api/digest.ts';
import { podName } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import { hasCode } from '../../kube/errors.ts';
import { latestLog } from '../../lifecycle/hooks/commit.ts';
import type { Written } from '../../lifecycle/hooks/effects.ts';
import type { Ticket } from '../../lifecycle/hooks/hook.ts';
import { withdrawals } from '../../lifecycle/hooks/interruptions.ts';
import { leaderTerm } from '../../lifecycle/hooks/leadership.ts';
import { changeBag } from '../../lifecycle/ledger/values.ts';
import { readSecret } from '../../lifecycle/secrets/access.ts';
import { userSecretId } from '../../lifecycle/secrets/user-secrets.ts';
import { shownAge, slowMs } from '../../lifecycle/status/activity.ts';
import type { HeartbeatReply, LeaderSetReply, SecretReply } from '../../protocol/job.ts';
import { limits } from '../../protocol/limits.ts';
import type { Heartbeat, LeaderSet, SecretRead } from '../../protocol/requests.ts';
import type { Operator, View } from '../context.ts';
import { keyOf } from '../state/cluster.ts';
import type { Transaction } from '../state/ledger-store.ts';
import { ValueMissing } from '../state/value-store.ts';
import { enqueueUnitStatus, statusDelayMs } from '../status/enqueue.ts';
import { type Caller, keyFor, ledgersOf } from './caller.ts';
import { wantedCopies } from './copies.ts';
import { openTicket } from './tickets.ts';

interface InJob extends Written {
  ticket: Ticket;
  leads: boolean;
}

/** Runs `work` under the application's lock, if the ticket is of a job that is still open. Otherwise gives undefined. */
async function inJob<T>(
  op: Operator,
  caller: Caller,
  text: string,
  work: (job: InJob, tx: Transaction) => Promise<T>,
): Promise<T | undefined> {
  const key = keyFor(op, caller);
  if (!key) return undefined;
  return op.ledgerStore.transaction(key, async (tx) => {
    const stored = ledgersOf(op, caller);
    const ticket = stored && openTicket(stored.app, stored.unit, caller.uid, text);
    if (!stored || !ticket) return undefined;
    const { term } = ticket.seen;
    return work({ ...stored, ticket, leads: term !== undefined && term === leaderTerm(stored.app, stored.unit) }, tx);
  });
}

function whyAbort(view: View, { app, unit, ticket: { task } }: InJob): string | undefined {
  if (task.kind === 'action') {
    const action = own(app.actions, task.action);
    return action?.id !== task.id || action.finished ? 'it was cancelled' : undefined;
  }
  const relation = task.kind === 'hook' && 'relation' in task.hook ? task.hook.relation : undefined;
  const isGone =
    relation !== undefined &&
    view.ledgers.model(app.model) &&
    !view.ledgers.links(unit.application).some(({ id }) => id === relation);
  return isGone ? withdrawals.relationGone : undefined;
}

export async function answerHeartbeat(
  op: Operator,
  caller: Caller,
  { ticket, progress, attended, copies }: Heartbeat,
): Promise<HeartbeatReply> {
  const reply = await inJob(op, caller, ticket, async (job, tx) => {
    const { app, unit, leads } = job;
    const { task } = job.ticket;
    const session = op.agents.arrive(unit.application, unit.number, caller.uid);
    const applicationStatus = leads ? progress.applicationStatus : undefined;
    const actionLog = progress.actionLog && latestLog(progress.actionLog);
    // A ticket that an older operator signed has no time in it.
    const since = job.ticket.at ?? session.running?.since ?? op.now();
    const ageMs = shownAge(op.now() - since);
    const running = {
      ticket: job.ticket,
      progress: { ...progress, applicationStatus, actionLog },
      since,
      ageMs,
      attended,
    };
    const isLate = job.ticket.at !== undefined && job.ticket.at === session.lastEnded;
    if (!isLate && !sameJson(session.running, running)) {
      session.running = running;
      enqueueUnitStatus(op, app.model, podName(app.name, unit.number));
      if (task.kind === 'action') op.queues.actions.add(keyOf(app.model, task.action), statusDelayMs.unit);
    }
    // A unit that became leader during this job is not told so yet. It is alive though, and must not be replaced.
    if (leaderTerm(app, unit) !== undefined) op.agents.toldLeader(unit.application);
    if (leads) await tx.fence(app);
    // Only a slow or held job is interrupted. If the stuck hook has just finished, the request must not kill the next one.
    if (session.interruption?.since === since && (ageMs >= slowMs || attended))
      return { leader: leads, abort: session.interruption.cause, fails: true };
    return { leader: leads, abort: whyAbort(op, job) };
  });
  return {
    ...(reply ?? { leader: false, abort: withdrawals.abandoned }),
    wanted: wantedCopies(op, caller, { copies }),
  };
}

export async function answerLeaderSet(
  op: Operator,
  caller: Caller,
  { ticket, changes }: LeaderSet,
): Promise<LeaderSetReply> {
  const reply = await inJob(op, caller, ticket, async ({ app, unit, leads }, tx) => {
    if (!leads) return undefined;
    const values = await op.values.draft(unit.application, [app], app.leaderSettings ? [app.leaderSettings.value] : []);
    const leaderSettings = op.agents.cpuQuota.charge(caller, () => changeBag(app.leaderSettings, changes, values));
    if (!leaderSettings || leaderSettings === app.leaderSettings) return {};
    if (leaderSettings.value.bytes > limits.leaderSettings) {
      return { error: `cannot write leadership settings: they are over the limit of ${limits.leaderSettings} bytes` };
    }
    await values.save([leaderSettings.value]);
    await tx.write(app, { ...app, leaderSettings });
    return {};
  });
  return reply ?? { error: 'cannot write leadership settings: cannot write settings: not the leader' };
}

export async function answerSecretRead(
  op: Operator,
  caller: Caller,
  { ticket, ...request }: SecretRead,
): Promise<SecretReply> {
  const reply = await inJob(op, caller, ticket, async ({ app, unit }, tx): Promise<SecretReply> => {
    const isUserSecret = (id: string) =>
      op.cluster.readableSecrets.by('namespace', app.model).some(({ metadata }) => userSecretId(metadata) === id);
    const reading = readSecret(op.ledgers, app, unit, request, isUserSecret);
    if ('error' in reading) return reading;
    try {
      const text = await op.values.text(reading.owner, reading.content);
      const content = op.agents.cpuQuota.charge(caller, () => JSON.parse(text));
      await tx.write(unit, reading.unit);
      return { id: reading.id, content };
    } catch (error) {
      if (hasCode(error, 413, 422)) return { error: 'this unit tracks more secrets than its ledger can hold' };
      if (!(error instanceof ValueMissing)) throw error;
      // The error must not say "not found", or the charm would make a new password.
      return { error: `the stored content of secret ${reading.id} has vanished` };
    }
  });
  return reply ?? { error: withdrawals.abandoned };
}
