/** Which keys each change wakes. Reconcilers get keys, never events, so waking too many is only a cost. */
import { sameJson } from '../../api/digest.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, labels, podName } from '../../api/names.ts';
import { verdictOf } from '../../api/verdict.ts';
import type { Cache } from '../../kube/cache.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type ModelLedger,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { valuesIn } from '../../lifecycle/ledger/values.ts';
import { isRetained, ledgerOfVolume } from '../../workload/volumes/ownership.ts';
import { isPaused, type Operator } from '../context.ts';
import { applicationsOf, keyOf, ownerOf, refOf, targetOf } from '../state/cluster.ts';
import { enqueueModelStatus, enqueueUnitStatus, statusDelayMs } from '../status/enqueue.ts';
import type { WithStatus } from '../status/writer.ts';
import { writtenFor } from './owned-secret.ts';

/** Old values stay a little, for an agent that is just fetching them. */
const sweepDelayMs = 5000;

const objectKey = ({ metadata }: KubeObject): string => keyOf(metadata.namespace, metadata.name);

function onChange<T extends KubeObject>(cache: Cache<T>, listener: (object: T, now?: T, before?: T) => void): void {
  cache.onChange((now, before) => {
    const object = now ?? before;
    if (object) listener(object, now, before);
  });
}

/** Whether anything but the status has changed. */
function isEdited(now?: KubeObject, before?: KubeObject): boolean {
  const essence = ({ metadata }: KubeObject) => [
    metadata.generation,
    metadata.labels,
    metadata.annotations,
    metadata.finalizers,
  ];
  return !now || !before || !sameJson(essence(now), essence(before));
}

const hasNewVerdict = (now?: WithStatus, before?: WithStatus): boolean =>
  !now || !before || !sameJson(verdictOf(now), verdictOf(before));

/** A stall of its own, which others may have to pass on. */
const isStalled = (object?: WithStatus): boolean =>
  object !== undefined && verdictOf(object).kind === 'stalled' && verdictOf(object).reason !== 'DependencyStalled';

function wakeAgents(op: Operator, key: string): void {
  const { namespace, name } = refOf(key);
  for (const ledger of op.ledgers.keysNamed(namespace, name)) op.agents.wake(ledger);
}

/** Something that this application's units can see has changed. */
function wakeApplication(op: Operator, key: string, delayMs = statusDelayMs.application): void {
  wakeAgents(op, key);
  op.queues.applications.add(key, delayMs);
  // No hook will follow, whose start would bring the Units up to date.
  const { namespace, name } = refOf(key);
  if (
    isPaused(op.cluster.applications.get({ namespace, name })) ||
    isPaused(op.cluster.models.get({ name: namespace }))
  )
    enqueueUnitStatuses(op, key);
  for (const relation of op.cluster.relations.by('application', key))
    op.queues.relations.add(objectKey(relation), statusDelayMs.relation);
}

const nameKey = (key: ApplicationKey): string => keyOf(splitKey(key).model, splitKey(key).name);

function wakeWithRelated(op: Operator, key: ApplicationKey): void {
  for (const other of new Set([key, ...op.ledgers.linksTo(key).map(({ application }) => application)]))
    wakeApplication(op, nameKey(other));
}

function enqueueUnitStatuses(op: Operator, key: string): void {
  const { namespace, name } = refOf(key);
  for (const number of Object.keys(op.ledgers.named(namespace, name)?.roster ?? {})) {
    op.queues.units.add(keyOf(namespace, podName(name, Number(number))), statusDelayMs.unit);
  }
  enqueueActions(op, key);
}

function enqueueActions(op: Operator, key: string): void {
  for (const action of op.cluster.actions.by('application', key)) {
    if (!action.status?.finishedAt || action.status.observedGeneration < 0) op.queues.actions.add(objectKey(action));
  }
}

/** Its own model, and those whose Relations name it or that it is related to. */
function replan(op: Operator, key: string): void {
  const { namespace, name } = refOf(key);
  const related = op.ledgers.keysNamed(namespace, name).flatMap((ledger) => op.ledgers.linksTo(ledger));
  const models = [
    namespace,
    ...op.cluster.relations.by('application', key).map(({ metadata }) => metadata.namespace ?? ''),
    ...related.map(({ application }) => splitKey(application).model),
  ];
  for (const model of new Set(models)) op.queues.relationPlans.add(model, 10);
}

