// The cluster as a kind node, for machines where a Docker engine answers.
import { hash } from 'node:crypto';
import { existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { output, run, succeeds } from '../process.ts';
import { kubernetesVersion, toolBin } from '../tools.ts';
import { type Backend, type Ctr, clusterDir, kubeconfig } from './backend.ts';
import { inNetworkOf } from './enter.ts';

const name = `hookline-${hash('sha256', clusterDir).slice(0, 8)}`;
const node = `${name}-control-plane`;
const configFile = join(clusterDir, 'kind.yaml');

const config = `apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
kubeadmConfigPatches:
  - "{kind: KubeletConfiguration, maxPods: 250, kubeAPIQPS: 500, kubeAPIBurst: 1000}"
`;

function runKind(verb: string, ...args: string[]): void {
  run([join(toolBin('kind'), 'kind'), verb, 'cluster', '--name', name, '--kubeconfig', kubeconfig, ...args]);
}

const ctr: Ctr = (args, inputFile) =>
  output(['docker', 'exec', '--interactive', node, 'ctr', '--namespace', 'k8s.io', ...args], {
    stdio: [inputFile ? openSync(inputFile, 'r') : 'ignore', 'pipe', 'inherit'],
  });

export const dockerAnswers = (): boolean => succeeds(['docker', 'info'], { timeout: 10_000 });

export const kind: Backend = {
  exists: () => existsSync(configFile),

  isRunning: () => existsSync(kubeconfig) && succeeds(['docker', 'exec', node, 'true']),

  start() {
    writeFileSync(configFile, config);
    runKind('create', '--config', configFile, '--image', `kindest/node:v${kubernetesVersion()}`, '--wait', '3m');
    // Make the kubeconfig's address work in the node's network namespace too.
    const port = /127\.0\.0\.1:(\d+)/.exec(readFileSync(kubeconfig, 'utf8'))?.[1];
    const rule = `-t nat -A OUTPUT -d 127.0.0.1 -p tcp --dport ${port} -j REDIRECT --to-ports 6443`;
    run(['docker', 'exec', node, 'iptables', ...rule.split(' ')]);
  },

  remove: async () => runKind('delete'),

  async growTo(nodes) {
    if (nodes > 1) throw new Error('cannot add nodes to kind: take it down, and start it with HOOKLINE_CLUSTER=native');
  },

  ctrs: () => [ctr],

  inNetwork: (command, env) =>
    inNetworkOf(output(['docker', 'inspect', '--format', '{{.State.Pid}}', node]), command, env),

  killApiServer: () => run(['docker', 'exec', node, 'sh', '-c', 'kill -KILL $(pidof kube-apiserver)']),

  auditLog: () => undefined,
};
