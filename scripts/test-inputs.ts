// What tests need from PyPI and Debian. The cluster's network has no route out, so this runs first, and fills the cache.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { packFolder } from '../src/charm/archive.ts';
import { cachedDir, scratchDir } from './image/layer.ts';
import { main, run } from './process.ts';
import { needPip, pipInstall } from './python.ts';
import { checkout, toolBin } from './tools.ts';

/** The current release, and the last of the line that charms for Ubuntu 20.04 use. */
export const opsVersions = ['3.9.0', '2.23.6'] as const;

/** A folder that holds `ops` and what it needs, as a charm's `venv` does. */
export function opsLibrary(version: string): Promise<string> {
  return cachedDir('ops', [version], async (dir) => pipInstall(dir, `ops==${version}`));
}

/** A folder with `redis.charm` and `client.charm`, made by the example's own script. */
export function redisCharms(): Promise<string> {
  const example = join(checkout, 'examples/redis');
  const sources = readdirSync(example, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(example, join(parentPath, name)))
    .filter((path) => /^(pack\.sh|redis\/|client\/)/.test(path))
    .sort();
  const inputs = sources.flatMap((path) => [path, readFileSync(join(example, path))]);
  return cachedDir('redis-example', inputs, async (dir) => {
    needPip();
    using packed = scratchDir();
    run([join(example, 'pack.sh'), packed.path]);
    for (const charm of ['redis', 'client']) {
      writeFileSync(join(dir, `${charm}.charm`), await packFolder(join(packed.path, charm)));
    }
  });
}

export async function fetchTestInputs(): Promise<undefined> {
  for (const version of opsVersions) await opsLibrary(version);
  await redisCharms();
  toolBin('registry');
  toolBin('prometheus');
  toolBin('age');
}

if (import.meta.main) await main(fetchTestInputs);
