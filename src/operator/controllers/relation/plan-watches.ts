/** What wakes a model's relation plan. Its keys are the models' names. */
import { splitKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator } from '../../context.ts';
import { keyOf, refOf } from '../../state/cluster.ts';
import { type Changes, endsOf } from '../changes.ts';
import { differs, hasMoved, hasNewVerdict, isEdited, nameKey, objectKey, onChange } from '../handlers.ts';

/** Applications that are applied together are then planned together. */
const replanDelayMs = 10;

/** Enqueues an application's own model, and those whose Relations name it or that it is related to. */
function replanAround(op: Operator, application: string): void {
  const { namespace, name } = refOf(application);
  const related = op.ledgers.keysNamed(namespace, name).flatMap((key) => op.ledgers.linksTo(key));
  const models = [
    namespace,
    ...op.cluster.relations.by('application', application).map(({ metadata }) => metadata.namespace ?? ''),
    ...related.map((link) => splitKey(link.application).model),
  ];
  for (const model of new Set(models)) op.queues.relationPlans.add(model, replanDelayMs);
}

export function watchForRelationPlans(op: Operator, changes: Changes): void {
  const { cluster, ledgers } = op;
  const queue = op.queues.relationPlans;
  changes.on('model', (name) => queue.add(name));
  onChange(cluster.relations, ({ metadata: { namespace = '', name } }, now, before) => {
    if (!now) op.unmet.get(namespace)?.delete(name);
    if (isEdited(now, before)) queue.add(namespace);
  });
  // A Relation may be waiting for this Application to be created, or for a new spec. `recordSpecOutcome` also enqueues.
  onChange(cluster.applications, (object, now, before) => {
    if (!hasNewVerdict(now, before)) return;
    const { namespace = '', name } = object.metadata;
    const isAwaited = cluster.relations
      .by('application', objectKey(object))
      .some(({ metadata }) => op.unmet.get(metadata.namespace ?? '')?.has(metadata.name));
    if (isAwaited || !ledgers.named(namespace, name)) replanAround(op, objectKey(object));
  });

  changes.on('relationRecord', (_, record, hasLeft) => {
    if (record.foreign) queue.add(splitKey(record.foreign.application).model);
    // Another model may be waiting for room under an endpoint's limit.
    if (hasLeft) for (const end of endsOf(record)) replanAround(op, nameKey(end));
  });
  changes.on('applicationLedger', ({ model, name }, now, before) => {
    const isRemovalNews = !now?.removal !== !before?.removal;
    if (isRemovalNews || differs(now, before, 'accepted', 'offeredTo', 'revisions', 'restored', 'gone'))
      replanAround(op, keyOf(model, name));
  });
  // A relation that is breaking ends when its last unit has left it.
  changes.on('unitLedger', ({ application }, now, before) => {
    if ((!before || hasMoved(now, before)) && ledgers.links(application).some(({ record }) => record.dying))
      queue.add(splitKey(application).model);
  });
}
