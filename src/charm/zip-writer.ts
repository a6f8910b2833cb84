/**
 * Writes a zip with nothing in it but what it is given. The digest of an inline charm goes into pod templates, so if a
 * library's next release changed one header byte, upgrading the operator would restart every such application.
 */
import { crc32 } from 'node:zlib';

export interface ZipItem {
  path: string;
  /** Unix type and permission bits. */
  mode: number;
  data: Uint8Array;
  /** Written in place of `data` when given. */
  deflated?: Uint8Array;
}

const version = 20;
const madeOnUnix = (3 << 8) | version;
const utf8Names = 1 << 11;
const firstOfJanuary1980 = (1 << 5) | 1;

export const writeZip = (items: Iterable<ZipItem>): Buffer => Buffer.concat([...zipChunks(items)]);

/** The same bytes in pieces, holding one item at a time. */
export function* zipChunks(items: Iterable<ZipItem>): Generator<Uint8Array> {
  const directory: Uint8Array[] = [];
  let offset = 0;
  for (const { path, mode, data, deflated } of items) {
    const name = Buffer.from(path);
    const stored = deflated ?? data;
    const shared = Buffer.concat([
      u16(version, utf8Names, deflated ? 8 : 0, 0, firstOfJanuary1980),
      u32(crc32(data), stored.length, data.length),
      u16(name.length, 0),
    ]);
    const header = Buffer.concat([u32(0x04034b50), shared, name]);
    yield* [header, stored];
    const place = [u16(0, 0, 0), u32(mode * 0x10000, offset)];
    directory.push(Buffer.concat([u32(0x02014b50), u16(madeOnUnix), shared, ...place, name]));
    offset += header.length + stored.length;
  }
  const listing = Buffer.concat(directory);
  const count = directory.length;
  yield* [listing, u32(0x06054b50), u16(0, 0, count, count), u32(listing.length, offset), u16(0)];
}

const u16 = (...values: number[]): Buffer => littleEndian(2, values);
const u32 = (...values: number[]): Buffer => littleEndian(4, values);

function littleEndian(width: number, values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, width * index, width);
  return bytes;
}
