/**
 * Reads a charm's zip without trusting its headers. A charm is thousands of small files, for which a trip to the thread
 * pool costs more than the work, so those are read synchronously, with pauses for the event loop.
 */
import { closeSync, constants, createReadStream, fstatSync, openSync, readSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { CharmError } from './charm.ts';
import { type Contents, checkLinkCount, checkTotals, contentsOf, type Entry } from './contents.ts';
import { charmLimits, formatBytes } from './limits.ts';
import { excerpt, quote } from './quote.ts';

export interface ZipEntry extends Entry {
  /** The content, in one piece if it is small. Throws on meeting anything other than what the header promised. */
  chunks(): AsyncGenerator<Buffer>;
}

const smallFile = 1024 * 1024;
const pauseEveryMs = 10;

export async function withZip<T>(path: string, use: (contents: Contents<ZipEntry>) => Promise<T>): Promise<T> {
  const file = new ZipFile(path);
  try {
    return await use(contentsOf(await file.list().catch(blameArchive('the charm is not a readable zip archive'))));
  } finally {
    file.release();
  }
}

export async function contentOf(entry: ZipEntry): Promise<Buffer> {
  return Buffer.concat(await Array.fromAsync(entry.chunks()));
}

class ZipFile extends yauzl.RandomAccessReader {
  readonly #path: string;
  readonly #fd: number;
  #pausedAt = performance.now();

  constructor(path: string) {
    super();
    this.#path = path;
    this.#fd = openSync(path, 'r');
  }

  release(): void {
    closeSync(this.#fd);
  }

  override read(
    into: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, bytes?: number) => void,
  ): void {
    try {
      process.nextTick(done, null, readSync(this.#fd, into, offset, length, position));
    } catch (error) {
      process.nextTick(done, error);
    }
  }

  async list(): Promise<ZipEntry[]> {
    const { size } = fstatSync(this.#fd);
    if (size > charmLimits.archive)
      throw new CharmError(`the charm is larger than the limit of ${formatBytes(charmLimits.archive)}`);
    const zip = await yauzl.fromRandomAccessReaderPromise(this, size, { decodeStrings: false, autoClose: false });
    checkTotals(zip.entryCount, 0);

    const entries: ZipEntry[] = [];
    let packed = 0;
    let links = 0;
    for await (const header of zip.eachEntry()) {
      // Always UTF-8: many tools write that without setting the flag that says so.
      const path = header.fileNameRaw.toString();
      packed += header.compressedSize;
      if (packed > size) throw new Error('its entries overlap');
      if (!header.canDecodeFileData())
        throw new Error(`${quote(path)} is encrypted, or compressed by a method other than deflate`);
      const mode = header.externalFileAttributes >>> 16;
      const entry: ZipEntry = {
        path,
        kind: kindOf(path, mode),
        size: header.uncompressedSize,
        executable: (mode & 0o111) !== 0,
        chunks: () => this.#checked(zip, header, path),
      };
      if (entry.kind === 'link') {
        checkLinkCount(++links);
        if (entry.size > charmLimits.path) throw new Error(`the target of the link ${quote(path)} is too long`);
        entry.target = (await contentOf(entry)).toString();
      }
      entries.push(entry);
      await this.#pause();
    }
    return entries;
  }

  async *#checked(zip: yauzl.ZipFile, header: yauzl.Entry, path: string): AsyncGenerator<Buffer> {
    await this.#pause();
    let size = 0;
    let checksum = 0;
    try {
      const { fileDataStart } = await zip.readLocalFileHeaderPromise(header, { minimal: true });
      for await (const chunk of this.#inflated(header, fileDataStart)) {
        size += chunk.length;
        if (size > header.uncompressedSize) throw new Error(largerThanDeclared);
        if (chunk.length > 0) checksum = crc32(chunk, checksum);
        yield chunk;
      }
      if (size !== header.uncompressedSize || checksum !== header.crc32) throw new Error('its checksum is wrong');
    } catch (error) {
      blameArchive(`the charm's file ${quote(path)} is damaged`)(error);
    }
  }

  #inflated(header: yauzl.Entry, start: number): Iterable<Buffer> | AsyncIterable<Buffer> {
    const { compressedSize, uncompressedSize } = header;
    if (compressedSize === 0) return [];
    const deflated = header.compressionMethod !== 0;
    if (Math.max(compressedSize, uncompressedSize) <= smallFile) {
      const raw = Buffer.alloc(compressedSize);
      readSync(this.#fd, raw, 0, compressedSize, start);
      // Into one chunk, since thousands of the default size leave holes in the agent's heap. zlib wants 64 bytes or more.
      const sizes = { maxOutputLength: uncompressedSize + 1, chunkSize: uncompressedSize + 64 };
      return [deflated ? inflateRawSync(raw, sizes) : raw];
    }
    const raw = createReadStream(this.#path, { start, end: start + compressedSize - 1 });
    // A failure reaches whoever iterates the last stream, which leaves the callback nothing to do.
    return deflated ? pipeline(raw, createInflateRaw({ chunkSize: smallFile / 4 }), () => {}) : raw;
  }

  async #pause(): Promise<void> {
    if (performance.now() - this.#pausedAt < pauseEveryMs) return;
    await setImmediate();
    this.#pausedAt = performance.now();
  }
}

const largerThanDeclared = 'it is larger than its header says';

function kindOf(path: string, mode: number): Entry['kind'] {
  const type = mode & constants.S_IFMT;
  if (type === constants.S_IFDIR || /[/\\]$/.test(path)) return 'folder';
  return type === constants.S_IFLNK ? 'link' : 'file';
}

/**
 * Turns an error into a `CharmError` about the archive. A failed system call is passed on, as it may work next time.
 */
function blameArchive(what: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof CharmError || !(cause instanceof Error) || 'syscall' in cause) throw cause;
    const overflowed = 'code' in cause && cause.code === 'ERR_BUFFER_TOO_LARGE';
    throw new CharmError(`${what}: ${overflowed ? largerThanDeclared : excerpt(cause.message)}`, { cause });
  };
}
