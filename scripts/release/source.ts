// What is being released: one commit, under the version in package.json.
import { mkdirSync } from 'node:fs';
import manifest from '../../package.json' with { type: 'json' };
import { output, run, succeeds } from '../process.ts';
import { checkout } from '../tools.ts';

export interface Source {
  version: string;
  commit: string;
}

const git = (...args: string[]): string => output(['git', '-C', checkout, ...args]);

/** Refuses a checkout whose files are not its commit's, since nobody could build that release again. */
export function committedSource(): Source {
  if (!succeeds(['git', '-C', checkout, 'cat-file', '-e', 'HEAD:package.json'])) {
    throw new Error(`cannot release ${checkout}: it is not a git checkout; clone the repository`);
  }
  const changes = git('status', '--porcelain', '--untracked-files=normal');
  if (changes)
    throw new Error(`cannot release with changes that are not committed; commit or stash these:\n${changes}`);
  const { version } = manifest;
  if (!/^\d+\.\d+\.\d+(-[\w.-]+)?$/.test(version)) {
    throw new Error(
      `cannot release ${version}: it must serve as a tag; give package.json one like 1.2.3 or 1.2.3-rc.1`,
    );
  }
  return { version, commit: git('rev-parse', 'HEAD') };
}

/** The commit's files, with none that git ignores. */
export function exportSource({ commit }: Source, dir: string): void {
  mkdirSync(dir);
  git('archive', '--output', `${dir}.tar`, commit);
  run(['tar', '--extract', '--file', `${dir}.tar`, '--directory', dir]);
}
