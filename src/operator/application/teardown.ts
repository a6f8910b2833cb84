/** Carries out the removal planner's moves. */
import { unitName } from '../../api/names.ts';
import { plural } from '../../api/quantities.ts';
import { messageOf } from '../../api/text.ts';
import { earliest, stalled, type Verdict, worst } from '../../api/verdict.ts';
import { isConflict } from '../../kube/errors.ts';
import { claims, pods, statefulSets } from '../../kube/resources.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type RemovalProgress,
} from '../../lifecycle/ledger.ts';
import { planRemoval, type Remains, type RemovalMove, type RemovalWrite } from '../../lifecycle/removal.ts';
import { markLeavers, unitNumbers } from '../../lifecycle/roster.ts';
import type { Operator } from '../context.ts';
import { unitVerdicts } from './assess.ts';
import { allChildren, childrenIn, deleteChildren, together } from './children.ts';
import { type Converged, converge, current } from './converge.ts';
import { endLeavers, isDead } from './scale.ts';
import type { Target } from './target.ts';
import { claimsOf, destroy, release, retain, storageOf } from './volumes.ts';

export function decisionRequired(volumes: number, kind: 'capp' | 'model', name: string, namespace?: string): Verdict {
  const command = `kubectl patch ${kind} ${name}${namespace ? ` -n ${namespace}` : ''} --type merge -p '{"spec":{"removal":{"storage":"Release"}}}'`;
  const options =
    'set spec.removal.storage to Release to keep the data, or to Destroy to delete it; force does not decide this';
  return stalled(
    'StorageDecisionRequired',
    `${name} has ${plural(volumes, 'volume')}, so nothing is removed yet: ${options}. For example: ${command}`,
  );
}

function remainsOf(op: Operator, app: ApplicationLedger): Remains {
  const key = applicationKey(app);
  return {
    units: unitNumbers(app)
      .filter((number) => !isDead(op, key, number))
      .map((number) => unitName(app.name, number)),
    statefulSet: childrenIn(op.cluster.statefulSets, app).length > 0,
    pods: childrenIn(op.cluster.pods, app).map(({ metadata }) => ({
      name: metadata.name,
      terminating: metadata.deletionTimestamp !== undefined,
    })),
    ...storageOf(op, app),
    objects: allChildren(op, app).map(({ resource, object }) => `${resource.kind} ${object.metadata.name}`),
  };
}

async function perform(op: Operator, target: Target, app: ApplicationLedger, write: RemovalWrite): Promise<void> {
  const { namespace } = target;
  switch (write.kind) {
    case 'abandon-units':
      return endLeavers(op, target, applicationKey(app), 'all');
    case 'delete-statefulset':
      return op.kube.remove(statefulSets, target, { uid: op.cluster.statefulSets.get(target)?.metadata.uid });
    case 'delete-pod':
      return op.kube.remove(
        pods,
        { namespace, name: write.name },
        { gracePeriodSeconds: write.atOnce ? 0 : undefined },
      );
    case 'delete-claim': {
      const claim = claimsOf(op, app).find(({ metadata }) => metadata.name === write.name);
      if (!claim) return;
      if (write.retain) await retain(op, app, claim);
      if (claim.metadata.deletionTimestamp) return;
      // Guarded, so that a claim that has only just been bound is planned again, with its volume.
      return op.kube.remove(claims, claim.metadata, { resourceVersion: claim.metadata.resourceVersion });
    }
    case 'destroy-volume':
      return destroy(op, write.name);
    case 'release-volume':
      return release(op, app, write.name);
    case 'delete-objects':
      return deleteChildren(op, app);
  }
}

/** Force passes over the cluster's errors, and gives the first as text. */
async function performAll(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  writes: RemovalWrite[],
): Promise<string | undefined> {
  // The StatefulSet goes before its pods, or it would make them again.
  const first = writes.filter(({ kind }) => kind === 'delete-statefulset');
  let problem: string | undefined;
  for (const batch of [first, writes.filter((write) => !first.includes(write))]) {
    await together(batch.map((write) => perform(op, target, app, write))).catch((error: unknown) => {
      if (!target.policy.force || isConflict(error)) throw error;
      problem ??= messageOf(error);
    });
  }
  return problem;
}

