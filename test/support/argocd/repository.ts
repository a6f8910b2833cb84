// A Git repository in a folder, which Argo CD reads by its file URL.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';

/** Without the settings of whoever runs the tests, which may sign commits or point at another repository. */
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org'];

export class Repository {
  readonly folder: string;
  readonly url: string;

  constructor(folder: string) {
    this.folder = folder;
    this.url = pathToFileURL(folder).href;
    mkdirSync(folder, { recursive: true });
    this.#git('init', '--initial-branch=main');
  }

  get head(): string {
    return this.#git('rev-parse', 'HEAD');
  }

  read(path: string): string {
    return readFileSync(join(this.folder, path), 'utf8');
  }

  /** Text as it is, and anything else as YAML. */
  write(path: string, content: string | object): void {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    const text = typeof content === 'string' ? content : stringify(content, { version: '1.1' });
    writeFileSync(join(this.folder, path), text);
  }

  replace(path: string, old: string, replacement: string): void {
    if (!this.read(path).includes(old)) throw new Error(`${path} does not hold ${old}`);
    this.write(path, this.read(path).replace(old, replacement));
  }

  remove(path: string): void {
    rmSync(join(this.folder, path), { recursive: true, force: true });
  }

  /** Makes `path` a copy of that folder in another source tree. */
  copy(tree: string, path: string): void {
    this.remove(path);
    cpSync(join(tree, path), join(this.folder, path), { recursive: true });
  }

  commit(): void {
    this.#git('add', '--all');
    this.#git('commit', '--message=Change');
  }

  revert(): void {
    this.#git('revert', '--no-edit', 'HEAD');
  }

  #git(...args: string[]): string {
    return execFileSync('git', [...author, ...args], { cwd: this.folder, env, encoding: 'utf8' }).trim();
  }
}
