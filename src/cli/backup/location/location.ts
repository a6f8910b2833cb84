/** Where many backups are kept: a folder, or a prefix in an S3 bucket. */
import { stat } from 'node:fs/promises';
import { readBytes } from '../../manifests/yaml-file.ts';
import { backupSuffix } from './catalog.ts';
import { folderAt } from './folder.ts';

/** A key is a path below the location. */
export interface Location {
  /** As a user would write it, with no slash at the end. */
  name: string;
  list(): Promise<string[]>;
  read(key: string): Promise<Buffer>;
  /** All of it is stored under that key, or nothing. */
  write(key: string, bytes: Uint8Array): Promise<void>;
  remove(key: string): Promise<void>;
}

function isBucket(path: string): boolean {
  if (path.startsWith('s3://')) return true;
  const scheme = /^([a-z][a-z0-9]+):\//i.exec(path)?.[1];
  if (scheme) throw new Error(`cannot use an address that starts with ${scheme}: write a path, or s3://BUCKET/PREFIX`);
  return false;
}

/** Loaded late, as it brings an HTTP client. */
const bucketAt = async (url: string): Promise<Location> => (await import('./bucket.ts')).bucketAt(url, process.env);

/** Undefined if the path can only be that of one file. */
export async function locationAt(path: string): Promise<Location | undefined> {
  if (isBucket(path)) return path.endsWith(backupSuffix) ? undefined : bucketAt(path);
  const found = await stat(path).catch(() => undefined);
  return found?.isDirectory() ? folderAt(path) : undefined;
}

export async function requireLocation(path: string): Promise<Location> {
  const location = await locationAt(path);
  if (location) return location;
  throw new Error(`${path} is neither a folder that exists nor s3://BUCKET/PREFIX`);
}

/** One file, on disk or in a bucket; `-` is stdin. */
export async function readFileAt(path: string): Promise<Buffer> {
  if (!isBucket(path)) return readBytes(path);
  const slash = path.lastIndexOf('/');
  return (await bucketAt(path.slice(0, slash))).read(path.slice(slash + 1));
}
