// A real etcd and API server of a test's own, on loopback and with no node, whose data the test can put back.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolBin } from '../../scripts/tools.ts';
import type { Kube } from '../../src/kube/client.ts';
import { connect } from '../../src/kube/connect.ts';
import { namespaces } from '../../src/kube/resources.ts';
import { succeed, until } from './cluster.ts';
import { freePort } from './operator.ts';

type Authorization = 'RBAC' | 'AlwaysAllow';

async function kill(child: ChildProcess | undefined): Promise<void> {
  if (child?.kill('SIGKILL')) await once(child, 'exit');
}

export class ControlPlane implements AsyncDisposable {
  readonly #dir = mkdtempSync(join(tmpdir(), 'hookline-control-plane-'));
  readonly #bin = toolBin('servers');
  readonly #clients: Kube[] = [];
  readonly #ports = { client: 0, peer: 0, api: 0 };
  readonly kubeconfig = join(this.#dir, 'kubeconfig');
  #authorization = 'RBAC';
  #etcd?: ChildProcess;
  #api?: ChildProcess;

  async start(authorization: Authorization = 'RBAC'): Promise<void> {
    this.#authorization = authorization;
    Object.assign(this.#ports, { client: await freePort(), peer: await freePort(), api: await freePort() });
    const [token, key, certificate] = [randomBytes(16).toString('hex'), this.#path('tls.key'), this.#path('tls.crt')];
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
    await succeed('openssl', [...request, '-keyout', key, '-out', certificate]);
    writeFileSync(this.#path('tokens.csv'), `${token},admin,admin,system:masters\n`);
    const cluster = { server: `https://127.0.0.1:${this.#ports.api}`, 'certificate-authority': certificate };
    const config = {
      'current-context': 'own',
      clusters: [{ name: 'own', cluster }],
      users: [{ name: 'admin', user: { token } }],
      contexts: [{ name: 'own', context: { cluster: 'own', user: 'admin' } }],
    };
    writeFileSync(this.kubeconfig, JSON.stringify(config));
    await this.#run();
  }

  async connect(): Promise<Kube> {
    const kube = await connect({ kubeconfig: this.kubeconfig, userAgent: 'test' });
    this.#clients.push(kube);
    return kube;
  }

  /** Copies etcd's data while etcd stands still. */
  copyData(): void {
    this.#etcd?.kill('SIGSTOP');
    cpSync(this.#path('etcd'), this.#path('copy'), { recursive: true });
    this.#etcd?.kill('SIGCONT');
  }

  /** Stops both servers, and starts them again on the copy. */
  async putDataBack(): Promise<void> {
    await this.#stop();
    rmSync(this.#path('etcd'), { recursive: true });
    cpSync(this.#path('copy'), this.#path('etcd'), { recursive: true });
    await this.#run();
  }

  /** Stops both servers, and starts them again with the same data. */
  async restart(authorization: Authorization): Promise<void> {
    await this.#stop();
    this.#authorization = authorization;
    await this.#run();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const kube of this.#clients) kube.close();
    await this.#stop();
    rmSync(this.#dir, { recursive: true });
  }

  async #run(): Promise<void> {
    const [client, peer] = [this.#ports.client, this.#ports.peer].map((port) => `http://127.0.0.1:${port}`);
    this.#etcd = this.#spawn('etcd', {
      'data-dir': 'etcd',
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    this.#api = this.#spawn('kube-apiserver', {
      'etcd-servers': client,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': this.#ports.api,
      'service-cluster-ip-range': '10.0.0.0/24',
      'tls-cert-file': 'tls.crt',
      'tls-private-key-file': 'tls.key',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': this.#authorization,
      'service-account-issuer': 'https://127.0.0.1',
      'service-account-key-file': 'tls.crt',
      'service-account-signing-key-file': 'tls.key',
    });
    const kube = await this.connect();
    await until(async () => {
      if (!(await kube.get(namespaces, { name: 'default' }))) throw new Error('the API server is still starting');
    });
  }

  async #stop(): Promise<void> {
    await kill(this.#api);
    await kill(this.#etcd);
  }

  #spawn(program: string, flags: Record<string, unknown>): ChildProcess {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    return spawn(join(this.#bin, program), args, { cwd: this.#dir, stdio: 'ignore' });
  }

  #path(name: string): string {
    return join(this.#dir, name);
  }
}
