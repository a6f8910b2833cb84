/**
 * Spares a pod's first hook from compiling the charm's Python. The application's first pod gives the operator what its
 * first hook compiled, and later pods begin with that.
 */
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf } from '../api/text.ts';
import { type ZipItem, zipChunks } from '../charm/zip-writer.ts';
import type { Job } from '../protocol/job.ts';
import { limits, requestMs } from '../protocol/limits.ts';
import type { Downloads } from './downloads.ts';
import type { Log } from './log.ts';
import type { OperatorClient } from './operator-client.ts';
import type { Pod } from './pod.ts';

const isBytecode = (path: string): boolean => /(^|\/)__pycache__\/[^/]+\.pyc$/.test(path);

const bytecodeIn = (dir: string): string[] =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && isBytecode(`${entry.parentPath}/${entry.name}`))
    .map(({ parentPath, name }) => relative(dir, join(parentPath, name)));

export class Bytecode {
  readonly #pod: Pod;
  readonly #operator: OperatorClient;
  readonly #downloads: Downloads;

  constructor(pod: Pod, operator: OperatorClient, downloads: Downloads) {
    this.#pod = pod;
    this.#operator = operator;
    this.#downloads = downloads;
  }

  /** To be held around a hook. It acts only at the pod's first, and no failure of it fails that hook. */
  async around({ bytecode }: Job['charm'], log: Log): Promise<Disposable | undefined> {
    const marker = join(this.#pod.stateDir, 'bytecode-shared');
    if (existsSync(marker) || !existsSync(join(this.#pod.charmDir, 'venv'))) return undefined;
    const warn = (error: unknown) => log.agent('WARNING', `cannot share the charm's bytecode: ${messageOf(error)}`);
    try {
      writeFileSync(marker, '');
      if (!bytecode) return { [Symbol.dispose]: () => void this.#give().catch(warn) };
      using download = await this.#downloads.bytecode(bytecode);
      await this.#install(download.path);
    } catch (error) {
      warn(error);
    }
    return undefined;
  }

  /** Each file appears whole, since Python fails for good on one that was cut short. */
  async #install(archive: string): Promise<void> {
    const { charmDir, stateDir } = this.#pod;
    const unpacked = join(stateDir, 'bytecode');
    try {
      await (await import('../charm/unpack.ts')).unpackCharm(archive, unpacked, isBytecode);
      for (const path of bytecodeIn(unpacked)) {
        mkdirSync(dirname(join(charmDir, path)), { recursive: true });
        renameSync(join(unpacked, path), join(charmDir, path));
      }
    } finally {
      rmSync(unpacked, { recursive: true, force: true });
    }
  }

  /** The files are read at once, before another hook can change them. */
  async #give(): Promise<void> {
    const { charmDir, stateDir } = this.#pod;
    const compiled = bytecodeIn(charmDir);
    if (compiled.length === 0) return;
    const path = join(stateDir, 'bytecode.zip');
    try {
      const { bytes, sha256 } = writeArchive(charmDir, compiled, path);
      if (bytes > limits.bytecode) return;
      const options = { silenceMs: requestMs, signal: AbortSignal.timeout(requestMs), final: [404] };
      await this.#operator.put(`/v1/bytecode/${sha256}`, { path, bytes }, options);
    } finally {
      rmSync(path, { force: true });
    }
  }
}

/** Zips the files one at a time, since the agent would never get back the memory for all of them. */
function writeArchive(dir: string, files: string[], to: string): { bytes: number; sha256: string } {
  function* items(): Generator<ZipItem> {
    for (const path of files) yield { path, mode: 0o100644, data: readFileSync(join(dir, path)) };
  }
  const hash = createHash('sha256');
  writeFileSync(to, '');
  for (const chunk of zipChunks(items())) {
    hash.update(chunk);
    appendFileSync(to, chunk);
  }
  return { bytes: statSync(to).size, sha256: hash.digest('hex') };
}
