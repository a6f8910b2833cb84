import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { vi } from 'vitest';
import type { HeartbeatReply, PollReply } from '../../src/protocol/job.ts';
import { type Heartbeat, heartbeat, type Poll, poll } from '../../src/protocol/requests.ts';

export const until = <T>(condition: () => T): Promise<NonNullable<Exclude<T, false>>> =>
  vi.waitUntil(condition, { timeout: 30_000, interval: 5 }) as Promise<NonNullable<Exclude<T, false>>>;

/** Holds each poll until the test answers it. It parses requests with the protocol's own schemas. */
export class ScriptedOperator {
  readonly #dir: string;
  readonly #server = createServer((request, response) => void this.#handle(request, response));
  #held: { poll: Poll; response: ServerResponse } | undefined;
  token = 'first';
  /** By path: what to answer, or how. */
  readonly routes = new Map<string, string | Buffer | ((response: ServerResponse, body: Buffer) => void)>();
  readonly requests: string[] = [];
  readonly heartbeats: Heartbeat[] = [];
  heartbeatReply: HeartbeatReply = { leader: true };
  /** For the next heartbeats, one each. */
  heartbeatStatuses: number[] = [];

  constructor(credentialsDir: string) {
    this.#dir = credentialsDir;
  }

  async start(): Promise<void> {
    this.newCertificate();
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    writeFileSync(join(this.#dir, 'url'), `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}\n`);
    writeFileSync(join(this.#dir, 'token'), this.token);
  }

  newCertificate(name = 'hookline-operator'): void {
    const [key, cert] = [join(this.#dir, 'key.pem'), join(this.#dir, 'ca.crt')];
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=DNS:${name}`;
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    this.#server.setSecureContext({ key: readFileSync(key), cert: readFileSync(cert) });
  }

  dropConnections(): void {
    this.#held = undefined;
    this.#server.closeAllConnections();
  }

  stop(): void {
    this.#server.close();
    this.dropConnections();
  }

  async heldPoll(matches: (poll: Poll) => unknown = () => true): Promise<Poll> {
    return until(() => this.#held && Boolean(matches(this.#held.poll)) && this.#held.poll);
  }

  async reply(reply: Partial<PollReply>): Promise<void> {
    await this.respond(200, { next: 'idle', ready: false, heldMs: 0, ...reply });
  }

  async respond(status: number, body: object, headers = {}): Promise<void> {
    const { response } = await until(() => this.#held);
    this.#held = undefined;
    response.writeHead(status, headers).end(JSON.stringify(body));
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = request.url ?? '';
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    this.requests.push(path);
    const route = this.routes.get(path);
    if (request.headers.authorization !== `Bearer ${this.token}`) {
      response.writeHead(401).end('{"error":"unknown token"}');
    } else if (path === '/v1/next') {
      this.#held = { poll: poll.parse(JSON.parse(String(body))), response };
      response.on('close', () => {
        if (this.#held?.response === response) this.#held = undefined;
      });
    } else if (path === '/v1/heartbeat') {
      this.heartbeats.push(heartbeat.parse(JSON.parse(String(body))));
      response.writeHead(this.heartbeatStatuses.shift() ?? 200).end(JSON.stringify(this.heartbeatReply));
    } else if (typeof route === 'function') {
      route(response, body);
    } else {
      response.writeHead(route === undefined ? 404 : 200).end(route ?? '{"error":"no such thing"}');
    }
  }
}
