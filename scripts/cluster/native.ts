// The cluster from plain binaries; boot.sh is its first process.
import { existsSync, mkdtempSync, openSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asRoot, type Command, needRoot, output, run, succeeds, until } from '../process.ts';
import { installSystemPackages, toolBin } from '../tools.ts';
import { type Backend, clusterDir, kubeconfig } from './backend.ts';
import { inNetworkOf } from './enter.ts';

// The data lives outside the checkout, whose path may be too long for a socket or on a file system that overlayfs refuses.
const statePrefix = '/var/tmp/hookline-';
const stateLink = join(clusterDir, 'state');

function stateDir(): string {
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

/** The host's id of the cluster's first process. Ids get reused, so the process must also name our folder. */
function firstProcess(): string | undefined {
  if (!existsSync(stateLink)) return undefined;
  const parent = readIfThere(join(stateDir(), 'unshare.pid'));
  const namesOurFolder = (pid: string) => readIfThere(`/proc/${pid}/cmdline`).split('\0').includes(stateDir());
  if (!parent || !namesOurFolder(parent)) return undefined;
  return output(['sh', '-c', 'pgrep -P "$0" || true', parent]) || undefined;
}

function runningPid(): string {
  const pid = firstProcess();
  if (!pid) throw new Error('cannot reach the local cluster: it is not running; start it with `npm run cluster up`');
  return pid;
}

function onNode(command: Command): Command {
  return asRoot(
    ['nsenter', '--target', runningPid(), '--mount', '--net', '--pid', '--', ...command],
    [toolBin('runtime')],
  );
}

export const native: Backend = {
  exists: () => existsSync(stateLink),

  isRunning: () => firstProcess() !== undefined && existsSync(join(stateLink, 'ready')),

  start() {
    installSystemPackages('conntrack', 'iproute2', 'iptables', 'libseccomp2', 'libyajl2', 'openssl', 'procps');
    const runtime = toolBin('runtime');
    const path = [toolBin('servers'), toolBin('clients'), runtime, dirname(process.execPath)];
    needRoot('run the cluster in PID, mount and network namespaces of its own');
    const dir = mkdtempSync(statePrefix);
    symlinkSync(dir, stateLink);
    run(asRoot([process.execPath, join(import.meta.dirname, 'launch.ts'), dir, join(runtime, '../cni')], path));
    writeFileSync(kubeconfig, readFileSync(join(dir, 'admin.conf')), { mode: 0o600 });
  },

  async remove() {
    needRoot('stop the cluster and delete its data');
    const pid = firstProcess();
    if (pid) {
      succeeds(asRoot(['kill', '-KILL', pid]), { stdio: 'inherit' });
      // The first process of a PID namespace is the last to go, and the cluster's mounts go with it.
      await until('the cluster to stop', () => firstProcess() === undefined);
    }
    run(asRoot(['rm', '-rf', '--one-file-system', stateDir()]));
  },

  ctr: (args, inputFile) =>
    output(onNode(['ctr', '--namespace', 'k8s.io', ...args]), {
      stdio: [inputFile ? openSync(inputFile, 'r') : 'ignore', 'pipe', 'inherit'],
    }),

  inNetwork: (command, env) => inNetworkOf(runningPid(), command, env),

  killApiServer() {
    const pid = readFileSync(join(stateDir(), 'api.pid'), 'utf8').trim();
    run(onNode(['sh', '-c', 'kill -KILL "$0" && while [ -e "/proc/$0" ]; do sleep 0.05; done', pid]));
  },

  auditLog: () => join(stateDir(), 'audit.log'),
};
