/** What a backup holds: plain Kubernetes objects, without the fields that have meaning in only one cluster. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import type { Claim, ConfigMap, KubeObject, Namespace, Secret, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { annotations, labels } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import type { Relation } from '../../api/relation.ts';
import { isRecord } from '../../charm/yaml.ts';
import { readLedger, valueName } from '../../lifecycle/ledger/format.ts';
import { applicationKey, type Ledger, ledgerName, type ModelLedger, splitKey } from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { valuesIn } from '../../lifecycle/ledger/values.ts';
import { isRetained, ledgerOfVolume } from '../../workload/volumes/ownership.ts';

export interface Backup {
  namespace: Namespace;
  model: Model;
  applications: Application[];
  relations: Relation[];
  actions: Action[];
  volumes: Volume[];
  claims: Claim[];
  /** The Secrets in the model's namespace that its specs need. */
  secrets: Secret[];
  /** Those that are labelled readable. */
  configMaps: ConfigMap[];
  /** Ledgers and stored values. */
  state: Secret[];
}

const isLedger = ({ metadata }: Secret): boolean => metadata.labels?.[labels.state] === 'ledger';

const ledgersIn = (state: Secret[]): Ledger[] => state.filter(isLedger).map(readLedger);
export const valuesAmong = (state: Secret[]): Secret[] => state.filter((secret) => !isLedger(secret));

export function indexOfLedgers(state: Secret[]): LedgerIndex {
  const ledgers = new LedgerIndex();
  for (const ledger of ledgersIn(state)) ledgers.put(ledger);
  return ledgers;
}

/** These are dropped: Kubernetes marks a claim Lost if it says that it is bound and its volume lacks its UID. */
const localAnnotations =
  /^(pv\.kubernetes\.io\/(bind-completed|bound-by-controller)|volume\.kubernetes\.io\/selected-node)$/;

export function portable<T extends KubeObject>(object: T): T {
  const { name, namespace, labels, annotations = {} } = object.metadata;
  const kept = keepOnly(annotations, (_, key) => !localAnnotations.test(key));
  const metadata = { name, namespace, labels, annotations: Object.keys(kept).length > 0 ? kept : undefined };
  return { apiVersion: object.apiVersion, kind: object.kind, ...object, metadata, status: undefined };
}

/** A released volume keeps its old claim's UID, which is what keeps any new claim from binding it. */
function portableVolume(volume: Volume): Volume {
  const { claimRef } = volume.spec ?? {};
  if (!claimRef || volume.metadata.labels?.[labels.releasedFrom]) return portable(volume);
  const byName = { ...claimRef, uid: undefined, resourceVersion: undefined };
  return portable({ ...volume, spec: { ...volume.spec, claimRef: byName } });
}

/** Picks what belongs in the backup, given all objects in the model's namespace and all of Hookline's volumes. */
export function backupOf(found: Backup): Backup {
  const model = found.model.metadata.name;
  const ledgers = indexOfLedgers(found.state);
  const isStaying = ({ metadata }: KubeObject) => !metadata.deletionTimestamp;
  // An Application that is being deleted is kept if its removal has not begun, since its ledger still needs it.
  const isKept = (object: Application) => {
    const app = ledgers.named(model, object.metadata.name);
    return isStaying(object) || (app && !app.removal);
  };
  const applications = found.applications.filter(isKept);
  const pullSecrets = applications.flatMap(({ spec }) => spec.pod?.imagePullSecrets ?? []).map(({ name }) => name);
  const isNeeded = ({ metadata }: Secret) =>
    [labels.readable, labels.revisionOf, labels.upload].some((label) => metadata.labels?.[label]) ||
    pullSecrets.includes(metadata.name);
  const isOurs = ({ metadata }: Volume) => splitKey(metadata.annotations?.[annotations.ledger] ?? '').model === model;
  return {
    namespace: portable(found.namespace),
    model: portable(found.model),
    applications: applications.map(portable),
    relations: found.relations.filter(isStaying).map(portable),
    actions: found.actions.filter(isStaying).map(portable),
    volumes: found.volumes.filter(isOurs).map(portableVolume),
    claims: found.claims.filter(isStaying).map(portable),
    secrets: found.secrets.filter(isNeeded).map(portable),
    configMaps: found.configMaps.filter(({ metadata }) => metadata.labels?.[labels.readable]).map(portable),
    state: found.state.map(portable),
  };
}

/** The Model is last, so that a file which was cut short is never taken for a whole one. */
export function objectsOf(backup: Backup): KubeObject[] {
  const { namespace, applications, relations, actions, volumes, claims, secrets, configMaps, state, model } = backup;
  const specs = [...applications, ...relations, ...actions];
  return [namespace, ...volumes, ...claims, ...specs, ...secrets, ...configMaps, ...state, model];
}

