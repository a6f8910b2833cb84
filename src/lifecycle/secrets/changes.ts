/**
 * Applies a hook's changes to its application's secrets. Each is checked here, because the charm could have forged it.
 */
import { sameJson, sha256 } from '../../api/digest.ts';
import { splitUnit } from '../../api/names.ts';
import { mapValues, without } from '../../api/records.ts';
import { earliest } from '../../api/verdict.ts';
import { counts, limits } from '../../protocol/limits.ts';
import type { SecretChange } from '../../protocol/requests.ts';
import { CommitRefused } from '../hooks/commit-refused.ts';
import type { SecretHook } from '../hooks/hook.ts';
import type { ApplicationLedger, SecretRecord } from '../ledger/ledger.ts';
import { mapText, type Values } from '../ledger/values.ts';
import type { Link } from '../relations/link.ts';
import { isManagedBy } from './access.ts';
import { reminderMs } from './duties.ts';

type Secrets = ApplicationLedger['secrets'];
type Change<Op> = Extract<SecretChange, { op: Op }>;

export interface Author {
  unit: number;
  leads: boolean;
  links: Link[];
  /** Whether the other end of a relation has this unit, or had it as far as the author has heard. */
  knowsUnit(link: Link, number: number): boolean;
  values: Values;
  now: number;
}

const hour = 3_600_000;
const rotationHours: Record<string, number> = {
  hourly: 1,
  daily: 24,
  weekly: 7 * 24,
  monthly: 30 * 24,
  quarterly: 91 * 24,
  yearly: 365 * 24,
};

function nextRotation(policy: string | undefined, now: number): number | undefined {
  const hours = rotationHours[policy ?? 'never'];
  return hours && now + hours * hour;
}

/**
 * Adds a revision with `content`, which is in base64. Returns the same record if the latest revision holds that
 * already.
 */
export function withContent(
  secret: SecretRecord,
  content: Record<string, string>,
  values: Values,
  now?: number,
): SecretRecord {
  const size = Object.values(content).reduce((sum, value) => sum + value.length, 0);
  if (size > limits.secret) throw new CommitRefused(`secret content is over the limit of ${limits.secret} bytes`);
  const text = mapText(Object.entries(content));
  if (secret.revisions[secret.latest]?.content.digest === sha256(text)) return secret;
  const latest = secret.latest + 1;
  const revision = { content: values.keep(text, 'apart'), createdAt: now };
  return { ...secret, latest, revisions: { ...secret.revisions, [latest]: revision } };
}

function withFields(before: SecretRecord, change: Change<'add' | 'set'>, author: Author): SecretRecord {
  const { label = before.label, description = before.description, rotate = before.rotate, expiresAt } = change;
  const secret = change.content ? withContent(before, change.content, author.values, author.now) : before;
  if (secret.latest === 0) throw new CommitRefused('a new secret needs content');
  if (Object.keys(secret.revisions).length > counts.revisionsPerSecret) {
    throw new CommitRefused(
      `a secret may keep ${counts.revisionsPerSecret} revisions: remove old ones in secret-remove`,
    );
  }
  const newest = secret.revisions[secret.latest];
  const revisions =
    newest && expiresAt !== undefined
      ? { ...secret.revisions, [secret.latest]: { ...newest, expiresAt, remindedAt: undefined } }
      : secret.revisions;
  // A new policy may bring the next rotation forward, and only `never` puts it off.
  const byPolicy = nextRotation(rotate, author.now);
  const rotatesAt = rotate === before.rotate ? before.rotatesAt : byPolicy && earliest([before.rotatesAt, byPolicy]);
  const after = { ...secret, label, description, rotate, rotatesAt, revisions };
  return sameJson(after, before) ? before : { ...after, updatedAt: author.now };
}

function withGrant(secret: SecretRecord, change: Change<'grant'>, { links, knowsUnit }: Author): SecretRecord {
  const link = links.find(({ id }) => id === change.relation);
  // Ignore a grant on a relation that ended while the hook ran. The grant would have ended with it.
  if (!link) return secret;
  const target = change.unit === undefined ? undefined : splitUnit(change.unit);
  if (change.unit !== undefined && target?.application !== link.remote.name) {
    throw new CommitRefused(`cannot grant a secret to a unit that is not of ${link.remote.name}`);
  }
  const here = secret.grants.filter(({ relation }) => relation === link.id);
  if (here.some(({ unit }) => unit === undefined || unit === target?.number)) return secret;
  if (target && !knowsUnit(link, target.number)) {
    throw new CommitRefused(`cannot grant a secret to unit ${change.unit}, which does not exist`);
  }
  if (!target && here.length > 0) {
    throw new CommitRefused('cannot grant a secret to an application while its units hold grants: revoke those first');
  }
  const live = secret.grants.filter(({ relation }) => links.some(({ id }) => id === relation));
  return { ...secret, grants: [...live, { relation: link.id, unit: target?.number }] };
}

