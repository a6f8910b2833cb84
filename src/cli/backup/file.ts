/** A backup as the bytes of a file: YAML documents, which may be encrypted. */
import { randomUUID } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import type { Decrypter } from 'age-encryption';
import { messageOf } from '../../api/text.ts';
import { toYaml } from '../../api/yaml.ts';
import { yamlFileOf } from '../manifests/yaml-file.ts';
import { type Backup, objectsOf, readBackup } from './contents.ts';
import { decrypted } from './encryption.ts';

export const yamlOf = (backup: Backup): Buffer =>
  Buffer.concat(objectsOf(backup).map((object) => Buffer.from(`---\n${toYaml(object)}`)));

export async function openBackup(name: string, bytes: Buffer, decrypter: Decrypter | undefined): Promise<Backup> {
  const { documents } = yamlFileOf(name, await decrypted(name, bytes, decrypter));
  return readBackup(
    name,
    documents.map(({ value }) => value),
  );
}

/** The words of a file system's error, without its code and its path. */
export const fileFault = (error: unknown): string => messageOf(error).replace(/^\w+: |, \w+ '.*/g, '');

/** Writes a temporary file and renames it, so that no half of a backup has its name, or replaces an earlier one. */
export async function saveWhole(path: string, bytes: Uint8Array, mode: number): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await writeFile(partial, bytes, { mode, flush: true });
    await rename(partial, path);
  } catch (cause) {
    await rm(partial, { force: true });
    throw new Error(`cannot write ${path}: ${fileFault(cause)}`, { cause });
  }
}
