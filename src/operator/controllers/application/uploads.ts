/** What `hookline` has stored in a model's namespace for a spec: a charm, its edits, or its resources' files. */
import { readFile } from 'node:fs/promises';
import type { Application } from '../../../api/application.ts';
import { sha256 } from '../../../api/digest.ts';
import { labels, uploadLabel, uploadPartName } from '../../../api/names.ts';
import { messageOf } from '../../../api/text.ts';
import { Refusal } from '../../../api/verdict.ts';
import { refuseInline } from '../../../charm/sources/policy.ts';
import { secrets } from '../../../kube/resources.ts';
import { applicationKey, storedFiles } from '../../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../../protocol/job.ts';
import { type Fetched, uploadedFiles } from '../../../workload/spec/resources.ts';
import { keptUpload } from '../../../workload/spec/revisions.ts';
import type { Operator } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import type { Unstored } from '../../state/value-store.ts';

/** The longest wait between two looks for an upload. It is short, since their Secrets are not watched. */
export const uploadBackoffMs = 4000;

/** The key of the background work that loads an application's files. */
export const filesKey = (application: string): string => `${application} files`;

export async function uploadedBytes(op: Operator, namespace: string, name: string, digest: string): Promise<Buffer> {
  const app = op.ledgers.named(namespace, name);
  const kept = app && keptUpload(app, digest);
  if (kept && op.values.has(applicationKey(app), kept)) return op.values.bytes(applicationKey(app), kept);
  const stored = await op.kube.list(secrets, { namespace, labelSelector: `${labels.upload}=${uploadLabel(digest)}` });
  const parts = stored.map((_, part) => stored.find(({ metadata }) => metadata.name === uploadPartName(digest, part)));
  const bytes = Buffer.concat(parts.map((secret) => Buffer.from(secret?.data?.part ?? '', 'base64')));
  if (sha256(bytes) === digest) return bytes;
  throw new Error(`no whole upload ${digest} is in this namespace: store it with \`hookline deploy\``);
}

/** Loads one file at a time, and leaves each on disk, since its spec may be refused for long. */
async function fetchFiles(op: Operator, { metadata }: Application, files: [string, string][]): Promise<Unstored[]> {
  const { namespace = '', name } = metadata;
  const fetched: Unstored[] = [];
  for (const [what, digest] of files) {
    const load = () => uploadedBytes(op, namespace, name, digest);
    const bytes = await load().catch((cause: unknown) => {
      throw new Error(`${what}: ${messageOf(cause)}`, { cause });
    });
    await op.charms.put(digest, async () => bytes, namespace);
    const read = async () => readFile(await op.charms.put(digest, load, namespace));
    fetched.push({ value: { digest, bytes: bytes.length }, read });
  }
  return fetched;
}

export interface LoadedFiles {
  values: Value[];
  /** Those of them that the accepted revision does not have already. */
  unstored: Unstored[];
}

/** Returns the spec's uploaded files, or starts loading them in the background and throws a Refusal meanwhile. */
export async function loadFiles(op: Operator, object: Application, fetched: Fetched): Promise<LoadedFiles> {
  const { namespace = '', name } = object.metadata;
  const key = keyOf(namespace, name);
  const app = op.ledgers.named(namespace, name);
  const accepted = app?.revisions[app.accepted.revision];
  const known = accepted ? [...storedFiles(accepted), ...(accepted.edits ? [accepted.edits] : [])] : [];
  const wanted = uploadedFiles(object.spec, fetched).filter(
    ([, digest]) => !known.some((one) => one.digest === digest),
  );
  const [first] = wanted;
  if (!first) {
    op.downloads.forget(filesKey(key));
    return { values: known, unstored: [] };
  }

  const forbidden = refuseInline('upload', op.settings.sources.allow);
  if (forbidden) throw new Refusal('InvalidResource', `${first[0]}: ${forbidden}`);
  const progress = await op.downloads.run(
    filesKey(key),
    JSON.stringify(wanted),
    () => fetchFiles(op, object, wanted),
    () => op.queues.applications.add(key),
    uploadBackoffMs,
  );
  if ('running' in progress) throw new Refusal('CharmLoading', `loading its ${first[0]}`, 'waiting');
  if ('error' in progress)
    throw new Refusal('CharmUnavailable', messageOf(progress.error), 'waiting', progress.retryAt);
  return { values: [...known, ...progress.value.map(({ value }) => value)], unstored: progress.value };
}
