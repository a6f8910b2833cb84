/** The Model reconciler. */

import { randomUUID } from 'node:crypto';
import { sameJson } from '../../../api/digest.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import type { Model, ModelStatus } from '../../../api/model.ts';
import { isPaused } from '../../../api/paused.ts';
import { byText } from '../../../api/records.ts';
import { plural } from '../../../api/text.ts';
import {
  about,
  allOf,
  ready,
  stalled,
  timestamp,
  type Verdict,
  verdictOf,
  waiting,
  worst,
  worstAmong,
} from '../../../api/verdict.ts';
import type { Cache, CacheReader } from '../../../kube/cache.ts';
import { ApiError } from '../../../kube/errors.ts';
import { actions, applications, models, type Resource, relations } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { applicationKey, type ModelLedger } from '../../../lifecycle/ledger/ledger.ts';
import { withVolumeSources } from '../../../workload/volumes/import.ts';
import { isTerminating, type Operator, type RecheckAt, type View } from '../../context.ts';
import { earlierModel, isEarlierModels, tenancyNow } from '../../state/tenancy.ts';
import { ledgerMissing } from '../../status/losses.ts';
import { withRbacWarning } from '../../status/open-ledgers.ts';
import { unitVerdicts } from '../application/assess.ts';
import { confine } from '../application/children.ts';
import { decisionRequired } from '../application/teardown-status.ts';
import { volumeCount } from '../application/volumes.ts';
import { allowDeletion, hasFinalizer, holdDeletion } from '../finalizers.ts';
import { sweep } from '../sweeper/reconcile.ts';
import { firstStartObstacle } from './first-start.ts';
import { annotateNamespace } from './namespace.ts';

const liveApplications = (view: View, model: string) => view.ledgers.applicationsIn(model).filter(({ gone }) => !gone);

function volumesIn(view: View, model: string): NonNullable<ModelStatus['volumes']> {
  const sum = { total: 0, detached: 0, undecided: 0 };
  for (const app of liveApplications(view, model)) {
    const { total, detached } = volumeCount(view, app);
    const decision =
      view.cluster.applications.get({ namespace: model, name: app.name })?.spec.removal?.storage ??
      app.removal?.storage;
    sum.total += total;
    sum.detached += detached;
    sum.undecided += decision ? 0 : total;
  }
  return sum;
}

/** The Applications and Relations that are not Ready, each as `KIND NAME` with its verdict. */
const unreadyIn = (view: View, model: string): [string, Verdict][] =>
  [...view.cluster.applications.by('namespace', model), ...view.cluster.relations.by('namespace', model)]
    .map((object): [string, Verdict] => [`${object.kind} ${object.metadata.name}`, verdictOf(object)])
    .filter(([, { kind }]) => kind !== 'ready')
    .sort(([a], [b]) => byText(a, b));

const verdictsIn = (view: View, model: string): Verdict[] =>
  unreadyIn(view, model).map(([subject, verdict]) => about(subject, verdict));

function orphanIn(view: View, model: string): Verdict | undefined {
  const orphan = liveApplications(view, model).find(
    ({ name }) => !view.cluster.applications.get({ namespace: model, name }),
  );
  if (!orphan) return undefined;
  const fix = 'apply the Application again, to keep it or to delete it with its hooks';
  return waiting(
    'ApplicationNotFound',
    `${orphan.name} runs on, but its Application was deleted without its finalizer: ${fix}`,
  );
}

function assess(view: View, model: Model): Verdict {
  const { name } = model.metadata;
  if (!view.cluster.namespaces.get({ name }))
    return waiting('NamespaceNotFound', `waiting for namespace ${name}, which does not exist: create it`);
  const ending = isTerminating(view, name)
    ? waiting(
        'NamespaceTerminating',
        `namespace ${name} is being deleted; if it lasts, see kubectl describe ns ${name}`,
      )
    : undefined;
  const reported = allOf([ending, worstAmong(unreadyIn(view, name)), orphanIn(view, name)]);
  if (reported) return reported;
  // Before turning Ready, check the ledgers too. One unit's last hook may have given another work since its status was
  // written.
  const late =
    verdictOf(model).kind === 'ready'
      ? undefined
      : worst(liveApplications(view, name).flatMap((app) => unitVerdicts(view, app)));
  if (late) return waiting(late.reason, late.message, view.now() + 100);
  return ready('Ready', `${plural(view.cluster.applications.count('namespace', name), 'application')} ready`);
}

