// An operator of a test's own, as a process beside the cluster, with the real ServiceAccount's rights. It serves only
// the Models labelled for it, so a test can kill it, freeze it or put a fault proxy before it while others run.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { parse } from 'yaml';
import { clusterDir } from '../../scripts/cluster/backend.ts';
import { models, namespaces, roleBindings, roles } from '../../src/kube/resources.ts';
import { kube, kubectl, nodeIp } from './cluster.ts';
import { discardNamespace } from './discarded-namespaces.ts';
import { FaultProxy } from './fault-proxy.ts';
import { TestModel } from './model.ts';

const built = join(clusterDir, 'dist/operator.mjs');
const installed = ['--namespace', 'hookline-system'];
const { NODE_COMPILE_CACHE } = process.env;

/** These operators end before an optimising compiler, or collecting their garbage, would repay the work. */
const nodeFlags = ['--max-opt=1', '--min-semi-space-size=16', '--initial-old-space-size=200'];

/**
 * A copy of the built operator, so that a rebuild during a test changes nothing. Shards share it, because Node's compile
 * cache goes by path. Node fills that cache at exit, which a killed operator never reaches, so the copy is run once here.
 */
export function copyOfBuild(): string {
  const copy = join(dirname(built), `../operator-${statSync(built).mtimeMs}.mjs`);
  if (existsSync(copy)) return copy;
  copyFileSync(built, `${copy}.${process.pid}`);
  renameSync(`${copy}.${process.pid}`, copy);
  spawnSync(process.execPath, [...nodeFlags, copy], { env: { NODE_COMPILE_CACHE } });
  return copy;
}

/** The installed operator's settings, and a token of its ServiceAccount. */
function readInstallation() {
  const path = '-o=jsonpath={.spec.template.spec.containers[0].env[0].value}';
  return Promise.all([
    kubectl('get', 'deployment/hookline', path, ...installed),
    kubectl('create', 'token', 'hookline', '--duration=4h', ...installed),
  ]);
}

let installation: ReturnType<typeof readInstallation> | undefined;

let portsTaken = randomInt(1000);

