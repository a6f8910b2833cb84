/** What a charm's folder or archive holds, and how two such listings differ. */
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../../api/digest.ts';
import { checkTotals, contentsOf, type Entry } from '../../charm/contents.ts';
import { entryPointsOf } from '../../charm/unpack.ts';
import { contentOf, withZip } from '../../charm/zip-reader.ts';

export interface Item extends Entry {
  /** Of a file's content. */
  digest?: string;
}

/** By path. */
export type Listing = Map<string, Item>;

/** The names of what editors and tools leave beside the code. */
const litter = [
  /^(\.git|\.idea|\.vscode|\.tox|\.venv|\.(mypy|pytest|ruff)_cache|__pycache__|\.DS_Store)$/,
  // Vim's swap files, and the file with which it tests whether it may write.
  /^(\..+\.sw[a-px]|4913)$/,
  // Emacs's locks and automatic saves.
  /^(\.#.+|#.+#)$/,
  /(~|\.tmp|\.kate-swp|___jb_(tmp|old)___)$|^\.goutputstream-/,
];

/** The agent writes these at the top of a charm's folder. */
const agentsFiles = /^(revision|\.juju-charm|\.hookline-.*)$/;

export const isIgnored = (path: string): boolean =>
  agentsFiles.test(path) || path.split('/').some((name) => litter.some((pattern) => pattern.test(name)));

/** Checks the items as a charm's, and marks as executable what unpacking would make so. */
export function listingOf(items: Item[]): Listing {
  const entryPoints = entryPointsOf(contentsOf(items));
  const marked = (item: Item) =>
    item.kind === 'file' ? { ...item, executable: item.executable || entryPoints.has(item.path) } : item;
  return new Map(items.map((item) => [item.path, marked(item)]));
}

export const listArchive = (archive: string): Promise<Listing> =>
  withZip(archive, async ({ folders, files, links }) => {
    const items: Item[] = [...folders].map((path) => ({ path, kind: 'folder', size: 0 }));
    for (const [path, target] of links) items.push({ path, kind: 'link', size: 0, target });
    for (const [path, file] of files) {
      const { size, executable } = file;
      items.push({ path, kind: 'file', size, executable, digest: sha256(await contentOf(file)) });
    }
    return listingOf(items.filter(({ path }) => !isIgnored(path)));
  });

/** Two writes within this time may leave a file with the same times, on the coarsest file systems. */
const timeGrainMs = 2000;

/** Lists a folder again and again. It reads only the files that have changed, as a virtual environment has thousands. */
export class FolderScanner {
  readonly #dir: string;
  readonly #known = new Map<string, { stamp: string; digest: string }>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Everything in and beneath the top-level names that `isWanted`. */
  scan(isWanted: (name: string) => boolean): Item[] {
    const items: Item[] = [];
    let bytes = 0;
    const visit = (path: string): void => {
      if (isIgnored(path)) return;
      const stats = lstatSync(join(this.#dir, path));
      bytes += stats.size;
      checkTotals(items.length, bytes);
      if (stats.isFile()) items.push(this.#file(path, stats));
      if (stats.isSymbolicLink())
        items.push({ path, kind: 'link', size: 0, target: readlinkSync(join(this.#dir, path)) });
      if (!stats.isDirectory()) return;
      items.push({ path, kind: 'folder', size: 0 });
      for (const name of readdirSync(join(this.#dir, path)).sort()) visit(`${path}/${name}`);
    };
    for (const name of readdirSync(this.#dir).filter(isWanted).sort()) visit(name);
    return items;
  }

  #file(path: string, { ino, size, ctimeMs, mode }: Stats): Item {
    const stamp = `${ino} ${size} ${ctimeMs}`;
    const known = this.#known.get(path);
    const digest = known?.stamp === stamp ? known.digest : sha256(readFileSync(join(this.#dir, path)));
    if (Date.now() - ctimeMs > timeGrainMs) this.#known.set(path, { stamp, digest });
    return { path, kind: 'file', size, executable: (mode & 0o111) !== 0, digest };
  }
}

export interface Changes {
  written: Item[];
  /** Without what was beneath another of them. A path that has become another kind of thing is removed and written. */
  removed: string[];
}

const isSame = (a: Item | undefined, b: Item): boolean =>
  a?.kind === b.kind && a.digest === b.digest && a.target === b.target && a.executable === b.executable;

export function changesBetween(before: Listing, after: Listing): Changes {
  const isGone = (path: string) => before.get(path)?.kind !== after.get(path)?.kind;
  return {
    written: [...after.values()].filter((item) => !isSame(before.get(item.path), item)),
    removed: [...before.keys()].filter((path) => isGone(path) && !isGone(dirname(path))).sort(),
  };
}