function withoutGrant(secret: SecretRecord, change: Change<'revoke'>, { links }: Author): SecretRecord {
  const unit = change.unit === undefined ? undefined : splitUnit(change.unit);
  const application = unit?.application ?? change.application;
  const grants = secret.grants.filter((grant) => {
    const remote = links.find(({ id }) => id === grant.relation)?.remote.name;
    const matches = (change.relation ?? grant.relation) === grant.relation && (application ?? remote) === remote;
    return !(matches && (!unit || unit.number === grant.unit));
  });
  return { ...secret, grants };
}

function withoutRevision(secret: SecretRecord, revision: number): SecretRecord | undefined {
  const revisions = without(secret.revisions, revision);
  return Object.keys(revisions).length > 0 ? { ...secret, revisions } : undefined;
}

function changed(before: SecretRecord | undefined, change: SecretChange, author: Author): SecretRecord | undefined {
  if (change.op === 'add') {
    if (before) throw new CommitRefused(`secret ${change.id} already exists`);
    if (change.owner === 'application' && !author.leads) throw new CommitRefused('this unit is not the leader');
    const owner = change.owner === 'unit' ? author.unit : 'application';
    return withFields({ owner, createdAt: author.now, latest: 0, revisions: {}, grants: [] }, change, author);
  }
  if (!before && change.op === 'remove') return undefined;
  if (!before) throw new CommitRefused(`secret ${change.id} not found`);
  if (!isManagedBy(before, author.unit, author.leads)) {
    throw new CommitRefused(`cannot change secret ${change.id}: permission denied`);
  }
  if (change.op === 'set') return withFields(before, change, author);
  if (change.op === 'grant') return withGrant(before, change, author);
  if (change.op === 'revoke') return withoutGrant(before, change, author);
  return change.revision === undefined ? undefined : withoutRevision(before, change.revision);
}

/**
 * Whether two secrets' labels conflict. Different units may use the same label, but a unit and its application may not.
 */
export const labelsClash = (a: SecretRecord, b: SecretRecord): boolean =>
  a.label !== undefined &&
  a.label !== '' &&
  a.label === b.label &&
  (a.owner === b.owner || a.owner === 'application' || b.owner === 'application');

/** Renames a secret whose label goes to another. It can still be read, but no longer rotates or expires. */
export const superseded = (id: string, secret: SecretRecord): SecretRecord => ({
  ...secret,
  label: `${secret.label}.${id}`,
  rotate: undefined,
  rotatesAt: undefined,
  revisions: mapValues(secret.revisions, (revision) => ({ ...revision, expiresAt: undefined })),
});

export function applySecretChanges(before: Secrets, changes: SecretChange[], author: Author): Secrets {
  if (changes.length === 0) return before;
  const secrets = new Map(Object.entries(before));
  for (const change of changes) {
    const after = changed(secrets.get(change.id), change, author);
    if (after) secrets.set(change.id, after);
    else secrets.delete(change.id);
    if (secrets.size > counts.secretsPerApplication) {
      throw new CommitRefused(`an application may have ${counts.secretsPerApplication} secrets`);
    }
  }
  const relabelled = [...secrets].filter(([id, { label }]) => label !== before[id]?.label).map(([, secret]) => secret);
  for (const [id, secret] of secrets) {
    if (secret.inherited && relabelled.some((other) => other !== secret && labelsClash(secret, other)))
      secrets.set(id, superseded(id, secret));
  }
  for (const [id, secret] of secrets) {
    if (secret !== before[id] && secrets.values().some((other) => other !== secret && labelsClash(secret, other))) {
      throw new CommitRefused(`a secret with the label ${JSON.stringify(secret.label)} already exists`);
    }
  }
  return Object.fromEntries(secrets);
}

/** Records on a secret that its owner has run this hook. `before` holds the secrets as the hook found them. */
export function secretsAfterHook(before: Secrets, secrets: Secrets, hook: SecretHook, now: number): Secrets {
  const secret = secrets[hook.secret];
  if (!secret || hook.kind === 'secret-changed') return secrets;
  if (hook.revision === undefined) {
    const rotated = secret.latest !== before[hook.secret]?.latest;
    const rotatesAt = rotated ? nextRotation(secret.rotate, now) : secret.rotatesAt && now + reminderMs;
    return { ...secrets, [hook.secret]: { ...secret, rotatesAt } };
  }
  const revision = secret.revisions[hook.revision];
  if (!revision) return secrets;
  const noted =
    hook.kind === 'secret-remove' ? { ...revision, obsolete: true as const } : { ...revision, remindedAt: now };
  return { ...secrets, [hook.secret]: { ...secret, revisions: { ...secret.revisions, [hook.revision]: noted } } };
}
