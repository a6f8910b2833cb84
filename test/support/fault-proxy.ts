/**
 * A proxy on loopback between a client and the real API server, which records requests and makes them go wrong.
 * It supplies the credentials itself, so its address holds a secret that only its kubeconfig knows.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { kubeconfig as localKubeconfig } from '../../scripts/cluster/backend.ts';

export { localKubeconfig };

export interface ProxiedRequest {
  verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';
  /** The plural, such as `secrets`. */
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  /** Unset until there is an answer. */
  code?: number;
}

/** The fields that a request must have, or a test of it. */
export type Match = Partial<ProxiedRequest> | ((request: ProxiedRequest) => boolean);

export interface ProxyOptions {
  /** The real cluster; by default the local one. */
  kubeconfig?: string;
  /** Act with this bearer token instead of the kubeconfig's credentials. */
  token?: string;
  /** The namespace of the context that the proxy writes. */
  namespace?: string;
}

type Fault =
  | { kind: 'answer'; code: number; retryAfterSeconds?: number }
  | { kind: 'refuse' | 'drop-reply' | 'mute' }
  | { kind: 'hold-reply'; until: Promise<void> };

interface Tripwire {
  at: number;
  reply: 'delivered' | 'lost';
  callback: (write: ProxiedRequest) => unknown;
}

const BACKGROUND = new Set(['leases', 'events', 'tokenreviews', 'subjectaccessreviews']);

export class FaultProxy implements AsyncDisposable {
  /** The path of a kubeconfig that leads through the proxy. */
  readonly kubeconfig: string;
  /** Every request, in order of arrival. */
  readonly requests: ProxiedRequest[] = [];
  /** The writes that were passed on to the server, other than those of leases, events and reviews. */
  readonly writes: ProxiedRequest[] = [];
  connections = 0;
  readonly #dir = mkdtempSync(join(tmpdir(), 'fault-proxy-'));
  readonly #prefix = `/${randomUUID()}`;
  readonly #server = http.createServer({ keepAliveTimeout: 90_000 });
  readonly #agent = new https.Agent({ keepAlive: true, timeout: 20_000 });
  readonly #upstream: { server: string; options: https.RequestOptions };
  readonly #rules = new Set<{ match: Match; fault: Fault; times: number }>();
  readonly #watches = new Set<{ request: ProxiedRequest; response: ServerResponse; muted: boolean }>();
  #tripwire?: Tripwire;
  #tripping = false;
  #tripped?: Promise<void>;

  static async start({ kubeconfig = localKubeconfig, token, namespace }: ProxyOptions = {}): Promise<FaultProxy> {
    const config = new KubeConfig();
    config.loadFromFile(kubeconfig);
    const own: https.RequestOptions = { headers: {} };
    await config.applyToHTTPSOptions(own);
    const options = token
      ? { ca: own.ca, servername: own.servername, headers: { authorization: `Bearer ${token}` } }
      : own;
    const proxy = new FaultProxy(config.getCurrentCluster()?.server ?? '', options);
    await proxy.#listen(namespace);
    return proxy;
  }

