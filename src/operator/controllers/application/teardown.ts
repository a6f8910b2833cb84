/** Carries out the removal planner's moves. */
import { messageOf } from '../../../api/text.ts';
import { earliest, type Verdict, waiting } from '../../../api/verdict.ts';
import { isConflict } from '../../../kube/errors.ts';
import { claims, pods, statefulSets } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { planRemoval, type Remains, type RemovalMove, type RemovalWrite } from '../../../lifecycle/removal/plan.ts';
import { afterMove, unitsLeft } from '../../../lifecycle/removal/progress.ts';
import { endWithoutHooks, leaversOf } from '../../../lifecycle/scaling/plan.ts';
import { isClearingCreations, reachesOf } from '../../../workload/creations/plan.ts';
import type { Operator, View } from '../../context.ts';
import { allChildren, childrenIn, deleteChildren } from './children.ts';
import { confirmDecision } from './confirm.ts';
import { type Converged, converge } from './converge.ts';
import { clearCreations, deleteWebhooks } from './creations.ts';
import { current, type Target } from './target.ts';
import { decisionRequired, removingVerdict } from './teardown-status.ts';
import { claimsOf, destroy, release, retain, storageOf } from './volumes.ts';

/** How soon to try again after an error under force. Such errors are not thrown, so the queue does not retry them. */
const retryMs = 2000;

function remainsOf(view: View, app: ApplicationLedger): Remains {
  return {
    units: unitsLeft(view.ledgers, app),
    webhooks: reachesOf(app.accepted).some(({ scope }) => scope === 'cluster'),
    statefulSet: childrenIn(view.cluster.statefulSets, app).length > 0,
    pods: childrenIn(view.cluster.pods, app).map(({ metadata }) => ({
      name: metadata.name,
      terminating: metadata.deletionTimestamp !== undefined,
    })),
    ...storageOf(view, app),
    objects: allChildren(view, app).map(({ resource, object }) => `${resource.kind} ${object.metadata.name}`),
  };
}

async function leave(op: Operator, { object, model }: Target, app: ApplicationLedger, name: string): Promise<void> {
  const claim = op.cluster.volumes.get({ name })?.spec?.claimRef;
  await release(op, app, name, true);
  const holder = claim ? `was given to claim ${claim.namespace}/${claim.name}` : 'was taken from its claim';
  const subject = object ?? model;
  if (subject) op.events.record(subject, 'Warning', 'VolumeLeftAlone', `volume ${name} ${holder}, and is left alone`);
}

const abandonUnits = (op: Operator, key: ApplicationKey): Promise<void> =>
  op.ledgerStore.transaction(key, (tx) =>
    tx.apply(endWithoutHooks(op.ledgers, leaversOf(op.ledgers, current(op, key), op.now()))),
  );

async function perform(op: Operator, target: Target, app: ApplicationLedger, write: RemovalWrite): Promise<void> {
  const { namespace } = target;
  switch (write.kind) {
    case 'abandon-units':
      return abandonUnits(op, applicationKey(app));
    case 'delete-webhooks':
      return deleteWebhooks(op, app);
    case 'delete-statefulset':
      return op.kube.remove(statefulSets, target, { uid: op.cluster.statefulSets.get(target)?.metadata.uid });
    case 'delete-pod': {
      const pod = { namespace, name: write.name };
      const uid = op.cluster.pods.get(pod)?.metadata.uid;
      return op.kube.remove(pods, pod, { uid, gracePeriodSeconds: write.atOnce ? 0 : undefined });
    }
    case 'delete-claim': {
      const claim = claimsOf(op, app).find(({ metadata }) => metadata.name === write.name);
      if (!claim) return;
      if (write.retain) await retain(op, app, claim);
      if (claim.metadata.deletionTimestamp) return;
      // Delete only this resourceVersion. A claim that has just been bound must be planned again, to retain its volume.
      return op.kube.remove(claims, claim.metadata, { resourceVersion: claim.metadata.resourceVersion });
    }
    case 'destroy-volume':
      return destroy(op, write.name);
    case 'release-volume':
      return release(op, app, write.name, false);
    case 'leave-volume':
      return leave(op, target, app, write.name);
    case 'delete-objects':
      return deleteChildren(op, app);
  }
}

