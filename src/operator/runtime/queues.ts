import type { Logger } from 'pino';
import { isConflict } from '../../kube/errors.ts';
import { WorkQueue } from '../../kube/queue.ts';
import { type Operator, type QueueName, type RecheckAt, serves } from '../context.ts';
import { reconcileAction } from '../controllers/action/reconcile.ts';
import { reconcileApplication } from '../controllers/application/reconcile.ts';
import { reconcileModel } from '../controllers/model/reconcile.ts';
import { reconcileRelationPlan } from '../controllers/relation/plan.ts';
import { reconcileRelation } from '../controllers/relation/reconcile.ts';
import { sweep } from '../controllers/sweeper/reconcile.ts';
import { reconcileUnit } from '../controllers/unit/reconcile.ts';
import type { Metrics } from './metrics.ts';

/** Every kind of key starts with its model. */
const modelOf = (key: string): string => key.split(/[/.]/, 1)[0] ?? '';

/** `operator` is called only once the queues have started, as the operator holds the queues. */
export function createQueues(operator: () => Operator, log: Logger, metrics: Metrics): Record<QueueName, WorkQueue> {
  const queue = (name: QueueName, concurrency: number, reconcile: (op: Operator, key: string) => Promise<RecheckAt>) =>
    new WorkQueue({
      name,
      log,
      concurrency,
      tenantOf: modelOf,
      onError: (_, error) => isConflict(error) || metrics.reconcileFailed(name),
      async run(key) {
        const op = operator();
        // Ledgers are in our own state namespace, so they are ours even when their Model has gone.
        const at = name === 'sweeps' || serves(op, modelOf(key)) ? await reconcile(op, key) : undefined;
        return at === undefined ? {} : { recheckMs: Math.max(1, at - Date.now()) };
      },
    });
  return {
    models: queue('models', 4, reconcileModel),
    relationPlans: queue('relationPlans', 4, reconcileRelationPlan),
    applications: queue('applications', 16, reconcileApplication),
    relations: queue('relations', 8, reconcileRelation),
    units: queue('units', 8, reconcileUnit),
    actions: queue('actions', 4, reconcileAction),
    sweeps: queue('sweeps', 4, sweep),
  };
}
