/** Runs the relation plan of one model, and stores it in one write. */
import { sameJson } from '../../../api/digest.ts';
import { someOf } from '../../../api/text.ts';
import { verdictOf } from '../../../api/verdict.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type ModelLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import { planRelations } from '../../../lifecycle/relations/plan.ts';
import type { Absence } from '../../../lifecycle/relations/request.ts';
import { sourceOf } from '../../../workload/spec/resources.ts';
import { isPaused, isTerminating, type Operator, type RecheckAt, type View } from '../../context.ts';
import { applicationsOf, keyOf, refOf } from '../../state/cluster.ts';
import { statusDelayMs } from '../../status/enqueue.ts';
import { loadingCharm } from '../application/charm-loader.ts';

const stillLoading = ['NotObserved', 'ModelNotFound', 'ModelNotReady', 'Retrying', loadingCharm];

function absence(view: View, namespace: string, name: string): Absence {
  const object = view.cluster.applications.get({ namespace, name });
  if (!object || object.metadata.deletionTimestamp) return 'missing';
  return stillLoading.includes(verdictOf(object).reason) ? 'loading' : 'failed';
}

function nextCharm(view: View, app: ApplicationLedger): 'loading' | 'failed' | undefined {
  const object = view.cluster.applications.get({ namespace: app.model, name: app.name });
  if (!object || sourceOf(object.spec) === acceptedRevision(app).source) return undefined;
  return stillLoading.includes(verdictOf(object).reason) ? 'loading' : 'failed';
}

/** Breaking a relation cannot be undone, so a cache's word that its object is gone is not enough. */
async function confirmMissing(op: Operator, { name: namespace, relations }: ModelLedger): Promise<void> {
  for (const { object, dying } of relations) {
    const ref = object && { namespace, name: object.name };
    if (ref && !dying && !op.cluster.relations.get(ref)) await op.cluster.relations.refresh(ref);
  }
}

/** Whoever waited on the old answer for a Relation looks again. */
function announce(op: Operator, model: string, name: string): void {
  const relation = op.cluster.relations.get({ namespace: model, name });
  op.queues.relations.add(keyOf(model, name));
  for (const key of relation ? applicationsOf(relation) : []) {
    const { namespace, name: application } = refOf(key);
    const app = op.ledgers.named(namespace, application);
    if (app) op.agents.wake(applicationKey(app));
    op.queues.applications.add(key, statusDelayMs.application);
  }
}

/** The only writer of a model ledger's relations, so the queue is its lock. */
export async function reconcileRelationPlan(op: Operator, name: string): Promise<RecheckAt> {
  const model = op.cluster.models.get({ name });
  const known = op.ledgers.model(name);
  if (!model || !known) {
    op.unmet.delete(name);
    return undefined;
  }
  const namespaceTerminating = isTerminating(op, name);
  if (isPaused(model) && !namespaceTerminating && !(known.dying && model.spec.removal?.force)) return undefined;
  await confirmMissing(op, known);

  const ledger = op.ledgers.model(name) ?? known;
  const plan = planRelations({
    ledgers: op.ledgers,
    ledger,
    objects: op.cluster.relations.by('namespace', name),
    removal: model.spec.removal,
    closed: model.metadata.deletionTimestamp !== undefined,
    namespaceTerminating,
    absence: (namespace, application) => absence(op, namespace, application),
    nextCharm: (app) => nextCharm(op, app),
    now: op.now(),
  });
  await op.ledgerStore.writeModel(ledger, plan.ledger);

  const before = op.unmet.get(name) ?? new Map();
  op.unmet.set(name, plan.unmet);
  for (const relation of new Set([...before.keys(), ...plan.unmet.keys()])) {
    if (!sameJson(before.get(relation), plan.unmet.get(relation))) announce(op, name, relation);
  }
  for (const { record, units } of plan.abandoned) {
    const object = op.cluster.relations.get({ namespace: name, name: record.object?.name ?? '' }) ?? model;
    op.events.record(
      object,
      'Warning',
      'Abandoned',
      `force ended relation ${record.id} without the hooks of ${someOf(units, 20)}`,
    );
  }
  return plan.recheckAt;
}
