/**
 * Edits are a zip of the files that differ from a charm's, with a list of those that are gone. Each set of edits is
 * whole: it replaces the one before. The agent bundles this file.
 */
import { lstatSync, readdirSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cleanPath } from './contents.ts';
import { unpackCharm } from './unpack.ts';
import { contentOf, withZip } from './zip-reader.ts';

/** In the zip: the removed paths, as a JSON list. A removed folder stands for all that was in it. */
export const removedList = '.hookline-removed';

/** Where a folder may differ from its charm. */
export interface Touched {
  paths: string[];
  /** Those that the edits have files in. Most are the charm's own, and hold more. */
  folders: string[];
}

export interface EditRequest {
  dir: string;
  /** The zip of the edits. Without one, the folder goes back to its charm. */
  edits: string | undefined;
  before: Touched;
  /** Called before any change, so that a later request can finish one that was cut short. */
  intend(touched: Touched): void;
  /** Gives the path of the charm's own archive. It is needed only to put something back. */
  fetchCharm(): Promise<string>;
}

const readEdits = (edits: string) =>
  withZip(edits, async ({ files, links, folders }) => {
    const list = files.get(removedList);
    const listed: string[] = list ? JSON.parse((await contentOf(list)).toString()) : [];
    const written = [...files.keys(), ...links.keys()].filter((path) => path !== removedList);
    return { written, removed: listed.map(cleanPath).filter(Boolean), folders: [...folders] };
  });

/** Whether this is a folder that is reached through no link. */
const isOwnFolder = (dir: string, path: string): boolean =>
  path === '.' ||
  (isOwnFolder(dir, dirname(path)) && lstatSync(join(dir, path), { throwIfNoEntry: false })?.isDirectory() === true);

function remove(dir: string, path: string): void {
  const found = isOwnFolder(dir, dirname(path)) && lstatSync(join(dir, path), { throwIfNoEntry: false });
  if (!found) return;
  if (found.isDirectory()) rmSync(join(dir, path), { recursive: true });
  else unlinkSync(join(dir, path));
}

/** Python tells a stale compiled file only by its source's size and its time in whole seconds. */
function dropCompiled(dir: string, paths: string[]): void {
  for (const path of paths) if (path.endsWith('.py')) remove(dir, join(dirname(path), '__pycache__'));
}

const isWithin = (path: string, roots: Set<string>): boolean =>
  path !== '.' && (roots.has(path) || isWithin(dirname(path), roots));

async function putBack({ dir, fetchCharm }: EditRequest, stale: Touched): Promise<void> {
  if (stale.paths.length + stale.folders.length === 0) return;
  const charm = await fetchCharm();
  for (const path of stale.paths) remove(dir, path);
  for (const folder of stale.folders.toSorted().reverse()) {
    if (isOwnFolder(dir, folder) && readdirSync(join(dir, folder)).length === 0) rmdirSync(join(dir, folder));
  }
  const roots = new Set(stale.paths);
  await unpackCharm(charm, dir, (path) => isWithin(path, roots));
}

const except = (all: string[], others: string[]): string[] => [...new Set(all).difference(new Set(others))];

/** Makes the folder hold the charm with exactly these edits. What the charm has written there itself stays. */
export async function applyEdits(request: EditRequest): Promise<Touched> {
  const { dir, edits, before } = request;
  const { written, removed, folders } = edits ? await readEdits(edits) : { written: [], removed: [], folders: [] };
  const paths = [...written, ...removed];
  const stale = { paths: except(before.paths, paths), folders: except(before.folders, folders) };
  request.intend({ paths: [...paths, ...stale.paths], folders: [...folders, ...stale.folders] });

  dropCompiled(dir, [...paths, ...stale.paths]);
  await putBack(request, stale);
  for (const path of removed) remove(dir, path);
  if (edits) await unpackCharm(edits, dir, (path) => path !== removedList);
  return { paths, folders };
}
