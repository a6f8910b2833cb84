// Getting images into the nodes, which have no registry.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { contentTag, type Image, imageDigest, writeArchive } from '../image/archive.ts';
import { charmBase, charmBaseImage, hooklineImage, type Parts, stockImages } from '../image/images.ts';
import { layerAt, scratchDir } from '../image/layer.ts';
import { run } from '../process.ts';
import type { Backend, Ctr } from './backend.ts';

export function loadArchive(cluster: Backend, file: string): void {
  for (const ctr of cluster.ctrs()) ctr(['images', 'import', '-'], file);
}

function loadImages(cluster: Backend, images: Record<string, Image>): void {
  for (const ctr of cluster.ctrs()) loadMissing(ctr, images);
}

function loadMissing(ctr: Ctr, images: Record<string, Image>): void {
  const rows = ctr(['images', 'list']).split('\n');
  const loaded = new Map(rows.map((row) => row.split(/\s+/)).map(([name, , digest]) => [name, digest]));
  for (const [name, image] of Object.entries(images)) {
    if (loaded.get(name) === imageDigest(image)) continue;
    using dir = scratchDir();
    const file = join(dir.path, 'image.tar');
    writeArchive(file, name, image, new Set(ctr(['content', 'list', '--quiet']).split('\n')));
    ctr(['images', 'import', '-'], file);
  }
}

/** Gives the names of those that hold the agent's Node. */
export async function loadStockImages(cluster: Backend): Promise<string[]> {
  const base = await charmBaseImage();
  const baseByContent = `${charmBase}:${contentTag(base)}`;
  loadImages(cluster, { ...(await stockImages()), [baseByContent]: base });
  return [`${charmBase}:1`, baseByContent];
}

export async function loadHooklineImage(
  cluster: Backend,
  options: Parts & { tag?: string | undefined },
): Promise<{ repository: string; tag: string }> {
  using dir = scratchDir();
  const image = await hooklineImage(options, dir.path);
  const [repository, tag] = ['localhost/hookline', options.tag ?? contentTag(image)];
  loadImages(cluster, { [checkedName(`${repository}:${tag}`)]: image });
  return { repository, tag };
}

/** Loads a folder as an image of one layer, with its files' owners and modes. */
export async function loadFolder(cluster: Backend, name: string, folder: string, entrypoint: string[]): Promise<void> {
  checkedName(name);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`cannot load ${name}: ${folder} is not a folder`);
  }
  using dir = scratchDir();
  const file = join(dir.path, 'layer.tar');
  run(['tar', '--create', '--numeric-owner', '--file', file, '--directory', folder, '.']);
  const config = entrypoint.length > 0 ? { Entrypoint: entrypoint } : {};
  loadImages(cluster, { [name]: { layers: [await layerAt(file)], config } });
}

/** The kubelet expands a short name before it looks, and would then not find the image. */
function checkedName(name: string): string {
  if (/^(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+)(:\d+)?(\/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*$/.test(name)) return name;
  throw new Error(`cannot load ${name}: an image's name needs a registry and a tag, as in localhost/example:1`);
}
