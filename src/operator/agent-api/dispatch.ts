/** Carries out the unit planner's moves for an agent that asks for work, until there is a job for it or none. */

import { sha256 } from '../../api/digest.ts';
import { parseJson } from '../../api/json.ts';
import { unitName } from '../../api/names.ts';
import { mapValues, own } from '../../api/records.ts';
import { skipped } from '../../lifecycle/hooks/commit.ts';
import { hookName, type Task, type Ticket } from '../../lifecycle/hooks/hook.ts';
import { environmentFor, snapshotFor } from '../../lifecycle/hooks/job.ts';
import { planUnit } from '../../lifecycle/hooks/plan.ts';
import { passesProbe } from '../../lifecycle/hooks/scheduler.ts';
import { charmUrl, revisionNumber } from '../../lifecycle/ledger/charm-url.ts';
import { archiveDigest, digestOf } from '../../lifecycle/ledger/ledger.ts';
import type { EditsOrder, Job, PollReply, Run } from '../../protocol/job.ts';
import type { Poll } from '../../protocol/requests.ts';
import { externalAddress } from '../../workload/objects/exposure.ts';
import { claimName, exposedName, isLabelledFor } from '../../workload/objects/names.ts';
import { imageResource } from '../../workload/spec/resources.ts';
import type { Operator, View } from '../context.ts';
import type { Transaction } from '../state/ledger-store.ts';
import { type LiveUnitContext, unitContextOf } from '../state/unit-context.ts';
import { heldBytecode } from './bytecode.ts';
import { type Caller, ledgersOf } from './caller.ts';
import { holdingsOf } from './copies.ts';
import { commitJob } from './results.ts';
import { signTicket } from './tickets.ts';

export interface Dispatch extends Pick<PollReply, 'next' | 'ready' | 'edits'> {
  ticket?: Ticket;
  leads?: boolean;
  /** When time alone may bring a job. */
  until?: number;
}

function announceLeader(op: Operator, { app, unit }: LiveUnitContext): void {
  op.agents.toldLeader(unit.application);
  const object = op.cluster.applications.get({ namespace: app.model, name: app.name });
  if (object && app.term > 0)
    op.events.record(object, 'Normal', 'LeaderElected', `${unitName(app.name, unit.number)} now leads`);
}

async function runFor(op: Operator, { app, unit }: LiveUnitContext, task: Task): Promise<Run> {
  if (task.kind === 'exec') return task;
  const warmStart = app.accepted?.warmStart ?? true;
  if (task.kind === 'hook') {
    return {
      kind: 'hook',
      name: hookName(task.hook),
      workloadEvent: 'container' in task.hook ? task.hook.id : undefined,
      warmStart,
    };
  }
  const action = own(app.actions, task.action);
  if (!action) throw new Error(`action ${task.action} is not in the ledger`);
  const params = parseJson<Record<string, unknown>>(await op.values.text(unit.application, action.params));
  return { kind: 'action', name: action.name, params, timeoutMs: action.timeoutMs, warmStart };
}

/**
 * Writes this operator's epoch to the ledgers that the job relies on, so that a late write from an earlier operator
 * conflicts.
 */
async function fenceFor(tx: Transaction, { app, unit, facts }: LiveUnitContext, task: Task): Promise<void> {
  if (facts.term !== undefined) await tx.fence(app);
  // `update-status` fences the unit's ledger only if its commit stores something, so that a settled model writes
  // nothing.
  if (task.kind !== 'hook' || task.hook.kind !== 'update-status') await tx.fence(unit);
}

const charmOf = (view: View, { revision }: LiveUnitContext): Job['charm'] => ({
  sha256: archiveDigest(revision),
  revision: revisionNumber(revision),
  url: charmUrl(revision, view.images.architecture),
});

/** Edits come before any job, so that even a new pod's first hook runs them. */
function editsOrder(
  view: View,
  context: LiveUnitContext,
  { edits, terminating }: Omit<Poll, 'result'>,
): EditsOrder | undefined {
  const sha256 = context.revision.edits?.digest;
  return edits && edits.sha256 !== sha256 && !terminating ? { sha256, charm: charmOf(view, context) } : undefined;
}

async function jobFor(op: Operator, context: LiveUnitContext, ticket: Ticket): Promise<Job> {
  const { app, unit, revision } = context;
  const { task } = ticket;
  const resources = mapValues(revision.resources, (resource, name) => {
    const declared = own(revision.charm.resources, name);
    if (resource.type === 'oci-image')
      return { filename: 'content.yaml', sha256: sha256(imageResource(resource, op.images.mirrors)) };
    return { filename: declared?.type === 'file' ? declared.filename : name, sha256: digestOf(resource) };
  });
  const publicAddress = [exposedName(app.name), app.name]
    .map((name) => op.cluster.services.get({ namespace: app.model, name }))
    .map((service) => (service && isLabelledFor(app, service) ? externalAddress(service) : undefined))
    .find(Boolean);
  const bytecode = unit.told.pod === ticket.seen.pod ? undefined : heldBytecode(op, app, revision)?.sha256;
  return {
    ticket: signTicket(app, unit, ticket),
    run: await runFor(op, context, task),
    env: { ...environmentFor(context, task), ...operatorVariables(op) },
    charm: { ...charmOf(op, context), bytecode },
    hasDownloads: holdingsOf(app, revision).length > 0,
    snapshot: { ...snapshotFor(context, task), resources, publicAddress },
  };
}

const operatorVariables = ({ settings, kubernetesVersion }: View): Record<string, string> => ({
  JUJU_API_ADDRESSES: new URL(settings.url).host,
  CLOUD_API_VERSION: kubernetesVersion.replace(/^v/, ''),
  // Leave out a proxy URL that holds credentials. They are the operator's, and tenants must not see them.
  JUJU_CHARM_HTTP_PROXY: settings.proxy.http?.includes('@') ? '' : (settings.proxy.http ?? ''),
  JUJU_CHARM_HTTPS_PROXY: settings.proxy.https?.includes('@') ? '' : (settings.proxy.https ?? ''),
  JUJU_CHARM_NO_PROXY: settings.proxy.noProxy || '127.0.0.1,localhost,::1',
});

/** Reads the unit's claims again before a pod's first hook: the cache could show one that a blank one has replaced. */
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
    const edits = editsOrder(op, context, report);
    if (edits) return { next: 'idle', ready: report.ready, edits };

    const { unit, facts } = context;
    const move = planUnit(context, op.agents.leaderSilentMs(unit.application));
    const state = { ready: passesProbe(unit, caller.uid), leads: facts.term !== undefined };
    if (move.kind === 'exit') return { ...state, next: 'exit' };
    if (move.kind === 'wait') return { ...state, next: 'idle', until: move.until };

    if (move.kind === 'write') {
      await tx.apply(move.writes);
      if (move.elected) announceLeader(op, context);
    } else if (move.kind === 'skip') {
      await commitJob(op, tx, caller, stored, move.ticket, skipped(facts.now));
    } else if (move.ticket.task.kind === 'hook' && unit.told.pod !== facts.pod && !hasFreshClaims) {
      await refreshClaims(op, context);
      hasFreshClaims = true;
    } else {
      await fenceFor(tx, context, move.ticket.task);
      const job = await jobFor(op, context, move.ticket);
      await tx.apply(move.writes);
      return { ...state, next: job, ticket: move.ticket };
    }
  }
}
