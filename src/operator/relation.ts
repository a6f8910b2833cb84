/** The Relation reconciler. The model's relation plan does the relating; this holds the finalizer and reports. */
import { formatEndpoint } from '../api/endpoint.ts';
import { splitUnit } from '../api/names.ts';
import type { Relation } from '../api/relation.ts';
import { someOf } from '../api/text.ts';
import { about, unlessRefused, type Verdict, waiting, worst } from '../api/verdict.ts';
import { relations } from '../kube/resources.ts';
import { assessRelation } from '../lifecycle/assessment.ts';
import { answersOf } from '../lifecycle/external.ts';
import { type RelationRecord, splitKey } from '../lifecycle/ledger.ts';
import { isRecordOf, unitsIn } from '../lifecycle/relation-plan.ts';
import { applicationsOf, refOf } from './cluster.ts';
import { isPaused, type Operator, type RecheckAt } from './context.ts';
import { allowDeletion, holdDeletion } from './finalizers.ts';
import { dropOtherSecrets, keepSecret } from './owned-secret.ts';
import { withStalledCause } from './stalls.ts';
import { viewOf } from './unit-view.ts';

function recordOf(op: Operator, relation: Relation): RelationRecord | undefined {
  const keys = applicationsOf(relation)
    .map(refOf)
    .flatMap(({ namespace, name }) => op.books.keysNamed(namespace, name));
  const records = keys
    .filter((key) => splitKey(key).model === relation.metadata.namespace)
    .flatMap((key) => op.books.links(key));
  return records.find(({ record }) => isRecordOf(record, relation))?.record;
}

function breaking(op: Operator, namespace: string, record: RelationRecord): Verdict {
  const units = unitsIn(op.books, record);
  const failures = units.flatMap((name) => {
    const { application = '', number = 0 } = splitUnit(name) ?? {};
    const app = op.books.named(namespace, application);
    const verdict = app?.roster[number] && viewOf(op, app, number).verdict;
    return verdict?.reason === 'HookFailed' ? about(name, verdict) : [];
  });
  const failure = worst(failures);
  if (failure) return { ...failure, message: `breaking: ${failure.message}; set spec.removal.force to pass over it` };
  return waiting('Breaking', units.length > 0 ? `breaking: waiting for the hooks of ${someOf(units)}` : 'breaking');
}

/** A pod that needs a key waits for it, so the Secret may well start out with none of them. */
async function publishAnswers(op: Operator, relation: Relation, record: RelationRecord): Promise<void> {
  const name = relation.spec.external?.secretName;
  const key = record.ends[0]?.application ?? '';
  const app = op.books.application(key);
  if (!app || !record.external) return;
  await dropOtherSecrets(op, relation, name);
  if (!name) return;
  const answers = await answersOf(op.books, app, record, (value) => op.values.text(key, value));
  await keepSecret(op, relation, app.modelUuid, name, answers);
}

async function steps(
  op: Operator,
  relation: Relation,
  record: RelationRecord | undefined,
  paused: boolean,
): Promise<Verdict> {
  const { namespace = '', name, deletionTimestamp } = relation.metadata;
  if (!op.cluster.models.get({ name: namespace }))
    return waiting('ModelNotFound', `waiting for Model ${namespace}, which does not exist`);
  await holdDeletion(op.kube, relations, relation);
  if (paused) return waiting('Paused', 'paused with its Model or one of its Applications');
  if (record && (record.dying || deletionTimestamp)) return breaking(op, namespace, record);
  if (!record) return op.unmet.get(namespace)?.get(name) ?? waiting('Planning', 'waiting to be given an id');
  return (await unlessRefused(() => publishAnswers(op, relation, record))) ?? assessRelation(op.books, record);
}

export async function reconcileRelation(op: Operator, key: string): Promise<RecheckAt> {
  const relation = op.cluster.relations.get(refOf(key));
  if (!relation) return undefined;
  const { namespace = '', deletionTimestamp } = relation.metadata;
  const model = op.cluster.models.get({ name: namespace });
  const record = recordOf(op, relation);
  if (deletionTimestamp && (!record || !model)) {
    await allowDeletion(op.kube, relations, relation);
    return undefined;
  }

  const local = applicationsOf(relation)
    .map(refOf)
    .filter((ref) => ref.namespace === namespace);
  const paused = isPaused(model) || local.some((ref) => isPaused(op.cluster.applications.get(ref)));
  const ends = [...(record?.ends ?? []), ...(record?.foreign ? [record.foreign] : [])].map(
    ({ application, endpoint }) => {
      const { model, name } = splitKey(application);
      return formatEndpoint({ model, application: name, endpoint }, namespace);
    },
  );
  const fields = {
    id: record?.id,
    endpoints: record && ends,
    interface: record?.interface,
    paused: paused || undefined,
  };
  const report = (verdict: Verdict) => op.statuses.write(relations, relation, fields, verdict);
  const verdict = await op.statuses.reporting(() => steps(op, relation, record, paused), report);
  return report(withStalledCause(op, relation, verdict));
}
