/** Offers a hook's Python the warm start of `hookline_warm`, by a file in the charm's `venv` that Python runs first. */
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../api/text.ts';
import type { Log } from './log.ts';
import type { Pod } from './pod.ts';

/** Charmcraft lays a `venv` out in two ways: as a virtual environment, or as a folder for `PYTHONPATH`. */
function startupFiles(venv: string): string[] {
  if (!existsSync(join(venv, 'pyvenv.cfg'))) return [join(venv, 'usercustomize.py')];
  return readdirSync(join(venv, 'lib'))
    .map((python) => join(venv, 'lib', python, 'site-packages'))
    .filter((folder) => existsSync(folder))
    .map((folder) => join(folder, 'hookline-warm.pth'));
}

/** One line, which is all that a `.pth` file may run. With no offer it does nothing, wherever the charm copies it. */
function startupLine(folder: string): string {
  const [offer, path] = [join(folder, 'offer'), folder].map((text) => JSON.stringify(text));
  const load = `sys.path.append(${path}), __import__("hookline_warm"), sys.path.remove(${path})`;
  return `import os, sys; sys.version_info >= (3, 8) and os.access(${offer}, os.W_OK) and (${load})\n`;
}

export class WarmStart {
  readonly #venv: string;
  readonly #archive: string;
  readonly #shim: string;
  readonly #folder: string;
  #isInstalled = false;

  constructor(pod: Pod) {
    this.#venv = join(pod.charmDir, 'venv');
    this.#archive = pod.warmStartArchive;
    this.#shim = pod.shim;
    this.#folder = join(pod.stateDir, 'warm');
    rmSync(join(this.#folder, 'offer'), { force: true });
  }

  /** The offer is to the first script of the charm's that this context runs. Without one, a hook runs the plain way. */
  async offer({ JUJU_CONTEXT_ID: contextId = '' }: Record<string, string>, log: Log): Promise<Disposable | undefined> {
    if (!existsSync(this.#venv)) return undefined;
    try {
      if (!this.#isInstalled) await this.#install();
      for (const file of startupFiles(this.#venv))
        if (!existsSync(file)) writeFileSync(file, startupLine(this.#folder));
      writeFileSync(join(this.#folder, 'offer'), contextId);
    } catch (error) {
      this.#failed(error, log);
    }
    return { [Symbol.dispose]: () => this.#withdraw(log) };
  }

  async #install(): Promise<void> {
    await (await import('../charm/unpack.ts')).unpackCharm(this.#archive, this.#folder);
    const link = join(this.#folder, 'shim');
    rmSync(link, { force: true });
    symlinkSync(this.#shim, link);
    this.#isInstalled = true;
  }

  #withdraw(log: Log): void {
    const notes = join(this.#folder, 'notes');
    try {
      rmSync(join(this.#folder, 'offer'), { force: true });
      if (!existsSync(notes)) return;
      // They come from the charm's processes, so they are not logged as the agent's words.
      log.charm('INFO', 'juju-log', readFileSync(notes, 'utf8'));
      rmSync(notes);
    } catch (error) {
      this.#failed(error, log);
    }
  }

  #failed(error: unknown, log: Log): void {
    this.#isInstalled = false;
    log.agent('WARNING', `warm start: ${messageOf(error)}`);
  }
}
