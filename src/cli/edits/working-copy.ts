/** A folder that somebody is editing, as seen against the charm that was deployed. */
import { constants, existsSync, readFileSync } from 'node:fs';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sameJson, sha256 } from '../../api/digest.ts';
import { messageOf } from '../../api/text.ts';
import { fileMode } from '../../charm/archive.ts';
import { contentsOf, hasHooks, missingHooks } from '../../charm/contents.ts';
import { removedList } from '../../charm/edits.ts';
import { formatBytes } from '../../charm/limits.ts';
import { describingFiles, parseCharm } from '../../charm/read.ts';
import { isRecord, parseYaml } from '../../charm/yaml.ts';
import { writeZip, type ZipItem } from '../../charm/zip-writer.ts';
import type { LocalCharm, Upload } from '../cluster/upload.ts';
import {
  type Changes,
  changesBetween,
  FolderScanner,
  type Item,
  type Listing,
  listArchive,
  listingOf,
} from './listing.ts';

/** Each save stores all the edits anew. Beyond this, a refresh is cheaper. */
const mostEditedBytes = 8 * 1024 ** 2;

export type Reading =
  /** `upload` is undefined if the folder does not differ from the charm. */
  | { kind: 'edits'; upload: Upload | undefined; paths: string[] }
  /** Pods and the operator hold what has changed, so no edit of a pod's files would do. */
  | { kind: 'refresh'; why: string; digest: string }
  | { kind: 'unreadable'; why: string };

/** Whether two readings call for the same thing. */
export const identityOf = (reading: Reading): string =>
  reading.kind === 'edits' ? (reading.upload?.digest ?? '') : JSON.stringify(reading);

/** A source tree is what `charmcraft pack` starts from. It lacks `dispatch` and the virtual environment. */
export const isSourceTree = (dir: string): boolean =>
  existsSync(join(dir, 'charmcraft.yaml')) && !['dispatch', 'hooks'].some((name) => existsSync(join(dir, name)));

function textsOf(dir: string, names: string[]): Map<string, string> {
  const present = names.filter((name) => existsSync(join(dir, name)));
  return new Map(present.map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
}

export function charmNameIn(dir: string): string | undefined {
  const documents = [...textsOf(dir, ['metadata.yaml', 'charmcraft.yaml'])].map(([name, text]) =>
    parseYaml(name, text),
  );
  return documents.flatMap((one) => (isRecord(one) && typeof one.name === 'string' ? [one.name] : []))[0];
}

function zipItem(dir: string, { path, kind, executable = false, target = '' }: Item): ZipItem {
  if (kind === 'folder') return { path: `${path}/`, mode: constants.S_IFDIR | 0o755, data: Buffer.alloc(0) };
  if (kind === 'link') return { path, mode: constants.S_IFLNK | 0o777, data: Buffer.from(target) };
  return { path, mode: fileMode(executable), data: readFileSync(join(dir, path)) };
}

function packEdits(dir: string, { written, removed }: Changes): Upload {
  const list = { path: removedList, mode: fileMode(false), data: Buffer.from(JSON.stringify(removed)) };
  const bytes = writeZip([list, ...written.map((item) => zipItem(dir, item))]);
  return { name: 'the edits', bytes, digest: sha256(bytes) };
}

export class WorkingCopy {
  readonly base: LocalCharm;
  readonly isSource: boolean;
  readonly #dir: string;
  readonly #deployed: Listing;
  readonly #scanner: FolderScanner;

  private constructor(dir: string, base: LocalCharm, deployed: Listing) {
    this.base = base;
    this.isSource = isSourceTree(dir);
    this.#dir = dir;
    this.#deployed = deployed;
    this.#scanner = new FolderScanner(dir);
  }

  static async open(dir: string, base: LocalCharm): Promise<WorkingCopy> {
    await using scratch = await mkdtempDisposable(join(tmpdir(), 'hookline-'));
    await writeFile(join(scratch.path, 'charm'), base.bytes);
    return new WorkingCopy(dir, base, await listArchive(join(scratch.path, 'charm')));
  }

  /** Of a source tree, only the folders that packing copies as they are. */
  follows(name: string): boolean {
    if (!this.isSource) return true;
    return name !== 'venv' && this.#deployed.get(name)?.kind === 'folder' && existsSync(join(this.#dir, name));
  }

  /** What a source tree says of its charm. Only packing makes that into the charm's own files. */
  description(): string {
    return JSON.stringify([...textsOf(this.#dir, this.isSource ? ['charmcraft.yaml', ...describingFiles] : [])]);
  }

  read(): Reading {
    try {
      return this.#read();
    } catch (error) {
      return { kind: 'unreadable', why: messageOf(error) };
    }
  }

  #read(): Reading {
    const followed = new Set([...this.#deployed.keys()].filter((path) => !path.includes('/') && this.follows(path)));
    const unfollowed = [...this.#deployed.values()].filter(({ path }) => !followed.has(path.split('/')[0] ?? ''));
    const items = [...this.#scanner.scan((name) => this.follows(name)), ...unfollowed];
    if (!hasHooks(contentsOf(items))) throw missingHooks();
    const changes = changesBetween(this.#deployed, listingOf(items));
    const paths = [...new Set([...changes.written.map(({ path }) => path), ...changes.removed])];

    const refresh = (why: string): Reading => ({ kind: 'refresh', why, digest: sha256(JSON.stringify(changes)) });
    if (!this.isSource && !sameJson(parseCharm(textsOf(this.#dir, describingFiles)), this.base.charm))
      return refresh(
        `${paths.filter((path) => describingFiles.includes(path)).join(', ') || 'its metadata'} has changed`,
      );
    if (changes.written.reduce((sum, { size }) => sum + size, 0) > mostEditedBytes)
      return refresh(`the edits are over ${formatBytes(mostEditedBytes)}`);
    return { kind: 'edits', upload: paths.length > 0 ? packEdits(this.#dir, changes) : undefined, paths };
  }
}
