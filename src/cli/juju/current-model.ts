/** The model that `switch` chose, for each kubeconfig context. The kubeconfig, and a real Juju's files, are left alone. */
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Kube } from '../../kube/client.ts';

function fileFor({ context }: Kube): string {
  const { JUJU_DATA, XDG_DATA_HOME } = process.env;
  const folder = JUJU_DATA || join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'hookline');
  return join(folder, 'current-models', `context-${encodeURIComponent(context)}`);
}

function chosenModel(kube: Kube): string | undefined {
  try {
    return readFileSync(fileFor(kube), 'utf8').trim() || undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

/** Until a model is chosen, it is the context's namespace. */
export const currentModel = (kube: Kube): string => chosenModel(kube) ?? kube.namespace;

export function chooseModel(kube: Kube, model: string): void {
  const file = fileFor(kube);
  mkdirSync(dirname(file), { recursive: true });
  // Another command may be reading it, so it is swapped whole.
  writeFileSync(`${file}.${process.pid}`, `${model}\n`);
  renameSync(`${file}.${process.pid}`, file);
}
