/** One unit as people should see it: its ledger, its pod, and what its agent is doing right now. */

import { podName } from '../api/names.ts';
import { printable } from '../api/text.ts';
import type { UnitStatus } from '../api/unit.ts';
import { type Verdict, waiting } from '../api/verdict.ts';
import { assessUnit, describeFailure, shownFailure } from '../lifecycle/assessment.ts';
import { taskName } from '../lifecycle/commit.ts';
import { type ApplicationLedger, applicationKey } from '../lifecycle/ledger.ts';
import { memberLedger } from '../lifecycle/losses.ts';
import { statusDuring } from '../lifecycle/workload-status.ts';
import type { WorkloadStatus } from '../protocol/requests.ts';
import { isPodReady, podProblem } from '../workload/readiness.ts';
import { sceneOf, type UnitScene } from './agents/scene.ts';
import { keyOf } from './cluster.ts';
import type { Operator } from './context.ts';
import { ledgerMissing, valueMissing } from './losses.ts';

export interface UnitView {
  verdict: Verdict;
  workload?: WorkloadStatus;
  fields(): Omit<UnitStatus, 'observedGeneration'>;
}

export const shown = ({ state, message }: WorkloadStatus): WorkloadStatus => ({ state, message: printable(message) });

/** `update-status` comes for ever, and a settled model must stay silent. */
function visibleJob({ presence }: UnitScene) {
  const task = presence?.running?.ticket.task;
  return task && task.kind !== 'exec' && !(task.kind === 'hook' && task.hook.kind === 'update-status')
    ? presence.running
    : undefined;
}

function podVerdict(op: Operator, { app, unit, pod, presence, facts }: UnitScene): Verdict | undefined {
  const name = podName(app.name, unit.number);
  if (unit.dead) return undefined;
  if (!pod) return waiting('PodStarting', `waiting for pod ${name} to be created`);
  if (pod.metadata.deletionTimestamp) return waiting('PodStarting', `waiting for pod ${name} to be replaced`);
  const problem = isPodReady(pod)
    ? undefined
    : podProblem(pod, op.cluster.claims.by('application', keyOf(app.model, app.name)));
  const hasNeverCalled = !presence && unit.told.pod !== facts.pod && unit.failure?.pod !== facts.pod;
  return problem ?? (hasNeverCalled ? waiting('PodStarting', `waiting for pod ${name} to start`) : undefined);
}

function agentStatus(scene: UnitScene, verdict: Verdict): UnitStatus['agent'] {
  const { app, unit, facts } = scene;
  const [job, failure] = [visibleJob(scene), shownFailure(unit, facts)];
  if (failure) return { state: 'error', message: printable(describeFailure(failure)) };
  if (job) return { state: 'executing', message: `running ${taskName(app, job.ticket.task)}` };
  if (unit.told.pod !== facts.pod) return { state: 'allocating', message: printable(verdict.message) };
  return { state: 'idle', message: verdict.reason === 'Held' ? verdict.message : '' };
}

export function viewOf(op: Operator, app: ApplicationLedger, number: number): UnitView {
  const key = applicationKey(app);
  const unit = memberLedger(op.books, app, number);
  if (!unit) return { verdict: ledgerMissing(op, `unit.${key}.${number}`), fields: () => ({}) };
  if (!op.books.model(app.model)) return { verdict: ledgerMissing(op, `model.${app.model}`), fields: () => ({}) };
  const scene = sceneOf(op, app, unit);
  const { facts, pod } = scene;
  const job = visibleJob(scene);
  const workload = job ? statusDuring(unit, job.ticket.task, job.progress) : unit.status;
  const assessed = assessUnit(unit, facts, podName(app.name, number), workload);
  // A failed hook is often why a workload crashes, so it is told first.
  const verdict =
    valueMissing(op, app, unit) ?? (assessed.reason === 'HookFailed' ? assessed : (podVerdict(op, scene) ?? assessed));
  const isUp = verdict.kind !== 'ready' || (pod && isPodReady(pod));
  const final = isUp ? verdict : waiting('PodNotReady', `pod ${pod?.metadata.name} is not ready`);
  const version = job?.progress.workloadVersion ?? unit.workloadVersion;
  return {
    verdict: final,
    workload:
      assessed.reason === 'HookFailed'
        ? { state: 'error', message: agentStatus(scene, final)?.message ?? '' }
        : workload,
    fields: () => ({
      leader: facts.term !== undefined,
      workload: shown(workload),
      agent: agentStatus(scene, final),
      dying: facts.dying || undefined,
      address: pod?.status?.podIP,
      ports: Object.keys(unit.ports).length > 0 ? Object.keys(unit.ports).sort() : undefined,
      version: version && printable(version, 128),
      history: unit.history,
    }),
  };
}