function everythingIn(op: Operator, model: string): void {
  op.queues.models.add(model);
  op.queues.relationPlans.add(model);
  const ledgers = op.ledgers.applicationsIn(model);
  const keys = [
    ...op.cluster.applications.by('namespace', model).map(objectKey),
    ...ledgers.map(({ name }) => keyOf(model, name)),
    ...op.cluster.statefulSets.by('namespace', model).map(objectKey),
  ];
  for (const key of new Set(keys)) {
    wakeApplication(op, key, 0);
    enqueueUnitStatuses(op, key);
  }
  for (const app of ledgers) op.queues.sweeps.add(applicationKey(app), sweepDelayMs);
  for (const relation of op.cluster.relations.by('namespace', model)) op.queues.relations.add(objectKey(relation));
  for (const action of op.cluster.actions.by('namespace', model)) op.queues.actions.add(objectKey(action));
}

function followUserObjects(op: Operator): void {
  const { cluster, queues } = op;
  onChange(cluster.models, ({ metadata }, now, before) =>
    isEdited(now, before) ? everythingIn(op, metadata.name) : enqueueModelStatus(op, metadata.name),
  );
  onChange(cluster.namespaces, ({ metadata: { name } }, now, before) => {
    const essence = ({ metadata }: KubeObject) => [metadata.deletionTimestamp, metadata.labels?.[labels.confined]];
    if (!now || !before || !sameJson(essence(now), essence(before))) everythingIn(op, name);
  });
  onChange(cluster.applications, (object, now, before) => {
    const key = objectKey(object);
    const { namespace = '', name } = object.metadata;
    if (isStalled(now) !== isStalled(before)) everythingIn(op, namespace);
    enqueueModelStatus(op, namespace);
    if (!isEdited(now, before)) queues.applications.add(key, statusDelayMs.application);
    else {
      wakeApplication(op, key, 0);
      enqueueUnitStatuses(op, key);
    }
    if (!hasNewVerdict(now, before)) return;
    for (const relation of cluster.relations.by('application', key))
      queues.relations.add(objectKey(relation), statusDelayMs.relation);
    enqueueActions(op, key);
    const isAwaited = cluster.relations
      .by('application', key)
      .some(({ metadata }) => op.unmet.get(metadata.namespace ?? '')?.has(metadata.name));
    if (isAwaited || !op.ledgers.named(namespace, name)) replan(op, key);
  });
  onChange(cluster.relations, (relation, now, before) => {
    const { namespace = '' } = relation.metadata;
    if (isStalled(now) !== isStalled(before)) everythingIn(op, namespace);
    enqueueModelStatus(op, namespace);
    queues.relations.add(objectKey(relation), statusDelayMs.model);
    if (!isEdited(now, before)) return;
    if (!now) op.unmet.get(namespace)?.delete(relation.metadata.name);
    queues.relationPlans.add(namespace);
    for (const key of applicationsOf(relation)) wakeApplication(op, key);
  });
  onChange(cluster.actions, (action) => {
    queues.actions.add(objectKey(action));
    if (op.ledgers.model(action.metadata.namespace ?? '')?.dying) queues.models.add(action.metadata.namespace ?? '');
  });
  onChange(cluster.readableSecrets, ({ metadata: { namespace = '' } }) => {
    for (const object of cluster.applications.by('namespace', namespace)) {
      if (object.spec.configFrom || object.spec.charm.secretName) queues.applications.add(objectKey(object));
    }
    for (const action of cluster.actions.by('namespace', namespace))
      if (action.spec.paramsFrom) enqueueActions(op, targetOf(action));
  });
}

