/** A location on a disk. Its files are encrypted, so whoever can mount the volume may copy them. */
import { access, constants, glob, mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readBytes } from '../../manifests/yaml-file.ts';
import { fileFault, saveWhole } from '../file.ts';
import type { Location } from './location.ts';

export const folderAt = (path: string): Location => ({
  name: path.replace(/\/+$/, ''),
  async list() {
    // `glob` passes over what it may not read. That suits other people's folders in here, but not the whole.
    await access(path, constants.R_OK | constants.X_OK).catch((cause: unknown) => {
      throw new Error(`cannot list ${path}: ${fileFault(cause)}`, { cause });
    });
    return Array.fromAsync(glob('*/*', { cwd: path }));
  },
  read: (key) => readBytes(join(path, key)),
  async write(key, bytes) {
    const file = join(path, key);
    await mkdir(dirname(file), { recursive: true }).catch((cause: unknown) => {
      throw new Error(`cannot make the folder ${dirname(file)}: ${fileFault(cause)}`, { cause });
    });
    await saveWhole(file, bytes, 0o644);
  },
  remove: (key) => rm(join(path, key), { force: true }),
});
