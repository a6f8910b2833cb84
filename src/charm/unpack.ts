/** The agent bundles this file, so it and its imports stay clear of the YAML and schema libraries. */
import { closeSync, lstatSync, mkdirSync, openSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type Contents, type Entry, follow, isEntryPoint } from './contents.ts';
import { withZip, type ZipEntry } from './zip-reader.ts';

/**
 * Unpacks into `dir`, replacing what is in the way and leaving the rest. Nothing is written until every path and link has
 * been checked, and nothing is ever written through a link, be it the archive's or one that was already there. `isWanted`
 * picks among the files and links.
 */
export async function unpackCharm(archivePath: string, dir: string, isWanted = (_path: string) => true): Promise<void> {
  await withZip(archivePath, async (contents) => {
    mkdirSync(dir, { recursive: true });
    for (const folder of contents.folders) {
      const path = join(dir, folder);
      if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) replacing(path, () => mkdirSync(path, 0o755));
    }
    const entryPoints = entryPointsOf(contents);
    for (const [path, entry] of contents.files) {
      if (isWanted(path)) await writeEntry(join(dir, path), entry, entryPoints.has(path));
    }
    for (const [link, target] of contents.links) {
      if (isWanted(link)) replacing(join(dir, link), (path) => symlinkSync(target, path));
    }
  });
}

/** The files that get run as hooks or actions, wherever links have put them. */
export function entryPointsOf({ files, links }: Contents<Entry>): Set<string> {
  const hookFolders = new Set(['hooks', 'actions'].map((folder) => follow(links, folder)));
  const paths = [...files.keys(), ...links.keys()];
  const named = paths.filter((path) => isEntryPoint(path) || hookFolders.has(posix.dirname(path)));
  return new Set(named.map((path) => follow(links, path)));
}

async function writeEntry(path: string, entry: ZipEntry, entryPoint: boolean): Promise<void> {
  const executable = entryPoint || entry.executable;
  const fd = replacing(path, () => openSync(path, 'wx', executable ? 0o755 : 0o644));
  try {
    for await (const chunk of entry.chunks()) {
      const isWholeFile = chunk.length === entry.size;
      writeFileSync(fd, executable && isWholeFile ? runnable(chunk, entryPoint) : chunk);
    }
  } finally {
    closeSync(fd);
  }
}

/**
 * Undoes what a Windows editor does to a script: the kernel cannot run one that starts with a byte-order mark, or whose
 * `#!` line ends in a carriage return. Scripts that work as they are keep every byte.
 */
function runnable(content: Buffer, entryPoint: boolean): Buffer {
  if (content.includes(0)) return content;
  const text = content.toString('latin1').replace(/^\xEF\xBB\xBF/, '');
  if (!entryPoint && !text.startsWith('#!')) return content;
  return Buffer.from(/^[^\n]*\r\n/.test(text) ? text.replaceAll('\r\n', '\n') : text, 'latin1');
}

function replacing<T>(path: string, create: (path: string) => T): T {
  try {
    return create(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    rmSync(path, { recursive: true });
    return create(path);
  }
}
