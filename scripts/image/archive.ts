// Images as OCI layouts and archives, made with no container engine.
import { hash } from 'node:crypto';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../process.ts';
import { type Architecture, ownArchitecture } from '../tools.ts';
import { type Layer, scratchDir } from './layer.ts';

export interface Image {
  layers: Layer[];
  /** By default this machine's. */
  architecture?: Architecture;
  config?: { Entrypoint?: string[]; Cmd?: string[]; Env?: string[]; User?: string; Labels?: Record<string, string> };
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

const platformOf = ({ architecture = ownArchitecture }: Image) => ({ architecture, os: 'linux' });

function documents(image: Image): { config: Blob; manifest: Blob } {
  const config = blob('config.v1+json', {
    ...platformOf(image),
    config: {
      ...image.config,
      Env: ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', ...(image.config?.Env ?? [])],
    },
    rootfs: { type: 'layers', diff_ids: image.layers.map((layer) => layer.diffId ?? layer.digest) },
  });
  const manifest = blob('manifest.v1+json', {
    schemaVersion: 2,
    mediaType: `${oci}.manifest.v1+json`,
    config: config.descriptor,
    layers: image.layers.map(({ digest, size, diffId }) => ({
      mediaType: `${oci}.layer.v1.tar${diffId ? '+gzip' : ''}`,
      digest,
      size,
    })),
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

/** An OCI layout whose index lists `entries`. Its layers are links to their files. */
function writeLayout(dir: string, entries: object[], blobs: Blob[], layers: Layer[]): void {
  const blobPath = (digest: string) => join(dir, 'blobs', digest.replace(':', '/'));
  mkdirSync(join(dir, 'blobs/sha256'), { recursive: true });
  for (const { descriptor, text } of blobs) writeFileSync(blobPath(descriptor.digest), text);
  for (const [digest, file] of new Map(layers.map(({ digest, file }) => [digest, file]))) {
    symlinkSync(file, blobPath(digest));
  }
  writeFileSync(join(dir, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests: entries }));
  writeFileSync(join(dir, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
}

/** Layers that the reader already holds may be left out, which is what makes a reload quick. */
export function writeArchive(file: string, name: string, image: Image, held: ReadonlySet<string> = new Set()): void {
  using dir = scratchDir();
  const { config, manifest } = documents(image);
  const entry = { ...manifest.descriptor, annotations: { 'io.containerd.image.name': name } };
  const wanted = image.layers.filter(({ digest }) => !held.has(digest));
  writeLayout(dir.path, [entry], [config, manifest], wanted);
  const contents = ['oci-layout', 'index.json', 'blobs'];
  run(['tar', '--create', '--dereference', '--file', file, '--directory', dir.path, ...contents]);
}

/** Writes an OCI layout with one index over the images of several architectures, and gives that index's digest. */
export function writeIndex(dir: string, images: Image[]): string {
  const index = blob('index.v1+json', {
    schemaVersion: 2,
    mediaType: `${oci}.index.v1+json`,
    manifests: images.map((image) => ({ ...documents(image).manifest.descriptor, platform: platformOf(image) })),
  });
  const blobs = images.flatMap((image) => Object.values(documents(image)));
  const layers = images.flatMap((image) => image.layers);
  writeLayout(dir, [index.descriptor], [index, ...blobs], layers);
  return index.descriptor.digest;
}
