import type { Pod } from '../../api/kubernetes.ts';
import type { Written } from '../../lifecycle/hooks/effects.ts';
import { type ApplicationKey, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { memberLedger } from '../../lifecycle/ledger/losses.ts';
import { isLabelledFor } from '../../workload/objects/names.ts';
import { instanceOf } from '../../workload/objects/statefulset.ts';
import type { View } from '../context.ts';
import { ledgerMissing } from '../status/losses.ts';

/** The authenticated pod that a request came from. */
export interface Caller {
  pod: Pod;
  uid: string;
  model: string;
  application: string;
  unit: number;
}

/** The key of the caller's application. Undefined if there is none, or if the pod is not labelled as its own. */
export function keyFor(view: View, { model, application, pod }: Caller): ApplicationKey | undefined {
  const app = view.ledgers.named(model, application);
  return app && isLabelledFor(app, pod) ? applicationKey(app) : undefined;
}

/** The caller's ledgers. Undefined for a pod that is not a unit: a leftover, or one added by scaling the StatefulSet. */
export function ledgersOf(view: View, caller: Caller): Written | undefined {
  const key = keyFor(view, caller) ?? '';
  const [app, unit] = [view.ledgers.application(key), view.ledgers.unit(key, caller.unit)];
  const isMember = unit && app?.roster[caller.unit]?.incarnation === unit.incarnation;
  return app && isMember && view.ledgers.model(caller.model) ? { app, unit } : undefined;
}

/** Says which ledger is lost, if the caller's unit needs one that is. The unit then waits until it is restored. */
export function whyFrozen(view: View, { model, application: name, unit, pod }: Caller): string | undefined {
  const app = view.ledgers.named(model, name);
  if (!app) {
    const set = view.cluster.statefulSets.get({ namespace: model, name });
    if (!set || set.metadata.deletionTimestamp) return undefined;
    return ledgerMissing(view, `application.${applicationKey({ model, name, instance: instanceOf(set) })}`).message;
  }
  if (!app.roster[unit] || !isLabelledFor(app, pod)) return undefined;
  if (!view.ledgers.model(model)) return ledgerMissing(view, `model.${model}`).message;
  return memberLedger(view.ledgers, app, unit)
    ? undefined
    : ledgerMissing(view, `unit.${applicationKey(app)}.${unit}`).message;
}
