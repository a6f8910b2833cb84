import { sha256 as sha256Of } from '../../api/digest.ts';
import { CharmError } from '../charm.ts';
import { charmLimits } from '../limits.ts';
import { excerpt } from '../quote.ts';
import { attempt } from './attempt.ts';
import { Charmhub } from './charmhub.ts';
import { authorizationFor, type Credentials } from './credentials.ts';
import { parseDigest } from './digest.ts';
import { displayUrl, expectOk, Http, type HttpOptions, parseUrl, type Response } from './http.ts';
import { refuseCharmhub, refuseRepository, refuseRequest, refuseUrl } from './policy.ts';
import { parseReference, type Reference, type RegistryOptions, Repository } from './registry.ts';
import type { Pin, Resolved, SourceRequest } from './source.ts';
import { Store } from './store.ts';

export { type Credentials, credentialsFrom } from './credentials.ts';
export type { Pin, Resolved, ResolvedResource, SourceRequest } from './source.ts';

export interface CacheOptions extends HttpOptions, RegistryOptions {
  /** For this cache alone. */
  dir: string;
  charmhubUrl: string;
  /** How much the cache may hold on disk. */
  maxBytes?: number | undefined;
  retryDelaysMs?: readonly number[] | undefined;
}

/** A pinned file that pods need, whichever address or pod it came from. */
export interface Holding {
  sha256: string;
  /** Who must have had the bytes before, to be given them. Without one, the caller answers for the right to them. */
  holder?: string;
}

const proofOf = (sha256: string, claim: unknown[]): string => sha256Of(JSON.stringify([sha256, ...claim]));

const holderProof = ({ sha256, holder }: Holding): string | undefined =>
  holder === undefined ? undefined : proofOf(sha256, ['held', holder]);

const defaultMaxBytes = 2 * 1024 ** 3;

/**
 * Resolves a spec's charm source to a pin (an address and a digest), and a pin to a verified file on disk. Each file is
 * stored once, by digest. Anyone can learn a digest, so a caller is served from disk only if the same address, with the
 * same credentials, has given those bytes before, or by a `Holding`.
 */
export class CharmCache {
  readonly #options: CacheOptions;
  readonly #maxBytes: number;
  readonly #http: Http;
  readonly #store: Store;
  readonly #arriving = new Map<string, Promise<string>>();

  constructor(options: CacheOptions) {
    this.#options = options;
    this.#maxBytes = options.maxBytes ?? defaultMaxBytes;
    this.#http = new Http(options);
    this.#store = new Store(options.dir, this.#maxBytes);
  }

