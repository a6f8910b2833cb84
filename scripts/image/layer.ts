// Image layers as plain tar files, cached by what went into them.
import { createHash, hash } from 'node:crypto';
import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { cacheDir } from '../cache.ts';
import { run } from '../process.ts';

export interface Layer {
  file: string;
  digest: string;
  size: number;
  /** If the file is compressed with gzip, the digest of the tar in it. */
  diffId?: string;
}

export function scratchDir(parent: string = tmpdir()): { path: string } & Disposable {
  const path = mkdtempSync(join(parent, 'hookline-scratch-'));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}

/** Describes a tar file that will not change. Its digest is kept beside it, as hashing a whole root takes a while. */
export async function layerAt(file: string): Promise<Layer> {
  const note = `${file}.digest`;
  if (!existsSync(note)) {
    const sha256 = createHash('sha256');
    for await (const chunk of createReadStream(file)) sha256.update(chunk);
    writeFileSync(`${note}.${process.pid}`, `sha256:${sha256.digest('hex')}`);
    renameSync(`${note}.${process.pid}`, note);
  }
  return { file, digest: readFileSync(note, 'utf8'), size: statSync(file).size };
}

/** The same files give the same bytes, whoever made them and whenever, so that a digest follows content alone. */
export function packLayer(root: string, file: string): Promise<Layer> {
  const reproducible = ['--sort=name', '--mtime=@1', '--owner=0', '--group=0', '--numeric-owner', '--format=gnu'];
  run(['tar', '--create', '--file', file, '--directory', root, ...reproducible, '--mode=go+rX', '.']);
  return layerAt(file);
}

/** The same layer in a smaller file, for a registry. */
export async function compressed(layer: Layer, file: string): Promise<Layer> {
  await pipeline(createReadStream(layer.file), createGzip(), createWriteStream(file));
  return { ...(await layerAt(file)), diffId: layer.digest };
}

/** A folder in the cache, which `fill` makes only the first time that these inputs are seen. */
export async function cachedDir(
  name: string,
  inputs: (string | Buffer)[],
  fill: (dir: string) => Promise<unknown>,
): Promise<string> {
  const parent = join(cacheDir(), 'layers');
  const key = hash('sha256', inputs.map((input) => hash('sha256', input)).join());
  const dir = join(parent, `${name}-${key.slice(0, 12)}`);
  if (existsSync(dir)) return dir;
  mkdirSync(parent, { recursive: true });
  using scratch = scratchDir(parent);
  await fill(scratch.path);
  if (!existsSync(dir)) renameSync(scratch.path, dir);
  return dir;
}

export async function cachedLayer(
  name: string,
  inputs: (string | Buffer)[],
  fillRoot: (root: string) => void,
): Promise<Layer> {
  const dir = await cachedDir(name, inputs, async (dir) => {
    using root = scratchDir();
    fillRoot(root.path);
    await packLayer(root.path, join(dir, 'layer.tar'));
  });
  return layerAt(join(dir, 'layer.tar'));
}
