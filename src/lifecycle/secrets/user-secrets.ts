/**
 * User secrets: readable Kubernetes Secrets, as charms see them. Each application that is granted one follows it in a
 * record of its own, so a grant commits with the spec that gives it, and is backed up and restored with its ledger.
 */
import { sameJson, sha256 } from '../../api/digest.ts';
import type { ObjectMeta, Secret } from '../../api/kubernetes.ts';
import { annotations } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';
import { CommitRefused } from '../hooks/commit-refused.ts';
import { isKeptOption } from '../hooks/kept-config.ts';
import { type ApplicationLedger, applicationKey, type SecretRecord } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostUnits } from '../ledger/losses.ts';
import type { Values } from '../ledger/values.ts';
import { secretUri } from './access.ts';
import { withContent } from './changes.ts';

/** By name, the Secrets of one namespace that are labelled readable. */
export type ReadableSecrets = (name: string) => Secret | undefined;

/** A Secret that a spec grants, and the options that `configFrom` fills with its URI. */
export interface Granted {
  secret: Secret;
  options: string[];
}

/**
 * The id comes from names alone, so it is known before the Secret exists, and outlasts its deletion, its applications
 * and a restore. Hex digits are all valid in a Juju secret id. A secret that was adopted keeps the id that Juju gave it.
 */
export function userSecretId({ namespace, name, annotations: notes }: ObjectMeta): string {
  const adopted = notes?.[annotations.secretId] ?? '';
  if (/^[0-9a-v]{20}$/.test(adopted)) return adopted;
  return sha256(`${namespace}/${name}/${notes?.[annotations.uriSeed] ?? ''}`).slice(0, 20);
}

export const userSecretUri = (metadata: ObjectMeta): string => `secret:${userSecretId(metadata)}`;

const userRecords = (app: ApplicationLedger): [string, SecretRecord][] =>
  Object.entries(app.secrets).filter(([, { owner }]) => owner === 'user');

const optionsOf = ({ options, option }: SecretRecord): string[] => options ?? (option === undefined ? [] : [option]);

/** The records that follow this Secret under the id of an option. One that names no Secret yet takes its option's. */
const aliasesOf = (app: ApplicationLedger, { secret, options }: Granted): [string, SecretRecord][] =>
  userRecords(app).filter(
    ([, { option, secretName }]) =>
      option !== undefined && (secretName ? secretName === secret.metadata.name : options.includes(option)),
  );

/** What `configFrom` puts in each option. One that has an id of its own keeps it, since the charm may have stored it. */
export function optionUris(app: ApplicationLedger | undefined, granted: Granted[]): Record<string, string> {
  const uriFor = (one: Granted, option: string) => {
    const [id] = (app && aliasesOf(app, one).find(([, alias]) => alias.option === option)) ?? [];
    return app && id ? secretUri(app.modelUuid, id) : userSecretUri(one.secret.metadata);
  };
  return Object.fromEntries(granted.flatMap((one) => one.options.map((option) => [option, uriFor(one, option)])));
}

/** Whether any of the application's units tracks the secret, or one revision. A unit whose ledger is lost may. */
function isTracked(ledgers: Ledgers, app: ApplicationLedger, id: string, revision?: number): boolean {
  const tracked = ledgers
    .units(applicationKey(app))
    .flatMap(({ dead, tracking }) => (dead ? [] : (tracking[id] ?? [])));
  return tracked.some((one) => one.revision === (revision ?? one.revision)) || lostUnits(ledgers, app).length > 0;
}