/** Finishes what the earlier Model's finalizer would have done. That cannot be undone, so both objects are read again. */
async function removeEarlierLedger(op: Operator, ledger: ModelLedger): Promise<void> {
  const { name } = ledger;
  await together([op.cluster.models.refresh({ name }), op.cluster.namespaces.refresh({ name })]);
  if (!isEarlierModels(op, ledger)) throw new ApiError(409, 'Conflict', `Model ${name} has changed since it was read`);
  await op.ledgerStore.removeModel(ledger);
}

async function ensureLedger(op: Operator, model: Model): Promise<Verdict | undefined> {
  const { name } = model.metadata;
  const found = op.ledgers.model(name);
  if (found && !isEarlierModels(op, found)) return undefined;
  if (found && liveApplications(op, name).length > 0) return earlierModel(found);
  if (found) await removeEarlierLedger(op, found);
  // If the model has run, its ledger is lost. A new one would have a new UUID, which none of its objects and volumes
  // carry.
  const hasRun =
    op.ledgers.applicationsIn(name).some(({ gone, modelUuid }) => !gone || modelUuid === model.status?.uuid) ||
    op.cluster.statefulSets.by('namespace', name).length > 0;
  if (hasRun || op.ledgerStore.problemWith(name))
    return { ...ledgerMissing(op, `model.${name}`), recheckAt: op.now() + 5000 };
  const obstacle = await firstStartObstacle(op, model);
  if (obstacle) return obstacle;
  await op.ledgerStore.writeModel(undefined, {
    kind: 'model',
    name,
    uuid: randomUUID(),
    nextRelationId: 0,
    relations: [],
  });
  return undefined;
}

/** Notes what the names in and around the Model stand for now: its own, its namespace's, and its `allowVolumesFrom`. */
async function pinIdentities(op: Operator, { metadata, spec }: Model): Promise<void> {
  const ledger = op.ledgers.model(metadata.name);
  if (!ledger || isEarlierModels(op, ledger)) return;
  const releasedFrom = (name: string) => op.cluster.volumes.by('releasedFrom', name);
  const pinned = withVolumeSources(op.ledgers, ledger, spec.allowVolumesFrom ?? [], releasedFrom);
  const tenancy = tenancyNow(op, ledger);
  await op.ledgerStore.writeModel(ledger, sameJson(tenancy, ledger.tenancy) ? pinned : { ...pinned, tenancy });
}

function deleteAll<T extends KubeObject>(
  op: Operator,
  resource: Resource<T>,
  cache: Cache<T>,
  namespace: string,
): Promise<void> {
  const present = cache.by('namespace', namespace).filter(({ metadata }) => !metadata.deletionTimestamp);
  return together(present.map(({ metadata }) => op.kube.remove(resource, metadata, { uid: metadata.uid })));
}

function whatIsLeft(view: View, name: string, ledger: ModelLedger | undefined): string | undefined {
  // Count only objects that still have our finalizer. One that another controller holds is not ours to wait for.
  const ours = <T extends KubeObject>(cache: CacheReader<T>) =>
    cache
      .by('namespace', name)
      .filter((object) => hasFinalizer(object))
      .map(({ metadata }) => metadata.name);
  const counts = {
    application: new Set([...ours(view.cluster.applications), ...liveApplications(view, name).map((app) => app.name)])
      .size,
    relation: Math.max(ours(view.cluster.relations).length, ledger?.relations.filter(({ peer }) => !peer).length ?? 0),
    action: ours(view.cluster.actions).length,
    volume: volumesIn(view, name).total,
  };
  const left = Object.entries(counts).filter(([, count]) => count > 0);
  return left.length > 0 ? left.map(([noun, count]) => plural(count, noun)).join(', ') : undefined;
}

