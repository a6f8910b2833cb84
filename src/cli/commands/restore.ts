/**
 * A model that exists gets back the state that it has lost, in place. Any other is brought back whole.
 *
 * For that, the Model is made first, paused and marked, and released last. Until then the operator acts on nothing in
 * it, so a restore that is cut short can simply be run again.
 */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, authoritySecret, group, labels } from '../../api/names.ts';
import { someOf } from '../../api/text.ts';
import { about, ready, type Verdict, verdictOf, waiting, worst } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { actions, applications, models, namespaces, type Resource, relations, secrets } from '../../kube/resources.ts';
import { ledgerSecret } from '../../lifecycle/ledger/format.ts';
import { applicationKey, ledgerName, type ModelLedger } from '../../lifecycle/ledger/ledger.ts';
import {
  type Backup,
  lastHookAt,
  missingFrom,
  type Restoration,
  readBackup,
  restorationOf,
  valuesAmong,
} from '../backup/contents.ts';
import { prepareRepair } from '../backup/repair.ts';
import { planStorage, restoreStorage, withLiveClaims } from '../backup/storage.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { type Options, openSession } from '../cluster/session.ts';
import { readYamlFile } from '../manifests/yaml-file.ts';
import { note, say } from '../terminal/terminal.ts';
import { until } from '../terminal/waiting.ts';
import { readinessOf } from './wait.ts';

interface RestoreOptions extends Options, StateOptions {
  paused?: boolean;
  allowMissingVolumes?: boolean;
  wait?: boolean;
  timeout?: string;
}

/** On a Model, with the UUID of the backup's model, until its restore is whole. */
const restoring = `${group}/restoring`;

