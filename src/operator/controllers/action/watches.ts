/** What wakes the Action reconciler. Its keys are `NAMESPACE/NAME`. */
import type { Operator, View } from '../../context.ts';
import { keyOf, targetOf } from '../../state/cluster.ts';
import type { Changes } from '../changes.ts';
import { differs, hasNewVerdict, isEdited, nameKey, objectKey, onChange, onOwnedSecretChange } from '../handlers.ts';

export const actionKeys = (view: View): string[] => view.cluster.actions.list().map(objectKey);

export function watchForActions(op: Operator, changes: Changes): void {
  const { cluster } = op;
  const queue = op.queues.actions;
  onChange(cluster.actions, (action) => queue.add(objectKey(action)));
  onOwnedSecretChange(op, 'Action', (key) => queue.add(key));
  changes.on('model', (name) => {
    for (const action of cluster.actions.by('namespace', name)) queue.add(objectKey(action));
  });

  // An Action that has not finished follows its application and its unit.
  const enqueueUnfinished = (application: string) => {
    for (const action of cluster.actions.by('application', application))
      if (!action.status?.finishedAt || action.status.observedGeneration < 0) queue.add(objectKey(action));
  };
  changes.on('units', enqueueUnfinished);
  onChange(cluster.applications, (object, now, before) => {
    if (hasNewVerdict(now, before) || isEdited(now, before)) enqueueUnfinished(objectKey(object));
  });
  changes.on('applicationLedger', ({ model, name }, now, before) => {
    if (differs(now, before, 'actions', 'roster', 'leader', 'secrets')) enqueueUnfinished(keyOf(model, name));
  });
  changes.on('unitLedger', (unit, now) => {
    if (now?.dead) enqueueUnfinished(nameKey(unit.application));
  });
  onChange(cluster.readableSecrets, ({ metadata: { namespace = '' } }) => {
    for (const action of cluster.actions.by('namespace', namespace))
      if (action.spec.paramsFrom) enqueueUnfinished(targetOf(action));
  });
}
