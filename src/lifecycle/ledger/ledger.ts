/**
 * The stored format of Hookline's state. Ledgers are the truth, and status is only ever a copy. They are plain JSON,
 * never changed in place, and must open in every later release: add optional fields, or raise `ledgerFormat` and
 * migrate. Times are milliseconds since 1970.
 */

import type { DisruptionBudgetSettings } from '../../api/disruption-budget.ts';
import type { Expose } from '../../api/expose.ts';
import type { StorageDecision, Trust } from '../../api/fields.ts';
import type { Pod, PodTemplate, StatefulSet } from '../../api/kubernetes.ts';
import { annotations } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import type { HookRun } from '../../api/unit.ts';
import type { Charm } from '../../charm/charm.ts';
import type { Pin } from '../../charm/sources/source.ts';
import type { ConfigValue, Value } from '../../protocol/job.ts';
import type { WorkloadStatus } from '../../protocol/requests.ts';
import type { Hook } from '../hooks/hook.ts';

export const ledgerFormat = 1;

/** `MODEL.NAME.INSTANCE`. A removed application's ledger can outlive it, so its name alone is not enough. */
export type ApplicationKey = string;

export const applicationKey = (app: Pick<ApplicationLedger, 'model' | 'name' | 'instance'>): ApplicationKey =>
  `${app.model}.${app.name}.${app.instance}`;

/** A databag. The version counts the writes that changed it. */
export interface Bag {
  version: number;
  value: Value;
}

/**
 * Databags by relation id. A peer relation's is keyed by endpoint, so that it can follow released volumes into another
 * model.
 */
export type Bags = Record<string, Bag>;

export interface Dying {
  since: number;
  /** When force was first seen. Its timeout counts from here. */
  forcedAt?: number;
}

export interface RelationEnd {
  application: ApplicationKey;
  endpoint: string;
}

export interface RelationRecord {
  id: number;
  interface: string;
  /** The ends in this model: two, or one for a peer, external or cross-model relation. */
  ends: RelationEnd[];
  peer?: true;
  /** The Relation object, when it is in this model, and its `endpoints` as written. */
  object?: { name: string; endpoints: string[] };
  external?: { name: string; bag: Bag };
  /** The end in another model, which keeps a record of its own. `id` is that record's, once it has one. */
  foreign?: RelationEnd & { modelUuid: string; alias: string; id?: number };
  dying?: Dying;
}

/** For each model name in an offer or in `allowVolumesFrom`, the UUIDs of the models that it was meant for. */
export type Pins = Record<string, string[]>;

/** The UIDs of a Model and its namespace, and when the Secret of its ledger was created. */
export interface Tenancy {
  model: string;
  namespace: string;
  storedAt: number;
}

export interface ModelLedger {
  kind: 'model';
  name: string;
  uuid: string;
  nextRelationId: number;
  relations: RelationRecord[];
  /** The models that the names in `allowVolumesFrom` were meant for. */
  volumeSources?: Pins;
  /** By the UID of a Relation, the UUID of the other model that it has been related to. */
  partners?: Record<string, string>;
  /**
   * The Model and namespace that this ledger belongs to. It can outlive them if somebody removes the Model's finalizer.
   */
  tenancy?: Tenancy;
  dying?: Dying;
}

/** An address that always gives the same bytes, and the name of the Secret with its credentials. */
export type Download = Pin & { secretName?: string };

export type ResourceRecord =
  | { type: 'oci-image'; image: string; username?: string; password?: string }
  | { type: 'file'; download: Download }
  | { type: 'file'; stored: Value };

/** A charm with its resources: what one generation of pods runs. */
export interface Revision {
  charm: Charm;
  /** A digest of the spec that this was resolved from. It is resolved again only when that changes. */
  source: string;
  archive: { stored: Value } | { download: Download };
  resources: Record<string, ResourceRecord>;
  /** The Charmhub release. Its `resources` are the defaults for those that the spec does not name. */
  charmhub?: { revision?: number; channel?: string; resources: Record<string, ResourceRecord> };
  /** Juju's revision number of a charm from any other source. It is left out when 0. */
  localNumber?: number;
  /** Such as `ubuntu@24.04`. If it is left out, the first in the charm's manifest. */
  base?: string;
  /** The zip of the files that its pods lay over the charm. It is no part of the revision's key. */
  edits?: Value;
  /**
   * Set once a newer charm is accepted: the last values of the options that the newer charm lacks or gives another
   * type.
   */
  keptConfig?: Record<string, ConfigValue | null>;
}

