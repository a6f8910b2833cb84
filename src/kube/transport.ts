/**
 * HTTP to the API server. The client library opens a TLS connection for each request and has neither deadlines nor
 * retries, so it only supplies the credentials.
 */
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { urlToHttpOptions } from 'node:url';
import { escapeControls, parseJson, toJson } from '../api/json.ts';
import { messageOf } from '../api/text.ts';
import { backoffMs, pause } from './backoff.ts';
import { ApiError, ConnectionError, hasCode, isFateUnknown } from './errors.ts';
import { Semaphore } from './mutex.ts';

/** `code` is 0 when no answer came. */
export type RequestObserver = (verb: string, resource: string, code: number, ms: number) => void;

export interface TransportOptions {
  server: string;
  userAgent: string;
  /** TLS settings and headers, and an agent if a proxy must be used. */
  credentials: () => Promise<https.RequestOptions>;
  onRequest?: RequestObserver;
  /** How long a call may take once it has left the queue, retries included. */
  timeoutMs?: number;
  /** In its place for calls on Leases. */
  leaseTimeoutMs?: number;
}

export interface ApiRequest {
  verb: keyof typeof METHODS;
  resource: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** The user to impersonate. */
  as?: string;
  /** Changes nothing although it is not a GET, so it can be repeated. */
  harmless?: boolean;
  /** Called just before each try; throws to stop it. */
  beforeSend?: () => void;
  signal?: AbortSignal;
}

/** Requests that share a limit on how many run at once, a pool of connections and a timeout. */
interface Lane {
  slots: Semaphore;
  pool: http.Agent;
  timeoutMs: number;
}

const METHODS = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  create: 'POST',
  update: 'PUT',
  patch: 'PATCH',
  apply: 'PATCH',
  delete: 'DELETE',
} as const;

const TIMEOUT_MS = 30_000;
/** Well under the idle limits of API servers and load balancers, so that a write rarely meets a dead socket. */
const IDLE_SOCKET_MS = 20_000;
const CREDENTIALS_MS = 10_000;
const MAX_TRIES = 5;

export class Transport {
  readonly #options: TransportOptions;
  readonly #server: URL;
  readonly #protocol: typeof http | typeof https;
  readonly #closing = new AbortController();
  readonly #mainLane: Lane;
  /** By resource, for those that must not wait behind the main lane. */
  readonly #lanes: Map<string, Lane>;
  #credentials?: { value: Promise<https.RequestOptions>; staleAt: number };

  constructor(options: TransportOptions) {
    this.#options = options;
    this.#server = new URL(options.server);
    this.#protocol = this.#server.protocol === 'http:' ? http : https;
    const newPool = () => new this.#protocol.Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
    const { timeoutMs = TIMEOUT_MS, leaseTimeoutMs = timeoutMs } = options;
    this.#mainLane = { slots: new Semaphore(32), pool: newPool(), timeoutMs };
    this.#lanes = new Map([
      // A late renewal loses the Lease, so it waits neither behind other calls nor for a new TLS handshake.
      ['leases', { slots: new Semaphore(8), pool: newPool(), timeoutMs: leaseTimeoutMs }],
      // Anyone who can reach the operator causes these. After a restart, every agent needs one before it times out.
      ['tokenreviews', { ...this.#mainLane, slots: new Semaphore(32) }],
    ]);
  }

