import type { Operator } from '../context.ts';
import { applicationOfUnit, keyOf } from '../state/cluster.ts';

/** Status is written a little later than the change, so that a run of quick hooks costs one write. */
export const statusDelayMs = { application: 40, unit: 500, relation: 100, model: 20 };

export function enqueueUnitStatus(op: Operator, model: string, pod: string): void {
  const key = keyOf(model, pod);
  op.queues.units.add(key, statusDelayMs.unit);
  op.queues.applications.add(applicationOfUnit(key), statusDelayMs.application);
}

/** Waits longer for a larger model, because a Model's status reads all of its applications. */
export function enqueueModelStatus(op: Operator, model: string): void {
  op.queues.models.add(model, statusDelayMs.model + op.cluster.applications.count('namespace', model));
}