export interface StoreRequest {
  bytes: number;
  /** The user gave the size. Otherwise it is the charm's minimum, and anything larger will do. */
  exact?: true;
  class?: string;
  /** Released volumes to import, by unit. */
  volumes?: string[];
  /** Volumes whose data a person has given up. */
  abandon?: string[];
}

/** A PersistentVolume. */
export interface VolumeRecord {
  name: string;
  uid: string;
}

/** A Secret or a ConfigMap that the pods' variables or volumes come from. */
export interface PodSource {
  kind: 'Secret' | 'ConfigMap';
  name: string;
  /** The keys that a pod cannot start without. Left out if it can start without the whole object. */
  keys?: string[];
}

/** The last spec that passed every check. It keeps running while a later one is refused. */
export interface Accepted {
  revision: string;
  /** The name of the charm that this one replaced. Going back to it needs no `spec.charm.switchFrom`. */
  switchedFrom?: string;
  scale: number;
  config: Record<string, ConfigValue>;
  trust: Trust;
  /** The most trust that it has had, if that is more. What the charm created then is still cleared up after it. */
  formerTrust?: Trust;
  clusterRoles: string[];
  offers: Record<string, string[]>;
  expose?: Expose;
  serviceAnnotations?: Record<string, string>;
  accountAnnotations?: Record<string, string>;
  disruptionBudget?: DisruptionBudgetSettings;
  warmStart?: false;
  storage: Record<string, StoreRequest>;
  /**
   * The pod template. It is rendered again only when `inputs` changes, so that an operator upgrade restarts no pod.
   * `rebasedTo` is set once the spec has moved the same revision to another of its bases. `refits` counts the times
   * that it was since fitted to a new quota or LimitRange.
   */
  template: {
    inputs: string;
    agentImage: string;
    pod: PodTemplate;
    rebasedTo?: string;
    sources?: PodSource[];
    refits?: number;
  };
}

export interface Member {
  /** Goes up when a unit's number is reused after a scale-down, so that others see a new unit. */
  incarnation: number;
  dying?: Dying;
  /** For a dead unit whose number is wanted again: the UID of the pod that must go first, or empty if it had none. */
  lastPod?: string;
}

export interface SecretRevision {
  content: Value;
  createdAt?: number;
  expiresAt?: number;
  /** When `secret-expired` last ran for it. */
  remindedAt?: number;
  /** `secret-remove` has run for it. */
  obsolete?: true;
}

export interface SecretRecord {
  /** A unit's number, the application, or the user, whose Secret this record follows. */
  owner: number | 'application' | 'user';
  /** The readable Secret behind a user secret. */
  secretName?: string;
  /** The options that `configFrom` fills with a user secret's URI, in the accepted spec or in a pod of an older charm. */
  options?: string[];
  /** The option that a user secret's id was made from, before ids came from Secrets. The id stays as a second one. */
  option?: string;
  /** A user secret that may no longer be read, and is kept for the revisions that units track. */
  revoked?: true;
  label?: string;
  description?: string;
  rotate?: string;
  rotatesAt?: number;
  /** When a charm added it, and when it last changed its content or its fields. */
  createdAt?: number;
  updatedAt?: number;
  latest: number;
  revisions: Record<number, SecretRevision>;
  grants: { relation: number; unit?: number }[];
  /** The secret was made by an earlier unit, or for an earlier volume. A new secret may take its label. */
  inherited?: true;
}

/** One run of an Action that is a sync hook, as two digests: of what it does, and of all that could change how it ends. */
export interface Attempt {
  task: string;
  inputs: string;
}

export type FailedAttempt = Attempt & { at: number; failure: string };

