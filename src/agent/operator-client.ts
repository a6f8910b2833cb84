/** The agent's HTTPS client. It repeats each request until the operator answers it, or refuses it for good. */
import { createReadStream, readFileSync } from 'node:fs';
import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions } from 'node:tls';
import { doublingMs } from '../api/backoff.ts';
import { parseJson } from '../api/json.ts';
import { messageOf } from '../api/text.ts';
import { exactIntegersHeader } from '../protocol/job.ts';
import { handshakeMs, longestRetryMs } from '../protocol/limits.ts';
import type { Log } from './log.ts';

/** The operator's certificate names this, whichever address reaches it. */
const serverName = 'hookline-operator';
const connectMs = 3_000;
const reportEveryMs = 30_000;
const credentialsMs = 5_000;
const largeBody = 1024 * 1024;

/** An answer that asking again will not change. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface RequestOptions {
  /** The timeout. After this long with no byte, the operator is taken for dead or frozen. */
  silenceMs: number;
  signal: AbortSignal;
  /** Final statuses beside 400 and 413. */
  final?: number[];
  /** Called at each answer that says that the unit is frozen. The request is repeated all the same. */
  onFrozen?(reason: string): void;
}

/** A file to send as a request's body. */
export interface Upload {
  path: string;
  bytes: number;
}

export interface Credentials {
  url: string;
  token: string;
  /** Says which CA to trust. */
  tls: Pick<ConnectionOptions, 'ca' | 'secureContext'>;
}

/** What the client takes from its pod. The benchmarks' agents have no pod, and bring their own. */
export interface Surroundings {
  credentials(isFailing: boolean): Credentials;
  /** Waits between two attempts. `error` is why the last one got no answer, if it got none. */
  pause(ms: number, signal: AbortSignal, error: unknown): Promise<void>;
}

/** The kubelet replaces the credential files, so they are read again after a while, and after any failure. */
export function inPod(credentialsDir: string): Surroundings {
  const read = (name: string) => readFileSync(join(credentialsDir, name), 'utf8').trim();
  let known: Credentials | undefined;
  let staleAt = 0;
  return {
    credentials(isFailing) {
      if (known && !isFailing && performance.now() < staleAt) return known;
      known = { url: read('url'), token: read('token'), tls: { ca: read('ca.crt') } };
      staleAt = performance.now() + credentialsMs;
      return known;
    },
    pause: (ms, signal) => sleep(ms, undefined, { signal }),
  };
}

export interface Answer<T> {
  reply: T;
  /** When the attempt that was answered began, by `performance.now()`. */
  sentAt: number;
}

/**
 * How long to wait before the next attempt. Short at first, since a standby takes over within a second or two. Longer
 * once the operator has been away for 30 s, and longest when attempts hang, which means that it is overloaded.
 */
export function retryDelayMs(failures: number, failingForMs: number, attemptMs: number, random: number): number {
  const longest = attemptMs < connectMs ? 4_000 : longestRetryMs;
  const ceiling = doublingMs(failures + 1, 25, failingForMs < 30_000 ? 800 : longest);
  return (ceiling * (1 + random)) / 2;
}

export class OperatorClient {
  readonly #surroundings: Surroundings;
  readonly #log: Pick<Log, 'agent'>;
  readonly #pool = new Agent({ keepAlive: true, maxFreeSockets: 2, maxCachedSessions: 0 });
  #failingSince: number | undefined;
  #reportedAt: number | undefined;

  constructor(surroundings: Surroundings, log: Pick<Log, 'agent'>) {
    this.#surroundings = surroundings;
    this.#log = log;
  }

  /** For how long no request has been answered; 0 while all is well. */
  get failingForMs(): number {
    return this.#failingSince === undefined ? 0 : performance.now() - this.#failingSince;
  }

  /** `body` is called for each attempt, so that a repeat carries the latest facts. */
  post<T>(path: string, body: () => unknown, options: RequestOptions): Promise<Answer<T>> {
    const read = async (response: IncomingMessage) => parseJson<T>(await readText(response));
    return this.#persist(path, () => JSON.stringify(body()), options, read);
  }

  async put(path: string, file: Upload, options: RequestOptions): Promise<void> {
    await this.#persist(path, () => file, options, readText);
  }

