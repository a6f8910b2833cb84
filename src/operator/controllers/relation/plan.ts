/** Runs the relation plan of one model, and stores it in one write. */
import type { Application } from '../../../api/application.ts';
import { sameJson } from '../../../api/digest.ts';
import { isPaused } from '../../../api/paused.ts';
import { someOf } from '../../../api/text.ts';
import type { Verdict } from '../../../api/verdict.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type ModelLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import { planRelations } from '../../../lifecycle/relations/plan.ts';
import type { Absence } from '../../../lifecycle/relations/request.ts';
import { sourceOf } from '../../../workload/spec/resources.ts';
import { isTerminating, type Operator, type RecheckAt, serves, type View } from '../../context.ts';
import { applicationsOf, keyOf, refOf } from '../../state/cluster.ts';
import { statusDelayMs } from '../../status/enqueue.ts';

/** Takes the outcome of an Application's reconcile, and plans again for the Relations that may be waiting for it. */
export function recordSpecOutcome(op: Operator, object: Application, verdict: Verdict): void {
  if (!op.triedSpecs.record(object, verdict)) return;
  const { namespace, name } = object.metadata;
  for (const { metadata } of op.cluster.relations.by('application', keyOf(namespace, name)))
    op.queues.relationPlans.add(metadata.namespace ?? '');
}

function absence(view: View, namespace: string, name: string): Absence {
  const object = view.cluster.applications.get({ namespace, name });
  if (!object || object.metadata.deletionTimestamp) return 'missing';
  // This operator never loads the charms of another installation's model, so there is nothing to wait for.
  return view.triedSpecs.has(object) || !serves(view, namespace) ? 'failed' : 'loading';
}

function nextCharm(view: View, app: ApplicationLedger): 'loading' | 'failed' | undefined {
  const object = view.cluster.applications.get({ namespace: app.model, name: app.name });
  if (!object || sourceOf(object.spec) === acceptedRevision(app).source) return undefined;
  return view.triedSpecs.has(object) ? 'failed' : 'loading';
}

/** Asks the API server about each Relation that the cache lacks, because breaking a relation cannot be undone. */
async function confirmMissing(op: Operator, { name: namespace, relations }: ModelLedger): Promise<void> {
  for (const { object, dying } of relations) {
    const ref = object && { namespace, name: object.name };
    if (ref && !dying && !op.cluster.relations.get(ref)) await op.cluster.relations.refresh(ref);
  }
}

/** Wakes the Relation, and the applications and agents at its ends, when the reason why it is unmet has changed. */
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

/** Nothing else writes a model ledger's relations, and the queue runs one key at a time, so this needs no lock. */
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