function storeProgress(
  op: Operator,
  target: Target,
  key: ApplicationKey,
  removal: RemovalProgress | undefined,
): Promise<unknown> {
  return op.ledgers.update(key, (app) => {
    if (removal) return markLeavers({ ...app, removal }, 0, target.policy, Date.now());
    return { ...app, gone: true, leader: undefined, revisions: {}, actions: {}, recreation: undefined };
  });
}

/** Until its units are gone an application is kept up, so that a deleted pod returns and a fixed charm rescues them. */
async function keepUp(op: Operator, target: Target, app: ApplicationLedger): Promise<Converged> {
  if (target.paused || target.namespaceTerminating || (app.removal?.step ?? 'units') !== 'units') return {};
  return converge(op, target).catch((error: unknown) => {
    if (!target.policy.force) throw error;
    return { recheckAt: Date.now() + 2000 };
  });
}

async function awaitStep(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  move: RemovalMove & { kind: 'wait' },
): Promise<Verdict> {
  const problem = await performAll(op, target, app, move.writes);
  const { obstacle, recheckAt } = await keepUp(op, target, app);
  const trouble =
    app.removal?.step === 'units'
      ? unitVerdicts(op, current(op, applicationKey(app))).filter(({ reason }) => reason !== 'Removing')
      : [];
  const cause = worst([...trouble, obstacle]);
  const detail = problem ?? cause?.message ?? heldBy(op, app);
  const advice = cause && !target.policy.force ? '; set spec.removal.force to pass over it' : '';
  const message = `removing: waiting for ${move.left}${detail ? `: ${detail}` : ''}${advice}`;
  const kind = cause?.reason === 'HookFailed' && !target.policy.force ? cause.kind : 'waiting';
  return {
    kind,
    reason: cause?.reason === 'HookFailed' ? cause.reason : 'Removing',
    message,
    recheckAt: earliest([move.until, recheckAt, problem ? Date.now() + 2000 : undefined]),
  };
}

/** Why a claim or a volume that should be going is still there. */
function heldBy(op: Operator, app: ApplicationLedger): string | undefined {
  const volumes = app.removal?.step === 'volumes' ? op.cluster.volumes.by('ledger', applicationKey(app)) : [];
  const failed = volumes.find(({ status }) => status?.phase === 'Failed');
  if (failed) return `Kubernetes cannot delete ${failed.metadata.name}: ${failed.status?.message}`;
  const going = [...volumes, ...childrenIn(op.cluster.pods, app), ...claimsOf(op, app)].filter(
    ({ metadata }) => metadata.deletionTimestamp,
  );
  const holds = going.flatMap(({ metadata }) =>
    (metadata.finalizers ?? [])
      .filter((name) => !name.startsWith('kubernetes.io/'))
      .map((name) => `${metadata.name} is held by the finalizer ${name}`),
  );
  return holds[0];
}

/** Undefined when nothing is left. */
export async function tearDown(op: Operator, target: Target, key: ApplicationKey): Promise<Verdict | undefined> {
  for (let app = current(op, key); !app.gone; app = current(op, key)) {
    const { policy, namespaceTerminating } = target;
    const move = planRemoval({
      progress: app.removal,
      policy,
      namespaceTerminating,
      remains: remainsOf(op, app),
      now: Date.now(),
    });
    if (move.kind === 'undecided') {
      const { recheckAt } = await keepUp(op, target, app);
      return { ...decisionRequired(move.volumes, 'capp', target.name, target.namespace), recheckAt };
    }
    if (move.kind === 'wait') return awaitStep(op, target, app, move);
    if (move.kind === 'advance') {
      const problem = await performAll(op, target, app, move.writes);
      if (move.abandoned && target.object) {
        const why = policy.force ? 'force stopped waiting for' : 'the namespace is being deleted, so no hooks ran for';
        op.events.record(
          target.object,
          'Warning',
          'Abandoned',
          `${why} ${move.abandoned}${problem ? `: ${problem}` : ''}`,
        );
      }
    }
    await storeProgress(op, target, key, move.kind === 'store' ? move.progress : move.next);
  }
  return undefined;
}