  json<T>(request: ApiRequest): Promise<T> {
    return this.#laneOf(request).slots.run(() =>
      this.#call(request, async (response) => parseAnswer<T>(await readText(response))),
    );
  }

  /** For watches and logs, which are not queued, and have a deadline only for their headers. */
  stream(request: ApiRequest): Promise<IncomingMessage> {
    return this.#call(request, async (response) => response);
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  close(): void {
    this.#closing.abort(new Error('the client is closed'));
    for (const { pool } of [this.#mainLane, ...this.#lanes.values()]) pool.destroy();
  }

  #laneOf({ resource }: ApiRequest): Lane {
    return this.#lanes.get(resource) ?? this.#mainLane;
  }

  async #call<T>(request: ApiRequest, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const { timeoutMs } = this.#laneOf(request);
    const deadline = performance.now() + timeoutMs;
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(new Error(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
    const signal = AbortSignal.any([expiry.signal, this.#closing.signal, ...(request.signal ? [request.signal] : [])]);
    try {
      for (let tries = 1; ; tries++) {
        const outcome = await this.#try(request, read, signal);
        if ('value' in outcome) return outcome.value;
        if (hasCode(outcome.error, 401)) this.#credentials = undefined;
        const waitMs = Math.max(outcome.retryAfterMs, backoffMs(tries, 50, 2_000));
        const hopeless = signal.aborted || performance.now() + waitMs >= deadline;
        if (hopeless || !mayRetry(request, outcome.error, tries)) throw outcome.error;
        await pause(waitMs, signal);
      }
    } finally {
      clearTimeout(timer);
    }
  }

  async #try<T>(
    request: ApiRequest,
    read: (response: IncomingMessage) => Promise<T>,
    signal: AbortSignal,
  ): Promise<{ value: T } | { error: Error; retryAfterMs: number }> {
    const credentials = await this.#currentCredentials();
    const body = bodyOf(request);
    request.beforeSend?.();
    const startedAt = performance.now();
    let sent = false;
    let code = 0;
    try {
      signal.throwIfAborted();
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const outgoing = this.#protocol.request({ ...this.#httpOptions(request, credentials, body), signal }, resolve);
        outgoing.on('error', reject);
        outgoing.once('socket', (socket) => {
          sent = !socket.connecting;
          if (!sent)
            socket.once(this.#protocol === https ? 'secureConnect' : 'connect', () => {
              sent = true;
            });
        });
        outgoing.end(body);
      });
      code = response.statusCode ?? 0;
      if (code < 300) return { value: await read(response) };
      const retryAfterMs = Number(response.headers['retry-after']) * 1000 || 0;
      return { error: apiError(code, await readText(response)), retryAfterMs };
    } catch (cause) {
      const why = messageOf(signal.aborted ? signal.reason : cause) || (cause as NodeJS.ErrnoException).code;
      const message = `cannot reach the Kubernetes API at ${this.#server.origin}: ${why}`;
      return { error: new ConnectionError(message, sent, { cause }), retryAfterMs: 0 };
    } finally {
      this.#options.onRequest?.(request.verb, request.resource, code, performance.now() - startedAt);
    }
  }

  #httpOptions(request: ApiRequest, credentials: https.RequestOptions, body?: string): https.RequestOptions {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined) query.set(name, String(value));
    }
    return {
      ...urlToHttpOptions(this.#server),
      agent: this.#laneOf(request).pool,
      ...credentials,
      method: METHODS[request.verb],
      path: `${this.#server.pathname.replace(/\/$/, '')}${request.path}${query.size > 0 ? `?${query}` : ''}`,
      headers: {
        ...credentials.headers,
        'user-agent': this.#options.userAgent,
        accept: request.accept ?? 'application/json',
        ...(request.as && { 'impersonate-user': request.as }),
        ...(body !== undefined && {
          'content-type': request.contentType ?? 'application/json',
          'content-length': Buffer.byteLength(body),
        }),
      },
    };
  }

  /** Kept for a moment, since getting them reads files and may run a plugin. */
  #currentCredentials(): Promise<https.RequestOptions> {
    if (!this.#credentials || performance.now() >= this.#credentials.staleAt) {
      const value = this.#options.credentials().catch((cause: unknown) => {
        this.#credentials = undefined;
        throw new Error(`cannot get credentials for ${this.#server.origin}: ${messageOf(cause).trim()}`, { cause });
      });
      this.#credentials = { value, staleAt: performance.now() + CREDENTIALS_MS };
    }
    return this.#credentials.value;
  }
}

function bodyOf({ verb, body }: ApiRequest): string | undefined {
  if (body === undefined) return undefined;
  // The server reads an apply as YAML.
  return verb === 'apply' ? escapeControls(toJson(body)) : toJson(body);
}

function mayRetry(request: ApiRequest, error: Error, tries: number): boolean {
  if (hasCode(error, 429)) return true;
  if (hasCode(error, 401)) return tries === 1;
  // A watch is not retried here: its cache must learn that the server was away, and list again.
  if (tries >= MAX_TRIES || request.verb === 'watch') return false;
  // A socket that had gone stale fails just like a reply that was lost, so a write is not repeated on either.
  if (isFateUnknown(error)) return METHODS[request.verb] === 'GET' || request.harmless === true;
  return error instanceof ConnectionError;
}

/** A `SyntaxError` would quote the text, which may be a Secret. */
export function parseAnswer<T>(text: string): T {
  try {
    return parseJson<T>(text);
  } catch {
    throw new Error('the answer is not JSON');
  }
}

function apiError(code: number, text: string): ApiError {
  const reason = (http.STATUS_CODES[code] ?? 'Unknown').replaceAll(' ', '');
  try {
    const status = JSON.parse(text) as { reason?: string; message?: string };
    if (status.message) return new ApiError(code, status.reason || reason, status.message);
  } catch {
    // Load balancers, and the server when it sheds load, answer in plain text.
  }
  return new ApiError(code, reason, text.trim().slice(0, 500) || `the server answered ${code}`);
}
