/** A pod whose charm is in Python, laid out in either of Charmcraft's two ways. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { snapshot } from './jobs.ts';
import { TestPod } from './test-pod.ts';

/** `WARM_START_PYTHON` tries another version. */
const python = process.env.WARM_START_PYTHON ?? '/usr/bin/python3';
const version = execFileSync(python, ['-c', 'import sys; print("%d.%d" % sys.version_info[:2], end="")']).toString();

export const layouts = {
  folder: {
    libraries: 'venv',
    files: {},
    run: `PYTHONPATH=lib:venv exec ${python} ./src/charm.py "$@"`,
  },
  environment: {
    libraries: `venv/lib/python${version}/site-packages`,
    files: { 'venv/pyvenv.cfg': `home = ${dirname(python)}\ninclude-system-site-packages = false\n` },
    run: `mkdir -p venv/bin; [ -e venv/bin/python ] || ln -s ${python} venv/bin/python
      PYTHONPATH=$PWD/lib:$PWD/src exec $PWD/venv/bin/python $PWD/src/charm.py "$@"`,
  },
};

/** `shared` names the libraries that were there before the charm began, and `report` hands a value to the test. */
const prologue = (libraries: string[]) => `import sys
shared = [name for name in ${JSON.stringify(libraries)} if name in sys.modules]
import json, os
def report(value):
    with open("../../../../report", "w") as file:
        json.dump({"shared": shared, "value": value}, file)
`;

interface HookOptions {
  warm?: boolean;
  /** What `dispatch` runs first. */
  before?: string;
  action?: { timeoutMs?: number };
}

export class PythonPod {
  readonly pod: TestPod;
  readonly #layout: (typeof layouts)[keyof typeof layouts];

  private constructor(pod: TestPod, layout: keyof typeof layouts) {
    this.pod = pod;
    this.#layout = layouts[layout];
  }

  /** `libraries` has the source of each module by its name. */
  static async start(charm: string, libraries: Record<string, string>, layout: keyof typeof layouts = 'folder') {
    const { libraries: folder, files } = layouts[layout];
    const sources = Object.entries(libraries).map(([name, source]) => [`${folder}/${name}.py`, source]);
    const pod = await TestPod.start({
      charm: {
        'metadata.yaml': 'name: web\n',
        dispatch: '#!/bin/bash\n. ../../../../script\n',
        'src/charm.py': prologue(Object.keys(libraries)) + charm,
        ...files,
        ...Object.fromEntries(sources),
      },
    });
    return new PythonPod(pod, layout);
  }

  /** Writes a file of the charm's. */
  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.pod.charmDir, path)), { recursive: true });
    writeFileSync(join(this.pod.charmDir, path), text);
  }

  /** The hook's name is also the value of its option `name`. */
  begin(name: string, { warm = true, before = '', action }: HookOptions = {}): Promise<string> {
    rmSync(join(this.pod.dir, 'report'), { force: true });
    const run = action ? ({ kind: 'action', params: {}, ...action } as const) : ({ kind: 'hook' } as const);
    return this.pod.begin(`${before}\n${this.#layout.run}`, {
      run: { ...run, name, warmStart: warm },
      snapshot: snapshot({ config: { name } }),
    });
  }

  async run(name: string, options?: HookOptions) {
    const result = await this.pod.result(await this.begin(name, options));
    const file = join(this.pod.dir, 'report');
    const reported: { shared: string[]; value: never } = existsSync(file) && JSON.parse(readFileSync(file, 'utf8'));
    return { ...result, ...reported };
  }

  /** The first hook is watched, and the second starts the warm process, which may find more to leave out. */
  async warmUp(): Promise<void> {
    for (const name of ['first', 'second', 'third']) expect((await this.run(name)).exitCode, this.pod.log).toBe(0);
  }
}
