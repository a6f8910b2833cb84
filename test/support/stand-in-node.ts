// A mirror of conda-forge may have no Node for the other architecture. This takes its place, so that the rest of that
// image is still built and run.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cachedDir } from '../../scripts/image/layer.ts';
import { gccFor } from '../../scripts/image/toolchain.ts';
import { output } from '../../scripts/process.ts';
import { type Architecture, installSystemPackages } from '../../scripts/tools.ts';

export const standInVersion = 'not Node';

/** A prefix laid out as conda's: its `bin/node` prints `standInVersion`, which it has from a library of a library. */
export function standInNode(architecture: Architecture): Promise<string> {
  return cachedDir('stand-in-node', [architecture, readFileSync(import.meta.filename)], async (dir) => {
    installSystemPackages(`libc6-dev-${architecture}-cross`);
    const gcc = gccFor(architecture);
    const compile = (file: string, input: string, ...flags: string[]) =>
      output([gcc, '-xc', '-', '-o', file, '-Llib', '-Wl,-rpath,$ORIGIN/../lib,-rpath-link,lib', ...flags], {
        cwd: dir,
        input,
      });
    for (const folder of ['bin', 'lib']) mkdirSync(join(dir, folder));
    compile('lib/libinner.so', `char *inner(void) { return "${standInVersion}"; }`, '-shared', '-fPIC');
    compile(
      'lib/libouter.so',
      'char *inner(void); char *outer(void) { return inner(); }',
      '-shared',
      '-fPIC',
      '-linner',
    );
    compile('bin/node', '#include <stdio.h>\nchar *outer(void); int main(void) { puts(outer()); }', '-louter');
  });
}