function followChildren(op: Operator): void {
  const { cluster, queues } = op;
  const toOwner = <T extends KubeObject>(cache: Cache<T>, also?: (key: string, object: T) => void) =>
    onChange(cache, (object, _, before) => {
      for (const key of new Set([...ownerOf(object), ...(before ? ownerOf(before) : [])])) {
        queues.applications.add(key, 5);
        also?.(key, object);
      }
    });
  const countVolumes = (key: string) => {
    wakeAgents(op, key);
    enqueueModelStatus(op, refOf(key).namespace);
  };
  toOwner(cluster.statefulSets);
  toOwner(cluster.serviceAccounts);
  toOwner(cluster.roles);
  toOwner(cluster.roleBindings);
  toOwner(cluster.clusterRoleBindings);
  toOwner(cluster.secrets);
  toOwner(cluster.configMaps, (key) => enqueueUnitStatuses(op, key));
  toOwner(cluster.services, (key) => wakeAgents(op, key));
  toOwner(cluster.claims, countVolumes);
  toOwner(cluster.pods, (_, pod) => queues.units.add(objectKey(pod), statusDelayMs.unit));

  onChange(cluster.volumes, ({ metadata }, now, before) => {
    if (!now && before && !isRetained(before)) op.destroyedVolumes.set(metadata.name, true);
    else op.destroyedVolumes.delete(metadata.name);
    for (const key of [now, before].flatMap((volume) => (volume && ledgerOfVolume(volume)) ?? [])) {
      queues.applications.add(nameKey(key));
      queues.sweeps.add(key);
      countVolumes(nameKey(key));
    }
  });
  onChange(cluster.units, (unit, now, before) => {
    const resolve = (one?: KubeObject) => one?.metadata.annotations?.[annotations.resolve];
    queues.units.add(objectKey(unit), resolve(now) === undefined ? statusDelayMs.unit : 0);
    for (const key of ownerOf(unit)) {
      if (!before || resolve(now) !== resolve(before)) wakeAgents(op, key);
      if (!now) queues.applications.add(key, 5);
    }
  });
  onChange(cluster.secrets, ({ metadata }) => {
    const [kind, name = ''] = metadata.annotations?.[writtenFor]?.split('/') ?? [];
    if (kind) queues[kind === 'Action' ? 'actions' : 'relations'].add(keyOf(metadata.namespace, name));
  });
}

/** An offer or an `allowVolumesFrom` that names a new model can be pinned to it now. */
function wakeThoseWhoName(op: Operator, model: string): void {
  for (const { name } of op.ledgers.models()) {
    if (op.cluster.models.get({ name })?.spec.allowVolumesFrom?.includes(model)) op.queues.models.add(name);
    for (const app of op.ledgers.applicationsIn(name)) {
      if (Object.values(app.accepted.offers).some((entries) => entries.includes(model)))
        op.queues.applications.add(keyOf(name, app.name));
    }
  }
}

function modelLedgerChanged(op: Operator, name: string, now?: ModelLedger, before?: ModelLedger): void {
  if (!now || !before || now.dying !== before.dying || now.volumeSources !== before.volumeSources)
    everythingIn(op, name);
  if (!before) wakeThoseWhoName(op, name);
  if (!before) for (const app of op.ledgers.applicationsIn(name)) op.agents.toldLeader(applicationKey(app));
  if (!now || !before)
    for (const { application } of op.ledgers.foreignLinksTo(name)) wakeApplication(op, nameKey(application));
  enqueueModelStatus(op, name);
  const [is, was] = [new Set(now?.relations), new Set(before?.relations)];
  for (const record of is.symmetricDifference(was)) {
    if (record.object) op.queues.relations.add(keyOf(name, record.object.name));
    if (record.foreign) op.queues.relationPlans.add(splitKey(record.foreign.application).model);
    for (const { application } of [...record.ends, ...(record.foreign ? [record.foreign] : [])]) {
      wakeApplication(op, nameKey(application));
      if (is.has(record)) continue;
      op.queues.sweeps.add(application);
      // Another model may be waiting for room under this endpoint's limit.
      replan(op, nameKey(application));
    }
  }
}