/**
 * Makes the writes. Under force, an error other than a conflict is not thrown, and the first one's message is returned.
 */
async function performAll(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  writes: RemovalWrite[],
): Promise<string | undefined> {
  // Deleting a claim destroys its volume too, if that is already set to go.
  const mayDestroy = writes.some(({ kind }) => kind === 'destroy-volume' || kind === 'delete-claim');
  if (mayDestroy && app.removal?.storage === 'Destroy') await confirmDecision(op, target, app);
  // Webhooks go while their pods still answer, and the StatefulSet before its pods, or it would make them again.
  const first = ['delete-webhooks', 'delete-statefulset'].map((kind) => writes.filter((write) => write.kind === kind));
  let problem: string | undefined;
  for (const batch of [...first, writes.filter((write) => !first.flat().includes(write))]) {
    await together(batch.map((write) => perform(op, target, app, write))).catch((error: unknown) => {
      if (!target.policy.force || isConflict(error)) throw error;
      problem ??= messageOf(error);
    });
  }
  return problem;
}

/**
 * Keeps reconciling an application until its units are gone, so that a deleted pod returns and a fixed charm can be
 * rolled out.
 */
async function keepUp(op: Operator, target: Target, app: ApplicationLedger): Promise<Converged> {
  if (target.paused || target.namespaceTerminating || (app.removal?.step ?? 'units') !== 'units') return {};
  return converge(op, target).catch((error: unknown) => {
    if (!target.policy.force) throw error;
    return { recheckAt: op.now() + retryMs };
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
  const cause = problem ? waiting('Retrying', problem) : obstacle;
  const verdict = removingVerdict(op, current(op, applicationKey(app)), target.policy, move.left, cause);
  const retryAt = problem ? op.now() + retryMs : undefined;
  return { ...verdict, recheckAt: earliest([verdict.recheckAt, move.until, recheckAt, retryAt]) };
}

function reportAbandoned(op: Operator, { object, policy }: Target, what: string, problem: string | undefined): void {
  const why = policy.force ? 'force stopped waiting for' : 'the namespace is being deleted, so no hooks ran for';
  if (object) op.events.record(object, 'Warning', 'Abandoned', `${why} ${what}${problem ? `: ${problem}` : ''}`);
}

/** Takes the removal as far as it can go now. Returns what it waits for, or undefined when nothing is left. */
export async function tearDown(op: Operator, target: Target, key: ApplicationKey): Promise<Verdict | undefined> {
  for (let app = current(op, key); !app.gone; app = current(op, key)) {
    const { policy, namespaceTerminating } = target;
    const move = planRemoval({
      progress: app.removal,
      policy,
      namespaceTerminating,
      orphaned: !target.object,
      writtenOff: app.writtenOff,
      remains: remainsOf(op, app),
      now: op.now(),
    });
    if (move.kind === 'undecided') {
      const { recheckAt } = await keepUp(op, target, app);
      return { ...decisionRequired(move.volumes, 'capp', target.name, target.namespace), recheckAt };
    }
    if (move.kind !== 'store' && app.removal && isClearingCreations(app)) {
      const verdict = await clearCreations(op, target, app, app.removal);
      if (verdict) return verdict;
      continue;
    }
    if (move.kind === 'wait') return awaitStep(op, target, app, move);
    if (move.kind === 'advance') {
      const problem = await performAll(op, target, app, move.writes);
      if (move.abandoned) reportAbandoned(op, target, move.abandoned, problem);
    }
    await op.ledgerStore.update(key, (before) => afterMove(before, move, policy, op.now()));
  }
  return undefined;
}
