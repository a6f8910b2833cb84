import { homedir } from 'node:os';
import { join } from 'node:path';

/** Tools and image layers, shared by all of a user's checkouts. */
export function cacheDir(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hookline');
}
