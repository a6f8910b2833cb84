/** What wakes the Relation reconciler. Its keys are `NAMESPACE/NAME`. */
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { statusDelayMs } from '../../status/enqueue.ts';
import type { Changes } from '../changes.ts';
import { hasNewVerdict, nameKey, objectKey, onChange, onOwnedSecretChange } from '../handlers.ts';

export const relationKeys = (view: View): string[] => view.cluster.relations.list().map(objectKey);

export function watchForRelations(op: Operator, changes: Changes): void {
  const { cluster } = op;
  const queue = op.queues.relations;
  onChange(cluster.relations, (relation) => queue.add(objectKey(relation), statusDelayMs.model));
  onOwnedSecretChange(op, 'Relation', (key) => queue.add(key));
  changes.on('model', (name) => {
    for (const relation of cluster.relations.by('namespace', name)) queue.add(objectKey(relation));
  });
  changes.on('relationRecord', (model, { object }) => {
    if (object) queue.add(keyOf(model, object.name));
  });

  // Its status follows the applications at its ends, and their units.
  const enqueueRelationsOf = (application: string) => {
    for (const relation of cluster.relations.by('application', application))
      queue.add(objectKey(relation), statusDelayMs.relation);
  };
  changes.on('application', enqueueRelationsOf);
  changes.on('unitLedger', (unit) => enqueueRelationsOf(nameKey(unit.application)));
  onChange(cluster.applications, (object, now, before) => {
    if (hasNewVerdict(now, before)) enqueueRelationsOf(objectKey(object));
  });
}
