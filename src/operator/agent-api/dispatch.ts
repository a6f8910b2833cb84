/** One look at a unit that is between jobs: settle what needs no hook, then pick its next job. Under the lock. */

import { sha256 } from '../../api/digest.ts';
import { parseJson } from '../../api/json.ts';
import { unitName } from '../../api/names.ts';
import { mapValues, own } from '../../api/records.ts';
import { earliest } from '../../api/verdict.ts';
import { skipped } from '../../lifecycle/hooks/commit.ts';
import { hookName, type Task, type Ticket } from '../../lifecycle/hooks/hook.ts';
import { environmentFor, snapshotFor } from '../../lifecycle/hooks/job.ts';
import { leaderMove, withLeader } from '../../lifecycle/hooks/leadership.ts';
import { nextStep, passesProbe, seenBy } from '../../lifecycle/hooks/scheduler.ts';
import { type ActionRecord, archiveDigest } from '../../lifecycle/ledger/ledger.ts';
import { settleScope } from '../../lifecycle/relations/scope.ts';
import type { Job, PollReply, Run } from '../../protocol/job.ts';
import type { Poll } from '../../protocol/requests.ts';
import { claimName } from '../../workload/objects/names.ts';
import { imageResource } from '../../workload/spec/resources.ts';
import type { Operator, View } from '../context.ts';
import type { Transaction } from '../state/ledger-store.ts';
import { type LiveUnitContext, unitContextOf } from '../state/unit-context.ts';
import { type Caller, ledgersOf } from './caller.ts';
import { commitJob } from './results.ts';
import { signTicket } from './tickets.ts';

export interface Dispatch extends Pick<PollReply, 'next' | 'ready'> {
  ticket?: Ticket;
  leads?: boolean;
  /** When time alone may bring a job. */
  until?: number;
}

async function moveLeadership(
  op: Operator,
  tx: Transaction,
  { app, unit }: LiveUnitContext,
  move: 'take' | 'resign',
): Promise<void> {
  const old = app.leader && op.ledgers.unit(unit.application, app.leader.unit);
  if (move === 'take' && old && old !== unit && old.incarnation === app.leader?.incarnation) {
    // A commit of the old leader's that is still on its way, through any operator, now fails its guard.
    await tx.write(old, { ...old, revokedTerm: app.term });
  }
  await tx.write(app, withLeader(app, move === 'take' ? unit : undefined));
  if (move === 'resign') return;
  op.agents.toldLeader(unit.application);
  const object = op.cluster.applications.get({ namespace: app.model, name: app.name });
  if (object && app.term > 0)
    op.events.record(object, 'Normal', 'LeaderElected', `${unitName(app.name, unit.number)} now leads`);
}

/** The agent that was handed these has since started again, so they may have run in part and must not run twice. */
function failInterruptedActions({ app, unit, facts }: LiveUnitContext): LiveUnitContext['app'] {
  const isLost = ({ started, finished }: ActionRecord) =>
    !finished && started?.unit === unit.number && started.boot !== facts.boot;
  if (!Object.values(app.actions).some(isLost)) return app;
  const finished = { at: facts.now, failure: 'it was cut off when its pod or its agent restarted', log: [] };
  return { ...app, actions: mapValues(app.actions, (action) => (isLost(action) ? { ...action, finished } : action)) };
}

async function runFor(op: Operator, tx: Transaction, { app, unit, facts }: LiveUnitContext, task: Task): Promise<Run> {
  if (task.kind === 'exec') return task;
  if (task.kind === 'hook') {
    return {
      kind: 'hook',
      name: hookName(task.hook),
      workloadEvent: 'container' in task.hook ? task.hook.id : undefined,
    };
  }
  const action = own(app.actions, task.action);
  if (!action) throw new Error(`action ${task.action} is not in the ledger`);
  const params = parseJson<Record<string, unknown>>(await op.values.text(unit.application, action.params));
  if (!action.started) {
    const started = { at: facts.now, unit: unit.number, boot: facts.boot };
    await tx.write(app, { ...app, actions: { ...app.actions, [task.action]: { ...action, started } } });
  }
  return { kind: 'action', name: action.name, params, timeoutMs: action.timeoutMs };
}

const ticketFor = ({ unit, facts }: LiveUnitContext, task: Task): Ticket => ({
  incarnation: unit.incarnation,
  seq: unit.seq,
  task,
  seen: seenBy(task, facts),
  at: facts.now,
});

