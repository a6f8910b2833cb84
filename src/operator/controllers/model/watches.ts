/** What wakes the Model reconciler. Its keys are the models' names. */
import { annotations } from '../../../api/names.ts';
import { splitKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator, View } from '../../context.ts';
import { refOf } from '../../state/cluster.ts';
import { enqueueModelStatus } from '../../status/enqueue.ts';
import type { Changes } from '../changes.ts';
import { differs, onChange, onChildChange, onVolumeChange } from '../handlers.ts';

export const modelKeys = (view: View): string[] => view.cluster.models.list().map(({ metadata }) => metadata.name);

export function watchForModels(op: Operator, changes: Changes): void {
  const { cluster, ledgers } = op;
  const queue = op.queues.models;
  changes.on('model', (name) => queue.add(name));

  // Its status sums up its Applications and Relations, and counts their volumes.
  onChange(cluster.models, ({ metadata }) => enqueueModelStatus(op, metadata.name));
  onChange(cluster.applications, ({ metadata }) => enqueueModelStatus(op, metadata.namespace ?? ''));
  onChange(cluster.relations, ({ metadata }) => enqueueModelStatus(op, metadata.namespace ?? ''));
  onChildChange(cluster.claims, (owner) => enqueueModelStatus(op, refOf(owner).namespace));
  onVolumeChange(op, (owner) => enqueueModelStatus(op, splitKey(owner).model));
  changes.on('modelLedger', ({ name }) => enqueueModelStatus(op, name));
  changes.on('applicationLedger', ({ model }, now, before) => {
    if (differs(now, before, 'gone', 'removal')) enqueueModelStatus(op, model);
  });

  onChange(cluster.namespaces, ({ metadata: { name, annotations: present } }) => {
    const uuid = ledgers.model(name)?.uuid;
    if (uuid && present?.[annotations.modelId] !== uuid) queue.add(name);
  });
  // A new Model waits to hear whether it has a backup.
  op.backupRecord?.onChange(() => {
    for (const name of modelKeys(op)) if (!ledgers.model(name)) queue.add(name);
  });
  // A model that is being removed waits for its Actions to go.
  onChange(cluster.actions, ({ metadata: { namespace = '' } }) => {
    if (ledgers.model(namespace)?.dying) queue.add(namespace);
  });
  // An `allowVolumesFrom` that names a new model can now be pinned to its UUID.
  changes.on('modelLedger', (model, _, before) => {
    if (before) return;
    for (const { name } of ledgers.models())
      if (cluster.models.get({ name })?.spec.allowVolumesFrom?.includes(model.name)) queue.add(name);
  });
}