function applicationLedgerChanged(
  op: Operator,
  app: ApplicationLedger,
  now?: ApplicationLedger,
  before?: ApplicationLedger,
): void {
  const [key, name] = [applicationKey(app), keyOf(app.model, app.name)];
  const differs = (...fields: (keyof ApplicationLedger)[]) => fields.some((field) => now?.[field] !== before?.[field]);
  if (differs('roster', 'bags', 'secrets')) wakeWithRelated(op, key);
  else wakeApplication(op, name);
  if (differs('accepted', 'offeredTo', 'revisions', 'restored', 'gone') || !now?.removal !== !before?.removal)
    replan(op, name);
  if (differs('roster', 'leader', 'accepted', 'cleared', 'volumes')) {
    for (const number of Object.keys({ ...now?.roster, ...before?.roster })) {
      op.queues.units.add(keyOf(app.model, podName(app.name, Number(number))), statusDelayMs.unit);
    }
  }
  if (differs('actions', 'roster', 'leader')) enqueueActions(op, name);
  // While its ledger was lost, nobody could tell its leader that it leads.
  if (!before && now?.leader) op.agents.toldLeader(key);
  if (differs('gone', 'removal')) enqueueModelStatus(op, app.model);
  if (now?.gone) op.queues.sweeps.add(key);
  else if (differs('roster')) op.queues.sweeps.add(key, sweepDelayMs);
}

function unitLedgerChanged(op: Operator, unit: UnitLedger, now?: UnitLedger, before?: UnitLedger): void {
  const key = unit.application;
  const { model, name } = splitKey(key);
  enqueueUnitStatus(op, model, podName(name, unit.number));
  op.agents.wake(key, unit.number);
  const scope = (one?: UnitLedger) => String(Object.keys(one?.told.relations ?? {}));
  const hasMoved = scope(now) !== scope(before) || now?.dead !== before?.dead;
  const hasNews =
    now?.bags !== before?.bags || now?.tracking !== before?.tracking || (now?.outbox && now.outbox !== before?.outbox);
  if (hasMoved || hasNews) wakeWithRelated(op, key);
  const members = (one?: UnitLedger) =>
    Object.values(one?.told.relations ?? {}).reduce((sum, told) => sum + Object.keys(told.members).length, 0);
  // It may have been the last to know a unit that has left.
  if (members(now) < members(before))
    for (const { remote } of op.ledgers.links(key))
      if (remote.application) op.queues.sweeps.add(remote.application, sweepDelayMs);
  for (const relation of op.cluster.relations.by('application', keyOf(model, name))) {
    op.queues.relations.add(objectKey(relation), statusDelayMs.relation);
  }
  if ((hasMoved || !before) && op.ledgers.links(key).some(({ record }) => record.dying))
    op.queues.relationPlans.add(model);
  if (now?.dead) enqueueActions(op, keyOf(model, name));
}

function followLedgers(op: Operator): void {
  op.ledgerStore.onChange((now, before) => {
    const ledger = now ?? before;
    if (ledger?.kind === 'model') return modelLedgerChanged(op, ledger.name, now as ModelLedger, before as ModelLedger);
    if (ledger?.kind === 'application')
      applicationLedgerChanged(op, ledger, now as ApplicationLedger, before as ApplicationLedger);
    if (ledger?.kind === 'unit') unitLedgerChanged(op, ledger, now as UnitLedger, before as UnitLedger);
    if (ledger && before && before.kind !== 'model' && valuesIn(before).some(({ text }) => text === undefined)) {
      op.queues.sweeps.add(ledger.kind === 'unit' ? ledger.application : applicationKey(ledger), sweepDelayMs);
    }
  });
  op.ledgerStore.onDamage((model) => everythingIn(op, model));
  op.values.onChange((owner, added) => {
    if (added) op.queues.sweeps.add(owner, sweepDelayMs);
    // Values come and go all the time. Only one that is lost, or that was, changes any status.
    const app = op.ledgers.application(owner);
    const object = app && op.cluster.applications.get({ namespace: app.model, name: app.name });
    if (!object || (added && verdictOf(object).kind === 'ready')) return;
    op.queues.applications.add(nameKey(owner), statusDelayMs.application);
    enqueueUnitStatuses(op, nameKey(owner));
  });
}

export function followChanges(op: Operator): void {
  followUserObjects(op);
  followChildren(op);
  followLedgers(op);
}