/** The record under `id`, granted and up to date with the Secret, without the old revisions that no unit tracks. */
function following(ledgers: Ledgers, app: ApplicationLedger, id: string, secret: Secret, values: Values): SecretRecord {
  const { name } = secret.metadata;
  // A Secret that comes back has the same id, so it must not repeat a revision number that a unit still remembers.
  const remembered = ledgers.units(applicationKey(app)).flatMap(({ tracking }) => tracking[id] ?? []);
  const latest = Math.max(0, ...remembered.flatMap(({ revision, announced }) => [revision, announced]));
  const before = app.secrets[id] ?? { owner: 'user', options: [], latest, revisions: {}, grants: [] };
  try {
    if (before.owner !== 'user') throw new CommitRefused(`the charm has given its id, ${id}, to a secret of its own`);
    const record = withContent(before, secret.data ?? {}, values);
    const isNeeded = (revision: number) => revision === record.latest || isTracked(ledgers, app, id, revision);
    const revisions = keepOnly(record.revisions, (_, number) => isNeeded(Number(number)));
    return { ...record, revisions, secretName: name, revoked: undefined };
  } catch (error) {
    if (!(error instanceof CommitRefused)) throw error;
    throw new Refusal('InvalidSecretValue', `cannot grant Secret ${name}: ${error.message}`);
  }
}

/** Stores or, for undefined, drops these records. The same ledger if that changes nothing. */
function withRecords(app: ApplicationLedger, records: [string, SecretRecord | undefined][]): ApplicationLedger {
  const changed = [...new Map(records)].filter(([id, record]) => !sameJson(record, app.secrets[id]));
  if (changed.length === 0) return app;
  const secrets = keepOnly({ ...app.secrets, ...Object.fromEntries(changed) }, (record) => record !== undefined);
  return { ...app, secrets: secrets as ApplicationLedger['secrets'] };
}

/** Grants these Secrets, or brings their records up to date. Something must then name them, or they are revoked. */
export function withGrants(
  ledgers: Ledgers,
  app: ApplicationLedger,
  secrets: Secret[],
  values: Values,
): ApplicationLedger {
  const ids = secrets.map((secret) => [userSecretId(secret.metadata), secret] as const);
  return withRecords(
    app,
    ids.map(([id, secret]) => [id, following(ledgers, app, id, secret, values)]),
  );
}

/** Follows all that an accepted spec grants, and notes which options each record fills, in old pods too. */
export function withUserSecrets(
  ledgers: Ledgers,
  app: ApplicationLedger,
  granted: Granted[],
  values: Values,
): ApplicationLedger {
  const filling = (record: SecretRecord, options: string[]): SecretRecord => {
    const kept = optionsOf(record).filter((option) => isKeptOption(app, option));
    return { ...record, options: [...new Set([...options, ...kept])].sort() };
  };
  const others = userRecords(app).map(([id, record]): [string, SecretRecord] => [id, filling(record, [])]);
  const followed = granted.flatMap((one) =>
    [userSecretId(one.secret.metadata), ...aliasesOf(app, one).map(([id]) => id)].map((id): [string, SecretRecord] => [
      id,
      filling(following(ledgers, app, id, one.secret, values), one.options),
    ]),
  );
  return withRecords(app, [...others, ...followed]);
}

/**
 * Revokes each user secret that fills no option, is not `listed` in `spec.secrets`, and is for no unfinished action.
 * As in Juju, its readers keep their labels and revisions for a later grant, for as long as the Secret exists.
 */
export function withRevocations(
  ledgers: Ledgers,
  app: ApplicationLedger,
  listed: string[] | undefined,
  readable: ReadableSecrets,
): ApplicationLedger {
  const forActions = Object.values(app.actions).flatMap(({ finished, secrets = [] }) => (finished ? [] : secrets));
  const after = (id: string, record: SecretRecord): SecretRecord | undefined => {
    const { secretName = '', option } = record;
    if (optionsOf(record).length > 0 || forActions.includes(id)) return record;
    const secret = readable(secretName);
    if (secret && option === undefined && userSecretId(secret.metadata) !== id) return undefined;
    if (!record.revoked && listed?.includes(secretName)) return record;
    return secret && isTracked(ledgers, app, id) ? { ...record, revoked: true } : undefined;
  };
  return withRecords(
    app,
    userRecords(app).map(([id, record]) => [id, after(id, record)]),
  );
}

/** Whether the application may read the user secret of this id now. */
export function isGranted({ secrets }: ApplicationLedger, id: string): boolean {
  return secrets[id]?.owner === 'user' && !secrets[id].revoked;
}
