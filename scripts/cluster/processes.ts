// Where a native cluster keeps its data, and how to find and enter its nodes' processes.
import { existsSync, openSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asRoot, type Command, output, succeeds, until } from '../process.ts';
import { toolBin } from '../tools.ts';
import { type Ctr, clusterDir } from './backend.ts';

// The data lives outside the checkout, whose path may be too long for a socket or on a file system that overlayfs refuses.
export const statePrefix = '/var/tmp/hookline-';
export const stateLink: string = join(clusterDir, 'state');

export function stateDir(): string {
  const dir = readlinkSync(stateLink);
  // Root deletes this folder in the end, so believe the link only if it looks like our own.
  if (!new RegExp(`^${statePrefix}\\w{6}$`).test(dir)) {
    throw new Error(`cannot use ${stateLink}: ${dir} is not a cluster's folder; delete the link`);
  }
  return dir;
}

function readIfThere(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

export const childOf = (pid: string | undefined): string | undefined =>
  (pid && output(['sh', '-c', 'pgrep -P "$0" || true', pid])) || undefined;

/** The process that started a node's namespaces, if it runs. Ids get reused, so it must also name the node's folder. */
export function launcherOf(dir: string): string | undefined {
  const pid = readIfThere(join(dir, 'unshare.pid')).trim();
  return pid && readIfThere(`/proc/${pid}/cmdline`).split('\0').includes(dir) ? pid : undefined;
}

/** The host's id of the cluster's first process. */
export const firstProcess = (): string | undefined =>
  existsSync(stateLink) ? childOf(launcherOf(stateDir())) : undefined;

export function runningPid(): string {
  const pid = firstProcess();
  if (!pid) throw new Error('cannot reach the local cluster: it is not running; start it with `npm run cluster up`');
  return pid;
}

/** Ends a node. The first process of a PID namespace is the last to go, and the node's mounts go with it. */
export async function killNode(what: string, find: () => string | undefined): Promise<void> {
  const pid = find();
  if (!pid) return;
  succeeds(asRoot(['kill', '-KILL', pid]), { stdio: 'inherit' });
  await until(`${what} to stop`, () => find() === undefined);
}

export const cniDir = (): string => join(toolBin('runtime'), '../cni');

/** The command as root, with the programs of a node on its PATH. */
export const withServers = (command: Command): Command =>
  asRoot(command, [toolBin('servers'), toolBin('clients'), toolBin('runtime'), dirname(process.execPath)]);

/** The command as root, on the node whose first process this is. */
export const onNode = (pid: string, command: Command): Command =>
  asRoot(['nsenter', '--target', pid, '--mount', '--net', '--pid', '--', ...command], [toolBin('runtime')]);

export const ctrOn =
  (pid: string): Ctr =>
  (args, inputFile) =>
    output(onNode(pid, ['ctr', '--namespace', 'k8s.io', ...args]), {
      stdio: [inputFile ? openSync(inputFile, 'r') : 'ignore', 'pipe', 'inherit'],
    });
