/** The only file that knows the HTTP client. It follows redirects itself, so that every hop meets the same rules. */
import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { getCACertificates } from 'node:tls';
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import type { z } from 'zod';
import { toJson } from '../../api/json.ts';
import { CharmError } from '../charm.ts';
import { formatBytes } from '../limits.ts';
import { excerpt } from '../quote.ts';
import { type Policy, refuseRequest, refuseResolved } from './policy.ts';

export interface HttpOptions {
  policy: Policy;
  /** PEM certificates to trust besides the usual ones. */
  caBundle?: string | undefined;
  proxy?:
    | { http?: string | undefined; https?: string | undefined; noProxy?: string | string[] | undefined }
    | undefined;
  /** How long a server may stay silent. */
  stallMs?: number | undefined;
  /** How long one request may take, its redirects and body included. */
  deadlineMs?: number | undefined;
}

export interface Request {
  url: URL;
  /** Sent to the origin of `url` and to no other. */
  authorization?: string | undefined;
  accept?: string;
  /** Makes the request a POST. */
  json?: unknown;
  /** The caller checks the body against a digest, so it may arrive without TLS. */
  pinned?: boolean;
}

export interface Response {
  /** Who answered, after redirects. */
  url: URL;
  status: number;
  /** Whether the request that got this answer carried credentials. */
  authorized: boolean;
  header(name: string): string | undefined;
  /** One of `body` and `discard` must be called, to free the connection. */
  body(maxBytes: number): AsyncIterable<Buffer>;
  discard(): void;
}

const maxRedirects = 10;
const maxDocumentBytes = 4 * 1024 * 1024;

export class Http {
  readonly #dispatcher: Dispatcher;
  readonly #policy: Policy;
  readonly #deadlineMs: number;

  constructor({ policy, caBundle, proxy, stallMs = 30_000, deadlineMs = 600_000 }: HttpOptions) {
    const tls = caBundle?.trim() ? { ca: [...getCACertificates(), caBundle] } : {};
    this.#policy = policy;
    this.#deadlineMs = deadlineMs;
    this.#dispatcher = new EnvHttpProxyAgent({
      // Empty rather than absent, or undici would turn to the environment.
      httpProxy: proxy?.http ?? '',
      httpsProxy: proxy?.https ?? '',
      noProxy: [proxy?.noProxy ?? []].flat().join(','),
      connect: { ...tls, lookup: guardedLookup(policy) },
      proxyTls: tls,
      headersTimeout: stallMs,
      bodyTimeout: stallMs,
    });
  }

  async send(first: Request): Promise<Response> {
    const signal = AbortSignal.timeout(this.#deadlineMs);
    let next = first;
    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      const refusal = refuseRequest(next.url, this.#policy);
      if (refusal) throw new CharmError(redirects > 0 ? `it redirects, and ${refusal}` : refusal);
      const response = await this.#sendOnce(next, signal);
      const location = [301, 302, 303, 307, 308].includes(response.status) && response.header('location');
      if (!location) return response;
      response.discard();
      next = redirected(next, location);
    }
    throw new CharmError(`it redirects more than ${maxRedirects} times`);
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #sendOnce({ url, authorization, accept = '*/*', json }: Request, signal: AbortSignal): Promise<Response> {
    const { statusCode, headers, body } = await request(url, {
      dispatcher: this.#dispatcher,
      signal,
      headers: {
        'user-agent': 'hookline',
        accept,
        authorization,
        'content-type': json ? 'application/json' : undefined,
      },
      ...(json ? { method: 'POST', body: toJson(json) } : {}),
    });
    // Destroying a body raises an error on it, which a reader sees for itself and nobody else needs.
    body.on('error', () => {});
    const header = (name: string) => headers[name] && [headers[name]].flat().join(', ');
    return {
      url,
      status: statusCode,
      authorized: authorization !== undefined,
      header,
      discard: () => void body.destroy(),
      async *body(maxBytes) {
        const tooLarge = () => new CharmError(`it is larger than the limit of ${formatBytes(maxBytes)}`);
        try {
          if (Number(header('content-length')) > maxBytes) throw tooLarge();
          let size = 0;
          for await (const chunk of body) {
            size += chunk.length;
            if (size > maxBytes) throw tooLarge();
            yield chunk;
          }
        } finally {
          body.destroy();
        }
      },
    };
  }
}

function redirected(from: Request, location: string): Request {
  const url = URL.parse(location, from.url.href);
  if (!url) throw new CharmError('it redirects to something that is not a URL');
  if (from.url.protocol === 'https:' && url.protocol === 'http:' && !from.pinned)
    throw new CharmError('it redirects from HTTPS to plain HTTP');
  return { ...from, url, authorization: url.origin === from.url.origin ? from.authorization : undefined };
}

/** A DNS lookup that checks the addresses which the socket will dial. A separate lookup could get another answer. */
function guardedLookup(policy: Policy): LookupFunction {
  return (hostname, options, done) => {
    lookup(hostname, options, (error, found, family) => {
      if (error) return done(error, found, family);
      const refusal = refuseResolved(typeof found === 'string' ? [found] : found.map(({ address }) => address), policy);
      done(refusal ? new CharmError(refusal) : null, found, family);
    });
  };
}

export function parseUrl(address: string): URL {
  const url = URL.parse(address);
  if (!url) throw new CharmError('the address is not a URL; it must start with https:// or http://');
  return url;
}

/** An address as messages show it: without the parts that often hold credentials. */
export function displayUrl(address: string): string {
  const url = URL.parse(address);
  return url?.host ? excerpt(`${url.protocol}//${url.host}${url.pathname}`) : 'the given address';
}

/** Passes on a 200, and throws for anything else: a plain Error if a retry may help, and otherwise a CharmError. */
export function expectOk(response: Response): Response {
  if (response.status === 200) return response;
  response.discard();
  throw statusError(response);
}

export function statusError({ status, url, authorized }: Response): Error {
  const answer = `${url.host} answered ${status}`;
  if (status >= 500 || status === 408 || status === 429) return new Error(answer);
  if (status === 404 || status === 410) return new CharmError(`${answer}, not found; check the address`);
  if (status !== 401 && status !== 403) return new CharmError(answer);
  const fix = authorized
    ? 'check the credentials, and that it exists'
    : 'if it is private, name a Secret with credentials for this host in secretName';
  return new CharmError(`${answer}, access denied; ${fix}`);
}

/** A small answer, such as a manifest, read whole. */
export async function documentOf(response: Response): Promise<Buffer> {
  return Buffer.concat(await Array.fromAsync(response.body(maxDocumentBytes)));
}

/** Undefined if it is anything else. The parsers' own errors are dropped because they quote the document. */
export function jsonAs<T>(schema: z.ZodType<T>, document: Buffer): T | undefined {
  try {
    return schema.parse(JSON.parse(document.toString()));
  } catch {
    return undefined;
  }
}
