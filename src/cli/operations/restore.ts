/**
 * Restores a model from a backup. If the model runs here, only its lost ledgers and values are put back.
 *
 * Otherwise the Model is first paused and annotated, and is unpaused last. Until then the operator acts on nothing in it,
 * so a restore that is cut short can be run again. Objects that a sync has already made are kept as they are.
 */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, authoritySecret, labels } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { someOf } from '../../api/text.ts';
import { about, ready, type Verdict, verdictOf, waiting, worst } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import {
  actions,
  applications,
  configMaps,
  models,
  namespaces,
  type Resource,
  relations,
  secrets,
} from '../../kube/resources.ts';
import { ledgerSecret } from '../../lifecycle/ledger/format.ts';
import { applicationKey, ledgerName, type ModelLedger } from '../../lifecycle/ledger/ledger.ts';
import {
  type Backup,
  lastHookAt,
  missingFrom,
  type Restoration,
  restorationOf,
  valuesAmong,
} from '../backup/contents.ts';
import { isVacant, prepareRepair } from '../backup/repair.ts';
import { planStorage, restoreStorage, withLiveClaims } from '../backup/storage.ts';
import { loadLedgers, requireStateNamespace, type StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { until } from '../cluster/waiting.ts';
import { adoptRevisions } from '../secrets/revisions.ts';
import { readinessOf } from './wait.ts';

export interface RestoreOptions extends StateOptions {
  paused?: boolean;
  allowMissingVolumes?: boolean;
  wait?: boolean;
  timeout?: string;
}

export type RestoreResult =
  /** The model exists, and had lost nothing. */
  | { outcome: 'unchanged' }
  | { outcome: 'paused'; by: 'spec' | 'annotation' }
  /** `verdict` is Ready or Stalled, if the model was waited for. */
  | { outcome: 'restored'; verdict?: Verdict };

/** How long a stall that lost state may have caused in another object is given to clear. */
const knockOnMs = 15_000;

async function createMissing<T extends KubeObject>(kube: Kube, resource: Resource<T>, objects: T[]): Promise<void> {
  for (const object of objects) {
    await kube.create(resource, object).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}

export async function checkNamespaces(kube: Kube, name: string, options: StateOptions): Promise<void> {
  await requireStateNamespace(kube, options);
  if ((await kube.get(namespaces, { name }))?.metadata.deletionTimestamp)
    throw new Error(`namespace ${name} is being deleted: wait until it is gone`);
}

/**
 * Whether Hookline was installed after the backup was made, going by the age of its CA. Such a cluster never had the
 * backup's PersistentVolumes, so their disks may well remain. In an older one, missing volumes were probably destroyed.
 */
async function isNewInstallation(kube: Kube, backup: Backup, { stateNamespace }: StateOptions): Promise<boolean> {
  const authority = await kube.get(secrets, { namespace: stateNamespace, name: authoritySecret });
  return Date.parse(authority?.metadata.creationTimestamp ?? '') > lastHookAt(backup);
}

function untilPaused(session: Session, name: string, options: RestoreOptions): Promise<Verdict> {
  const isPaused = async () =>
    (await session.kube.get(models, { name }))?.status?.paused
      ? ready('Paused', 'paused')
      : waiting('NotObserved', 'it has not been seen yet');
  return until(session, `model/${name}`, isPaused, options);
}

/** Makes the Model, or takes the one that a sync has made, and waits until the operator leaves it alone. */
async function hold(session: Session, backup: Backup, uuid: string, options: RestoreOptions): Promise<void> {
  const { kube } = session;
  const { metadata } = backup.model;
  const { name } = metadata;
  const held = { [annotations.paused]: 'true', [annotations.restoring]: uuid };
  const model = { ...backup.model, metadata: { ...metadata, annotations: { ...metadata.annotations, ...held } } };
  await createMissing(kube, namespaces, [backup.namespace]);
  await createMissing(kube, models, [model]);
  await kube.patch(models, { name }, { metadata: { annotations: held } });
  await untilPaused(session, name, options);
  const started = (await loadLedgers(kube, [name], options)).model(name);
  if (!started || started.uuid === uuid) return;
  await release(session, name, {});
  throw new Error(
    `model ${name} has just started afresh: remove it with \`hookline destroy-model\`, and restore again`,
  );
}

/** Ends a restore that `putBack` has left held. */
export async function release({ kube }: Session, name: string, { paused }: { paused?: boolean }): Promise<void> {
  const released = { [annotations.restoring]: null, ...(!paused && { [annotations.paused]: null }) };
  await kube.patch(models, { name }, { metadata: { annotations: released } });
}

async function restoreState(kube: Kube, backup: Backup, plan: Restoration, namespace: string): Promise<void> {
  const values = valuesAmong(backup.state).map((value) => ({ ...value, metadata: { ...value.metadata, namespace } }));
  await createMissing(kube, secrets, values);

  // A removal that released volumes leaves its ledgers behind. They are newer than the backup's, so delete the units'.
  const labelSelector = `${labels.state}=ledger,${labels.model}=${plan.modelLedger.name}`;
  const left = await kube.list(secrets, { namespace, labelSelector, metadataOnly: true });
  const keys = plan.ledgers.flatMap((ledger) => (ledger.kind === 'application' ? applicationKey(ledger) : []));
  for (const { metadata } of left) {
    if (keys.some((key) => metadata.name.startsWith(`unit.${key}.`))) await kube.remove(secrets, metadata);
  }
  // The model's ledger is written last, so once its UUID is in the Model's status, the operator has read them all.
  for (const ledger of [...plan.ledgers, plan.modelLedger]) {
    const secret = ledgerSecret(ledger, namespace, 'restored');
    const live = await kube.get(secrets, { namespace, name: ledgerName(ledger) });
    if (live) await kube.replace(secrets, { ...secret, metadata: { ...live.metadata, ...secret.metadata } });
    else await kube.create(secrets, secret);
  }
}

/** Whether the operator has observed every restored object. Each kind has its own watch, so each status is checked. */
async function isAllSeen(kube: Kube, name: string, uuid: string): Promise<Verdict> {
  const here = { namespace: name };
  const objects = [...(await kube.list(applications, here)), ...(await kube.list(relations, here))];
  const unseen = objects
    .filter((object) => verdictOf(object).reason === 'NotObserved')
    .map((object) => about(`${object.kind} ${object.metadata.name}`, verdictOf(object)));
  const hasLedgers = (await kube.get(models, { name }))?.status?.uuid === uuid;
  if (!hasLedgers) return waiting('NotObserved', 'its ledgers have not been seen yet');
  return worst(unseen) ?? ready('Seen', 'seen');
}

async function restoreWhole(
  session: Session,
  backup: Backup,
  plan: Restoration,
  options: RestoreOptions,
): Promise<void> {
  const { kube, onProgress } = session;
  const { name, uuid } = plan.modelLedger;
  const disksRemain = options.allowMissingVolumes || (await isNewInstallation(kube, backup, options));
  const storage = await planStorage(kube, backup, disksRemain);
  const missing = missingFrom(backup);
  if (missing)
    onProgress({
      kind: 'warning',
      message: `the backup lacks ${missing}; whatever needs it will say so in its status`,
    });

  await hold(session, backup, uuid, options);
  const ledgers = plan.ledgers.map((ledger) => withLiveClaims(ledger, storage));
  await restoreState(kube, backup, { ...plan, ledgers }, options.stateNamespace);
  await restoreStorage(kube, storage);
  await createMissing(kube, secrets, backup.secrets);
  await adoptRevisions(kube, name);
  await createMissing(kube, configMaps, backup.configMaps);
  await createMissing(kube, applications, backup.applications);
  await createMissing(kube, relations, backup.relations);
  await until(session, `model/${name}`, () => isAllSeen(kube, name, uuid), options);
  await createMissing(kube, actions, plan.actions);
  if (plan.dropped.length > 0)
    onProgress({
      kind: 'notice',
      message: `left out Actions that had not started, and may have run since: ${someOf(plan.dropped, 20)}`,
    });
}

/** False if nothing was lost. */
async function restoreInPlace(
  session: Session,
  backup: Backup,
  model: ModelLedger,
  options: RestoreOptions,
): Promise<boolean> {
  const { kube, onProgress } = session;
  const { name } = model;
  const { names, refused, notes, write } = await prepareRepair(kube, backup, model, options);
  if (names.length > 0) {
    if (options.paused) {
      await kube.patch(models, { name }, { metadata: { annotations: { [annotations.paused]: 'true' } } });
      await untilPaused(session, name, options);
    }
    await write();
    onProgress({ kind: 'notice', message: `put back ${someOf(names, 20)}` });
  }
  if (refused.length > 0)
    throw new Error(`cannot put back ${someOf(refused, 10)}; try another backup of model ${name}`);
  for (const message of notes) onProgress({ kind: 'notice', message });
  return names.length > 0;
}

/** Waits for the model's verdict, and passes over statuses that still report the loss that has just been mended. */
function untilSettled(session: Session, name: string, { timeout }: RestoreOptions): Promise<Verdict> {
  const settledAt = Date.now() + knockOnMs;
  const look = async () => {
    const verdict = await readinessOf.model(session, name);
    if (verdict.kind !== 'stalled') return verdict;
    const mayBeKnockOn = verdict.reason === 'DependencyStalled' || verdict.reason === 'VolumesLeftBehind';
    const isOld = hasTrait(verdict, 'lostState') || (mayBeKnockOn && Date.now() < settledAt);
    return isOld ? waiting('NotObserved', verdict.message) : verdict;
  };
  return until(session, `model/${name}`, look, { timeout });
}

export async function outcomeOf(session: Session, name: string, options: RestoreOptions): Promise<RestoreResult> {
  const model = await session.kube.get(models, { name });
  if (model?.spec.paused) return { outcome: 'paused', by: 'spec' };
  if (model?.metadata.annotations?.[annotations.paused] === 'true') return { outcome: 'paused', by: 'annotation' };
  if (options.wait === false || !model || model.metadata.deletionTimestamp) return { outcome: 'restored' };
  return { outcome: 'restored', verdict: await untilSettled(session, name, options) };
}

/** Writes what is missing. A whole model is left `held`, to be started by `release`. */
export async function putBack(
  session: Session,
  backup: Backup,
  options: RestoreOptions,
): Promise<'held' | 'repaired' | 'nothing'> {
  const plan = restorationOf(backup);
  const { name, uuid } = plan.modelLedger;
  const { stateNamespace } = options;
  const { kube } = session;
  await checkNamespaces(kube, name, options);
  const model = await kube.get(models, { name });
  if (!model && (await kube.get(secrets, { namespace: stateNamespace, name: `model.${name}` })))
    throw new Error(
      `model ${name} still has its ledgers in ${stateNamespace}: apply its manifests instead of restoring`,
    );

  const isResumed = model?.metadata.annotations?.[annotations.restoring] === uuid;
  if (model && !isResumed && !(await isVacant(kube, name, options)))
    return (await restoreInPlace(session, backup, plan.modelLedger, options)) ? 'repaired' : 'nothing';
  // Its removal would take all that is restored, and perhaps the volumes.
  if (model?.metadata.deletionTimestamp && !isResumed)
    throw new Error(`model ${name} is being deleted: restore it once it is gone; its status says what that waits for`);
  await restoreWhole(session, backup, plan, options);
  return 'held';
}

/** The model is the backup's, whichever the session names. */
export async function restoreModel(session: Session, backup: Backup, options: RestoreOptions): Promise<RestoreResult> {
  const { name } = backup.model.metadata;
  const done = await putBack(session, backup, options);
  if (done === 'nothing') return { outcome: 'unchanged' };
  if (done === 'held') await release(session, name, options);
  return outcomeOf(session, name, options);
}
