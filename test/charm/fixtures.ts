import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type Charm, CharmError } from '../../src/charm/charm.ts';
import { parseCharm } from '../../src/charm/read.ts';
import type { ZipItem } from '../../src/charm/zip-writer.ts';

export function scratch(): string {
  const dir = mkdtempSync(join(tmpdir(), 'hookline-charm-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

export function saved(archive: Buffer): string {
  const path = join(scratch(), 'test.charm');
  writeFileSync(path, archive);
  return path;
}

export const file = (path: string, text: string | Buffer = '', mode = 0o100644): ZipItem => ({
  path,
  mode,
  data: Buffer.from(text),
});

export const link = (path: string, target: string): ZipItem => file(path, target, 0o120777);

export function charmOf(files: Record<string, string>): Charm {
  return parseCharm(new Map(Object.entries({ 'metadata.yaml': 'name: web', ...files })));
}

/** The message of the CharmError that `work` must end in. */
export async function refusal(work: () => unknown): Promise<string> {
  const error = await failure(work);
  expect(error).toBeInstanceOf(CharmError);
  return error.message;
}

/** The message of the error, other than a CharmError, that `work` must end in. */
export async function transientFailure(work: () => unknown): Promise<string> {
  const error = await failure(work);
  expect(error).not.toBeInstanceOf(CharmError);
  return error.message;
}

async function failure(work: () => unknown): Promise<Error> {
  try {
    await work();
  } catch (error) {
    return error as Error;
  }
  throw new Error('expected a failure');
}
