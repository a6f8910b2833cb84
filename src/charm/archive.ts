import { constants } from 'node:fs';
import { lstat, readdir, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { deflateSync } from 'fflate';
import { withoutBom } from '../api/text.ts';
import { CharmError } from './charm.ts';
import {
  checkTotals,
  cleanPath,
  contentsOf,
  type Entry,
  isEntryPoint,
  missingHooks,
  missingMetadata,
} from './contents.ts';
import { quote } from './quote.ts';
import { writeZip, type ZipItem } from './zip-writer.ts';

/** The same files always give the same bytes: sorted, undated and uncompressed. */
export async function packFiles(files: Record<string, string>): Promise<Buffer> {
  const items = new Map<string, ZipItem>();
  for (const [name, text] of Object.entries(files)) {
    const path = cleanPath(name);
    if (path === '' || name.endsWith('/')) throw new CharmError(`the path ${quote(name)} does not name a file`);
    if (items.has(path)) throw new CharmError(`the file ${quote(path)} is given twice; remove one`);
    items.set(path, {
      path,
      mode: fileMode(isEntryPoint(path) || withoutBom(text).startsWith('#!')),
      data: Buffer.from(text),
    });
  }
  const sorted = [...items.values()].sort(byPath);
  contentsOf(sorted.map(({ path, data }) => ({ path, kind: 'file', size: data.length })));
  return writeZip(sorted);
}

/** Like Git, this keeps links and whether a file is executable, and nothing that depends on the clock or the umask. */
export async function packFolder(dir: string): Promise<Buffer> {
  const names = await readdir(dir).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ENOENT' && cause.code !== 'ENOTDIR') throw cause;
    throw new CharmError(`cannot pack ${quote(dir)}: there is no such folder`, { cause });
  });
  if (!names.includes('metadata.yaml')) throw missingMetadata(names.includes('charmcraft.yaml'));
  // Check this before walking the folder. In a source tree, the walk could fail on a virtual environment and blame
  // that.
  if (!names.includes('dispatch') && !names.includes('hooks')) throw missingHooks();

  const entries: Entry[] = [];
  for await (const entry of walk(dir, '')) checkTotals(entries.push(entry), entry.size);
  contentsOf(entries);
  const items: ZipItem[] = [];
  for (const entry of entries.sort(byPath)) items.push(await itemFor(dir, entry));
  return writeZip(items);
}

async function* walk(root: string, prefix: string): AsyncGenerator<Entry> {
  for (const name of await readdir(join(root, prefix))) {
    if (name === '.git') continue;
    const path = prefix + name;
    const stats = await lstat(join(root, path));
    if (stats.isSymbolicLink()) {
      yield { path, kind: 'link', size: 0, target: await readlink(join(root, path)) };
    } else if (stats.isFile()) {
      yield { path, kind: 'file', size: stats.size, executable: (stats.mode & 0o111) !== 0 };
    } else if (stats.isDirectory()) {
      yield { path, kind: 'folder', size: 0 };
      yield* walk(root, `${path}/`);
    }
  }
}

async function itemFor(root: string, { path, kind, executable = false, target = '' }: Entry): Promise<ZipItem> {
  if (kind === 'folder') return { path: `${path}/`, mode: constants.S_IFDIR | 0o755, data: Buffer.alloc(0) };
  if (kind === 'link') return { path, mode: constants.S_IFLNK | 0o777, data: Buffer.from(target) };
  const data = await readFile(join(root, path));
  // Not node:zlib, whose output differs between Node releases and between processors.
  return { path, mode: fileMode(executable), data, deflated: deflateSync(data) };
}

export const fileMode = (executable: boolean): number => constants.S_IFREG | (executable ? 0o755 : 0o644);

const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);
