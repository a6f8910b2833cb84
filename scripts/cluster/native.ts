// The cluster from plain binaries; boot.sh is its first process.
import { existsSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asRoot, needRoot, run } from '../process.ts';
import { installSystemPackages } from '../tools.ts';
import { type Backend, kubeconfig } from './backend.ts';
import { inNetworkOf } from './enter.ts';
import {
  cniDir,
  ctrOn,
  firstProcess,
  killNode,
  onNode,
  runningPid,
  stateDir,
  stateLink,
  statePrefix,
  withServers,
} from './processes.ts';
import { growTo, workerProcesses } from './workers.ts';

export const native: Backend = {
  exists: () => existsSync(stateLink),

  isRunning: () => firstProcess() !== undefined && existsSync(join(stateLink, 'ready')),

  start() {
    installSystemPackages('conntrack', 'iproute2', 'iptables', 'libseccomp2', 'libyajl2', 'openssl', 'procps');
    needRoot('run the cluster in PID, mount and network namespaces of its own');
    const dir = mkdtempSync(statePrefix);
    symlinkSync(dir, stateLink);
    run(withServers([process.execPath, join(import.meta.dirname, 'launch.ts'), dir, cniDir()]));
    writeFileSync(kubeconfig, readFileSync(join(dir, 'admin.conf')), { mode: 0o600 });
  },

  async remove() {
    needRoot('stop the cluster and delete its data');
    await killNode('the cluster', firstProcess);
    run(asRoot(['rm', '-rf', '--one-file-system', stateDir()]));
  },

  growTo,

  ctrs: () => [runningPid(), ...workerProcesses()].map(ctrOn),

  inNetwork: (command, env) => inNetworkOf(runningPid(), command, env),

  killApiServer() {
    const pid = readFileSync(join(stateDir(), 'api.pid'), 'utf8').trim();
    run(onNode(runningPid(), ['sh', '-c', 'kill -KILL "$0" && while [ -e "/proc/$0" ]; do sleep 0.05; done', pid]));
  },

  auditLog: () => join(stateDir(), 'audit.log'),
};
