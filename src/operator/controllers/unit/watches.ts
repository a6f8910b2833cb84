/** What wakes the Unit reconciler. Its keys are `NAMESPACE/POD`. */
import { podName } from '../../../api/names.ts';
import { splitKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf, refOf } from '../../state/cluster.ts';
import { statusDelayMs } from '../../status/enqueue.ts';
import type { Changes } from '../changes.ts';
import { allApplications, differs, objectKey, onChange, onChildChange, resolutionOf } from '../handlers.ts';

const keysIn = (model: string, application: string, roster: object = {}): string[] =>
  Object.keys(roster).map((number) => keyOf(model, podName(application, Number(number))));

/** The Units that exist, and those that should. */
export const unitKeys = (view: View): string[] => [
  ...view.cluster.units.list().map(objectKey),
  ...allApplications(view).flatMap(({ model, name, roster, gone }) => (gone ? [] : keysIn(model, name, roster))),
];

export function watchForUnits(op: Operator, changes: Changes): void {
  const { cluster, ledgers } = op;
  const queue = op.queues.units;
  const enqueueStatus = (key: string) => queue.add(key, statusDelayMs.unit);
  // A user who resolves a failed hook is waiting, so that is not put off.
  onChange(cluster.units, (unit, now) =>
    queue.add(objectKey(unit), resolutionOf(now) === undefined ? statusDelayMs.unit : 0),
  );
  onChildChange(cluster.pods, (_, pod) => enqueueStatus(objectKey(pod)));

  changes.on('units', (application) => {
    const { namespace, name } = refOf(application);
    keysIn(namespace, name, ledgers.named(namespace, name)?.roster).forEach(enqueueStatus);
  });
  changes.on('applicationLedger', ({ model, name }, now, before) => {
    if (differs(now, before, 'roster', 'leader', 'accepted', 'cleared', 'volumes'))
      keysIn(model, name, { ...now?.roster, ...before?.roster }).forEach(enqueueStatus);
  });
  changes.on('unitLedger', ({ application, number }) => {
    const { model, name } = splitKey(application);
    enqueueStatus(keyOf(model, podName(name, number)));
  });
}