/** Undefined when nothing is left. */
async function tearDown(op: Operator, model: Model): Promise<Verdict | undefined> {
  const { name } = model.metadata;
  const { storage, force } = model.spec.removal ?? {};
  const ledger = op.ledgers.model(name);
  if (!ledger?.dying) {
    const { undecided } = volumesIn(op, name);
    if (undecided > 0 && !storage && !isTerminating(op, name)) return decisionRequired(undecided, 'model', name);
    if (isPaused(model) && !force) return paused;
    if (ledger) await op.ledgerStore.writeModel(ledger, { ...ledger, dying: { since: op.now() } });
  }
  await deleteAll(op, applications, op.cluster.applications, name);
  // Delete Relations only once every application is being removed, so that units hear of their own removal first.
  if (liveApplications(op, name).every(({ removal }) => removal))
    await deleteAll(op, relations, op.cluster.relations, name);
  await deleteAll(op, actions, op.cluster.actions, name);

  const left = whatIsLeft(op, name, op.ledgers.model(name));
  if (left) {
    const verdicts = verdictsIn(op, name).filter(({ reason }) => reason !== 'NotObserved');
    const cause = worst([...verdicts.filter(({ reason }) => reason === 'HookFailed'), ...verdicts]);
    const message = `removing: ${left} left${cause ? `; ${cause.message}` : ''}`;
    return cause?.kind === 'stalled' ? stalled(cause.reason, message) : waiting('Removing', message);
  }
  const emptied = op.ledgers.model(name);
  if (emptied?.relations.length) return waiting('Removing', 'removing: its peer relations are left');
  const owners = new Set([...op.ledgers.applicationsIn(name).map(applicationKey), ...op.values.ownersIn(name)]);
  for (const key of owners) await sweep(op, key);
  await confine(op, name, false);
  await annotateNamespace(op, name, undefined);
  if (emptied) await op.ledgerStore.removeModel(emptied);
  return undefined;
}

const paused = waiting(
  'Paused',
  'paused: no hooks, repairs or leader changes until spec.paused and the hookline.dev/paused annotation are unset',
);

async function syncModel(op: Operator, model: Model): Promise<Verdict | undefined> {
  if (model.metadata.deletionTimestamp || op.ledgers.model(model.metadata.name)?.dying) return tearDown(op, model);
  await holdDeletion(op.kube, models, model);
  // Create no ledger while the Model is paused, because a restore may be about to bring one.
  const obstacle = isPaused(model) ? paused : await ensureLedger(op, model);
  await pinIdentities(op, model);
  if (!obstacle) await annotateNamespace(op, model.metadata.name, op.ledgers.model(model.metadata.name)?.uuid);
  return obstacle ?? withRbacWarning(op, assess(op, model));
}

/** Whether applications can run here, or could but for a pause. They report a pause and their own faults themselves. */
function isOperational(view: View, model: Model): boolean {
  const { name, deletionTimestamp } = model.metadata;
  if (deletionTimestamp || !view.cluster.namespaces.get({ name }) || isTerminating(view, name)) return false;
  const ledger = view.ledgers.model(name);
  return ledger ? !ledger.dying && !isEarlierModels(view, ledger) : isPaused(model);
}

export async function reconcileModel(op: Operator, name: string): Promise<RecheckAt> {
  const model = op.cluster.models.get({ name });
  if (!model) return undefined;
  const report = (verdict: Verdict) => {
    const ledger = op.ledgers.model(name);
    const fields = {
      uuid: ledger && !isEarlierModels(op, ledger) ? ledger.uuid : model.status?.uuid,
      operational: isOperational(op, model),
      applications: op.cluster.applications.count('namespace', name),
      volumes: volumesIn(op, name),
      operation: ledger?.dying && { kind: 'Remove', step: 'applications', since: timestamp(ledger.dying.since) },
      paused: isPaused(model) || undefined,
    };
    return op.statuses.write(models, model, fields, verdict);
  };
  const verdict = await op.statuses.reporting(() => syncModel(op, model), report);
  if (verdict) return report(verdict);
  if (model.metadata.deletionTimestamp) await allowDeletion(op.kube, models, model);
  return undefined;
}
