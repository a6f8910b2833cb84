/** The table of controllers, and the work queue that each one gets. */
import type { Logger } from 'pino';
import { mapValues } from '../../api/records.ts';
import { isConflict } from '../../kube/errors.ts';
import { WorkQueue } from '../../kube/queue.ts';
import { watchForAgents } from '../agent-api/watches.ts';
import { type Operator, type QueueName, type RecheckAt, serves, type View } from '../context.ts';
import { reconcileAction } from '../controllers/action/reconcile.ts';
import { actionKeys, watchForActions } from '../controllers/action/watches.ts';
import { reconcileApplication } from '../controllers/application/reconcile.ts';
import { applicationKeys, watchForApplications } from '../controllers/application/watches.ts';
import { type Changes, followChanges } from '../controllers/changes.ts';
import { reconcileModel } from '../controllers/model/reconcile.ts';
import { modelKeys, watchForModels } from '../controllers/model/watches.ts';
import { reconcileRelationPlan } from '../controllers/relation/plan.ts';
import { watchForRelationPlans } from '../controllers/relation/plan-watches.ts';
import { reconcileRelation } from '../controllers/relation/reconcile.ts';
import { relationKeys, watchForRelations } from '../controllers/relation/watches.ts';
import { sweep } from '../controllers/sweeper/reconcile.ts';
import { sweepKeys, watchForSweeps } from '../controllers/sweeper/watches.ts';
import { reconcileUnit } from '../controllers/unit/reconcile.ts';
import { unitKeys, watchForUnits } from '../controllers/unit/watches.ts';
import { reconcileWebhook, webhookKey } from '../controllers/webhook/reconcile.ts';
import { watchForWebhook } from '../controllers/webhook/watches.ts';
import type { Metrics } from './metrics.ts';
import { resync } from './resync.ts';

interface Controller {
  concurrency: number;
  reconcile(op: Operator, key: string): Promise<RecheckAt>;
  /** Sets up the watches that fill its queue. */
  watch(op: Operator, changes: Changes): void;
  /** All of its keys, for the resync. */
  keys(view: View): string[];
  /** Its keys are this installation's own, whichever installation serves a model. */
  isOwn?: true;
}

const controllers: Record<QueueName, Controller> = {
  models: { concurrency: 4, reconcile: reconcileModel, watch: watchForModels, keys: modelKeys },
  relationPlans: { concurrency: 4, reconcile: reconcileRelationPlan, watch: watchForRelationPlans, keys: modelKeys },
  applications: {
    concurrency: 16,
    reconcile: reconcileApplication,
    watch: watchForApplications,
    keys: applicationKeys,
  },
  relations: { concurrency: 8, reconcile: reconcileRelation, watch: watchForRelations, keys: relationKeys },
  units: { concurrency: 8, reconcile: reconcileUnit, watch: watchForUnits, keys: unitKeys },
  actions: { concurrency: 4, reconcile: reconcileAction, watch: watchForActions, keys: actionKeys },
  sweeps: { concurrency: 4, reconcile: sweep, watch: watchForSweeps, keys: sweepKeys, isOwn: true },
  webhook: {
    concurrency: 1,
    reconcile: reconcileWebhook,
    watch: watchForWebhook,
    keys: () => [webhookKey],
    isOwn: true,
  },
};

/** A key starts with its model. */
const modelOf = (key: string): string => key.split(/[/.]/, 1)[0] ?? '';

/** `operator` is called only once the queues have started, as the operator holds the queues. */
export function createQueues(operator: () => Operator, log: Logger, metrics: Metrics): Record<QueueName, WorkQueue> {
  const queueFor = ({ concurrency, reconcile, isOwn }: Controller, name: string) =>
    new WorkQueue({
      name,
      log,
      concurrency,
      tenantOf: modelOf,
      onError: (_, error) => isConflict(error) || metrics.reconcileFailed(name),
      async run(key) {
        const op = operator();
        const at = isOwn || serves(op, modelOf(key)) ? await reconcile(op, key) : undefined;
        return at === undefined ? {} : { recheckMs: Math.max(1, at - op.now()) };
      },
    });
  return mapValues(controllers, queueFor) as Record<QueueName, WorkQueue>;
}

/** Call this before the caches start, so that their first lists enqueue every key. */
export function setUpWatches(op: Operator): void {
  const changes = followChanges(op);
  watchForAgents(op, changes);
  for (const { watch } of Object.values(controllers)) watch(op, changes);
}

export function startResync(op: Operator, stopping: AbortSignal): void {
  for (const [name, { keys }] of Object.entries(controllers)) {
    resync({
      intervalMs: op.settings.resyncSeconds * 1000,
      keys: () => keys(op),
      enqueue: (key) => op.queues[name as QueueName].add(key),
      onRoundEnd: (count) => op.log.debug({ queue: name, keys: count }, 'resynced'),
      stopping,
    });
  }
}
