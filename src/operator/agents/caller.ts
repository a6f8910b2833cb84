import type { Pod } from '../../api/kubernetes.ts';
import type { Written } from '../../lifecycle/effects.ts';
import { type ApplicationKey, applicationKey } from '../../lifecycle/ledger.ts';
import { isMarkedFor } from '../../workload/marks.ts';
import type { Operator } from '../context.ts';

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
  return app && unit && app.roster[caller.unit]?.incarnation === unit.incarnation ? { app, unit } : undefined;
}