  /** `consume` starts afresh for each attempt. What it throws is final, unless the connection broke. */
  async get<T>(path: string, options: RequestOptions, consume: (body: IncomingMessage) => Promise<T>): Promise<T> {
    const read = (response: IncomingMessage) =>
      consume(response).catch((error: NodeJS.ErrnoException) => {
        throw error.code === 'ECONNRESET' ? error : new Refusal(200, error.message);
      });
    return (await this.#persist(path, undefined, options, read)).reply;
  }

  async #persist<T>(
    path: string,
    body: (() => string | Upload) | undefined,
    options: RequestOptions,
    read: (response: IncomingMessage) => Promise<T>,
  ): Promise<Answer<T>> {
    let sourceProblem: string | undefined;
    for (let failures = 0; ; failures++) {
      const sentAt = performance.now();
      let [notBeforeMs, silent] = [0, false];
      let failure: unknown;
      const onSilence = () => {
        silent = true;
      };
      try {
        const response = await this.#send(path, body?.(), options, onSilence);
        const status = response.statusCode ?? 0;
        if (status === 200) {
          this.#answered();
          return { reply: await read(response), sentAt };
        }
        const reason = reasonIn(await readText(response));
        if ([400, 413, ...(options.final ?? [])].includes(status)) throw new Refusal(status, reason);
        if (status === 423) options.onFrozen?.(reason);
        notBeforeMs = retryAfterMs(response.headers['retry-after']);
        if (status !== 502) this.#failed(`${path} answered ${status}: ${reason}`);
        else if (reason !== sourceProblem) {
          sourceProblem = reason;
          this.#log.agent('WARNING', `${reason}; still trying`);
        }
      } catch (error) {
        options.signal.throwIfAborted();
        if (error instanceof Refusal) throw error;
        failure = error;
        this.#dropIdleConnections();
        const now = performance.now();
        // A long poll that was held before it broke had reached the operator, so count the outage from now.
        if (!silent && now - sentAt > connectMs + handshakeMs) [failures, this.#failingSince] = [0, undefined];
        this.#failed(messageOf(error), silent ? now - options.silenceMs : now);
      }
      const delay = notBeforeMs + retryDelayMs(failures, this.failingForMs, performance.now() - sentAt, Math.random());
      await this.#surroundings.pause(delay, options.signal, failure);
    }
  }

  #send(
    path: string,
    body: string | Upload | undefined,
    { silenceMs, signal }: RequestOptions,
    onSilence: () => void,
  ): Promise<IncomingMessage> {
    // The pool is keyed by address and CA, so a change of either reconnects.
    const { url, token, tls } = this.#surroundings.credentials(this.#failingSince !== undefined);
    return new Promise((resolve, reject) => {
      const outgoing = request(new URL(path, url), {
        method: typeof body === 'object' ? 'PUT' : body === undefined ? 'GET' : 'POST',
        agent: this.#pool,
        servername: serverName,
        ...tls,
        headers: {
          authorization: `Bearer ${token}`,
          [exactIntegersHeader]: 'true',
          ...headersFor(body),
        },
        signal,
      });
      const giveUp = (reason: string) => outgoing.destroy(Object.assign(new Error(reason), { code: 'ECONNRESET' }));
      outgoing.once('timeout', onSilence);
      outgoing.setTimeout(silenceMs, () => giveUp(`no answer to ${path} in ${silenceMs} ms`));
      limitConnecting(outgoing, giveUp);
      outgoing.on('error', reject).on('response', resolve);
      if (typeof body === 'object') pipeline(createReadStream(body.path), outgoing, (error) => error && reject(error));
      else outgoing.end(body);
    });
  }

  /** When one connection breaks, the idle ones lead to the same dead operator. */
  #dropIdleConnections(): void {
    for (const socket of Object.values(this.#pool.freeSockets).flat()) socket?.destroy();
  }

  #answered(): void {
    if (this.#reportedAt !== undefined) this.#log.agent('INFO', 'reached the operator');
    this.#failingSince = this.#reportedAt = undefined;
  }

  #failed(reason: string, since = performance.now()): void {
    this.#failingSince ??= since;
    const now = performance.now();
    // Requests fail for a moment in every new pod and at every operator takeover, so short outages are not logged.
    if (this.failingForMs < 2_000 || now - (this.#reportedAt ?? -Infinity) < reportEveryMs) return;
    this.#reportedAt = now;
    this.#log.agent('WARNING', `cannot reach the operator, still trying: ${reason}`);
  }
}

/** A TLS connection keeps a buffer the size of its largest write for as long as it lives, so a large body closes it. */
function headersFor(body: string | Upload | undefined): OutgoingHttpHeaders {
  if (typeof body === 'object') return { 'content-length': body.bytes, connection: 'close' };
  return { 'content-type': 'application/json', ...(body && body.length > largeBody && { connection: 'close' }) };
}

function limitConnecting(outgoing: ClientRequest, giveUp: (reason: string) => void): void {
  outgoing.once('socket', (socket) => {
    if (outgoing.reusedSocket) return;
    let timer = setTimeout(giveUp, connectMs, `no connection in ${connectMs} ms`);
    socket.once('secureConnect', () => clearTimeout(timer)).once('close', () => clearTimeout(timer));
    socket.once('connect', () => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, handshakeMs, `no handshake in ${handshakeMs} ms`);
    });
  });
}

function reasonIn(body: string): string {
  try {
    return String(JSON.parse(body).error ?? body);
  } catch {
    return body;
  }
}

function retryAfterMs(header = ''): number {
  const ms = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, 60_000) : 0;
}
