// Several replicas of one Shard's operator behind one address, as the chart's Service puts them.

import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { expect } from 'vitest';
import { nodeIp, until } from './cluster.ts';
import { freePort, type OperatorProcess, Shard } from './operator.ts';

export interface Replica {
  process: OperatorProcess;
  agentPort: number;
  healthPort: number;
}

export const hasServed = ({ process }: Replica): boolean => process.log.some(({ msg }) => msg === 'serving');

export const passesProbe = async ({ healthPort }: Replica): Promise<boolean> =>
  (await fetch(`http://${nodeIp}:${healthPort}/readyz`)).ok;

export class Replicas implements AsyncDisposable {
  readonly shard: Shard;
  /** Where the next connection goes. By default any replica that runs. */
  route = (): Replica | undefined => this.running[Math.floor(Math.random() * this.running.length)];
  readonly #started: Replica[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #service = createServer({ noDelay: true }, (socket) => this.#pass(socket));

  private constructor(shard: Shard) {
    this.shard = shard;
  }

  static async create(settings: object = {}): Promise<Replicas> {
    const replicas = new Replicas(await Shard.create(settings));
    await once(replicas.#service.listen(Number(replicas.shard.settings.agentPort), nodeIp), 'listening');
    return replicas;
  }

  get running(): Replica[] {
    return this.#started.filter(({ process }) => process.isRunning);
  }

  active(): Promise<Replica> {
    return until(() => this.running.find(hasServed) ?? expect.fail('no operator is active'));
  }

  /** With the ports of one that has ended, it is that one's container started again. */
  start({ agentPort, healthPort }: Omit<Replica, 'process'>, kubeconfig?: string): Replica {
    const process = this.shard.start({ kubeconfig, settings: { agentPort, healthPort } });
    const replica = { process, agentPort, healthPort };
    this.#started.push(replica);
    return replica;
  }

  /** Resolves once it passes its readiness probe. */
  async add({ kubeconfig }: { kubeconfig?: string } = {}): Promise<Replica> {
    const replica = this.start({ agentPort: await freePort(), healthPort: await freePort() }, kubeconfig);
    await until(async () => expect(await passesProbe(replica)).toBe(true));
    return replica;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await once(this.#service.close(), 'close');
    await this.shard.destroy();
  }

  #pass(socket: Socket): void {
    const replica = this.route();
    if (!replica) return void socket.destroy();
    const upstream = connect({ host: nodeIp, port: replica.agentPort, noDelay: true });
    const cut = () => {
      socket.destroy();
      upstream.destroy();
    };
    this.#sockets.add(socket);
    socket.on('error', cut).once('close', () => this.#sockets.delete(socket) && cut());
    socket.pipe(upstream.on('error', cut)).pipe(socket);
  }
}

/** As the kubelet would, starts again each replica that has ended, at the same address. */
export async function keepRunning(replicas: Replicas): Promise<Disposable> {
  let isOver = false;
  const supervise = (replica: Replica) =>
    void replica.process.exited.then(() => isOver || supervise(replicas.start(replica)));
  for (const _ of [1, 2]) supervise(await replicas.add());
  return {
    [Symbol.dispose]() {
      isOver = true;
    },
  };
}
