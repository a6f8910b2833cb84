/** From a spec's charm source to a charm that has been fetched and read. */
import { readFile } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import type { Application } from '../../../api/application.ts';
import { sha256 } from '../../../api/digest.ts';
import { Refusal } from '../../../api/verdict.ts';
import { packFiles } from '../../../charm/archive.ts';
import { type Charm, CharmError } from '../../../charm/charm.ts';
import { readCharm } from '../../../charm/read.ts';
import { refuseInline } from '../../../charm/sources/policy.ts';
import type { Value } from '../../../protocol/job.ts';
import {
  charmRefusal,
  downloadedCharm,
  type Fetched,
  requestFor,
  sourceOf,
  storedCharm,
} from '../../../workload/spec/resources.ts';
import { revisionAtHand } from '../../../workload/spec/revisions.ts';
import { basePreference } from '../../../workload/spec/succession.ts';
import type { Operator } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { credentialsIn } from '../../state/readable-secrets.ts';
import type { Unstored } from '../../state/value-store.ts';
import { uploadBackoffMs, uploadedBytes } from './uploads.ts';

export interface Loaded {
  revision: Fetched;
  /** An archive that the operator has yet to store. It waits on disk, since its spec may be refused for long. */
  unstored?: Unstored;
}

/** The longest wait between two tries. It is long for a download, to spare a remote server. */
const longestBackoffMs = { upload: uploadBackoffMs, download: 300_000 };

const recentCharms = new LRUCache<string, Charm>({ max: 16 });

/** Reads a charm through a cache. Many applications run the same charm, and reading one checks every file in it. */
async function charmIn(archivePath: string, digest: string): Promise<Charm> {
  const charm = recentCharms.get(digest) ?? (await readCharm(archivePath));
  recentCharms.set(digest, charm);
  return charm;
}

async function putOnDisk(op: Operator, bytes: Buffer, namespace: string): Promise<{ stored: Value; path: string }> {
  const stored = { digest: sha256(bytes), bytes: bytes.length };
  return { stored, path: await op.charms.put(stored.digest, async () => bytes, namespace) };
}

async function fetchCharm(op: Operator, { metadata: { namespace = '', name }, spec }: Application): Promise<Loaded> {
  const { files, upload = '', secretName } = spec.charm;
  const request = requestFor(spec, basePreference(op.ledgers.named(namespace, name), op.images));
  if (request) {
    const credentials = credentialsIn(op, namespace, secretName);
    const resolved = await op.charms.resolve(request, credentials);
    const charm = await charmIn(await op.charms.fetch(resolved.pin, credentials), resolved.pin.sha256);
    return { revision: downloadedCharm(spec, charm, resolved) };
  }
  const forbidden = refuseInline(files ? 'files' : 'upload', op.settings.sources.allow);
  if (forbidden) throw new CharmError(forbidden);
  const load = () => (files ? packFiles(files) : uploadedBytes(op, namespace, name, upload.toLowerCase()));
  const { stored, path } = await putOnDisk(op, await load(), namespace);
  const read = async () => readFile(await op.charms.put(stored.digest, load, namespace));
  return { revision: storedCharm(spec, await charmIn(path, stored.digest), stored), unstored: { value: stored, read } };
}

/**
 * Returns the spec's charm, or starts fetching it in the background. Throws a Refusal while it loads, or if it cannot
 * be had.
 */
export async function loadCharm(op: Operator, object: Application): Promise<Loaded> {
  const { namespace = '', name } = object.metadata;
  const key = keyOf(namespace, name);
  const source = sourceOf(object.spec);
  const known = revisionAtHand(op.ledgers.named(namespace, name), object.spec);
  if (known) {
    op.downloads.forget(key);
    return { revision: known };
  }

  const { secretName } = object.spec.charm;
  const credentials =
    secretName && op.cluster.readableSecrets.get({ namespace, name: secretName })?.metadata.resourceVersion;
  const progress = await op.downloads.run(
    key,
    `${source} ${credentials}`,
    () => fetchCharm(op, object),
    () => op.queues.applications.add(key),
    longestBackoffMs[object.spec.charm.upload ? 'upload' : 'download'],
  );
  if ('value' in progress) return progress.value;
  if ('running' in progress) throw new Refusal('CharmLoading', 'loading its charm', 'waiting');
  throw charmRefusal(progress.error, progress.retryAt);
}
