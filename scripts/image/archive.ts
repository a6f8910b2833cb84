// An image as an OCI archive, made with no container engine.
import { hash } from 'node:crypto';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../process.ts';
import { type Layer, scratchDir } from './layer.ts';

export interface Image {
  layers: Layer[];
  config?: { Entrypoint?: string[]; Cmd?: string[]; Env?: string[]; User?: string };
}

interface Blob {
  text: string;
  descriptor: { mediaType: string; digest: string; size: number };
}

const oci = 'application/vnd.oci.image';

function blob(type: string, content: unknown): Blob {
  const text = JSON.stringify(content);
  const digest = `sha256:${hash('sha256', text)}`;
  return { text, descriptor: { mediaType: `${oci}.${type}`, digest, size: Buffer.byteLength(text) } };
}

function documents(image: Image): { config: Blob; manifest: Blob } {
  const config = blob('config.v1+json', {
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    os: 'linux',
    config: {
      ...image.config,
      Env: ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', ...(image.config?.Env ?? [])],
    },
    rootfs: { type: 'layers', diff_ids: image.layers.map((layer) => layer.digest) },
  });
  const manifest = blob('manifest.v1+json', {
    schemaVersion: 2,
    mediaType: `${oci}.manifest.v1+json`,
    config: config.descriptor,
    layers: image.layers.map(({ digest, size }) => ({ mediaType: `${oci}.layer.v1.tar`, digest, size })),
  });
  return { config, manifest };
}

export function imageDigest(image: Image): string {
  return documents(image).manifest.descriptor.digest;
}

/** A tag that changes exactly when the image does. */
export function contentTag(image: Image): string {
  return `dev-${imageDigest(image).replace('sha256:', '').slice(0, 12)}`;
}

/** Layers that the reader already holds may be left out, which is what makes a reload quick. */
export function writeArchive(file: string, name: string, image: Image, held: ReadonlySet<string> = new Set()): void {
  using dir = scratchDir();
  const blobPath = (digest: string) => join(dir.path, 'blobs', digest.replace(':', '/'));
  mkdirSync(join(dir.path, 'blobs/sha256'), { recursive: true });

  const { config, manifest } = documents(image);
  for (const { descriptor, text } of [config, manifest]) writeFileSync(blobPath(descriptor.digest), text);
  for (const layer of image.layers) if (!held.has(layer.digest)) symlinkSync(layer.file, blobPath(layer.digest));

  const manifests = [{ ...manifest.descriptor, annotations: { 'io.containerd.image.name': name } }];
  writeFileSync(join(dir.path, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
  writeFileSync(join(dir.path, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  run([
    'tar',
    '--create',
    '--dereference',
    '--file',
    file,
    '--directory',
    dir.path,
    'oci-layout',
    'index.json',
    'blobs',
  ]);
}
