/** Adds, updates and removes user secrets, which are readable Secrets. */
import { randomBytes } from 'node:crypto';
import { sameJson } from '../../api/digest.ts';
import { objectName } from '../../api/fields.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import { isConflict } from '../../kube/errors.ts';
import { applications, secrets } from '../../kube/resources.ts';
import { counts } from '../../protocol/limits.ts';
import type { ApplyOptions } from '../cluster/change.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { requireModel, type Session } from '../cluster/session.ts';
import { findUserSecret, userSecrets } from '../secrets/finding.ts';
import { retryingConflicts } from '../secrets/racing.ts';
import { dropRevisions, keepRevision, revisionsOf } from '../secrets/revisions.ts';
import { type Content, checkContent, nameOf, notes, revisionOf } from '../secrets/stored.ts';
import { fieldsNeeding, untilFollowed } from '../secrets/uses.ts';
import { revokeFrom } from './grant-secret.ts';

export interface NewSecret {
  name: string;
  content: Content;
  description?: string;
}

const isObjectName = (name: string): boolean => objectName.safeParse(name).success && !/\.[.-]|-\./.test(name);

/** Needs no cluster. */
export function secretManifest(namespace: string, { name, content, description }: NewSecret): Secret {
  if (!isObjectName(name))
    throw new Error(`a Secret's name is lower-case letters, digits, "-" and ".", unlike ${JSON.stringify(name)}`);
  checkContent(content);
  const described = description ? { [notes.description]: description } : undefined;
  const metadata = { name, namespace, labels: { [labels.readable]: 'true' }, annotations: described };
  return { apiVersion: 'v1', kind: 'Secret', metadata, data: content };
}

async function requireFree(session: Session, name: string): Promise<void> {
  if ((await userSecrets(session)).some((secret) => nameOf(secret) === name))
    throw new Error(`secret with name ${JSON.stringify(name)} already exists`);
}

/** Its URI is that of any earlier Secret of its name. */
export async function addSecret(session: Session, request: NewSecret): Promise<Secret> {
  const manifest = secretManifest(session.namespace, request);
  await Promise.all([requireModel(session), requireFree(session, request.name)]);
  return session.kube.create(secrets, manifest).catch((cause: unknown) => {
    if (!isConflict(cause)) throw cause;
    throw new Error(`Secret ${request.name} exists already, and is left alone: use another name`, { cause });
  });
}

const randomSuffix = (): string => randomBytes(4).toString('hex');

/** As Juju adds one: with a URI that no secret has had, and under any name. The object gets that name if it can. */
export async function addDistinctSecret(session: Session, request: NewSecret): Promise<Secret> {
  const { kube, namespace } = session;
  const { name } = request;
  const words = name
    .slice(0, 50)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['secret'];
  await requireModel(session);
  return retryingConflicts(async () => {
    const isFree = isObjectName(name) && !(await kube.get(secrets, { namespace, name }));
    await requireFree(session, name);
    const { metadata, ...rest } = secretManifest(namespace, {
      ...request,
      name: isFree ? name : [...words, randomSuffix()].join('-'),
    });
    const own = { [annotations.uriSeed]: randomSuffix(), ...(!isFree && { [notes.name]: name }) };
    return kube.create(secrets, {
      ...rest,
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...own } },
    });
  });
}

export interface SecretEdit {
  /** Replaces all keys. */
  content?: Content;
  description?: string;
  /** What commands call it. The object keeps its name, and so its URI and its grants. */
  name?: string;
  autoPrune?: boolean;
}

function edited(before: Secret, { content = before.data, description, name, autoPrune }: SecretEdit): Secret {
  const { metadata } = before;
  const isNew = !sameJson(content ?? {}, before.data ?? {});
  const all = {
    ...metadata.annotations,
    ...(isNew && { [notes.revision]: String(revisionOf(before) + 1) }),
    ...(description !== undefined && { [notes.description]: description }),
    ...(name !== undefined && { [notes.name]: name === metadata.name ? '' : name }),
    ...(autoPrune !== undefined && { [notes.autoPrune]: autoPrune ? 'true' : '' }),
  };
  const ours: string[] = Object.values(notes);
  const kept = keepOnly(all, (text, key) => text !== '' || !ours.includes(key));
  const isSame = !isNew && sameJson(kept, metadata.annotations ?? {});
  return isSame ? before : { ...before, metadata: { ...metadata, annotations: kept }, data: content };
}

const prunes = ({ metadata }: Secret): boolean => metadata.annotations?.[notes.autoPrune] === 'true';

/** Content that differs becomes a new revision. Returns once the applications that are granted it can read that. */
export async function updateSecret(
  session: Session,
  reference: string,
  edit: SecretEdit,
  options: StateOptions & ApplyOptions,
): Promise<{ secret: Secret; isChanged: boolean }> {
  const { kube } = session;
  checkContent(edit.content ?? {});
  const result = await retryingConflicts(async () => {
    const before = await findUserSecret(session, reference, options);
    const after = edited(before, edit);
    if (after === before) return { secret: before, isChanged: false };
    if (nameOf(after) !== nameOf(before)) await requireFree(session, nameOf(after));
    if (revisionOf(after) > revisionOf(before)) {
      if (before.immutable)
        throw new Error(`Secret ${before.metadata.name} is immutable: delete it, and make it again`);
      if (!prunes(after)) await keepRevision(kube, before);
    }
    return { secret: await kube.replace(secrets, after), isChanged: true };
  });
  const { secret } = result;
  const kept = prunes(secret) ? 1 : counts.revisionsPerSecret;
  await dropRevisions(kube, secret, (number) => number <= revisionOf(secret) - kept);
  if (edit.content) await untilFollowed(session, secret, options);
  return result;
}

/** The Secret goes last, so that a removal which is cut short can be run again, and no Application waits for it. */
async function removeWhole(session: Session, secret: Secret, options: ApplyOptions): Promise<void> {
  const { kube, namespace } = session;
  const { name, uid } = secret.metadata;
  const objects = await kube.list(applications, { namespace });
  for (const object of objects.filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const [field] = fieldsNeeding(object, name);
    if (field)
      throw new Error(
        `cannot remove Secret ${name}: ${field} of ${object.metadata.name} names it, so change that first`,
      );
  }
  const granted = objects.filter(({ spec }) => spec.secrets?.includes(name));
  await Promise.all(granted.map((object) => revokeFrom(session, object, name, options)));
  await dropRevisions(kube, secret, () => true);
  await kube.remove(secrets, secret.metadata, { uid });
}

/** Removes one revision, or else the secret with all its revisions and grants. Gives whether it is gone. */
export async function removeSecret(
  session: Session,
  reference: string,
  options: StateOptions & ApplyOptions & { revision?: number },
): Promise<{ secret: Secret; isGone: boolean }> {
  const { revision } = options;
  const secret = await findUserSecret(session, reference, options);
  const numbers = (await revisionsOf(session.kube, secret)).map(revisionOf);
  const subject = `revision ${revision} of secret ${JSON.stringify(nameOf(secret))}`;
  if (revision !== undefined && !numbers.includes(revision)) throw new Error(`${subject} not found`);
  const isGone = revision === undefined || numbers.length === 1;
  if (isGone) await removeWhole(session, secret, options);
  else if (revision === revisionOf(secret))
    throw new Error(`cannot remove ${subject}: it is the present content, so update the secret first`);
  else await dropRevisions(session.kube, secret, (number) => number === revision);
  return { secret, isGone };
}
