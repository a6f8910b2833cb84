import { applicationOfUnit, keyOf } from './cluster.ts';
import type { Operator } from './context.ts';

/** Status is written a little later than the change, so that a run of quick hooks costs one write. */
export const statusDelayMs = { application: 40, unit: 500, relation: 100, model: 20 };

export function showUnit(op: Operator, model: string, pod: string): void {
  const key = keyOf(model, pod);
  op.queues.units.add(key, statusDelayMs.unit);
  op.queues.applications.add(applicationOfUnit(key), statusDelayMs.application);
}
