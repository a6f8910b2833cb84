/**
 * The port that agents call. Every replica is Ready and listens on it: the active one answers, and a standby passes
 * the bytes on to the active one, so agents need not know which is which.
 */
import { once } from 'node:events';
import { createServer as createHttpsServer, type Server as HttpsServer } from 'node:https';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { handshakeMs, requestMs } from '../../../protocol/limits.ts';
import type { KeyPair } from './certificates.ts';
import type { Routes } from './routes.ts';
import { backlog, keyExchanges, listenerCount, SlicedSocket, SmallResponse } from './tuning.ts';

const tls = { minVersion: 'TLSv1.3', ecdhCurve: keyExchanges } as const;

export class AgentServer {
  readonly #listeners: Server[] = Array.from({ length: listenerCount }, () =>
    createServer({ noDelay: true, keepAlive: true, pauseOnConnect: true }, (socket) => this.#accept(socket)),
  );
  readonly #forwarded = new Set<Socket>();
  /** Connections that came while no replica was active. They are held, since a refused agent would back off. */
  readonly #early = new Set<Socket>();
  /** The requests in flight, each with what a shutdown must wait for. */
  readonly #answering = new Map<AbortController, Promise<void> | undefined>();
  #https?: HttpsServer;
  #activeAddress?: URL;
  #closing = false;

  /** Gives the port, which the system picks if `wanted` is 0. */
  async listen(wanted: number, host: string | undefined): Promise<number> {
    let port = wanted;
    for (const listener of this.#listeners) {
      await once(listener.listen({ port, host, backlog: backlog / listenerCount, reusePort: true }), 'listening');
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
      ServerResponse: SmallResponse,
      handshakeTimeout: handshakeMs,
      headersTimeout: 10_000,
      connectionsCheckingInterval: 5000,
      keepAliveTimeout: 120_000,
      requestTimeout: requestMs,
    } as const;
    this.#https = createHttpsServer(options, (request, response) => {
      if (this.#closing) return void request.destroy();
      const controller = new AbortController();
      response.once('close', () => response.writableFinished || controller.abort());
      const answered = routes
        .handle(request, response, controller.signal)
        .finally(() => this.#answering.delete(controller));
      // A shutdown waits for no download or copy: it changes no ledger, and may be slow.
      this.#answering.set(controller, request.method === 'POST' ? answered : undefined);
    });
    // The HTTPS server is handed its sockets and never listens, but Node enforces its time-outs only after this event.
    this.#https.emit('listening');
    this.#admitEarly();
  }

  renew(pair: KeyPair): void {
    this.#https?.setSecureContext({ ...pair, ...tls });
  }

  /** Takes no new request, ends the held polls, and waits for the commits in flight. */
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
      this.#https.emit('connection', new SlicedSocket(socket));
    } else if (this.#activeAddress) {
      this.#forward(socket, this.#activeAddress);
    } else {
      this.#early.add(socket);
      socket.setTimeout(5000, () => socket.destroy()).once('close', () => this.#early.delete(socket));
    }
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