  /** Downloads no charm. Credentials are for `oci`; Charmhub is never sent any. */
  resolve(request: SourceRequest, credentials?: Credentials): Promise<Resolved> {
    if ('charmhub' in request) {
      const { charmhub } = request;
      return this.#attempt(`cannot fetch charm ${excerpt(charmhub.name)}`, async () => {
        const service = this.#allowedCharmhub(charmhub.url ?? this.#options.charmhubUrl);
        return new Charmhub(this.#http, service, this.#options.architecture, request).resolve();
      });
    }
    return this.#attempt(`cannot fetch ${display(request)}`, async () => {
      if ('oci' in request) {
        return {
          pin: await this.#repository(this.#allowedReference(request.oci), credentials).pinCharm(),
          resources: {},
        };
      }
      this.#allowedUrl(request.url);
      return { pin: { url: request.url, sha256: parseDigest(request.sha256) }, resources: {} };
    });
  }

  /** The path of the verified file. It stays there for at least a minute; after that, ask again. */
  async fetch(pin: Pin, credentials?: Credentials): Promise<string> {
    const what = `cannot fetch ${display(pin)}`;
    // Checked on a hit too, so that tightening the allow-list takes effect.
    const { sha256, download } = await attempt(what, [], async () => {
      const sha256 = parseDigest(pin.sha256);
      return { sha256, download: this.#downloader({ ...pin, sha256 }, credentials) };
    });
    const claim = 'oci' in pin ? ['oci', pin.oci] : ['url', pin.url, pin.charmhub];
    const limit = Math.min(charmLimits.archive, this.#maxBytes);
    return this.#once(sha256, [...claim, [...(credentials?.byHost ?? [])]], (proof) =>
      this.#attempt(what, () => this.#store.add(sha256, proof, async () => (await download()).body(limit))),
    );
  }

  /** As `fetch`, but what is held needs neither its source nor its credentials. The allow-list still applies. */
  async fetchHeld(pin: Pin, holding: Holding, credentials: () => Credentials | undefined): Promise<string> {
    await attempt(`cannot fetch ${display(pin)}`, [], async () => this.#downloader(pin, undefined));
    const held = this.pathOf(holding);
    if (held) return held;
    const path = await this.fetch(pin, credentials());
    this.#store.vouch(parseDigest(pin.sha256), holderProof(holding));
    return path;
  }

  holds(holding: Holding): boolean {
    return this.#store.has(parseDigest(holding.sha256), holderProof(holding));
  }

  pathOf(holding: Holding): string | undefined {
    return this.#store.find(parseDigest(holding.sha256), holderProof(holding));
  }

  /** Keeps bytes from a pod or another replica, if they have the digest. They prove nothing about any address. */
  async takeCopy(holding: Holding, bytes: AsyncIterable<Buffer>): Promise<void> {
    await this.#store.add(parseDigest(holding.sha256), holderProof(holding), async () => bytes);
  }

  /**
   * Caches bytes that the operator stores itself, and gives their path. `load` runs unless this `owner` (a namespace,
   * say) has loaded them before, so that knowing a digest is not enough to get another tenant's charm.
   */
  async put(sha256: string, load: () => Promise<Buffer>, owner = ''): Promise<string> {
    const digest = parseDigest(sha256);
    return this.#once(digest, ['stored', owner], (proof) => this.#store.add(digest, proof, async () => [await load()]));
  }

  /** The image with its digest appended; a tag stays, for people to read. Images are not subject to the allow-list. */
  resolveImageDigest(image: string, credentials?: Credentials): Promise<string> {
    return this.#attempt(`cannot resolve image ${display({ oci: image })}`, async () => {
      const reference = parseReference(image);
      const digest = reference.digest ?? (await this.#repository(reference, credentials).digest());
      return `${reference.repository}${reference.tag ? `:${reference.tag}` : ''}@${digest}`;
    });
  }

  /** Ends open connections, and fails whatever was using them. */
  close(): Promise<void> {
    return this.#http.close();
  }

  async #once(sha256: string, claim: unknown[], obtain: (proof: string) => Promise<string>): Promise<string> {
    const proof = proofOf(sha256, claim);
    const known = this.#store.find(sha256, proof) ?? this.#arriving.get(proof);
    if (known) return known;
    const arriving = obtain(proof).finally(() => this.#arriving.delete(proof));
    this.#arriving.set(proof, arriving);
    return arriving;
  }

  #downloader(pin: Pin, credentials: Credentials | undefined): () => Promise<Response> {
    if ('oci' in pin) {
      const reference = this.#allowedReference(pin.oci);
      return () => this.#repository(reference, credentials).blob(pin.sha256);
    }
    if (pin.charmhub) this.#allowedCharmhub(pin.charmhub);
    const url = pin.charmhub ? parseUrl(pin.url) : this.#allowedUrl(pin.url);
    const authorization = pin.charmhub ? undefined : authorizationFor(credentials, url.host);
    return async () => expectOk(await this.#http.send({ url, authorization, pinned: true }));
  }

  #allowedUrl(address: string): URL {
    const { policy } = this.#options;
    const url = parseUrl(address);
    throwIf(refuseRequest(url, policy) ?? refuseUrl(url, policy.allow));
    return url;
  }

  #allowedCharmhub(address: string): URL {
    const { policy, charmhubUrl } = this.#options;
    const service = parseUrl(address);
    throwIf(refuseRequest(service, policy) ?? refuseCharmhub(service, charmhubUrl, policy.allow));
    return service;
  }

  #allowedReference(text: string): Reference {
    const reference = parseReference(text);
    throwIf(refuseRepository(reference.repository, this.#options.policy.allow));
    return reference;
  }

  #repository(reference: Reference, credentials: Credentials | undefined): Repository {
    return new Repository(this.#http, this.#options, reference, credentials);
  }

  #attempt<T>(what: string, work: () => Promise<T>): Promise<T> {
    return attempt(what, this.#options.retryDelaysMs ?? [250, 1000], work);
  }
}

function throwIf(refusal: string | undefined): void {
  if (refusal) throw new CharmError(refusal);
}

function display(source: { url: string } | { oci: string }): string {
  // An OCI reference cannot hold a login, but people add one, so it is cut off before it is shown.
  return 'oci' in source ? excerpt(source.oci.replace(/^.*@(?!sha256:)/s, '')) : displayUrl(source.url);
}
