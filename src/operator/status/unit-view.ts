/** One unit as people should see it: its ledger, its pod, and what its agent is doing right now. */
import { annotations, podName, unitName } from '../../api/names.ts';
import { printable } from '../../api/text.ts';
import type { UnitStatus } from '../../api/unit.ts';
import { timestamp, type Verdict, waiting } from '../../api/verdict.ts';
import { taskName } from '../../lifecycle/hooks/commit.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { memberLedger } from '../../lifecycle/ledger/losses.ts';
import {
  type Activity,
  describeActivity,
  isRoutine,
  shownAge,
  slowMs,
  withActivity,
} from '../../lifecycle/status/activity.ts';
import {
  assessUnit,
  describeFailure,
  shownFailure,
  withCharmsWords,
  withLoss,
} from '../../lifecycle/status/assessment.ts';
import { statusDuring } from '../../lifecycle/status/workload-status.ts';
import type { WorkloadStatus } from '../../protocol/requests.ts';
import { isPodReady, podProblem } from '../../workload/readiness/pods.ts';
import { agentUpSince, lostAgent, stranding } from '../../workload/readiness/silence.ts';
import type { Running } from '../agent-api/sessions.ts';
import { silentSince } from '../agent-api/silence.ts';
import type { View } from '../context.ts';
import { keyOf } from '../state/cluster.ts';
import { type LiveUnitContext, unitContextOf } from '../state/unit-context.ts';
import { ledgerMissing, valueMissing } from './losses.ts';

export interface UnitView {
  verdict: Verdict;
  workload?: WorkloadStatus;
  fields(): Omit<UnitStatus, 'observedGeneration'>;
}

export const shown = ({ state, message }: WorkloadStatus): WorkloadStatus => ({ state, message: printable(message) });

function visibleJob({ session, pod, facts }: LiveUnitContext): Running | undefined {
  if (!session || !pod) return undefined;
  // The agent's container has died, and the job with it, though no new agent has reported that yet.
  if (agentUpSince(pod) === undefined && facts.now - session.heardAt >= slowMs) return undefined;
  const { running } = session;
  return running && (!isRoutine(running.ticket.task) || running.ageMs >= slowMs || running.attended)
    ? running
    : undefined;
}

function activityOf(view: View, context: LiveUnitContext): Activity | undefined {
  const { app, pod, session, facts } = context;
  const job = visibleJob(context);
  if (job) {
    const { ticket, since, ageMs, attended } = job;
    return { name: taskName(app, ticket.task), since, ageMs, attended, fetching: session?.fetching };
  }
  // After an operator restart, keep showing the job that status shows until the agent calls.
  const last = pod && !session ? view.cluster.units.get(pod.metadata)?.status?.running : undefined;
  const since = Date.parse(last?.startedAt ?? '');
  const isOfThisAgent = last && pod && since >= (agentUpSince(pod) ?? Infinity);
  return isOfThisAgent
    ? { name: last.hook, since, ageMs: shownAge(facts.now - since), attended: last.attended }
    : undefined;
}

const agentTooOld = `its agent is too old; give the Application's annotation ${annotations.roll} a new value`;

function editsOf(view: View, { session, revision, pod, unit, facts }: LiveUnitContext): UnitStatus['edits'] {
  // After an operator restart, keep what status shows until the agent calls.
  if (!session?.report)
    return pod && unit.told.pod === facts.pod ? view.cluster.units.get(pod.metadata)?.status?.edits : undefined;
  const { edits } = session.report;
  if (!edits) return revision.edits && { problem: agentTooOld };
  if (edits.problem) return { problem: printable(edits.problem, 512) };
  return edits.sha256 ? { sha256: printable(edits.sha256) } : undefined;
}

interface Loss {
  verdict: Verdict;
  silentSince?: number;
}

function lossOf(view: View, { app, unit, pod, facts }: LiveUnitContext): Loss | undefined {
  if (!pod) return undefined;
  const since = unit.dead ? undefined : silentSince(view, app, unit.number, pod);
  const verdict = stranding(pod, facts.now) ?? (since === undefined ? undefined : lostAgent(pod, since));
  return verdict && { verdict, silentSince: since };
}

