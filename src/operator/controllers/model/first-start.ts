/**
 * Whether a Model that has no ledger may start as a new model. In a new cluster, a sync often arrives before the restore,
 * and charms would then set up empty databases, or new passwords over old files.
 */
import { backupRecordName, isRecordOf, recordKeys } from '../../../api/backup-record.ts';
import type { Claim, Volume } from '../../../api/kubernetes.ts';
import type { Model } from '../../../api/model.ts';
import { annotations, labels } from '../../../api/names.ts';
import { own } from '../../../api/records.ts';
import { someOf } from '../../../api/text.ts';
import { stalled, type Verdict, waiting } from '../../../api/verdict.ts';
import { claims } from '../../../kube/resources.ts';
import { isClaimName } from '../../../workload/objects/names.ts';
import { isRetained } from '../../../workload/volumes/ownership.ts';
import type { Operator } from '../../context.ts';

/** One that a person has made from a snapshot has only its name to go by. Juju gives its own the same names. */
const isUnitsClaim = ({ metadata }: Claim): boolean =>
  metadata.labels?.[labels.modelUuid] !== undefined ||
  (isClaimName(metadata.name) && metadata.labels?.[labels.managedBy] !== 'juju');

/** The model's claims and volumes that no ledger accounts for. A released volume has no model's label, and is not one. */
async function unexplainedStorage(op: Operator, name: string): Promise<string[]> {
  const known = new Set(op.ledgers.applicationsIn(name).map(({ modelUuid }) => modelUuid));
  const isUnexplained = ({ metadata }: Claim | Volume) =>
    !metadata.deletionTimestamp && !known.has(metadata.labels?.[labels.modelUuid] ?? '');
  // The cache has only the claims that are labelled.
  const present = (await op.kube.list(claims, { namespace: name, metadataOnly: true })).filter(isUnitsClaim);
  const volumes = op.cluster.volumes
    .list()
    .filter((volume) => volume.metadata.labels?.[labels.model] === name && isRetained(volume));
  return [
    ...present.filter(isUnexplained).map(({ metadata }) => `claim ${metadata.name}`),
    ...volumes.filter(isUnexplained).map(({ metadata }) => `volume ${metadata.name}`),
  ].sort();
}

export async function firstStartObstacle(op: Operator, { metadata }: Model): Promise<Verdict | undefined> {
  const { name, uid } = metadata;
  // The value is this very object's UID, so that an annotation which is left in Git does not speak for the next cluster.
  if (metadata.annotations?.[annotations.startAfresh] === uid) return undefined;
  const afresh = `to start empty instead, run \`kubectl annotate --overwrite model ${name} ${annotations.startAfresh}=${uid}\``;
  const awaitRestore = (evidence: string, command: string): Verdict => ({
    ...stalled('AwaitingRestore', `not started, as ${evidence}: bring the model back with \`${command}\`; ${afresh}`),
    // Claims without our labels are not watched.
    recheckAt: op.now() + 10_000,
  });

  const { backup, stateNamespace } = op.settings;
  const stored = op.backupRecord?.get({ namespace: stateNamespace, name: backupRecordName });
  // What was found in another location, such as a mistyped one, says nothing of this one.
  const record = backup && isRecordOf(stored, backup.location) ? stored?.data : undefined;
  const foundAt = own(record ?? {}, recordKeys.found(name));
  if (foundAt) {
    // The path at which a Job mounts its volume means nothing to a person.
    const location = record?.[recordKeys.location];
    const command = `hookline restore ${location?.startsWith('s3://') ? location : 'FOLDER'} -n ${name} --identity KEY_FILE`;
    return awaitRestore(`another cluster backed it up at ${foundAt}`, command);
  }
  const storage = await unexplainedStorage(op, name);
  if (storage.length > 0)
    return awaitRestore(`it has storage from before (${someOf(storage)}) and no ledger`, 'hookline restore FILE');
  if (!backup || record) return undefined;
  const message =
    "waiting to hear whether it has a backup; if this lasts, look at the pod of the chart's backup-survey Job, or run the backup CronJob now";
  return waiting('BackupsNotRead', `${message}; ${afresh}`);
}