export interface ActionRecord {
  id: number;
  name: string;
  params: Value;
  /** The ids of the user secrets that are granted until it has finished. */
  secrets?: string[];
  timeoutMs?: number;
  unit: number | 'leader';
  attempt?: Attempt;
  /** Stored before the action runs, so that nothing runs it twice. */
  started?: { at: number; unit: number; boot: string };
  finished?: { at: number; failure?: string; results?: Value; log: { at: number; message: string }[] };
}

export type TimedStatus = WorkloadStatus & { since: number };

export const removalSteps = ['units', 'pods', 'claims', 'volumes', 'objects'] as const;
export type RemovalStep = (typeof removalSteps)[number];

export interface RemovalProgress extends Dying {
  step: RemovalStep;
  stepSince: number;
  storage?: StorageDecision;
  /** What its charm created has been deleted or named. That is done between the steps `pods` and `claims`. */
  creationsCleared?: true;
}

/** A StatefulSet that must be deleted and made again, because an immutable field has to change. */
export interface Recreation {
  since: number;
  /** The StatefulSet before its deletion, with the charm's patches and its managed fields. */
  saved: StatefulSet;
  /** The objects that have an owner reference to it, which the charm may have created. */
  dependents: { kind: string; name: string }[];
}

export interface ApplicationLedger {
  kind: 'application';
  model: string;
  modelUuid: string;
  name: string;
  /** Eight hex digits; also in the names of its claims. */
  instance: string;
  /** Signs the tickets of its jobs. */
  ticketKey: string;
  accepted: Accepted;
  /** The accepted revision, and older ones that pods still run. */
  revisions: Record<string, Revision>;
  /** Uploaded charms and files that no pod runs any more, kept so that their specs can be put back. */
  formerUploads?: Value[];
  /** The highest `localNumber` that it has given out. */
  lastLocalNumber?: number;
  /** Its units, by number. Dying ones are always the highest. */
  roster: Record<number, Member>;
  /** No unit that has left the roster had a higher incarnation. A new unit starts above it. */
  forgottenIncarnation?: number;
  /** `STORE/UNIT`, in the order of their storage ids. */
  storageIds: string[];
  /** By `STORE/UNIT`, the volume that has the data. */
  volumes?: Record<string, VolumeRecord>;
  /** By endpoint, the models that the names in its offers were meant for. */
  offeredTo?: Record<string, Pins>;
  /** Its `waitFor` has been met once. */
  cleared?: true;
  leader?: { unit: number; incarnation: number };
  term: number;
  leaderSettings?: Bag;
  bags: Bags;
  secrets: Record<string, SecretRecord>;
  /** By the name of the Action object. */
  actions: Record<string, ActionRecord>;
  nextActionId: number;
  /** The sync hooks whose last run failed, and whose Actions have since been deleted. */
  failedAttempts?: FailedAttempt[];
  status?: TimedStatus;
  /** The sequence number of the last outbox that is folded in. */
  rolled: number;
  recreation?: Recreation;
  /** It was put back from a backup, so `accepted` may be old. Nothing acts on that until a spec is accepted anew. */
  restored?: true;
  /** Stored values that the ledger may have pointed to when it was lost. They are kept for a person to read. */
  strays?: Value[];
  removal?: RemovalProgress;
  /** Removed, and kept only for the other side of its relations, or with its released volumes. */
  gone?: true;
  /** The name of the charm that it ran before it was gone. */
  formerCharm?: string;
  /**
   * When this removed application's released volumes were first found missing, with no sign that they were destroyed.
   */
  volumesMissingSince?: number;
  /** The real ledger was lost, and this one only records a forced removal. */
  writtenOff?: true;
}

/**
 * What a hook changed for the whole application. It is stored in the unit's ledger with the commit, and then copied to
 * the application's ledger.
 */
export interface Outbox {
  seq: number;
  bags?: Bags;
  /** Null removes one. */
  secrets?: Record<string, SecretRecord | null>;
  actions?: Record<string, ActionRecord>;
  status?: TimedStatus;
}

export interface ToldRelation {
  created?: true;
  /** The remote units. One without a version has joined, and `relation-changed` has yet to run for it. */
  members: Record<string, { incarnation: number; version?: number }>;
  applicationVersion?: number;
}

