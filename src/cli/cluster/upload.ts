/** A local charm or file, and the Secrets that carry it into a cluster. */
import { mkdtempDisposable, readFile, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Application, ApplicationSpec } from '../../api/application.ts';
import { sha256 } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { apiVersion, labels, uploadLabel, uploadPartName } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { packFolder } from '../../charm/archive.ts';
import type { Charm } from '../../charm/charm.ts';
import { formatBytes } from '../../charm/limits.ts';
import { readCharm } from '../../charm/read.ts';
import { isConflict } from '../../kube/errors.ts';
import { applications, secrets } from '../../kube/resources.ts';
import { fewAtOnce } from '../../kube/together.ts';
import { type Applied, type ApplyOptions, type Change, confirm, write } from './change.ts';
import { type Session, stepReporter } from './session.ts';
import { Interrupted } from './waiting.ts';

/** Uploads are limited because etcd holds each twice: as these Secrets, and as the operator's copy. */
const uploadLimit = 128 * 1024 ** 2;
const partBytes = 900 * 1024;

export interface Upload {
  /** What to call it in a message. */
  name: string;
  bytes: Buffer;
  digest: string;
}

export interface LocalCharm extends Upload {
  charm: Charm;
}

export async function readPacked(bytes: Buffer): Promise<LocalCharm> {
  await using dir = await mkdtempDisposable(join(tmpdir(), 'hookline-'));
  const file = join(dir.path, 'local.charm');
  await writeFile(file, bytes);
  const charm = await readCharm(file);
  return { name: charm.name, charm, bytes, digest: sha256(bytes) };
}

export function checkUploadSize(bytes: number, otherSources: string): void {
  if (bytes <= uploadLimit) return;
  throw new Error(`it is over the upload limit of ${formatBytes(uploadLimit)}; serve it by ${otherSources} instead`);
}

/** A `.charm`, or a folder that holds an unpacked one. */
export async function readLocalCharm(path: string): Promise<LocalCharm> {
  try {
    const found = await stat(path, { throwIfNoEntry: false });
    if (!found) throw new Error('there is no such file or folder');
    checkUploadSize(found.size, 'url or oci');
    const bytes = found.isDirectory() ? await packFolder(path) : await readFile(path);
    checkUploadSize(bytes.length, 'url or oci');
    return await readPacked(bytes);
  } catch (cause) {
    throw new Error(`cannot read charm ${path}: ${messageOf(cause)}`, { cause });
  }
}

export function uploadParts({ bytes, digest }: Upload, namespace: string): Secret[] {
  return Array.from({ length: Math.ceil(bytes.length / partBytes) }, (_, part) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: uploadPartName(digest, part), namespace, labels: { [labels.upload]: uploadLabel(digest) } },
    type: 'hookline.dev/charm',
    immutable: true,
    data: { part: bytes.subarray(part * partBytes, (part + 1) * partBytes).toString('base64') },
  }));
}

/** Undefined unless the parts make the whole upload. */
export async function joinUpload(
  digest: string,
  get: (name: string) => Promise<Secret | undefined>,
): Promise<Buffer | undefined> {
  const parts: Buffer[] = [];
  for (;;) {
    const part = await get(uploadPartName(digest, parts.length));
    if (!part) break;
    parts.push(Buffer.from(part.data?.part ?? '', 'base64'));
  }
  const bytes = Buffer.concat(parts);
  return sha256(bytes) === digest ? bytes : undefined;
}

/** Creates one of an upload's Secrets, or reuses the one that an earlier try left. */
function storePart({ kube }: Session, part: Secret): Promise<Secret> {
  return kube.create(secrets, part).catch(async (error: unknown) => {
    if (!isConflict(error)) throw error;
    // Drop its owners, or deleting one would garbage-collect it. `settleUpload` sets them again.
    const kept = await kube.patch(secrets, part.metadata, { metadata: { ownerReferences: null } });
    if (kept?.metadata.deletionTimestamp)
      throw new Error(`cannot upload: Secret ${part.metadata.name}, of an earlier upload, is being deleted; try again`);
    return kept ?? kube.create(secrets, part);
  });
}

/** The first part owns the rest, so that only it must be patched later. A patch costs twice what a create does. */
async function storeUpload(session: Session, upload: Upload, signal: AbortSignal): Promise<void> {
  const [first, ...rest] = uploadParts(upload, session.namespace);
  if (!first) return;
  const tell = stepReporter(session);
  const { name, uid = '' } = (await storePart(session, first)).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Secret', name, uid }];
  await fewAtOnce(rest, async (part, index) => {
    if (signal.aborted) return;
    tell(`uploading ${upload.name}: ${Math.floor((index * 4) / rest.length) * 25}%`);
    await storePart(session, { ...part, metadata: { ...part.metadata, ownerReferences } });
  });
  if (signal.aborted) throw new Interrupted('stopped the upload; nothing has changed');
}

const digestsIn = ({ charm, resources = {} }: ApplicationSpec): string[] =>
  [charm, charm.edits, ...Object.values(resources)].flatMap((source) => source?.upload?.toLowerCase() ?? []);

/** Makes the Applications that use an upload its owners, so that it is deleted with the last. Deletes an unused one. */
async function settleUpload({ kube, namespace }: Session, digest: string): Promise<void> {
  const uses = ({ spec }: Application) => digestsIn(spec).includes(digest);
  const users = (await kube.list(applications, { namespace })).filter(uses);
  const ownerReferences = users.map(({ metadata: { name, uid } }) => ({ apiVersion, kind: 'Application', name, uid }));
  const labelSelector = `${labels.upload}=${uploadLabel(digest)}`;
  for (const { metadata } of await kube.list(secrets, { namespace, labelSelector, metadataOnly: true })) {
    // A Secret that was applied from a manifest is left for its author to delete.
    if (metadata.managedFields?.some(({ manager }) => manager !== 'hookline-cli')) continue;
    if (users.length === 0) await kube.remove(secrets, metadata);
    else if (metadata.ownerReferences?.[0]?.kind !== 'Secret')
      await kube.patch(secrets, metadata, { metadata: { ownerReferences } });
  }
}

/** Stores the uploads that a change needs, and makes it. Whatever comes of that, leaves no upload that no spec names. */
export async function withUploads(
  session: Session,
  uploads: Upload[],
  change: Change<Application>,
  options: ApplyOptions,
): Promise<Applied<Application>> {
  const kept = digestsIn(change.after.spec as ApplicationSpec);
  const dropped = change.before ? digestsIn(change.before.spec).filter((digest) => !kept.includes(digest)) : [];
  const digests = new Set([...uploads.map(({ digest }) => digest), ...dropped]);
  try {
    const written = await session.interruptible(async (signal) => {
      for (const upload of uploads) await storeUpload(session, upload, signal);
      return write(session, change);
    });
    return await confirm(session, change, written, options);
  } finally {
    try {
      await session.interruptible(async () => {
        for (const digest of digests) await settleUpload(session, digest);
      });
    } catch (error) {
      session.onProgress({ kind: 'warning', message: `an unused upload may be left: ${messageOf(error)}` });
    }
  }
}
