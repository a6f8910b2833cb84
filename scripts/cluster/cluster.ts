// The life of this checkout's cluster, whichever way it is made.
import { closeSync, existsSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../build/build.ts';
import { charmBase } from '../image/images.ts';
import { type Command, exitStatus, needRoot, output, run, runToEnd, succeeds, until } from '../process.ts';
import { checkout, findPebble, installSystemPackages, toolBin } from '../tools.ts';
import { type Backend, clusterDir, kubeconfig } from './backend.ts';
import { clusterEnvironment, distDir, envFile, writeEnvironment } from './environment.ts';
import { dockerAnswers, kind } from './kind.ts';
import { loadHooklineImage, loadStockImages } from './load.ts';
import { native } from './native.ts';

const existing = (): Backend | undefined => [native, kind].find((backend) => backend.exists());

export const isUp = (): boolean => existing()?.isRunning() ?? false;

export function runningCluster(): Backend {
  const cluster = existing();
  if (cluster?.isRunning()) return cluster;
  throw new Error('cannot reach the local cluster: it is not running; start it with `npm run cluster up`');
}

/** Only the native cluster can have several nodes. */
function chooseBackend(nodes: number): Backend {
  const choice = process.env.HOOKLINE_CLUSTER || (nodes === 1 && dockerAnswers() ? 'kind' : 'native');
  if (choice === 'kind') return kind;
  if (choice === 'native') return native;
  throw new Error(`cannot start the cluster: HOOKLINE_CLUSTER is "${choice}"; set it to kind or native`);
}

/** Keeps two shells from changing the cluster at once. The kernel lets go of the lock if this process dies. */
function lock(): Disposable {
  const fd = openSync(join(checkout, 'scripts/cluster'), 'r');
  run(['flock', '3'], { stdio: ['ignore', 2, 2, fd] });
  return { [Symbol.dispose]: () => closeSync(fd) };
}

async function remove(): Promise<void> {
  await existing()?.remove();
  rmSync(clusterDir, { recursive: true, force: true });
}

async function start(nodes: number): Promise<void> {
  await remove(); // What a reboot or a failed start left behind.
  const backend = chooseBackend(nodes);
  console.error('Starting the cluster');
  mkdirSync(clusterDir);
  backend.start();
}

function kubectl(...args: string[]): Command {
  const cache = join(clusterDir, 'kubectl-cache');
  return [join(toolBin('clients'), 'kubectl'), '--kubeconfig', kubeconfig, '--cache-dir', cache, ...args];
}

function nodeAddress(): string {
  return output(kubectl('get', 'nodes', '-o=jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}'));
}

function installChart(image: { repository: string; tag: string }, holdingNode: string[]): void {
  const values = {
    image: { ...image, pullPolicy: 'Never' },
    charmBases: { default: `${charmBase}:1`, images: null, holdingNode },
  };
  const release = ['hookline', join(checkout, 'charts/hookline'), '--namespace', 'hookline-system'];
  const options = ['--create-namespace', '--values', '-', '--wait', '--timeout', '2m'];
  // Helm 4 applies on the server, where a field that a test has patched would conflict.
  const helmVersion = output([join(toolBin('clients'), 'helm'), 'version', '--short']);
  if (!/^v?3\./.test(helmVersion)) options.push('--force-conflicts');
  try {
    output(['helm', 'upgrade', '--install', ...release, ...options], {
      env: clusterEnvironment(),
      input: JSON.stringify(values),
    });
  } catch (error) {
    exitStatus(kubectl('--namespace', 'hookline-system', 'get', 'pods'));
    exitStatus(kubectl('--namespace', 'hookline-system', 'logs', 'deployment/hookline', '--all-pods', '--tail', '30'));
    throw error;
  }
}

/** Starts the cluster and any of its `nodes` that are missing; then, unless `bare`, builds and installs this checkout. */
export async function up({ bare = false, nodes = 1 } = {}): Promise<void> {
  using _lock = lock();
  installSystemPackages('curl', 'gcc', 'libc6-dev');
  if (!isUp()) await start(nodes);
  const cluster = runningCluster();
  await cluster.growTo(nodes);
  needRoot('load images into the cluster');
  const holdingNode = await loadStockImages(cluster);

  const pebble = findPebble();
  if (!pebble) console.error('No Pebble: Go could not build it and PATH has none. Workload containers will not run.');
  const facts = {
    HOOKLINE_NODE_IP: nodeAddress(),
    HOOKLINE_PEBBLE: pebble ?? '',
    HOOKLINE_AUDIT_LOG: cluster.auditLog() ?? '',
  };
  if (bare) {
    const installed = existsSync(envFile) ? clusterEnvironment().HOOKLINE_IMAGE : '';
    return writeEnvironment({ ...facts, HOOKLINE_IMAGE: installed ?? '' });
  }

  console.error('Building Hookline and its image');
  await build(distDir);
  const image = await loadHooklineImage(cluster, { dist: distDir, pebble });
  writeEnvironment({ ...facts, HOOKLINE_IMAGE: `${image.repository}:${image.tag}` });
  console.error(`Installing ${image.repository}:${image.tag} with Helm`);
  installChart(image, holdingNode);
  // kubectl would not know Hookline's short names and category until its list of kinds had expired.
  rmSync(join(clusterDir, 'kubectl-cache/discovery'), { recursive: true, force: true });
}

export async function down(): Promise<void> {
  using _lock = lock();
  await remove();
}

export async function restartApiServer(): Promise<void> {
  runningCluster().killApiServer();
  const ready = kubectl('get', '--raw', '/readyz', '--request-timeout', '5s');
  await until('the API server', () => succeeds(ready));
}

/** Runs a command where it can reach pods and Services, and they it. Gives its exit status. */
export function runInCluster(command: Command, cwd: string = checkout): Promise<number> {
  const cluster = runningCluster();
  const env = clusterEnvironment();
  // No proxy can be reached from in there.
  for (const name of Object.keys(env)) if (/^(https?|all)_proxy$/i.test(name)) delete env[name];
  needRoot("enter the cluster's network namespace; the command itself runs as you");
  return runToEnd(cluster.inNetwork(command, env), { cwd, env });
}
