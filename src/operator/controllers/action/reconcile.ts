/** The Action reconciler. An action lives in its application's ledger from acceptance until its object is deleted. */

import type { Action, ActionStatus } from '../../../api/action.ts';
import type { Application } from '../../../api/application.ts';
import { toJson } from '../../../api/json.ts';
import { annotations, unitName } from '../../../api/names.ts';
import { isPaused } from '../../../api/paused.ts';
import { durationMs } from '../../../api/quantities.ts';
import { hasTrait } from '../../../api/reasons.ts';
import { own } from '../../../api/records.ts';
import { printable } from '../../../api/text.ts';
import {
  earliest,
  Refusal,
  ready,
  stalled,
  timestamp,
  unlessRefused,
  type Verdict,
  verdictOf,
  waiting,
} from '../../../api/verdict.ts';
import { checkParams } from '../../../charm/actions.ts';
import { CharmError } from '../../../charm/charm.ts';
import { actions } from '../../../kube/resources.ts';
import { resultKeys } from '../../../lifecycle/hooks/action-results.ts';
import { latestLog } from '../../../lifecycle/hooks/commit.ts';
import { attemptOf, earlierFailure, withoutAction } from '../../../lifecycle/hooks/sync-hooks.ts';
import {
  type ActionRecord,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type FailedAttempt,
  type Revision,
  revisionOf,
} from '../../../lifecycle/ledger/ledger.ts';
import { emptyValue, valuesIn } from '../../../lifecycle/ledger/values.ts';
import { userSecretId, withGrants } from '../../../lifecycle/secrets/user-secrets.ts';
import { resultsSecretName } from '../../../workload/objects/children.ts';
import { sourceOf } from '../../../workload/spec/resources.ts';
import { awaitGrants, paramSources } from '../../../workload/spec/secret-refs.ts';
import { isTerminating, type Operator, type RecheckAt, type View } from '../../context.ts';
import { refOf, targetOf } from '../../state/cluster.ts';
import { secretsIn } from '../../state/readable-secrets.ts';
import { podOf } from '../../state/unit-context.ts';
import { withStalledCause } from '../../status/stalls.ts';
import { viewOf } from '../../status/unit-view.ts';
import { allowDeletion, holdDeletion } from '../finalizers.ts';
import { keepSecret } from '../owned-secret.ts';

/** Each has a record in its application's ledger, which must stay well within one Secret. */
const actionsPerApplication = 500;

/** The agent enforces the time-out. This much later the operator takes it that the agent is gone. */
const silenceMs = 30_000;

type Fields = Omit<ActionStatus, 'observedGeneration'>;

function fieldsShown({ status }: Action): Fields {
  const { observedGeneration: _, conditions: __, ...fields } = status ?? { observedGeneration: 0 };
  return fields;
}

const unitOf = ({ spec }: Action): number | 'leader' =>
  spec.unit.endsWith('/leader') ? 'leader' : Number(spec.unit.split('/')[1]);

const withAction = (app: ApplicationLedger, name: string, record: ActionRecord): ApplicationLedger => ({
  ...app,
  actions: { ...app.actions, [name]: record },
});

/** The revision of the unit that the action is meant for, which in a rollout may be an old one. */
function revisionFor(view: View, action: Action, app: ApplicationLedger): Revision {
  const target = unitOf(action);
  const unit = target === 'leader' ? app.leader?.unit : target;
  return revisionOf(app, unit === undefined ? undefined : podOf(view, app, unit));
}

/**
 * Whether the unit is about to run another charm. One sync may bring a charm and an Action that only that charm has.
 */
function awaitsNewCharm(view: View, action: Action, app: ApplicationLedger, object: Application): boolean {
  const accepted = acceptedRevision(app);
  const isLoading = sourceOf(object.spec) !== accepted.source && verdictOf(object).kind !== 'stalled';
  return isLoading || revisionFor(view, action, app) !== accepted;
}

function paramsOf(view: View, action: Action, app: ApplicationLedger, fromSecrets: Record<string, string>): object {
  const { spec } = action;
  const { charm } = revisionFor(view, action, app);
  try {
    return checkParams(charm, spec.name, spec.params ?? {}, fromSecrets);
  } catch (error) {
    throw error instanceof CharmError ? new Refusal('InvalidAction', error.message) : error;
  }
}

function notRunAgain({ name }: ApplicationLedger, { at, failure }: FailedAttempt): Refusal {
  const fix = `change the charm or config of Application ${name}, or give its annotation ${annotations.rerun} a new value`;
  return new Refusal('FailedBefore', `not run again, as it failed at ${timestamp(at)}: ${failure}; to run it, ${fix}`);
}

