// Python packages from PyPI, in folders of the tool cache. Nothing is installed for the machine's own Python.
import { join } from 'node:path';
import { cachedDir } from './image/layer.ts';
import { output, run, succeeds } from './process.ts';
import { installSystemPackages } from './tools.ts';

const pip = ['python3', '-m', 'pip', '--quiet', '--disable-pip-version-check'] as const;

export function needPip(): void {
  if (!succeeds([...pip, '--version'])) installSystemPackages('python3-pip');
}

/** Takes pip's arguments. The bytecode is checked by hash, so that it stays valid in a charm's archive. */
export function pipInstall(dir: string, ...args: string[]): void {
  needPip();
  run([...pip, 'install', '--no-compile', '--target', dir, ...args], {
    env: { ...process.env, PIP_ROOT_USER_ACTION: 'ignore' },
  });
  run(['python3', '-m', 'compileall', '-q', '-s', dir, '--invalidation-mode', 'checked-hash', dir]);
}

/** A folder for `PYTHONPATH`, with its programs in `bin`. */
export const pythonPackages = (name: string, args: string[]): Promise<string> =>
  cachedDir(name, [output(['python3', '--version']), ...args], async (dir) => pipInstall(dir, ...args));

/** The path of a compiled program that PyPI has a package of. */
export const pythonProgram = async (name: string, version: string): Promise<string> =>
  join(await pythonPackages(name, [`${name}==${version}`]), 'bin', name);
