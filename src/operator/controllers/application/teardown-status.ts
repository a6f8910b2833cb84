/** What status says while an application is being removed: what is left, what that waits for, and the way out. */
import type { KubeObject } from '../../../api/kubernetes.ts';
import { unitName } from '../../../api/names.ts';
import { plural } from '../../../api/text.ts';
import { earliest, stalled, type Verdict, waiting, worst } from '../../../api/verdict.ts';
import { taskName } from '../../../lifecycle/hooks/commit.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import type { RemovalPolicy } from '../../../lifecycle/removal/policy.ts';
import { unitNumbers } from '../../../lifecycle/scaling/roster.ts';
import { describeActivity } from '../../../lifecycle/status/activity.ts';
import { isClearingCreations } from '../../../workload/creations/plan.ts';
import type { View } from '../../context.ts';
import { podOf } from '../../state/unit-context.ts';
import { unitVerdicts } from './assess.ts';
import { allChildren, childrenIn } from './children.ts';
import { claimsOf } from './volumes.ts';

/** How long after its grace period a kubelet may reasonably take to report a pod gone. */
const kubeletMs = 10_000;

/** The verdict for a removal that lacks a storage decision. The chart's admission policy refuses in the same words. */
export function decisionRequired(volumes: number, kind: 'capp' | 'model', name: string, namespace?: string): Verdict {
  const command = `kubectl patch ${kind} ${name}${namespace ? ` -n ${namespace}` : ''} --type merge -p '{"spec":{"removal":{"storage":"Release"}}}'`;
  const options =
    'set spec.removal.storage to Release to keep the data, or to Destroy to delete it; force does not decide this';
  return stalled(
    'StorageDecisionRequired',
    `${name} has ${plural(volumes, 'volume')}, so nothing is removed yet: ${options}. For example: ${command}`,
  );
}

const held = (why: string): Verdict => waiting('Removing', why);

export function heldByForeignFinalizer(objects: KubeObject[]): Verdict | undefined {
  for (const { metadata } of objects.filter(({ metadata }) => metadata.deletionTimestamp)) {
    const finalizer = metadata.finalizers?.find((name) => !name.startsWith('kubernetes.io/'));
    if (finalizer) return held(`${metadata.name} is held by the finalizer ${finalizer}`);
  }
  return undefined;
}

/** For each terminating pod, its name and the time from which it counts as overdue. */
const podDeadlines = (view: View, app: ApplicationLedger): [string, number][] =>
  childrenIn(view.cluster.pods, app).flatMap(({ metadata: { name, deletionTimestamp } }) =>
    deletionTimestamp ? [[name, Date.parse(String(deletionTimestamp)) + kubeletMs]] : [],
  );

/** What blocks the current step and may need a person, such as a failed hook or somebody else's finalizer. */
function trouble(view: View, app: ApplicationLedger): Verdict | undefined {
  switch (app.removal?.step ?? 'units') {
    case 'units': {
      const verdicts = unitVerdicts(view, app).filter(({ reason }) => reason !== 'Removing');
      return worst([...verdicts.filter(({ reason }) => reason === 'HookFailed'), ...verdicts]);
    }
    case 'pods': {
      const [late] = podDeadlines(view, app).find(([, at]) => at <= view.now()) ?? [];
      const foreign = heldByForeignFinalizer([
        ...childrenIn(view.cluster.statefulSets, app),
        ...childrenIn(view.cluster.pods, app),
      ]);
      return foreign ?? (late ? held(`${late} is past its grace period, so its node may be down`) : undefined);
    }
    case 'claims':
      return heldByForeignFinalizer(claimsOf(view, app));
    case 'volumes': {
      const volumes = view.cluster.volumes.by('ledger', applicationKey(app));
      const failed = volumes.find(({ status }) => status?.phase === 'Failed');
      if (!failed) return heldByForeignFinalizer(volumes);
      return held(`Kubernetes cannot delete ${failed.metadata.name}: ${failed.status?.message}`);
    }
    case 'objects':
      return heldByForeignFinalizer(allChildren(view, app).map(({ object }) => object));
  }
}

/** What is under way. A slow hook looks just like one that hangs, so it is named, and nothing is advised. */
function activity(view: View, app: ApplicationLedger): string | undefined {
  if (isClearingCreations(app)) return undefined;
  if (app.removal?.step === 'claims') return 'Kubernetes keeps a claim while any pod mounts it';
  if (app.removal?.step !== 'units') return undefined;
  for (const number of unitNumbers(app)) {
    const { running } = view.agents.get(applicationKey(app), number, podOf(view, app, number)?.metadata.uid) ?? {};
    if (running)
      return `${unitName(app.name, number)} is ${describeActivity({ ...running, name: taskName(app, running.ticket.task) })}`;
  }
  return undefined;
}

/**
 * The verdict during a removal. `obstacle` is what this pass ran into. Only a failed hook stalls, as the rest may clear
 * by itself.
 */
export function removingVerdict(
  view: View,
  app: ApplicationLedger,
  { force }: RemovalPolicy,
  left: string,
  obstacle: Verdict | undefined,
): Verdict {
  const cause = trouble(view, app) ?? obstacle;
  const detail = cause?.message ?? activity(view, app);
  const advice = cause && !force ? '; set spec.removal.force to pass over it' : '';
  const hasFailed = cause?.reason === 'HookFailed';
  return {
    kind: hasFailed && !force ? cause.kind : 'waiting',
    reason: hasFailed ? cause.reason : 'Removing',
    message: `removing: waiting for ${left}${detail ? `: ${detail}` : ''}${advice}`,
    recheckAt: earliest(podDeadlines(view, app).map(([, at]) => (at > view.now() ? at : undefined))),
  };
}
