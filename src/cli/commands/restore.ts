/**
 * The Model is made first, paused and marked, and released last. Until then the operator acts on nothing in it, so a
 * restore that is cut short can simply be run again.
 */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, group, labels } from '../../api/names.ts';
import { someOf } from '../../api/text.ts';
import { about, ready, type Verdict, verdictOf, waiting, worst } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { actions, applications, models, namespaces, type Resource, relations, secrets } from '../../kube/resources.ts';
import { applicationKey, ledgerName } from '../../lifecycle/ledger.ts';
import { ledgerSecret } from '../../lifecycle/ledger-format.ts';
import {
  type Backup,
  missingFrom,
  type Restoration,
  readBackup,
  restorationOf,
  valuesAmong,
} from '../backup/contents.ts';
import { planStorage, restoreStorage } from '../backup/storage.ts';
import type { StateOptions } from '../ledgers.ts';
import { type Options, openSession } from '../session.ts';
import { note, say } from '../terminal.ts';
import { until } from '../waiting.ts';
import { readYamlFile } from '../yaml-file.ts';
import { readinessOf } from './wait.ts';

interface RestoreOptions extends Options, StateOptions {
  paused?: boolean;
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

async function checkRoom(kube: Kube, name: string, uuid: string, { stateNamespace }: StateOptions): Promise<void> {
  const [model, namespace, state] = await Promise.all([
    kube.get(models, { name }),
    kube.get(namespaces, { name }),
    kube.get(namespaces, { name: stateNamespace }),
  ]);
  if (!state)
    throw new Error(
      `there is no namespace ${stateNamespace}: install Hookline, or name its own with --state-namespace`,
    );
  if (namespace?.metadata.deletionTimestamp)
    throw new Error(`namespace ${name} is being deleted: wait until it is gone`);
  if (model && model.metadata.annotations?.[restoring] !== uuid) {
    const fix = `remove it first with \`hookline destroy-model ${name}\`, and keep any GitOps sync from making it again`;
    throw new Error(`model ${name} already exists, and a restore overwrites nothing: ${fix}`);
  }
  if (!model && (await kube.get(secrets, { namespace: stateNamespace, name: `model.${name}` }))) {
    throw new Error(
      `model ${name} still has its ledgers in ${stateNamespace}: apply its manifests instead of restoring`,
    );
  }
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

export async function restore(options: RestoreOptions, path: string): Promise<void> {
  const backup = await load(path, options);
  const plan = restorationOf(backup);
  const { name, uuid } = plan.modelLedger;
  const subject = `model/${name}`;
  const { kube } = await openSession(options);
  await checkRoom(kube, name, uuid, options);
  const storage = await planStorage(kube, backup);
  const missing = missingFrom(backup);
  if (missing) note(`warning: the backup lacks ${missing}; whatever needs it will say so in its status`);

  const { metadata } = backup.model;
  const marks = { ...metadata.annotations, [annotations.paused]: 'true', [restoring]: uuid };
  await createMissing(kube, namespaces, [backup.namespace]);
  await createMissing(kube, models, [{ ...backup.model, metadata: { ...metadata, annotations: marks } }]);
  const isPaused = async () =>
    (await kube.get(models, { name }))?.status?.paused
      ? ready('Paused', 'paused')
      : waiting('NotObserved', 'it has not been seen yet');
  await until(subject, isPaused, options);

  await restoreState(kube, backup, plan, options.stateNamespace);
  await restoreStorage(kube, storage);
  await createMissing(kube, secrets, backup.secrets);
  await createMissing(kube, applications, backup.applications);
  await createMissing(kube, relations, backup.relations);
  await until(subject, () => isAllSeen(kube, name, uuid), options);
  await createMissing(kube, actions, plan.actions);
  if (plan.dropped.length > 0)
    note(`left out Actions that had not started, and may have run since: ${someOf(plan.dropped, 20)}`);

  const released = { [restoring]: null, ...(!options.paused && { [annotations.paused]: null }) };
  await kube.patch(models, { name }, { metadata: { annotations: released } });
  if (backup.model.spec.paused) return say(`${subject} is restored; unset its spec.paused to start it`);
  if (options.paused)
    return say(`${subject} is restored; start it with \`kubectl annotate model ${name} ${annotations.paused}-\``);
  if (options.wait === false) return say(`${subject} is restored`);
  const verdict = await until(subject, () => readinessOf.model({ kube, namespace: name }, name), options);
  if (verdict.kind === 'stalled') throw new Error(`${subject} is restored, but stalled: ${verdict.message}`);
  say(`${subject} is restored: ${verdict.message}`);
}