async function jobFor(op: Operator, tx: Transaction, context: LiveUnitContext, task: Task): Promise<Job> {
  const { app, unit, facts, revision } = context;
  if (facts.term !== undefined) await tx.fence(app);
  // A routine hook's commit stamps the ledger if it has anything to store; a settled model writes nothing.
  if (task.kind !== 'hook' || task.hook.kind !== 'update-status') await tx.fence(unit);
  const resources = mapValues(revision.resources, (resource, name) => {
    const declared = own(revision.charm.resources, name);
    if (resource.type === 'oci-image')
      return { filename: 'content.yaml', sha256: sha256(imageResource(resource, op.images.mirrors)) };
    return { filename: declared?.type === 'file' ? declared.filename : name, sha256: resource.download.sha256 };
  });
  const [external] =
    op.cluster.services.get({ namespace: app.model, name: app.name })?.status?.loadBalancer?.ingress ?? [];
  return {
    ticket: signTicket(app, unit, ticketFor(context, task)),
    run: await runFor(op, tx, context, task),
    env: { ...environmentFor(context, task), ...operatorVariables(op) },
    charm: { sha256: archiveDigest(revision), revision: revision.charmhub?.revision ?? 0 },
    snapshot: { ...snapshotFor(context, task), resources, publicAddress: external?.ip ?? external?.hostname },
  };
}

const operatorVariables = ({ settings, kubernetesVersion }: View): Record<string, string> => ({
  JUJU_API_ADDRESSES: new URL(settings.url).host,
  CLOUD_API_VERSION: kubernetesVersion.replace(/^v/, ''),
  // A proxy's password is the operator's, not its tenants'.
  JUJU_CHARM_HTTP_PROXY: settings.proxy.http?.includes('@') ? '' : (settings.proxy.http ?? ''),
  JUJU_CHARM_HTTPS_PROXY: settings.proxy.https?.includes('@') ? '' : (settings.proxy.https ?? ''),
  JUJU_CHARM_NO_PROXY: settings.proxy.noProxy ?? '',
});

/** The cache could still show a claim that has since been replaced by a blank one. */
async function refreshClaims(op: Operator, { app, unit, facts }: LiveUnitContext): Promise<void> {
  const names = Object.keys(facts.charm.storage).map((store) => claimName(app, store, unit.number));
  await Promise.all(names.map((name) => op.cluster.claims.refresh({ namespace: app.model, name })));
}

export async function dispatchNextJob(
  op: Operator,
  tx: Transaction,
  caller: Caller,
  report: Omit<Poll, 'result'>,
): Promise<Dispatch> {
  let hasFreshClaims = false;
  // Each write changes the facts, so look again after it.
  for (;;) {
    const stored = ledgersOf(op, caller);
    if (!stored) return { next: report.terminating ? 'exit' : 'idle', ready: report.ready };
    const context = unitContextOf(op, stored.app, stored.unit, caller.pod);
    const { app, unit, facts } = context;

    const move = facts.paused ? undefined : leaderMove(app, unit, op.agents.leaderSilentMs(unit.application));
    if (move?.kind === 'resign' || (move?.kind === 'take' && !facts.terminating)) {
      await moveLeadership(op, tx, context, move.kind);
      continue;
    }
    if ((await tx.write(app, failInterruptedActions(context))) !== app) continue;
    if ((await tx.write(unit, settleScope(op.ledgers, unit, facts))) !== unit) continue;

    const step = nextStep(unit, facts);
    if (step.kind === 'hook' && unit.told.pod !== facts.pod && !hasFreshClaims) {
      await refreshClaims(op, context);
      hasFreshClaims = true;
      continue;
    }
    if (step.kind === 'skip') {
      await commitJob(
        op,
        tx,
        caller,
        stored,
        ticketFor(context, { kind: 'hook', hook: step.hook }),
        skipped(facts.now),
      );
      continue;
    }
    const state = { ready: passesProbe(unit, caller.uid), leads: facts.term !== undefined };
    if (step.kind === 'exit') return { ...state, next: 'exit' };
    if (step.kind !== 'wait')
      return { ...state, next: await jobFor(op, tx, context, step), ticket: ticketFor(context, step) };
    const lapse = move?.kind === 'stay' && move.recheckInMs !== undefined ? facts.now + move.recheckInMs : undefined;
    return { ...state, next: 'idle', until: earliest([step.until, lapse]) };
  }
}
