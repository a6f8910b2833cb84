/**
 * The changes that more than one controller watches. Each is worked out once here, and each controller's `watches.ts`
 * maps it to keys of its own queue. Reconcilers get keys, never events, so waking one too often only costs time.
 */

import { EventEmitter } from 'node:events';
import { labels } from '../../api/names.ts';
import { isPaused } from '../../api/paused.ts';
import { verdictOf } from '../../api/verdict.ts';
import type {
  ApplicationKey,
  ApplicationLedger,
  ModelLedger,
  RelationRecord,
  UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { applicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Operator, View } from '../context.ts';
import { applicationsOf, keyOf, refOf } from '../state/cluster.ts';
import { statusDelayMs } from '../status/enqueue.ts';
import type { WithStatus } from '../status/writer.ts';
import { differs, hasMoved, isEdited, nameKey, objectKey, onChange, onChildChange } from './handlers.ts';

/** `latest` is the ledger as it is now, or as it last was if it has been deleted. */
type LedgerChange<T> = [latest: T, now: T | undefined, before: T | undefined];

export type Changes = EventEmitter<{
  /** Anything in this model may be affected. `application` and `units` follow for each of its applications. */
  model: [name: string];
  /** Something that the units of this `NAMESPACE/NAME` can see has changed. `delayMs` is for the Application's queue. */
  application: [key: string, delayMs: number];
  /** The status of every unit of this `NAMESPACE/NAME` may be out of date. */
  units: [key: string];
  modelLedger: LedgerChange<ModelLedger>;
  applicationLedger: LedgerChange<ApplicationLedger>;
  unitLedger: LedgerChange<UnitLedger>;
  /** A record has entered or left a model's ledger. An edit is both: the old record leaves, and the new one enters. */
  relationRecord: [model: string, record: RelationRecord, hasLeft: boolean];
  valueAdded: [owner: ApplicationKey];
  /** One of the stored values of this `NAMESPACE/NAME` may have been lost, or found again. */
  valueLoss: [key: string];
}>;

/** The applications at a relation's ends, in any model. */
export const endsOf = ({ ends, foreign }: RelationRecord): ApplicationKey[] =>
  [...ends, ...(foreign ? [foreign] : [])].map(({ application }) => application);

/** Stalled for a cause of its own, which other objects in the model may have to report. */
const isStalled = (object?: WithStatus): boolean =>
  object !== undefined && verdictOf(object).kind === 'stalled' && verdictOf(object).reason !== 'DependencyStalled';

function applicationChanged(view: View, changes: Changes, key: string, delayMs = statusDelayMs.application): void {
  changes.emit('application', key, delayMs);
  // A Unit's status is normally updated when its next hook starts. While paused, none will.
  const ref = refOf(key);
  if (isPaused(view.cluster.applications.get(ref)) || isPaused(view.cluster.models.get({ name: ref.namespace })))
    changes.emit('units', key);
}

function changedForRelated(view: View, changes: Changes, key: ApplicationKey): void {
  for (const other of new Set([key, ...view.ledgers.linksTo(key).map(({ application }) => application)]))
    applicationChanged(view, changes, nameKey(other));
}

function modelChanged(view: View, changes: Changes, model: string): void {
  changes.emit('model', model);
  const keys = [
    ...view.cluster.applications.by('namespace', model).map(objectKey),
    ...view.ledgers.applicationsIn(model).map(({ name }) => keyOf(model, name)),
    ...view.cluster.statefulSets.by('namespace', model).map(objectKey),
  ];
  for (const key of new Set(keys)) {
    changes.emit('application', key, 0);
    changes.emit('units', key);
  }
}

function followObjects(op: Operator, changes: Changes): void {
  const { cluster } = op;
  onChange(cluster.models, ({ metadata }, now, before) => {
    if (isEdited(now, before)) modelChanged(op, changes, metadata.name);
  });
  onChange(cluster.namespaces, ({ metadata: { name } }, now, before) => {
    const isSame =
      now?.metadata.deletionTimestamp === before?.metadata.deletionTimestamp &&
      now?.metadata.labels?.[labels.confined] === before?.metadata.labels?.[labels.confined];
    if (!now || !before || !isSame) modelChanged(op, changes, name);
  });
  onChange(cluster.applications, (object, now, before) => {
    if (isStalled(now) !== isStalled(before)) modelChanged(op, changes, object.metadata.namespace ?? '');
    if (!isEdited(now, before)) return;
    changes.emit('application', objectKey(object), 0);
    changes.emit('units', objectKey(object));
  });
  onChange(cluster.relations, (relation, now, before) => {
    if (isStalled(now) !== isStalled(before)) modelChanged(op, changes, relation.metadata.namespace ?? '');
    if (isEdited(now, before)) for (const key of applicationsOf(relation)) applicationChanged(op, changes, key);
  });
  onChildChange(cluster.configMaps, (owner) => changes.emit('units', owner));
}

function followLedgers(op: Operator, changes: Changes): void {
  op.ledgerStore.onChange((now, before) => {
    const latest = now ?? before;
    if (latest?.kind === 'model') changes.emit('modelLedger', latest, now as ModelLedger, before as ModelLedger);
    if (latest?.kind === 'application')
      changes.emit('applicationLedger', latest, now as ApplicationLedger, before as ApplicationLedger);
    if (latest?.kind === 'unit') changes.emit('unitLedger', latest, now as UnitLedger, before as UnitLedger);
  });
  op.ledgerStore.onDamage((model) => modelChanged(op, changes, model));

  changes.on('modelLedger', ({ name }, now, before) => {
    if (!now || !before || differs(now, before, 'dying', 'volumeSources')) modelChanged(op, changes, name);
    if (!now || !before)
      for (const link of op.ledgers.foreignLinksTo(name)) applicationChanged(op, changes, nameKey(link.application));
    const records = new Set(now?.relations);
    for (const record of records.symmetricDifference(new Set(before?.relations))) {
      changes.emit('relationRecord', name, record, !records.has(record));
      for (const end of endsOf(record)) applicationChanged(op, changes, nameKey(end));
    }
  });
  changes.on('applicationLedger', (app, now, before) => {
    if (differs(now, before, 'roster', 'bags', 'secrets')) changedForRelated(op, changes, applicationKey(app));
    else applicationChanged(op, changes, keyOf(app.model, app.name));
  });
  changes.on('unitLedger', (unit, now, before) => {
    const hasNewOutbox = now?.outbox && now.outbox !== before?.outbox;
    if (hasNewOutbox || differs(now, before, 'bags', 'tracking') || hasMoved(now, before))
      changedForRelated(op, changes, unit.application);
  });
}

function followValues(op: Operator, changes: Changes): void {
  op.values.onChange((owner, added) => {
    if (added) changes.emit('valueAdded', owner);
    // Values come and go all the time. A new one can change a status only by ending a loss, so not a Ready one.
    const app = op.ledgers.application(owner);
    const object = app && op.cluster.applications.get({ namespace: app.model, name: app.name });
    if (!object || (added && verdictOf(object).kind === 'ready')) return;
    changes.emit('valueLoss', nameKey(owner));
    changes.emit('units', nameKey(owner));
  });
}

export function followChanges(op: Operator): Changes {
  const changes: Changes = new EventEmitter();
  // Node warns of a leak at ten listeners. These are added once, at start.
  changes.setMaxListeners(0);
  followObjects(op, changes);
  followLedgers(op, changes);
  followValues(op, changes);
  return changes;
}