  private constructor(server: string, options: https.RequestOptions) {
    this.#upstream = { server, options };
    this.kubeconfig = join(this.#dir, 'kubeconfig');
  }

  count(match: Match): number {
    return this.requests.filter((request) => matches(match, request)).length;
  }

  openWatches(match: Match = {}): number {
    return [...this.#watches].filter((watch) => matches(match, watch.request)).length;
  }

  /**
   * Calls back once the server has done the Nth write from now, with its reply delivered or lost. No other write
   * passes until the callback has settled, and then every connection is cut.
   */
  afterWrite(n: number, reply: Tripwire['reply'], callback: Tripwire['callback']): void {
    this.#tripwire = { at: this.writes.length + n, reply, callback };
  }

  /** Calls `afterWrite` off, or waits for its callback if the write has come. */
  async disarm(): Promise<void> {
    this.#tripwire = undefined;
    await this.#tripped;
  }

  /** The server does the request, and the connection is cut instead of a reply. */
  dropReply(match: Match, times = 1): () => void {
    return this.#add(match, { kind: 'drop-reply' }, times);
  }

  /** The server does the request, and the reply waits until the returned function is called. */
  holdReply(match: Match, times = 1): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    const remove = this.#add(match, { kind: 'hold-reply', until: promise }, times);
    return () => {
      remove();
      resolve();
    };
  }

  /** Answers in the server's place, `times` times or until the returned function is called. */
  answer(
    code: number,
    match: Match,
    { times = Infinity, retryAfterSeconds }: { times?: number; retryAfterSeconds?: number } = {},
  ): () => void {
    return this.#add(match, { kind: 'answer', code, retryAfterSeconds }, times);
  }

  /** The watches that are open now stay open and carry nothing more. New ones work. */
  stallWatches(match: Match = {}): void {
    for (const watch of this.#watches) watch.muted ||= matches(match, watch.request);
  }

  /** Watches, new ones too, carry nothing. The returned function ends them with a 410. */
  hideEvents(match: Match = {}): () => void {
    const remove = this.#add(
      (request) => request.verb === 'watch' && matches(match, request),
      { kind: 'mute' },
      Infinity,
    );
    this.stallWatches(match);
    return () => {
      remove();
      const expired = JSON.stringify({ type: 'ERROR', object: status(410, 'Expired') });
      for (const { request, response } of this.#watches) if (matches(match, request)) response.end(`\n${expired}\n`);
    };
  }

  cut(): void {
    this.#server.closeAllConnections();
  }

  /** Cuts every connection, and each new one until the returned function is called. */
  outage(): () => void {
    this.cut();
    return this.#add({}, { kind: 'refuse' }, Infinity);
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.cut();
    this.#agent.destroy();
    await closed;
    rmSync(this.#dir, { recursive: true, force: true });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #listen(namespace: string | undefined): Promise<void> {
    this.#server.on('connection', () => this.connections++);
    this.#server.on('request', (incoming, response) => {
      this.#serve(incoming, response).catch(() => response.destroy());
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const server = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#prefix}`;
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'proxy',
      clusters: [{ name: 'proxy', cluster: { server } }],
      users: [{ name: 'proxy', user: {} }],
      contexts: [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy', namespace } }],
    };
    writeFileSync(this.kubeconfig, JSON.stringify(config), { mode: 0o600 });
  }

  #add(match: Match, fault: Fault, times: number): () => void {
    const rule = { match, fault, times };
    this.#rules.add(rule);
    return () => this.#rules.delete(rule);
  }

  #faultFor(request: ProxiedRequest): Fault | undefined {
    const rule = this.#rules.values().find(({ match }) => matches(match, request));
    if (rule && --rule.times <= 0) this.#rules.delete(rule);
    return rule?.fault;
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!incoming.url?.startsWith(`${this.#prefix}/`)) return answer(response, 401);
    const path = incoming.url.slice(this.#prefix.length);
    const request = describe(incoming.method, path);
    const body = await buffer(incoming);
    this.requests.push(request);
    const fault = this.#faultFor(request);
    if (fault?.kind === 'refuse') return void response.destroy();
    if (fault?.kind === 'answer') {
      request.code = fault.code;
      return answer(response, fault.code, fault.retryAfterSeconds);
    }
    const forward = async (): Promise<IncomingMessage> => {
      const reply = await this.#forward(incoming, path, body);
      request.code = reply.statusCode;
      return reply;
    };
    if (incoming.method !== 'GET' && !BACKGROUND.has(request.resource)) {
      if (this.#tripping || incoming.socket.destroyed) return;
      if (this.writes.push(request) === this.#tripwire?.at) {
        this.#tripped = this.#trip(this.#tripwire, request, forward, response);
        return this.#tripped;
      }
    }
    const reply = await forward();
    if (fault?.kind === 'hold-reply') await fault.until;
    if (fault?.kind === 'drop-reply' || response.destroyed) {
      reply.destroy();
      return void response.destroy();
    }
    this.#relay(request, reply, response, fault?.kind === 'mute');
  }

  async #trip(
    { reply, callback }: Tripwire,
    request: ProxiedRequest,
    forward: () => Promise<IncomingMessage>,
    response: ServerResponse,
  ): Promise<void> {
    this.#tripping = true;
    try {
      const answered = await forward();
      if (reply === 'delivered' && !response.destroyed) {
        this.#relay(request, answered, response, false);
        await once(response, 'close');
      } else answered.resume();
      await callback(request);
    } finally {
      // What a killed client had already sent must not land afterwards.
      this.cut();
      this.#tripping = false;
    }
  }

  #forward(incoming: IncomingMessage, path: string, body: Buffer): Promise<IncomingMessage> {
    const { server, options } = this.#upstream;
    const { host: _host, authorization: _authorization, ...headers } = incoming.headers;
    const merged = {
      ...options,
      agent: this.#agent,
      method: incoming.method,
      headers: { ...headers, ...options.headers },
    };
    return new Promise((resolve, reject) =>
      https
        .request(server + path, merged, resolve)
        .on('error', reject)
        .end(body),
    );
  }

  #relay(request: ProxiedRequest, reply: IncomingMessage, response: ServerResponse, muted: boolean): void {
    const stream = { request, response, muted };
    if (request.verb === 'watch') this.#watches.add(stream);
    const live = (): boolean => !stream.muted && !response.writableEnded;
    response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
    reply.on('data', (chunk) => live() && response.write(chunk));
    reply.on('end', () => live() && response.end());
    reply.on('error', () => live() && response.destroy());
    response.on('close', () => {
      this.#watches.delete(stream);
      reply.destroy();
    });
  }
}

function matches(match: Match, request: ProxiedRequest): boolean {
  if (typeof match === 'function') return match(request);
  return Object.entries(match).every(([field, value]) => request[field as keyof ProxiedRequest] === value);
}

function describe(method: string | undefined, path: string): ProxiedRequest {
  const { pathname, searchParams } = new URL(path, 'http://proxy');
  const parts = pathname.replace(/^\/(api\/[^/]+\/|apis\/[^/]+\/[^/]+\/)?/, '').split('/');
  const namespace = parts[0] === 'namespaces' && parts.length > 2 ? parts.splice(0, 2)[1] : undefined;
  const [resource = '', name, subresource] = parts;
  const writes = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;
  const read = searchParams.has('watch') ? 'watch' : name || !pathname.startsWith('/api') ? 'get' : 'list';
  return { verb: writes[method as keyof typeof writes] ?? read, resource, subresource, namespace, name };
}

function answer(response: ServerResponse, code: number, retryAfterSeconds?: number): void {
  if (retryAfterSeconds !== undefined) response.setHeader('retry-after', retryAfterSeconds);
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(status(code, 'Injected')));
}

function status(code: number, reason: string): object {
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: `injected ${code}` };
}
