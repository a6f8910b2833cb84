// .cluster/env, and the folder of commands that it puts on PATH.
import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, shellQuote } from '../process.ts';
import { toolBin } from '../tools.ts';
import { clusterDir, kubeconfig } from './backend.ts';

export const envFile: string = join(clusterDir, 'env');
const bin = join(clusterDir, 'bin');

/** Where `up` builds this checkout; `hookline` runs from there. */
export const distDir: string = join(clusterDir, 'dist');

/** Other shells may be using the file, so it is swapped, never missing or half written. */
function replace(file: string, create: (temporary: string) => void): void {
  const temporary = `${file}.${process.pid}`;
  create(temporary);
  renameSync(temporary, file);
}

function linkCommands(): void {
  mkdirSync(bin, { recursive: true });
  const commands = [
    [toolBin('node'), ['node', 'npm', 'npx']],
    [toolBin('clients'), ['kubectl', 'helm']],
  ] as const;
  for (const [folder, names] of commands) {
    for (const name of names) replace(join(bin, name), (link) => symlinkSync(join(folder, name), link));
  }
  const own = {
    hookline: 'hookline',
    'kubectl-hookline': 'hookline',
    'hookline-juju': 'hookline-juju',
    juju: 'hookline-juju',
  };
  for (const [name, program] of Object.entries(own)) {
    replace(join(bin, name), (link) => symlinkSync(join(distDir, `cli/${program}.mjs`), link));
  }
}

/** A script that sh, bash and zsh can source, any number of times. */
export function environmentScript(variables: Record<string, string>, binDir: string): string {
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${shellQuote(value)}`);
  const first = shellQuote(`${binDir}:`);
  return [...exports, `case $PATH in ${first}*) ;; *) export PATH=${first}"$PATH" ;; esac`, ''].join('\n');
}

export function writeEnvironment(facts: Record<`HOOKLINE_${string}`, string>): void {
  linkCommands();
  const variables = {
    KUBECONFIG: kubeconfig,
    KUBECACHEDIR: join(clusterDir, 'kubectl-cache'),
    HELM_CACHE_HOME: join(clusterDir, 'helm/cache'),
    HELM_CONFIG_HOME: join(clusterDir, 'helm/config'),
    HELM_DATA_HOME: join(clusterDir, 'helm/data'),
    JUJU_DATA: join(clusterDir, 'juju'),
    ...facts,
  };
  // Helm prefers these to the kubeconfig, so they could send it to another cluster.
  const unset = 'unset HELM_KUBEAPISERVER HELM_KUBECONTEXT HELM_KUBETOKEN HELM_KUBECAFILE HELM_DRIVER\n';
  replace(envFile, (file) => writeFileSync(file, unset + environmentScript(variables, bin)));
}

/** This process's environment as it would be after sourcing .cluster/env. */
export function clusterEnvironment(): NodeJS.ProcessEnv {
  const script = `${readFileSync(envFile, 'utf8')}\nexec "$0" -p 'JSON.stringify(process.env)'`;
  return JSON.parse(output(['sh', '-c', script, process.execPath]));
}
