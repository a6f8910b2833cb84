/** What a pod fetches from the operator and keeps on disk: its charm, its resources, and large values. */
import { createHash, randomUUID } from 'node:crypto';
import {
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../api/text.ts';
import type { Job, Snapshot, Value } from '../protocol/job.ts';
import type { Copies } from './copies.ts';
import { type OperatorClient, Refusal, type RequestOptions } from './operator-client.ts';
import type { Pod } from './pod.ts';

/** The operator may have to fetch a charm or a resource itself before it can answer. */
const slowSourceMs = 120_000;

/** Writes a file in place of whatever the archive has there, which may be a link or a folder. */
function replaceFile(path: string, text: string): void {
  rmSync(path, { recursive: true, force: true });
  writeFileSync(path, text);
}

/**
 * Gives the Python files one date in every pod, since bytecode is valid only for a source of the date that it names.
 * A file that is changed later has another, so no pod runs what was compiled from another's changes.
 */
function dateSources(dir: string): void {
  const date = new Date('2020-01-01T00:00:00Z');
  for (const entry of readdirSync(dir, { recursive: true, withFileTypes: true })) {
    if (entry.isFile() && entry.name.endsWith('.py')) utimesSync(join(entry.parentPath, entry.name), date, date);
  }
}

/** For a download that belongs to no job, so that nothing cuts it short. */
const unending = (): AbortSignal => new AbortController().signal;

/** A download that is deleted when its scope ends. */
export interface Borrowed extends Disposable {
  path: string;
}

export class Downloads {
  readonly #pod: Pod;
  readonly #operator: OperatorClient;
  readonly #copies: Copies;
  readonly #valuesDir: string;
  readonly #partialDir: string;

  constructor(pod: Pod, operator: OperatorClient, copies: Copies) {
    this.#pod = pod;
    this.#operator = operator;
    this.#copies = copies;
    this.#valuesDir = join(pod.stateDir, 'values');
    this.#partialDir = join(pod.stateDir, 'partial');
    rmSync(this.#partialDir, { recursive: true, force: true });
    for (const dir of [this.#valuesDir, this.#partialDir]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  }

  /** The directory appears whole or not at all, so its presence means that this pod has its charm. */
  async ensureCharm({ sha256, revision, url }: Job['charm'], signal = unending()): Promise<void> {
    if (existsSync(this.#pod.charmDir)) return;
    const archive = join(this.#partialDir, 'charm.zip');
    const unpacked = join(this.#partialDir, 'charm');
    try {
      const [{ unpackCharm }] = await Promise.all([
        import('../charm/unpack.ts'),
        this.#download('/v1/charm', sha256, archive, { silenceMs: slowSourceMs, signal }),
      ]);
      mkdirSync(unpacked);
      await unpackCharm(archive, unpacked);
      if (existsSync(join(unpacked, 'venv'))) dateSources(unpacked);
      replaceFile(join(unpacked, 'revision'), String(revision));
      if (url) replaceFile(join(unpacked, '.juju-charm'), `${url}\n`);
      this.#copies.keep(archive, sha256);
      renameSync(unpacked, this.#pod.charmDir);
    } catch (error) {
      throw new Error(`cannot install the charm: ${messageOf(error)}`, { cause: error });
    } finally {
      for (const path of [archive, unpacked]) rmSync(path, { recursive: true, force: true });
    }
  }

  archive({ sha256 }: Job['charm']): Promise<Borrowed> {
    return this.#borrow('/v1/charm', sha256);
  }

  /** A hook can do without it, so it is not waited for long. */
  bytecode(sha256: string): Promise<Borrowed> {
    return this.#borrow('/v1/bytecode', sha256, { final: [404], signal: AbortSignal.timeout(10_000) });
  }

  /** Undefined if they are no longer the pod's. */
  edits(sha256: string): Promise<Borrowed | undefined> {
    return this.#borrow(`/v1/values/${sha256}`, sha256, { final: [404] }).catch((error: unknown) => {
      if (error instanceof Refusal && error.status === 404) return undefined;
      throw error;
    });
  }

  /** Makes the disk hold exactly the large values of this snapshot. False if one is gone, so the job is stale. */
  async ensureValues(snapshot: Snapshot, signal: AbortSignal): Promise<boolean> {
    const bags = snapshot.relations.flatMap((relation) => Object.values(relation.bags));
    const large = [snapshot.state, snapshot.leaderSettings, ...bags].filter((value) => value.text === undefined);
    const missing = new Set(large.map((value) => value.digest));
    for (const digest of readdirSync(this.#valuesDir)) {
      if (!missing.delete(digest)) rmSync(join(this.#valuesDir, digest));
    }
    try {
      for (const digest of missing) {
        const options = { silenceMs: 20_000, signal, final: [404] };
        await this.#download(`/v1/values/${digest}`, digest, join(this.#valuesDir, digest), options);
      }
      return true;
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return false;
      throw new Error(`cannot fetch the hook's data: ${messageOf(error)}`, { cause: error });
    }
  }

  readValue(value: Value): string {
    return value.text ?? readFileSync(join(this.#valuesDir, value.digest), 'utf8');
  }

  async resource(
    name: string,
    { filename, sha256 }: Snapshot['resources'][string],
    signal: AbortSignal,
  ): Promise<string> {
    const path = join(this.#pod.resourcesDir, basename(name), basename(filename));
    const record = join(this.#pod.stateDir, `resource-${basename(name)}.sha256`);
    if (existsSync(path) && existsSync(record) && readFileSync(record, 'utf8') === sha256) return path;
    mkdirSync(dirname(path), { recursive: true });
    const options = { signal, final: [404] };
    using download = await this.#borrow(`/v1/resources/${encodeURIComponent(name)}`, sha256, options);
    // The charm gets a file of its own, which it may change or move. Hooks may ask at once, so it appears whole.
    using own = this.#scratch();
    await copyFile(download.path, own.path, constants.COPYFILE_FICLONE);
    renameSync(own.path, path);
    this.#copies.keep(download.path, sha256);
    writeFileSync(record, sha256);
    return path;
  }

  #scratch(): Borrowed {
    const path = join(this.#partialDir, randomUUID());
    return { path, [Symbol.dispose]: () => rmSync(path, { force: true }) };
  }

  async #borrow(url: string, sha256: string, options: Partial<RequestOptions> = {}): Promise<Borrowed> {
    const file = this.#scratch();
    await this.#download(url, sha256, file.path, { silenceMs: slowSourceMs, signal: unending(), ...options });
    return file;
  }

  async #download(url: string, sha256: string, path: string, options: RequestOptions): Promise<void> {
    const partial = join(this.#partialDir, randomUUID());
    try {
      const found = await this.#operator.get(url, options, async (body) => {
        const hash = createHash('sha256');
        async function* hashed() {
          for await (const chunk of body) {
            hash.update(chunk);
            yield chunk;
          }
        }
        await writeFile(partial, hashed());
        return hash.digest('hex');
      });
      if (found !== sha256) throw new Error(`its SHA-256 is ${found}, not ${sha256}`);
      renameSync(partial, path);
    } finally {
      rmSync(partial, { force: true });
    }
  }
}