async function enqueue(op: Operator, action: Action, known: ApplicationLedger): Promise<void> {
  const { metadata, spec } = action;
  const key = applicationKey(known);
  const unit = unitOf(action);
  const readable = secretsIn(op, known.model);
  const sources = paramSources(readable, spec);
  const params = toJson(paramsOf(op, action, known, sources.values));
  const object = op.cluster.applications.get(refOf(targetOf(action)));
  if (object) awaitGrants(readable, object, known, params);
  await holdDeletion(op.kube, actions, action);
  await op.ledgerStore.update(key, async (app) => {
    if (own(app.actions, metadata.name)) return app;
    if (Object.keys(app.actions).length >= actionsPerApplication) {
      const message = `${app.name} already has the limit of ${actionsPerApplication} Actions: delete finished ones, or give them ttlSecondsAfterFinished`;
      throw new Refusal('TooManyActions', message, 'waiting');
    }
    const attempt = attemptOf(action, params, app, object);
    const failed = attempt && earlierFailure(app, attempt);
    if (failed) throw notRunAgain(app, failed);
    const values = await op.values.draft(key, [app]);
    const timeoutMs = spec.timeout ? durationMs(spec.timeout) || undefined : undefined;
    const secrets = sources.granted.length > 0 ? sources.granted.map((one) => userSecretId(one.metadata)) : undefined;
    const record = { id: app.nextActionId, name: spec.name, params: values.keep(params), secrets, timeoutMs, unit };
    const granted = withGrants(op.ledgers, app, sources.granted, values);
    const after = withAction({ ...granted, nextActionId: app.nextActionId + 1 }, metadata.name, { ...record, attempt });
    await values.save(valuesIn(after));
    return after;
  });
}

/** Why a started action can no longer report back. */
function whyLost(view: View, app: ApplicationLedger, { started, timeoutMs }: ActionRecord): string | undefined {
  if (!started) return undefined;
  if (!app.roster[started.unit] || view.ledgers.unit(applicationKey(app), started.unit)?.dead)
    return 'its unit was removed';
  return view.now() >= started.at + (timeoutMs ?? Infinity) + silenceMs
    ? 'it timed out, and its unit does not answer'
    : undefined;
}

function endedIfLost(view: View, app: ApplicationLedger, record: ActionRecord): ActionRecord {
  const failure = record.finished ? undefined : whyLost(view, app, record);
  return failure ? { ...record, finished: { at: view.now(), failure, log: [] } } : record;
}

/** Drops a finished action's log, which status now shows, and its parameters, which may be secret. */
function archived(record: ActionRecord): ActionRecord {
  const { finished, params } = record;
  if (!finished || (finished.log.length === 0 && params.digest === emptyValue.digest)) return record;
  return { ...record, params: emptyValue, finished: { ...finished, log: [] } };
}

function pending(view: View, app: ApplicationLedger, action: Action): Verdict {
  const target = unitOf(action);
  const number = target === 'leader' ? app.leader?.unit : target;
  if (number === undefined || !app.roster[number])
    return waiting('UnitNotFound', `waiting for unit ${action.spec.unit}, which does not exist`);
  const { verdict } = viewOf(view, app, number);
  const isHeld = hasTrait(verdict, 'holdsActions') || !podOf(view, app, number)?.status?.podIP;
  return waiting(
    'Pending',
    `waiting for its turn on ${unitName(app.name, number)}${isHeld ? `: ${verdict.message}` : ''}`,
  );
}

async function describe(
  op: Operator,
  action: Action,
  app: ApplicationLedger,
  record: ActionRecord,
): Promise<[Fields, Verdict]> {
  const { started, finished, timeoutMs } = record;
  if (!started) return [{ phase: 'Pending' }, pending(op, app, action)];
  const key = applicationKey(app);
  const unit = unitName(app.name, started.unit);
  const running = op.agents.get(key, started.unit, podOf(op, app, started.unit)?.metadata.uid)?.running;
  const log = (finished?.log ?? latestLog(running?.progress.actionLog)).map(({ at, message }) => ({
    at: timestamp(at),
    message: printable(message),
  }));
  const fields = { unit, startedAt: timestamp(started.at), log: log.length > 0 ? log : action.status?.log };
  if (!finished)
    return [
      { ...fields, phase: 'Running' },
      waiting('Running', `running on ${unit}`, timeoutMs && started.at + timeoutMs + silenceMs),
    ];

  const resultsSecret = finished.results && resultsSecretName(action.metadata.name);
  if (finished.results && resultsSecret) {
    await keepSecret(op, action, app.modelUuid, resultsSecret, resultKeys(await op.values.text(key, finished.results)));
  }
  const ended = { ...fields, finishedAt: timestamp(finished.at), resultsSecret };
  if (finished.failure === undefined)
    return [{ ...ended, phase: 'Succeeded' }, ready('Succeeded', `succeeded on ${unit}`)];
  return [{ ...ended, phase: 'Failed' }, stalled('Failed', `failed on ${unit}: ${finished.failure}`)];
}

