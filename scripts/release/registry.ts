// The registry that a release goes to. oras and Helm log in to it as `docker login` or `oras login` has arranged.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { type Command, output, run } from '../process.ts';
import { toolBin } from '../tools.ts';

export interface Repositories {
  image: string;
  chart: string;
  /** install.yaml, the packages, the bills of materials and the checksums. */
  files: string;
}

export type Part = keyof Repositories;

export interface Manifest {
  annotations?: Record<string, string>;
}

/** What each repository has under one version. */
export type Tagged = Partial<Record<Part, Manifest>>;

// A host with no dot or port would be taken for a user of Docker Hub.
const label = '[a-z0-9](?:[a-z0-9-]*[a-z0-9])?';
const host = `(?:localhost|${label}(?:\\.${label})+)(?::\\d{1,5})?|${label}:\\d{1,5}`;
const registryName = new RegExp(`^(?:${host})(?:/[a-z0-9]+(?:(?:\\.|_{1,2}|-+)[a-z0-9]+)*)*$`);

export function repositoriesIn(registry: string): Repositories {
  const prefix = registry.replace(/\/$/, '');
  if (!registryName.test(prefix)) {
    throw new Error(
      `cannot release to "${registry}": name a host and an optional path, in lower case and with no scheme or tag, as in registry.example.org/team`,
    );
  }
  return { image: `${prefix}/hookline`, chart: `${prefix}/charts/hookline`, files: `${prefix}/hookline-release` };
}

const oras = (): string => join(toolBin('oras'), 'oras');

export class Registry {
  readonly repositories: Repositories;
  readonly #plainHttp: boolean;

  constructor(name: string, { plainHttp }: { plainHttp: boolean }) {
    this.repositories = repositoriesIn(name);
    this.#plainHttp = plainHttp;
  }

  tagged(version: string): Tagged {
    const [image, chart, files] = (['image', 'chart', 'files'] as const).map((part) => this.#manifest(part, version));
    return { image, chart, files };
  }

  /** With no tag. */
  pushImage(layout: string, digest: string): void {
    const from = ['--from-oci-layout', `${layout}@${digest}`];
    output([oras(), 'cp', `--to-plain-http=${this.#plainHttp}`, ...from, this.repositories.image]);
  }

  /** With no tag. Gives their manifest's digest. */
  pushFiles(dir: string, names: string[], annotations: Record<string, string>): string {
    const options = ['--artifact-type=application/vnd.hookline.release.v1', '--format=json'];
    options.push(...Object.entries(annotations).map(([key, value]) => `--annotation=${key}=${value}`));
    return JSON.parse(output(this.#oras(['push'], ...options, this.repositories.files, ...names), { cwd: dir })).digest;
  }

  pullFiles(version: string, dir: string): void {
    output(this.#oras(['pull'], `${this.repositories.files}:${version}`, '--output', dir));
  }

  /** Helm tags it at once, with its version. */
  pushChart(archive: string): void {
    const parent = `oci://${this.repositories.chart.replace(/\/hookline$/, '')}`;
    run([join(toolBin('clients'), 'helm'), 'push', `--plain-http=${this.#plainHttp}`, archive, parent]);
  }

  tag(part: Part, digest: string, version: string): void {
    output(this.#oras(['tag'], `${this.repositories[part]}@${digest}`, version));
  }

  /** Only the registry's own "not found" counts as absent: any other failure could hide a release. */
  #manifest(part: Part, version: string): Manifest | undefined {
    const repository = this.repositories[part];
    const [program, ...args] = this.#oras(['manifest', 'fetch'], `${repository}:${version}`);
    const { status, stdout, stderr, error } = spawnSync(program, args, { encoding: 'utf8', timeout: 60_000 });
    if (status === 0) return JSON.parse(stdout);
    if (stderr?.trimEnd().endsWith(`${repository}:${version}: not found`)) return undefined;
    const fix = 'check its name, that you have run `docker login` or `oras login`, and whether it needs --plain-http';
    throw new Error(`cannot read ${repository}; ${fix}:\n${error?.message ?? stderr.trim()}`);
  }

  #oras(verb: string[], ...args: string[]): Command {
    return [oras(), ...verb, `--plain-http=${this.#plainHttp}`, ...args];
  }
}
