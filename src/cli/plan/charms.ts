/** Gets the charm that each Application names, as the operator would, but from where the command runs. */
import type { Application } from '../../api/application.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { Refusal } from '../../api/verdict.ts';
import { packFiles } from '../../charm/archive.ts';
import { readCharm } from '../../charm/read.ts';
import type { CharmCache } from '../../charm/sources/cache.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import type { Value } from '../../protocol/job.ts';
import { isWithheld } from '../../views/disclosure/withheld.ts';
import {
  charmRefusal,
  downloadedCharm,
  type Fetched,
  requestFor,
  storedCharm,
  uploadedFiles,
} from '../../workload/spec/resources.ts';
import { keptUpload, revisionAtHand } from '../../workload/spec/revisions.ts';
import { credentialsFor } from '../cluster/sources.ts';
import { joinUpload, readPacked } from '../cluster/upload.ts';
import type { World } from './world.ts';

export interface CharmAndFiles {
  fetched: Fetched;
  /** The uploads among the spec's resources. */
  files: Value[];
}

export type Charms = Map<Application, CharmAndFiles | Refusal>;

export interface Suppliers {
  sources: CharmCache;
  /** Reads a Secret from the cluster, for a login or the parts of an upload that are not among the manifests. */
  storedSecret?(ref: { namespace?: string; name: string }): Promise<Secret | undefined>;
}

function uploadIn(world: World, namespace: string | undefined, digest: string, suppliers: Suppliers) {
  const part = async (name: string) =>
    world.get('Secret', { namespace, name }) ?? suppliers.storedSecret?.({ namespace, name });
  return joinUpload(digest.toLowerCase(), part);
}

function notAtHand(what: string): Refusal {
  const fix = 'add the Secrets that `hookline deploy --dry-run` prints';
  return new Refusal(
    'CharmNotChecked',
    `its uploaded ${what} is not at hand, so it was not checked: ${fix}`,
    'waiting',
  );
}

async function fetchCharm(
  world: World,
  { metadata, spec, status }: Application,
  suppliers: Suppliers,
): Promise<Fetched> {
  const { files, upload = '', secretName } = spec.charm;
  const { namespace } = metadata;
  const request = requestFor(spec, { running: status?.charm?.base });
  if (request) {
    const login = world.get('Secret', { namespace, name: secretName ?? '' });
    const readable = login && isWithheld(login) ? await suppliers.storedSecret?.(login.metadata) : login;
    const credentials = credentialsFor(request, readable);
    const resolved = await suppliers.sources.resolve(request, credentials);
    const charm = await readCharm(await suppliers.sources.fetch(resolved.pin, credentials));
    return downloadedCharm(spec, charm, resolved);
  }
  const bytes = files ? await packFiles(files) : await uploadIn(world, namespace, upload, suppliers);
  if (!bytes) throw notAtHand('charm');
  const { charm, digest } = await readPacked(bytes);
  return storedCharm(spec, charm, { digest, bytes: bytes.length });
}

async function findFiles(
  world: World,
  app: ApplicationLedger | undefined,
  { metadata, spec }: Application,
  fetched: Fetched,
  suppliers: Suppliers,
): Promise<Value[]> {
  const find = async ([what, digest]: [string, string]): Promise<Value> => {
    const kept = app && keptUpload(app, digest);
    if (kept) return kept;
    const bytes = await uploadIn(world, metadata.namespace, digest, suppliers);
    if (!bytes) throw notAtHand(what);
    return { digest, bytes: bytes.length };
  };
  return Promise.all(uploadedFiles(spec, fetched).map(find));
}

/**
 * Finds each Application's charm: in its ledger if the source is unchanged, or else by fetching it. Only the `changed`
 * Applications have theirs fetched.
 */
export async function loadCharms(world: World, ledgers: LedgerIndex, changed: Set<Application>, suppliers: Suppliers) {
  const charms: Charms = new Map();
  const load = async (object: Application) => {
    const app = ledgers.named(object.metadata.namespace ?? '', object.metadata.name);
    const known = revisionAtHand(app, object.spec);
    if (!known && !changed.has(object)) return;
    try {
      const fetched = known ?? (await fetchCharm(world, object, suppliers));
      charms.set(object, { fetched, files: await findFiles(world, app, object, fetched, suppliers) });
    } catch (error) {
      charms.set(object, charmRefusal(error));
    }
  };
  const waiting = world.all('Application').values();
  const worker = async () => {
    for (const object of waiting) await load(object);
  };
  await Promise.all(Array.from({ length: 4 }, worker));
  return charms;
}