/** Below the range that the kernel hands out, where any connection could take it first; and apart for each worker. */
export async function freePort(): Promise<number> {
  const port = 20_000 + 1000 * Number(process.env.VITEST_POOL_ID ?? 0) + (portsTaken++ % 1000);
  const server = createServer();
  try {
    await once(server.listen(port, nodeIp), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return freePort();
    throw error;
  }
  await once(server.close(), 'close');
  return port;
}

export class OperatorProcess {
  readonly log: Record<string, unknown>[] = [];
  /** The exit code, or the signal's name. */
  readonly exited: Promise<number | string>;
  /** Resolves once it holds the lease and answers agents. */
  readonly serving: Promise<void>;
  readonly child: ChildProcess;
  readonly kubeconfig: string;

  constructor(bundle: string, settings: object, kubeconfig: string, flags = nodeFlags) {
    const env = {
      HOOKLINE_SETTINGS: JSON.stringify(settings),
      KUBECONFIG: kubeconfig,
      POD_IP: nodeIp,
      NODE_COMPILE_CACHE,
    };
    const child = spawn(process.execPath, [...flags, bundle], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const serving = Promise.withResolvers<void>();
    createInterface(child.stdout).on('line', (line) => {
      this.log.push(JSON.parse(line));
      if (this.log.at(-1)?.msg === 'serving') serving.resolve();
    });
    this.child = child;
    this.kubeconfig = kubeconfig;
    this.exited = once(child, 'close').then(([code, signal]) => code ?? signal);
    void this.exited.then((how) => {
      const ending = `the operator ended (${how}): ${JSON.stringify(this.log.at(-1))}`;
      // A test that has stopped waiting for `serving` would otherwise fail with no word of why.
      if (how === 1) console.warn(ending);
      serving.reject(new Error(ending));
    });
    this.serving = serving.promise;
    this.serving.catch(() => {});
  }

  get isRunning(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }
}

/** A state namespace and the settings that its operators share. It serves the Models of its `newModel`. Its name is its metrics' token. */
export class Shard implements AsyncDisposable {
  readonly name = `s${randomBytes(4).toString('hex')}`;
  readonly stateNamespace = `${this.name}-state`;
  readonly #dir = mkdtempSync(join(tmpdir(), 'hookline-shard-'));
  readonly #bundle = copyOfBuild();
  readonly #processes: OperatorProcess[] = [];
  readonly #proxies: FaultProxy[] = [];
  readonly #models: TestModel[] = [];
  /** Straight to the API server, as the operator's ServiceAccount. */
  readonly kubeconfig = join(this.#dir, 'kubeconfig');
  token = '';
  settings: Record<string, unknown> = {};

  static async create(settings: object = {}): Promise<Shard> {
    const shard = new Shard();
    await shard.#prepare(settings);
    return shard;
  }

  /** On the same port each time, so that it takes the lease of its dead predecessor at once. */
  start({
    kubeconfig = this.kubeconfig,
    settings = {},
    optimising = false,
  }: {
    kubeconfig?: string;
    settings?: object;
    /** Runs it with Node's optimising compiler, as the chart does. */
    optimising?: boolean;
  } = {}): OperatorProcess {
    const cacheDir = mkdtempSync(join(this.#dir, 'cache-'));
    const started = new OperatorProcess(
      this.#bundle,
      { ...this.settings, cacheDir, ...settings },
      kubeconfig,
      optimising ? [] : nodeFlags,
    );
    this.#processes.push(started);
    return started;
  }

  /** Start an operator with its `kubeconfig`. */
  async newProxy(): Promise<FaultProxy> {
    const proxy = await FaultProxy.start({ token: this.token });
    this.#proxies.push(proxy);
    return proxy;
  }

  async newModel(spec: object = {}): Promise<TestModel> {
    const model = await TestModel.create(spec, { operator: this.name });
    this.#models.push(model);
    return model;
  }

  /** Removes the models of `newModel` too. Nobody else would let go of their finalizers. */
  async destroy(): Promise<void> {
    try {
      // An operator behind a proxy may still be under a fault. Any other can clear up, which saves starting one.
      const proxied = this.#processes.filter(({ kubeconfig }) => kubeconfig !== this.kubeconfig);
      await Promise.all(proxied.map((one) => one.stop()));
      await Promise.all(this.#proxies.map((proxy) => proxy.close()));
      await Promise.all(this.#models.map((model) => model.destroy()));
      const left = await Promise.all(this.#models.map((model) => model.find(models, model.name)));
      if (left.some(Boolean) && !this.#processes.some(({ isRunning }) => isRunning)) this.start();
      for (const model of this.#models) await model.gone(models, model.name);
    } finally {
      await Promise.all(this.#processes.map((one) => one.stop()));
      await discardNamespace(this.stateNamespace);
      rmSync(this.#dir, { recursive: true, force: true });
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.destroy();
  }

  async #prepare(settings: object): Promise<void> {
    const { name, stateNamespace } = this;
    installation ??= readInstallation();
    const [[chart, token], agentPort] = await Promise.all([installation, freePort()]);
    const url = `https://${nodeIp}:${agentPort}`;
    this.token = token.trim();
    const metricsTokenFile = join(this.#dir, 'metrics-token');
    writeFileSync(metricsTokenFile, name);
    this.settings = {
      lingerSeconds: 0,
      ...JSON.parse(chart),
      name,
      stateNamespace,
      url,
      agentPort,
      healthPort: 0,
      metricsTokenFile,
      listen: nodeIp,
      // That is the installed operator's to fill in.
      webhook: undefined,
      ...settings,
    };

    await kube.create(namespaces, { metadata: { name: stateNamespace } });
    const metadata = { name: 'hookline', namespace: stateNamespace };
    const original = { name: 'hookline', namespace: 'hookline-state' };
    const [role, binding] = await Promise.all([kube.get(roles, original), kube.get(roleBindings, original)]);
    await kube.create(roles, { ...role, metadata });
    await kube.create(roleBindings, { ...binding, metadata });

    const config = parse(readFileSync(process.env.KUBECONFIG ?? '', 'utf8'));
    config.users[0].user = { token: this.token };
    writeFileSync(this.kubeconfig, JSON.stringify(config));
  }
}
