/**
 * The port that agents call. Every replica is Ready and listens on it: the active one answers, and a standby passes
 * the bytes on to the active one, so agents need not know which is which.
 */
import { once } from 'node:events';
import { createServer as createHttpsServer, type Server as HttpsServer } from 'node:https';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { handshakeMs } from '../../../protocol/limits.ts';
import type { KeyPair } from './certificates.ts';
import type { Routes } from './routes.ts';

/** A post-quantum key exchange would leave 9 KiB of keys with each of thousands of connections. */
const tls = { minVersion: 'TLSv1.3', ecdhCurve: 'X25519:P-256' } as const;

/**
 * After a restart thousands of agents call at once. Node accepts one connection for each listener at each turn of its
 * loop, and those turns are then long, so several listeners share the port.
 */
const listeners = 8;
/** How many connections may wait in all. With more, the operator would shake hands with agents that have given up. */
const backlog = 512;

export class AgentServer {
  readonly #listeners: Server[] = Array.from({ length: listeners }, () =>
    createServer({ noDelay: true, keepAlive: true, pauseOnConnect: true }, (socket) => this.#accept(socket)),
  );
  readonly #forwarded = new Set<Socket>();
  /** Connections that came while nobody was active. Holding them makes a takeover quicker than refusing would. */
  readonly #early = new Set<Socket>();
  readonly #answering = new Map<AbortController, Promise<void> | undefined>();
  #https?: HttpsServer;
  #activeAddress?: URL;
  #closing = false;

  /** Gives the port. */
  async listen(wanted: number, host: string | undefined): Promise<number> {
    let port = wanted;
    for (const listener of this.#listeners) {
      await once(listener.listen({ port, host, backlog: backlog / listeners, reusePort: true }), 'listening');
      port = (listener.address() as AddressInfo).port;
    }
    return port;
  }

  /** `host:port` of another replica, or undefined while there is none to forward to. */
  forwardTo(address: string | undefined): void {
    this.#activeAddress = address === undefined ? undefined : new URL(`tcp://${address}`);
    for (const socket of this.#forwarded) socket.destroy();
    this.#admitEarly();
  }

  serve(routes: Routes, pair: KeyPair): void {
    const options = {
      ...pair,
      ...tls,
      handshakeTimeout: handshakeMs,
      headersTimeout: 10_000,
      connectionsCheckingInterval: 5000,
      keepAliveTimeout: 120_000,
      requestTimeout: 60_000,
    } as const;
    this.#https = createHttpsServer(options, (request, response) => {
      if (this.#closing) return void request.destroy();
      const controller = new AbortController();
      response.once('close', () => response.writableFinished || controller.abort());
      const answered = routes
        .handle(request, response, controller.signal)
        .finally(() => this.#answering.delete(controller));
      // A download changes nothing, and may be waiting for a slow source.
      this.#answering.set(controller, request.method === 'GET' ? undefined : answered);
    });
    // It never listens itself, and starts to enforce its time-outs only on this event.
    this.#https.emit('listening');
    this.#admitEarly();
  }

  renew(pair: KeyPair): void {
    this.#https?.setSecureContext({ ...pair, ...tls });
  }

  /** Takes no new request, ends the parked polls, and waits for the commits in flight. */
  async close(): Promise<void> {
    this.#closing = true;
    for (const listener of this.#listeners) listener.close();
    for (const socket of [...this.#forwarded, ...this.#early]) socket.destroy();
    for (const controller of this.#answering.keys()) controller.abort();
    await Promise.all(this.#answering.values());
  }

  #admitEarly(): void {
    const sockets = [...this.#early];
    this.#early.clear();
    for (const socket of sockets.slice(0, -backlog)) socket.destroy();
    for (const socket of sockets) if (!socket.destroyed) this.#accept(socket.setTimeout(0));
  }

  #accept(socket: Socket): void {
    socket.on('error', () => socket.destroy());
    if (this.#https) {
      this.#shakeHands(socket, this.#https);
    } else if (this.#activeAddress) {
      this.#forward(socket, this.#activeAddress);
    } else {
      this.#early.add(socket);
      socket.setTimeout(5000, () => socket.destroy()).once('close', () => this.#early.delete(socket));
    }
  }

  /** Handed a socket that has been read from, Node keeps 16 KiB for what comes in on it. Otherwise it keeps 64 KiB. */
  #shakeHands(socket: Socket, https: HttpsServer): void {
    const timer = setTimeout(() => socket.destroy(), handshakeMs);
    socket.once('readable', () => {
      clearTimeout(timer);
      if (socket.readableLength > 0) https.emit('connection', socket);
      else socket.destroy();
    });
  }

  #forward(socket: Socket, { hostname, port }: URL): void {
    const upstream = connect({ host: hostname.replace(/^\[|\]$/g, ''), port: Number(port), noDelay: true });
    const end = () => {
      this.#forwarded.delete(socket);
      socket.destroy();
      upstream.destroy();
    };
    this.#forwarded.add(socket);
    upstream.on('error', end);
    socket.once('close', end);
    socket.pipe(upstream).pipe(socket);
  }
}
