/**
 * Decides, from a list of entries alone, what an archive unpacks to and whether that is safe. Packing, reading and
 * unpacking all go through here, so they agree on what a charm holds and on what is refused.
 */
import { posix } from 'node:path';
import { CharmError } from './charm.ts';
import { charmLimits, formatBytes } from './limits.ts';
import { quote } from './quote.ts';

export interface Entry {
  path: string;
  kind: 'file' | 'folder' | 'link';
  size: number;
  executable?: boolean;
  /** Where a link points. */
  target?: string;
}

export interface Contents<E extends Entry> {
  /** Parents come before their children. */
  folders: ReadonlySet<string>;
  files: ReadonlyMap<string, E>;
  /** Each link's target. No file, folder or link lies beneath a link. */
  links: ReadonlyMap<string, string>;
}

/** A virtual environment links to the system's Python. Nothing else outside the charm has a reason to be linked. */
const systemPath = /^\/(usr|bin)(\/(?!\.\.(\/|$))[^/]+)+$/;
const maxLinkSteps = 256;
const macLitter = /^__MACOSX(\/|$)|(^|\/)\.DS_Store$/;

export function isEntryPoint(path: string): boolean {
  return /^(dispatch|src\/charm\.py|(hooks|actions)\/[^/]+)$/.test(path);
}

export function checkTotals(entries: number, bytes: number): void {
  if (entries > charmLimits.entries) {
    throw new CharmError(`the charm holds more than the limit of ${charmLimits.entries} files and folders`);
  }
  if (bytes > charmLimits.unpacked) {
    throw new CharmError(`the charm unpacks to more than the limit of ${formatBytes(charmLimits.unpacked)}`);
  }
}

export function checkLinkCount(links: number): void {
  if (links > charmLimits.links)
    throw new CharmError(`the charm holds more than the limit of ${charmLimits.links} links`);
}

export function missingMetadata(hasCharmcraftYaml: boolean): CharmError {
  return new CharmError(
    hasCharmcraftYaml
      ? 'this is the source of a charm, with charmcraft.yaml but no metadata.yaml: pack it first with `charmcraft pack`'
      : 'the charm has no metadata.yaml at its top level',
  );
}

/** Whether any hook would run. A README or a `.gitkeep` in `hooks` is no hook. */
export function hasHooks({ files, links }: Omit<Contents<Entry>, 'folders'>): boolean {
  const folder = follow(links, 'hooks');
  const isHook = (path: string) => posix.dirname(path) === folder && /^[a-z][a-z0-9_-]*$/.test(posix.basename(path));
  return [...files.keys(), ...links.keys()].some((path) => path === 'dispatch' || isHook(path));
}

export function missingHooks(): CharmError {
  return new CharmError(
    'the charm has no dispatch and no hooks, so it would run nothing: if it is source, pack it first with `charmcraft pack`',
  );
}

/** The path without `./` or doubled slashes, and with Windows' backslashes read as slashes. */
export function cleanPath(path: string): string {
  const segments = path.split(/[/\\]/).filter((segment) => segment !== '' && segment !== '.');
  if (/^([/\\]|[a-z]:[/\\])/i.test(path) || segments.includes('..')) {
    throw new CharmError(`the path ${quote(path)} escapes the charm's folder; paths must be relative, with no ".."`);
  }
  const tooLong = Buffer.byteLength(path) > charmLimits.path || segments.some((name) => Buffer.byteLength(name) > 255);
  if (tooLong)
    throw new CharmError(`the path ${quote(path)} is too long: the limit is ${charmLimits.path} bytes, 255 a name`);
  if (path.includes('\0')) throw new CharmError(`the path ${quote(path)} holds a NUL character`);
  return segments.join('/');
}

export function contentsOf<E extends Entry>(entries: readonly E[]): Contents<E> {
  const bytes = entries.reduce((sum, entry) => sum + entry.size, 0);
  checkTotals(entries.length, bytes);
  const cleaned = entries.map((entry) => [cleanPath(entry.path), entry] as const);
  // As with unzip, the last entry of a name wins.
  const byPath = new Map(cleaned.filter(([path]) => path !== '' && !macLitter.test(path)));
  const wrapper = wrappingFolder([...byPath].filter(([, { kind }]) => kind !== 'folder').map(([path]) => path));

  const contents = { folders: new Set<string>(), files: new Map<string, E>(), links: new Map<string, string>() };
  for (const [fullPath, entry] of byPath) {
    if (!fullPath.startsWith(wrapper)) continue;
    const path = fullPath.slice(wrapper.length);
    addFolder(contents.folders, entry.kind === 'folder' ? path : posix.dirname(path));
    if (entry.kind === 'file') contents.files.set(path, entry);
    if (entry.kind === 'link') contents.links.set(path, entry.target ?? '');
    checkTotals(contents.folders.size + contents.files.size + contents.links.size, bytes);
  }

  checkLinkCount(contents.links.size);
  for (const folder of contents.folders) {
    if (contents.links.has(folder))
      throw new CharmError(
        `the charm has entries beneath the link ${quote(folder)}, by which they could escape its folder`,
      );
    if (contents.files.has(folder))
      throw new CharmError(`the charm has both a file and a folder named ${quote(folder)}`);
  }
  for (const link of contents.links.keys()) follow(contents.links, link);
  return contents;
}

/**
 * Where a path leads once every link on the way is followed as the kernel would: a path in the charm, or an absolute
 * one to a system file. Throws if it leads anywhere else.
 */
export function follow(links: ReadonlyMap<string, string>, path: string): string {
  if (links.size === 0) return path;
  const refuse = (fault: string) => new CharmError(`the link ${quote(path)} ${fault}`);
  const escapes =
    "escapes the charm's folder; links may point inside the charm, or straight to a path under /usr or /bin";
  const reached: string[] = [];
  const ahead = path.split('/');
  const maxSteps = ahead.length + maxLinkSteps;
  for (let step = 0; ahead.length > 0; step++) {
    if (step > maxSteps) throw refuse('is part of a loop, or of too long a chain');
    const segment = ahead.shift();
    if (!segment || segment === '.') continue;
    if (segment === '..') {
      if (reached.pop() === undefined) throw refuse(escapes);
      continue;
    }
    const target = links.get([...reached, segment].join('/'));
    if (target === undefined) reached.push(segment);
    else if (target === '' || target.includes('\0')) throw refuse('has no usable target');
    else if (!target.startsWith('/')) ahead.unshift(...target.split('/'));
    else if (ahead.length === 0 && systemPath.test(target)) return target;
    else throw refuse(escapes);
  }
  return reached.join('/');
}

/** The prefix to drop when someone zipped the charm's folder rather than what is in it. */
function wrappingFolder(paths: string[]): string {
  const depth = (path: string) => path.split('/').length;
  const [marker] = paths
    .filter((path) => /(^|\/)(metadata|charmcraft)\.yaml$/.test(path))
    .sort((a, b) => depth(a) - depth(b));
  const prefix = marker?.slice(0, marker.lastIndexOf('/') + 1) ?? '';
  return paths.every((path) => path.startsWith(prefix)) ? prefix : '';
}

function addFolder(folders: Set<string>, path: string): void {
  if (path === '.' || folders.has(path)) return;
  addFolder(folders, posix.dirname(path));
  folders.add(path);
}
