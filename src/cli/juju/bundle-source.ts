/** Finds the bundle that `deploy` was given, if it is one: a YAML file, a folder, an archive or a name on Charmhub. */
import { existsSync } from 'node:fs';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import type { CharmhubRequest } from '../../charm/sources/source.ts';
import { type Bundle, readBundle } from '../bundle/read.ts';
import { readBytes } from '../manifests/yaml-file.ts';
import { isPath } from './deploy-request.ts';

const bundleLimit = 1024 ** 2;

async function bundleText(archive: string): Promise<Uint8Array | undefined> {
  const bytes = await readBytes(archive);
  try {
    return unzipSync(bytes, { filter: (file) => file.name === 'bundle.yaml' && file.originalSize <= bundleLimit })[
      'bundle.yaml'
    ];
  } catch {
    return undefined;
  }
}

/** An archive is somebody else's, so unlike an overlay it may not have files on this machine read and uploaded. */
async function fromArchive(archive: string, overlays: string[]): Promise<Bundle | undefined> {
  const text = await bundleText(archive);
  if (!text) return undefined;
  await using folder = await mkdtempDisposable(join(tmpdir(), 'hookline-'));
  await writeFile(join(folder.path, 'bundle.yaml'), text);
  return await readBundle(folder.path, overlays, { published: true });
}

export async function localBundle(path: string, overlays: string[] = []): Promise<Bundle | undefined> {
  if (!isPath(path)) return undefined;
  if (/\.(zip|bundle)$/.test(path)) return fromArchive(path, overlays);
  return /\.ya?ml$/.test(path) || existsSync(join(path, 'bundle.yaml')) ? readBundle(path, overlays) : undefined;
}

/** Undefined if the name is a charm's, or if this machine gets no answer. The operator may still get one. */
export async function publishedBundle(charmhub: CharmhubRequest, overlays: string[] = []): Promise<Bundle | undefined> {
  const { openSources } = await import('../cluster/sources.ts');
  await using sources = openSources({});
  const found = await sources.resolve({ charmhub, type: 'bundle' }).catch(() => undefined);
  return found && (await fromArchive(await sources.fetch(found.pin), overlays));
}
