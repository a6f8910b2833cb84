import type { Pod } from '../../api/kubernetes.ts';
import type { Written } from '../../lifecycle/hooks/effects.ts';
import { type ApplicationKey, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { memberLedger } from '../../lifecycle/ledger/losses.ts';
import { isLabelledFor } from '../../workload/objects/names.ts';
import { instanceOf } from '../../workload/objects/statefulset.ts';
import type { View } from '../context.ts';
import { ledgerMissing } from '../status/losses.ts';

/** A pod that has proved who it is. */
export interface Caller {
  pod: Pod;
  uid: string;
  model: string;
  application: string;
  unit: number;
}

export function keyFor(view: View, { model, application, pod }: Caller): ApplicationKey | undefined {
  const app = view.ledgers.named(model, application);
  return app && isLabelledFor(app, pod) ? applicationKey(app) : undefined;
}

/** Undefined for a pod that is no unit: one that is left over, or that somebody added by scaling the StatefulSet. */
export function ledgersOf(view: View, caller: Caller): Written | undefined {
  const key = keyFor(view, caller) ?? '';
  const [app, unit] = [view.ledgers.application(key), view.ledgers.unit(key, caller.unit)];
  const isMember = unit && app?.roster[caller.unit]?.incarnation === unit.incarnation;
  return app && isMember && view.ledgers.model(caller.model) ? { app, unit } : undefined;
}

/** Why a unit can do nothing for now: a ledger that it needs is lost. What it has in hand keeps until that is back. */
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