function podVerdict(view: View, { app, unit, pod, session, facts }: LiveUnitContext): Verdict | undefined {
  const name = podName(app.name, unit.number);
  if (unit.dead) return undefined;
  if (!pod) return waiting('PodStarting', `waiting for pod ${name} to be created`);
  if (pod.metadata.deletionTimestamp) return waiting('PodStarting', `waiting for pod ${name} to be replaced`);
  const [{ claims, volumes }, key] = [view.cluster, keyOf(app.model, app.name)];
  const problem = isPodReady(pod)
    ? undefined
    : podProblem(pod, claims.by('application', key), volumes.by('application', key));
  const hasNeverCalled = !session && unit.told.pod !== facts.pod && unit.failure?.pod !== facts.pod;
  return problem ?? (hasNeverCalled ? waiting('PodStarting', `waiting for pod ${name} to start`) : undefined);
}

const podNotReady = (name: string): Verdict =>
  waiting('PodNotReady', `pod ${name} is not ready; if it lasts, see kubectl describe pod ${name}`);

function agentStatus(
  { unit, facts }: LiveUnitContext,
  verdict: Verdict,
  activity?: Activity,
  loss?: Loss,
): UnitStatus['agent'] {
  if (loss?.silentSince)
    return { state: 'lost', message: loss.verdict.message, silentSince: timestamp(loss.silentSince) };
  const failure = shownFailure(unit, facts);
  if (failure) return { state: 'error', message: printable(describeFailure(failure)) };
  if (activity) return { state: 'executing', message: describeActivity(activity) };
  if (unit.told.pod !== facts.pod) return { state: 'allocating', message: printable(verdict.message) };
  return { state: 'idle', message: verdict.reason === 'Held' ? verdict.message : '' };
}

export function viewOf(view: View, app: ApplicationLedger, number: number): UnitView {
  const key = applicationKey(app);
  const unit = memberLedger(view.ledgers, app, number);
  if (!unit) return { verdict: ledgerMissing(view, `unit.${key}.${number}`), fields: () => ({}) };
  if (!view.ledgers.model(app.model)) return { verdict: ledgerMissing(view, `model.${app.model}`), fields: () => ({}) };
  const context = unitContextOf(view, app, unit);
  const { facts, pod } = context;
  const job = visibleJob(context);
  const workload = job ? statusDuring(unit, job.ticket.task, job.progress) : unit.status;
  const assessed = assessUnit(unit, facts, podName(app.name, number), workload);
  // A failed hook is often why a workload crashes, so it is told first.
  const verdict =
    valueMissing(view, app, unit) ??
    (assessed.reason === 'HookFailed' ? assessed : (podVerdict(view, context) ?? assessed));
  const known =
    verdict.kind === 'ready' && !(pod && isPodReady(pod)) ? podNotReady(podName(app.name, number)) : verdict;
  const loss = lossOf(view, context);
  const activity = loss?.silentSince ? undefined : activityOf(view, context);
  const busy = activity ? withActivity(known, activity, unitName(app.name, number), podName(app.name, number)) : known;
  const told = loss ? withLoss(busy, loss.verdict) : busy;
  const final = unit.charmSetStatus || job?.progress.status ? withCharmsWords(told, workload) : told;
  const version = job?.progress.workloadVersion ?? unit.workloadVersion;
  return {
    verdict: final,
    workload:
      assessed.reason === 'HookFailed'
        ? { state: 'error', message: agentStatus(context, final)?.message ?? '' }
        : workload,
    fields: () => ({
      leader: facts.term !== undefined,
      workload: shown(workload),
      agent: agentStatus(context, final, activity, loss),
      running: activity && { hook: activity.name, startedAt: timestamp(activity.since), attended: activity.attended },
      edits: editsOf(view, context),
      dying: facts.dying || undefined,
      address: pod?.status?.podIP,
      ports: Object.keys(unit.ports).length > 0 ? Object.keys(unit.ports).sort() : undefined,
      version: version && printable(version, 128),
      history: unit.history,
    }),
  };
}
