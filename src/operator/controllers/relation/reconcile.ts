/** The Relation reconciler: holds the finalizer and writes status. The relation itself is recorded by `plan.ts`. */
import { splitUnit, unitName } from '../../../api/names.ts';
import { isPaused } from '../../../api/paused.ts';
import type { Relation } from '../../../api/relation.ts';
import { someOf } from '../../../api/text.ts';
import { about, isCharmsWord, isFault, unlessRefused, type Verdict, waiting, worst } from '../../../api/verdict.ts';
import { relations } from '../../../kube/resources.ts';
import { type RelationRecord, splitKey, type UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import { lostLedger } from '../../../lifecycle/ledger/losses.ts';
import { answersOf } from '../../../lifecycle/relations/external.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { endpointsOf, isRecordOf, unitsIn } from '../../../lifecycle/relations/plan.ts';
import { assessRelation, unitsBehind } from '../../../lifecycle/status/assessment.ts';
import type { Operator, RecheckAt, View } from '../../context.ts';
import { applicationsOf, refOf } from '../../state/cluster.ts';
import { ledgerMissing } from '../../status/losses.ts';
import { modelNotFound, withStalledCause } from '../../status/stalls.ts';
import { viewOf } from '../../status/unit-view.ts';
import { allowDeletion, holdDeletion } from '../finalizers.ts';
import { dropOtherSecrets, keepSecret } from '../owned-secret.ts';

function recordOf(view: View, relation: Relation): RelationRecord | undefined {
  const keys = applicationsOf(relation)
    .map(refOf)
    .flatMap(({ namespace, name }) => view.ledgers.keysNamed(namespace, name));
  const records = keys
    .filter((key) => splitKey(key).model === relation.metadata.namespace)
    .flatMap((key) => view.ledgers.links(key));
  return records.find(({ record }) => isRecordOf(record, relation))?.record;
}

function breaking(view: View, namespace: string, record: RelationRecord): Verdict {
  const units = unitsIn(view.ledgers, record);
  const failures = units.flatMap((name) => {
    const { application = '', number = 0 } = splitUnit(name) ?? {};
    const app = view.ledgers.named(namespace, application);
    const verdict = app?.roster[number] && viewOf(view, app, number).verdict;
    return verdict?.reason === 'HookFailed' ? about(name, verdict) : [];
  });
  const failure = worst(failures);
  if (failure) return { ...failure, message: `breaking: ${failure.message}; set spec.removal.force to pass over it` };
  return waiting('Breaking', units.length > 0 ? `breaking: waiting for the hooks of ${someOf(units)}` : 'breaking');
}

/**
 * Why a unit at this end is not getting through its hooks. A status that the charm set does not count: it blocks no
 * hook.
 */
function hindrance(view: View, link: Link): Verdict | undefined {
  const app = view.ledgers.application(link.application);
  if (!app) return undefined;
  const hasFailedHere = ({ failure }: UnitLedger) =>
    failure && 'relation' in failure.hook && failure.hook.relation === link.id;
  const failed = view.ledgers.liveUnits(link.application).filter(hasFailedHere);
  const behind = unitsBehind(view.ledgers, link).flatMap((name) => splitUnit(name) ?? []);
  for (const { number } of [...failed, ...behind].filter(({ number }) => app.roster[number])) {
    const { verdict } = viewOf(view, app, number);
    if (isFault(verdict) && !isCharmsWord(verdict)) return about(unitName(app.name, number), verdict);
  }
  return undefined;
}

/**
 * The verdict on a live relation. A unit's fault only makes it wait; `withStalledCause` then passes on the
 * Application's stall.
 */
function joining(view: View, record: RelationRecord): Verdict {
  const verdict = assessRelation(view.ledgers, record);
  const links = record.ends.flatMap(({ application }) => view.ledgers.links(application));
  const cause = worst(links.filter(({ id }) => id === record.id).map((link) => hindrance(view, link)));
  if (!cause) return verdict;
  if (verdict.kind !== 'ready') return { ...verdict, message: `${verdict.message}; ${cause.message}` };
  return cause.reason === 'HookFailed' ? waiting('UnitFailed', cause.message) : verdict;
}

/**
 * Writes what the charm has told an external end to its Secret. That may be empty at first: a pod waits for its keys.
 */
async function publishAnswers(op: Operator, relation: Relation, record: RelationRecord): Promise<void> {
  const name = relation.spec.external?.secretName;
  const key = record.ends[0]?.application ?? '';
  const app = op.ledgers.application(key);
  if (!app || !record.external) return;
  await dropOtherSecrets(op, relation, name);
  if (!name) return;
  const answers = await answersOf(op.ledgers, app, record, (value) => op.values.text(key, value));
  await keepSecret(op, relation, app.modelUuid, name, answers);
}

/** Reports a lost ledger at either end. One in another model is not named, as this tenant may not read that model. */
function lossIn(view: View, namespace: string, record: RelationRecord | undefined): Verdict | undefined {
  if (!record && view.ledgers.applicationsIn(namespace).some(({ gone }) => !gone) && !view.ledgers.model(namespace))
    return ledgerMissing(view, `model.${namespace}`);
  const near = record?.ends.map(({ application }) => lostLedger(view.ledgers, application)).find(Boolean);
  if (near) return about('frozen as it was', ledgerMissing(view, near));
  const far = record?.dying ? undefined : record?.foreign?.application;
  if (!far || !lostLedger(view.ledgers, far)) return undefined;
  return waiting('LedgerMissing', `frozen as it was, until model ${splitKey(far).model} has its ledgers back`);
}

async function syncRelation(
  op: Operator,
  relation: Relation,
  record: RelationRecord | undefined,
  paused: boolean,
): Promise<Verdict> {
  const { namespace = '', name, deletionTimestamp } = relation.metadata;
  if (!op.cluster.models.get({ name: namespace })) return modelNotFound(namespace);
  await holdDeletion(op.kube, relations, relation);
  if (paused) return waiting('Paused', 'paused with its Model or one of its Applications: unpause that to go on');
  const lost = lossIn(op, namespace, record);
  if (lost) return lost;
  if (record && (record.dying || deletionTimestamp)) return breaking(op, namespace, record);
  if (!record) return op.unmet.get(namespace)?.get(name) ?? waiting('Planning', 'waiting to be given an id');
  return (await unlessRefused(() => publishAnswers(op, relation, record))) ?? joining(op, record);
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
  const fields = {
    id: record?.id,
    endpoints: record && endpointsOf(record, namespace),
    interface: record?.interface,
    paused: paused || undefined,
  };
  const report = (verdict: Verdict) => op.statuses.write(relations, relation, fields, verdict);
  const verdict = await op.statuses.reporting(() => syncRelation(op, relation, record, paused), report);
  return report(withStalledCause(op, relation, verdict));
}
