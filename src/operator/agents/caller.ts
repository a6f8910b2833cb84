import type { Pod } from '../../api/kubernetes.ts';
import type { Written } from '../../lifecycle/effects.ts';
import { type ApplicationKey, applicationKey } from '../../lifecycle/ledger.ts';
import { memberLedger } from '../../lifecycle/losses.ts';
import { isMarkedFor } from '../../workload/marks.ts';
import { instanceOf } from '../../workload/statefulset.ts';
import type { Operator } from '../context.ts';
import { ledgerMissing } from '../losses.ts';

/** A pod that has proved who it is. */
export interface Caller {
  pod: Pod;
  uid: string;
  model: string;
  application: string;
  unit: number;
}

export function keyFor(op: Operator, { model, application, pod }: Caller): ApplicationKey | undefined {
  const app = op.books.named(model, application);
  return app && isMarkedFor(app, pod) ? applicationKey(app) : undefined;
}

/** Undefined for a pod that is no unit: one that is left over, or that somebody added by scaling the StatefulSet. */
export function ledgersOf(op: Operator, caller: Caller): Written | undefined {
  const key = keyFor(op, caller) ?? '';
  const [app, unit] = [op.books.application(key), op.books.unit(key, caller.unit)];
  const isMember = unit && app?.roster[caller.unit]?.incarnation === unit.incarnation;
  return app && isMember && op.books.model(caller.model) ? { app, unit } : undefined;
}

/** Why a unit can do nothing for now: a ledger that it needs is lost. What it has in hand keeps until that is back. */
export function whyFrozen(op: Operator, { model, application: name, unit, pod }: Caller): string | undefined {
  const app = op.books.named(model, name);
  if (!app) {
    const set = op.cluster.statefulSets.get({ namespace: model, name });
    if (!set || set.metadata.deletionTimestamp) return undefined;
    return ledgerMissing(op, `application.${applicationKey({ model, name, instance: instanceOf(set) })}`).message;
  }
  if (!app.roster[unit] || !isMarkedFor(app, pod)) return undefined;
  if (!op.books.model(model)) return ledgerMissing(op, `model.${model}`).message;
  return memberLedger(op.books, app, unit)
    ? undefined
    : ledgerMissing(op, `unit.${applicationKey(app)}.${unit}`).message;
}