async function advanceAction(
  op: Operator,
  action: Action,
  app: ApplicationLedger | undefined,
): Promise<[Fields, Verdict]> {
  const { namespace = '', name } = action.metadata;
  const shown = fieldsShown(action);
  const failed = (verdict: Verdict): [Fields, Verdict] => [
    { ...shown, phase: 'Failed', finishedAt: timestamp(op.now()) },
    verdict,
  ];
  const record = app && own(app.actions, name);
  if (!record && shown.finishedAt) return [shown, verdictOf(action)];
  if (!record && shown.startedAt) return failed(stalled('Failed', 'its application was removed while it ran'));

  const object = op.cluster.applications.get(refOf(targetOf(action)));
  // Start nothing while paused. In a restore, the Action may be back before the record which says that it has run.
  if (!record && (isPaused(object) || isPaused(op.cluster.models.get({ name: namespace })))) {
    return [{ phase: 'Pending' }, waiting('Paused', 'paused with its Application or its Model')];
  }
  if (!app || (!record && (!object || app.removal))) {
    const why = object ? 'has not started' : 'does not exist';
    return [
      { phase: 'Pending' },
      waiting('ApplicationNotFound', `waiting for Application ${refOf(targetOf(action)).name}, which ${why}`),
    ];
  }
  const refusal = record ? undefined : await unlessRefused(() => enqueue(op, action, app));
  if (refusal?.kind === 'stalled' && !(object && awaitsNewCharm(op, action, app, object))) return failed(refusal);
  if (refusal) return [{ phase: 'Pending' }, { ...refusal, kind: 'waiting' }];

  const latest = await op.ledgerStore.update(applicationKey(app), (before) => {
    const stored = own(before.actions, name);
    const after = stored && (shown.finishedAt ? archived(stored) : endedIfLost(op, before, stored));
    return after && after !== stored ? withAction(before, name, after) : before;
  });
  const stored = own(latest.actions, name);
  return stored ? describe(op, action, latest, stored) : [{ phase: 'Pending' }, pending(op, latest, action)];
}

/** Dropping the record is the cancellation: the agent's next heartbeat finds it gone, and kills the action. */
async function forget(op: Operator, app: ApplicationLedger, name: string): Promise<void> {
  await op.ledgerStore.update(applicationKey(app), (before) => withoutAction(before, name, op.now()));
}

/**
 * Drops the record of an Action that was deleted without its finalizer. It would run, or be taken for a new namesake's.
 */
async function forgetVanished(op: Operator, ref: { namespace: string; name: string }): Promise<undefined> {
  const app = op.ledgers.applicationsIn(ref.namespace).find((one) => !one.gone && own(one.actions, ref.name));
  const model = op.cluster.models.get({ name: ref.namespace });
  const object = app && op.cluster.applications.get({ namespace: app.model, name: app.name });
  // In a restore, which runs paused, the record may come first.
  if (!app || !model || !object || isPaused(model) || isPaused(object)) return;
  if (!(await op.cluster.actions.refresh(ref))) await forget(op, app, ref.name);
}

export async function reconcileAction(op: Operator, key: string): Promise<RecheckAt> {
  const action = op.cluster.actions.get(refOf(key));
  if (!action) return forgetVanished(op, refOf(key));
  const { namespace, name } = refOf(targetOf(action));
  const app = op.ledgers.named(namespace, name);
  if (action.metadata.deletionTimestamp) {
    if (app) await forget(op, app, action.metadata.name);
    await allowDeletion(op.kube, actions, action);
    return undefined;
  }
  if (isTerminating(op, namespace)) return undefined;
  if (app && own(app.actions, action.metadata.name)) await holdDeletion(op.kube, actions, action);

  const shown = fieldsShown(action);
  const [fields, verdict] = await op.statuses.reporting(
    () => advanceAction(op, action, app),
    async (retrying) => shown.finishedAt ?? op.statuses.write(actions, action, shown, retrying),
  );
  const recheckAt = await op.statuses.write(actions, action, fields, withStalledCause(op, action, verdict));
  const ttl = action.spec.ttlSecondsAfterFinished;
  const expiresAt =
    fields.finishedAt && ttl !== undefined ? Date.parse(fields.finishedAt) + Number(ttl) * 1000 : undefined;
  if (expiresAt === undefined || op.now() < expiresAt) return earliest([recheckAt, expiresAt]);
  await op.kube.remove(actions, action.metadata, { uid: action.metadata.uid });
  return undefined;
}
