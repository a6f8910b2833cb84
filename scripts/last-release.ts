// The release that users upgrade from, built from git's history. The cluster's network has no route out, so this runs
// first, and fills the cache.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { cachedDir, scratchDir } from './image/layer.ts';
import { main, run, succeeds } from './process.ts';
import { checkout } from './tools.ts';

const commit = 'b5e8b2539354a1a5a6c0b0e39c980bb25beb34d5';

/** Its source tree, with its build in `dist`. Its own scripts build it, from its own lock file. */
export function lastRelease(): Promise<string> {
  return cachedDir('release', [commit], async (dir) => {
    if (!succeeds(['git', '-C', checkout, 'cat-file', '-e', commit])) {
      throw new Error(`cannot build release ${commit}: this checkout lacks that commit; run \`git fetch --unshallow\``);
    }
    console.error('Building the last release, once');
    using scratch = scratchDir();
    const archive = join(scratch.path, 'source.tar');
    run(['git', '-C', checkout, 'archive', '--output', archive, commit]);
    run(['tar', '--extract', '--file', archive, '--directory', dir]);
    run([join(dir, 'scripts/with-node.sh'), 'node', 'scripts/build.ts', 'dist'], { cwd: dir });
    rmSync(join(dir, 'node_modules'), { recursive: true });
  });
}

if (import.meta.main) await main(async () => void (await lastRelease()));