/** What a unit's charm has been told so far. */
export interface Told {
  installedAt?: number;
  /** The pod that last ran `install` or `upgrade-charm`. */
  pod?: string;
  queued?: 'config-changed' | 'start';
  config?: string;
  started?: true;
  /** The boot id of the agent process that last ran `start` in that pod. */
  startedBoot?: string;
  stopped?: 'with-pod' | 'for-good';
  leaderTerm?: number;
  leaderSettings?: { version: number; boot: string };
  /** The containers whose `pebble-ready` has run in that pod. */
  workloads: string[];
  stores: string[];
  /** Attached stores that are on another volume now, and are owed `storage-attached` again. */
  replacedStores?: string[];
  /** The relations that it has entered. From entry on, the other side sees it as a member. */
  relations: Record<number, ToldRelation>;
}

export interface Failure {
  hook: Hook;
  pod: string;
  at: number;
  /** The digest of the config that it ran with. A new config may be the fix. */
  config: string;
  /** Failures in a row, with that config. */
  count: number;
  exitCode?: number;
  cause?: string;
  resolution?: 'retry' | 'skip';
}

export interface TrackedSecret {
  revision: number;
  /** The latest revision that the charm has heard of. */
  announced: number;
  label?: string;
}

export interface UnitLedger {
  kind: 'unit';
  application: ApplicationKey;
  number: number;
  incarnation: number;
  /** Counts commits. A job's ticket carries it, so a result that is sent twice is committed once. */
  seq: number;
  told: Told;
  failure?: Failure;
  /** A failed Pebble hook holds nothing up, but is shown. */
  workloadFailure?: Failure;
  dead?: true;
  bags: Bags;
  /** The last databags of the previous incarnation, for units that have yet to see it depart. */
  former?: { incarnation: number; bags: Bags };
  state?: Value;
  ports: Record<string, string[]>;
  /** By store, how many instances `storage-add` has asked for. As in Juju on Kubernetes, they never attach. */
  pendingStorage?: Record<string, number>;
  status: TimedStatus;
  charmSetStatus?: true;
  workloadVersion?: string;
  tracking: Record<string, TrackedSecret>;
  history: HookRun[];
  outbox?: Outbox;
  /** The last term of leadership that was taken from it. */
  revokedTerm?: number;
}

export type Ledger = ModelLedger | ApplicationLedger | UnitLedger;

export function ledgerName(ledger: Ledger): string {
  if (ledger.kind === 'model') return `model.${ledger.name}`;
  if (ledger.kind === 'application') return `application.${applicationKey(ledger)}`;
  return `unit.${ledger.application}.${ledger.number}`;
}

export function splitKey(key: ApplicationKey): { model: string; name: string } {
  const [model = '', name = ''] = key.split('.');
  return { model, name };
}

export const modelOf = (ledger: Ledger): string =>
  ledger.kind === 'model'
    ? ledger.name
    : ledger.kind === 'application'
      ? ledger.model
      : splitKey(ledger.application).model;

export function acceptedRevision(app: ApplicationLedger): Revision {
  const revision = app.revisions[app.accepted.revision];
  if (!revision) throw new Error(`the ledger of ${app.model}/${app.name} lacks its own charm`);
  return revision;
}

/** The charm revision that a pod was created with. A pod keeps its charm; an upgrade replaces the pod. */
export const revisionOf = (app: ApplicationLedger, pod: Pod | undefined): Revision =>
  own(app.revisions, pod?.metadata.annotations?.[annotations.revision] ?? '') ?? acceptedRevision(app);

/** The SHA-256 of a charm's archive or of a file resource. */
export const digestOf = (content: Revision['archive']): string =>
  'stored' in content ? content.stored.digest : content.download.sha256;

export const archiveDigest = ({ archive }: Revision): string => digestOf(archive);

/** The file resources that were uploaded. */
export const storedFiles = ({ resources }: Revision): Value[] =>
  Object.values(resources).flatMap((resource) => ('stored' in resource ? [resource.stored] : []));