/** The first thing that a ledger or a volume points to, and the backup lacks. */
export function missingFrom({ model, state, volumes }: Backup): string | undefined {
  const stored = new Map(state.map((secret) => [secret.metadata.name, secret]));
  const partsOf = (name: string) => Number(Buffer.from(stored.get(name)?.data?.parts ?? '', 'base64').toString()) || 1;
  const ledgers = ledgersIn(state);
  const needed = ledgers.flatMap((ledger) => {
    if (ledger.kind === 'model') return [];
    const key = ledger.kind === 'unit' ? ledger.application : applicationKey(ledger);
    const values = valuesIn(ledger).filter(({ text }) => text === undefined);
    const units = ledger.kind === 'application' && !ledger.gone ? Object.keys(ledger.roster) : [];
    return [
      `application.${key}`,
      ...units.map((number) => `unit.${key}.${number}`),
      ...values.flatMap((value) =>
        Array.from({ length: partsOf(valueName(key, value, 0)) }, (_, part) => valueName(key, value, part)),
      ),
    ];
  });
  const uuid = ledgers.find((ledger) => ledger.kind === 'model')?.uuid;
  const owners = volumes
    .filter((volume) => isRetained(volume) && volume.metadata.labels?.[labels.modelUuid] === uuid)
    .map((volume) => `application.${ledgerOfVolume(volume)}`);
  return [`model.${model.metadata.name}`, ...needed, ...owners].find((name) => !stored.has(name));
}

/** When the backup's latest hook started. The backup was made after that. */
export const lastHookAt = ({ state }: Backup): number =>
  ledgersIn(state)
    .flatMap((ledger) => (ledger.kind === 'unit' ? ledger.history.slice(-1) : []))
    .reduce((latest, { startedAt }) => Math.max(latest, Date.parse(startedAt)), 0) || Infinity;

const isObject = (value: unknown): value is KubeObject =>
  isRecord(value) && isRecord(value.metadata) && typeof value.metadata.name === 'string';

/** Sorts a file's YAML documents into a backup, and throws unless they are a whole one. */
export function readBackup(path: string, documents: unknown[]): Backup {
  const objects = documents.flatMap((one) => (isRecord(one) && Array.isArray(one.items) ? one.items : [one]));
  const all = <T extends KubeObject>(kind: string) =>
    objects.filter((one) => isObject(one) && one.kind === kind) as T[];
  const [[model, another], [namespace]] = [all<Model>('Model'), all<Namespace>('Namespace')];
  if (!model?.spec || another || namespace?.metadata.name !== model.metadata.name) {
    throw new Error(
      `${path} is not a whole backup: it must hold one Model and its Namespace, from \`hookline backup\``,
    );
  }
  const isState = ({ metadata }: Secret) => metadata.namespace !== model.metadata.name;
  const backup: Backup = {
    namespace,
    model,
    applications: all('Application'),
    relations: all('Relation'),
    actions: all('Action'),
    volumes: all('PersistentVolume'),
    claims: all('PersistentVolumeClaim'),
    secrets: all<Secret>('Secret').filter((secret) => !isState(secret)),
    configMaps: all('ConfigMap'),
    state: all<Secret>('Secret').filter(isState),
  };
  const known = new Set<unknown>(objectsOf(backup));
  const stray = objects.findIndex((one) => !known.has(one));
  if (stray >= 0)
    throw new Error(`object ${stray + 1} of ${path} is no part of a backup: apply it with kubectl instead`);
  return backup;
}

export interface Restoration {
  modelLedger: ModelLedger;
  /** The ledgers of applications and units. */
  ledgers: Ledger[];
  actions: Action[];
  /** The names of the Actions that are not brought back. */
  dropped: string[];
}

/** What to restore. Actions that had not started are left out: they may have run since, and none may run twice. */
export function restorationOf({ model, state, actions: objects }: Backup): Restoration {
  const { name } = model.metadata;
  const [ledgers, all] = [indexOfLedgers(state), ledgersIn(state)];
  const modelLedger = ledgers.model(name);
  if (!modelLedger) throw new Error(`the backup lacks the ledger model.${name}`);
  const hadStarted = ({ metadata, spec }: Action) =>
    ledgers.named(name, spec.unit.split('/')[0] ?? '')?.actions[metadata.name]?.started !== undefined;
  const actions = objects.filter(hadStarted);
  const names = new Set(actions.map(({ metadata }) => metadata.name));
  const withoutDropped = (ledger: Ledger): Ledger =>
    ledger.kind === 'application'
      ? { ...ledger, actions: keepOnly(ledger.actions, (_, action) => names.has(action)) }
      : ledger;
  return {
    modelLedger,
    ledgers: all.filter((ledger) => ledgerName(ledger) !== ledgerName(modelLedger)).map(withoutDropped),
    actions,
    dropped: objects.map(({ metadata }) => metadata.name).filter((action) => !names.has(action)),
  };
}