async function createMissing<T extends KubeObject>(kube: Kube, resource: Resource<T>, objects: T[]): Promise<void> {
  for (const object of objects) {
    await kube.create(resource, object).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}

async function checkNamespaces(kube: Kube, name: string, { stateNamespace }: StateOptions): Promise<void> {
  if (!(await kube.get(namespaces, { name: stateNamespace })))
    throw new Error(
      `there is no namespace ${stateNamespace}: install Hookline, or name its own with --state-namespace`,
    );
  if ((await kube.get(namespaces, { name }))?.metadata.deletionTimestamp)
    throw new Error(`namespace ${name} is being deleted: wait until it is gone`);
}

/**
 * An installation that is younger than the backup never had its volumes, so it says nothing that they are missing. In
 * an older one they have most likely been destroyed. Its CA is as old as it is.
 */
async function isNewInstallation(kube: Kube, backup: Backup, { stateNamespace }: StateOptions): Promise<boolean> {
  const authority = await kube.get(secrets, { namespace: stateNamespace, name: authoritySecret });
  return Date.parse(authority?.metadata.creationTimestamp ?? '') > lastHookAt(backup);
}

function untilPaused(kube: Kube, name: string, options: RestoreOptions): Promise<Verdict> {
  const isPaused = async () =>
    (await kube.get(models, { name }))?.status?.paused
      ? ready('Paused', 'paused')
      : waiting('NotObserved', 'it has not been seen yet');
  return until(`model/${name}`, isPaused, options);
}

async function restoreState(kube: Kube, backup: Backup, plan: Restoration, namespace: string): Promise<void> {
  const values = valuesAmong(backup.state).map((value) => ({ ...value, metadata: { ...value.metadata, namespace } }));
  await createMissing(kube, secrets, values);

  // Releasing volumes leaves their application's ledgers behind, in a later state than the backup's.
  const labelSelector = `${labels.state}=ledger,${labels.model}=${plan.modelLedger.name}`;
  const left = await kube.list(secrets, { namespace, labelSelector, metadataOnly: true });
  const keys = plan.ledgers.flatMap((ledger) => (ledger.kind === 'application' ? applicationKey(ledger) : []));
  for (const { metadata } of left) {
    if (keys.some((key) => metadata.name.startsWith(`unit.${key}.`))) await kube.remove(secrets, metadata);
  }
  // The model's own is last, so once its UUID shows in status the operator has read them all.
  for (const ledger of [...plan.ledgers, plan.modelLedger]) {
    const secret = ledgerSecret(ledger, namespace, 'restored');
    const live = await kube.get(secrets, { namespace, name: ledgerName(ledger) });
    if (live) await kube.replace(secrets, { ...secret, metadata: { ...live.metadata, ...secret.metadata } });
    else await kube.create(secrets, secret);
  }
}

/** Each kind reaches the operator by a watch of its own, so only its word shows that it has them all. */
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

async function load(path: string, options: Options): Promise<Backup> {
  const file = await readYamlFile(path);
  const backup = readBackup(
    file.path,
    file.documents.map(({ value }) => value),
  );
  const { name } = backup.model.metadata;
  if (options.namespace && options.namespace !== name)
    throw new Error(`${file.path} is of model ${name}, and charms store that name, so it cannot change: leave out -n`);
  return backup;
}

async function restoreWhole(kube: Kube, backup: Backup, plan: Restoration, options: RestoreOptions): Promise<void> {
  const { name, uuid } = plan.modelLedger;
  const disksRemain = options.allowMissingVolumes || (await isNewInstallation(kube, backup, options));
  const storage = await planStorage(kube, backup, disksRemain);
  const missing = missingFrom(backup);
  if (missing) note(`warning: the backup lacks ${missing}; whatever needs it will say so in its status`);

  const { metadata } = backup.model;
  const marks = { ...metadata.annotations, [annotations.paused]: 'true', [restoring]: uuid };
  await createMissing(kube, namespaces, [backup.namespace]);
  await createMissing(kube, models, [{ ...backup.model, metadata: { ...metadata, annotations: marks } }]);
  await untilPaused(kube, name, options);

  const ledgers = plan.ledgers.map((ledger) => withLiveClaims(ledger, storage));
  await restoreState(kube, backup, { ...plan, ledgers }, options.stateNamespace);
  await restoreStorage(kube, storage);
  await createMissing(kube, secrets, backup.secrets);
  await createMissing(kube, applications, backup.applications);
  await createMissing(kube, relations, backup.relations);
  await until(`model/${name}`, () => isAllSeen(kube, name, uuid), options);
  await createMissing(kube, actions, plan.actions);
  if (plan.dropped.length > 0)
    note(`left out Actions that had not started, and may have run since: ${someOf(plan.dropped, 20)}`);

  const released = { [restoring]: null, ...(!options.paused && { [annotations.paused]: null }) };
  await kube.patch(models, { name }, { metadata: { annotations: released } });
}

/** False if nothing was lost. */
async function restoreInPlace(
  kube: Kube,
  backup: Backup,
  model: ModelLedger,
  options: RestoreOptions,
): Promise<boolean> {
  const { name } = model;
  const { names, refused, notes, write } = await prepareRepair(kube, backup, model, options);
  if (names.length > 0) {
    if (options.paused) {
      await kube.patch(models, { name }, { metadata: { annotations: { [annotations.paused]: 'true' } } });
      await untilPaused(kube, name, options);
    }
    await write();
    note(`put back ${someOf(names, 20)}`);
  }
  if (refused.length > 0)
    throw new Error(`cannot put back ${someOf(refused, 10)}; try another backup of model ${name}`);
  for (const text of notes) note(text);
  return names.length > 0;
}

async function reportOutcome(kube: Kube, name: string, options: RestoreOptions): Promise<void> {
  const subject = `model/${name}`;
  const model = await kube.get(models, { name });
  if (model?.spec.paused) return say(`${subject} is restored; unset its spec.paused to start it`);
  if (model?.metadata.annotations?.[annotations.paused] === 'true')
    return say(`${subject} is restored; start it with \`kubectl annotate model ${name} ${annotations.paused}-\``);
  if (options.wait === false || !model || model.metadata.deletionTimestamp) return say(`${subject} is restored`);
  const look = async () => {
    const verdict = await readinessOf.model({ kube, namespace: name }, name);
    // Status takes a moment to drop its advice to do what has just been done.
    return verdict.message.includes('hookline restore') ? waiting('NotObserved', verdict.message) : verdict;
  };
  const verdict = await until(subject, look, options);
  if (verdict.kind === 'stalled') throw new Error(`${subject} is restored, but stalled: ${verdict.message}`);
  say(`${subject} is restored: ${verdict.message}`);
}

export async function restore(options: RestoreOptions, path: string): Promise<void> {
  const backup = await load(path, options);
  const plan = restorationOf(backup);
  const { name, uuid } = plan.modelLedger;
  const { stateNamespace } = options;
  const { kube } = await openSession(options);
  await checkNamespaces(kube, name, options);
  const model = await kube.get(models, { name });
  if (!model && (await kube.get(secrets, { namespace: stateNamespace, name: `model.${name}` })))
    throw new Error(
      `model ${name} still has its ledgers in ${stateNamespace}: apply its manifests instead of restoring`,
    );

  if (!model || model.metadata.annotations?.[restoring] === uuid) await restoreWhole(kube, backup, plan, options);
  else if (!(await restoreInPlace(kube, backup, plan.modelLedger, options)))
    return say(`model/${name} has lost no ledger or value, so nothing was changed`);
  await reportOutcome(kube, name, options);
}
