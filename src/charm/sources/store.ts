/**
 * The charm cache's layout on disk. Each digest has a folder with the bytes, and an empty "proof" file for each address
 * and login that has given them. The folder's mtime is its last use, so there is no index, and a restart loses nothing.
 * File operations are synchronous so that a hit and an eviction cannot interleave.
 */
import { createHash, randomUUID } from 'node:crypto';
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { checkDigest } from './digest.ts';

/**
 * A file that was used this recently is not evicted, even from a full cache, since its caller may have yet to open it.
 */
const graceMs = 60_000;

export class Store {
  readonly #kept: string;
  readonly #incoming: string;
  readonly #maxBytes: number;

  constructor(dir: string, maxBytes: number) {
    this.#kept = join(dir, 'sha256');
    this.#incoming = join(dir, 'incoming');
    this.#maxBytes = maxBytes;
    rmSync(this.#incoming, { recursive: true, force: true });
  }

  /** With no `proof`, whoever brought the bytes. Unlike `find`, this does not count as a use. */
  has(sha256: string, proof?: string): boolean {
    return ['content', ...(proof ? [proof] : [])].every((name) => existsSync(join(this.#kept, sha256, name)));
  }

  find(sha256: string, proof?: string): string | undefined {
    if (!this.has(sha256, proof)) return undefined;
    const folder = join(this.#kept, sha256);
    utimesSync(folder, new Date(), new Date());
    return join(folder, 'content');
  }

  /** Adds a proof to bytes that are here. */
  vouch(sha256: string, proof: string | undefined): void {
    if (proof) writeFileSync(join(this.#kept, sha256, proof), '');
  }

  /** Nothing is kept, and no proof recorded, unless all of the content arrives and has this digest. */
  async add(
    sha256: string,
    proof: string | undefined,
    open: () => Promise<AsyncIterable<Buffer> | Iterable<Buffer>>,
  ): Promise<string> {
    mkdirSync(this.#incoming, { recursive: true, mode: 0o700 });
    const partial = join(this.#incoming, randomUUID());
    const folder = join(this.#kept, sha256);
    const path = join(folder, 'content');
    try {
      const chunks = await open();
      const hash = createHash('sha256');
      async function* hashed() {
        for await (const chunk of chunks) {
          hash.update(chunk);
          yield chunk;
        }
      }
      // Opened here and now, or a failure could remove the file before the stream had made it.
      await pipeline(hashed, createWriteStream('', { fd: openSync(partial, 'wx'), flush: true }));
      checkDigest(hash.digest('hex'), sha256);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      renameSync(partial, path);
      this.vouch(sha256, proof);
    } finally {
      rmSync(partial, { force: true });
    }
    this.#evict();
    return path;
  }

  #evict(): void {
    const entries = readdirSync(this.#kept).map((name) => {
      const folder = join(this.#kept, name);
      const size = statSync(join(folder, 'content'), { throwIfNoEntry: false })?.size ?? 0;
      return { folder, size, usedAt: statSync(folder).mtimeMs };
    });
    let total = entries.reduce((sum, { size }) => sum + size, 0);
    for (const { folder, size, usedAt } of entries.sort((a, b) => a.usedAt - b.usedAt)) {
      if (total <= this.#maxBytes || usedAt > Date.now() - graceMs) return;
      rmSync(folder, { recursive: true, force: true });
      total -= size;
    }
  }
}
