/** The pulling half of the OCI distribution API. A charm in a registry is one layer of an artifact, as ORAS pushes it. */
import { z } from 'zod';
import { sha256 as sha256Of } from '../../api/digest.ts';
import { CharmError } from '../charm.ts';
import { listOf } from '../quote.ts';
import { authorizationFor, bearer, type Credentials } from './credentials.ts';
import { checkDigest } from './digest.ts';
import { documentOf, expectOk, type Http, jsonAs, parseUrl, type Request, type Response } from './http.ts';
import { canonicalRegistry, dockerHub, mirrored, splitImage } from './mirrors.ts';
import type { Pin } from './source.ts';

export interface RegistryOptions {
  architecture: string;
  mirrors: Record<string, string>;
  /** Hosts, with their ports, that speak plain HTTP. */
  insecureRegistries: string[];
}

export interface Reference {
  /** As written, with its registry if it had one. */
  repository: string;
  tag: string | undefined;
  digest: string | undefined;
}

const sha256 = z.string().regex(/^sha256:[0-9a-f]{64}$/);
const descriptor = z.object({
  digest: sha256,
  mediaType: z.string().default(''),
  annotations: z.record(z.string(), z.string()).nullish(),
  platform: z.object({ architecture: z.string() }).nullish(),
});
const manifestSchema = z.object({ layers: z.array(descriptor).nullish(), manifests: z.array(descriptor).nullish() });
const tokenSchema = z.object({ token: z.string().optional(), access_token: z.string().optional() });

type Descriptor = z.output<typeof descriptor>;

const manifestTypes = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');

export function parseReference(text: string): Reference {
  const [, repository = '', tag, digest] =
    /^(?:oci:\/\/)?(.{1,255}?)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$/.exec(text.trim()) ?? [];
  const { registry, rest } = splitImage(repository);
  const isValid =
    /^([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?$/.test(registry) &&
    rest.split('/').every((name) => /^[a-z0-9]+([._-]+[a-z0-9]+)*$/.test(name));
  if (!isValid)
    throw new CharmError(
      'a reference must look like registry.example.org/path/name:tag or end in @sha256:DIGEST, with a lowercase path',
    );
  return { repository, tag, digest };
}

/** A client for one repository and one caller. It keeps the token that the registry grants, so it is never shared. */
export class Repository {
  readonly #http: Http;
  readonly #reference: Reference;
  readonly #architecture: string;
  readonly #origin: string;
  readonly #path: string;
  readonly #login: string | undefined;
  #authorization: string | undefined;

  constructor(http: Http, options: RegistryOptions, reference: Reference, credentials: Credentials | undefined) {
    const { registry, rest } = splitImage(mirrored(reference.repository, options.mirrors));
    const scheme = options.insecureRegistries.map(canonicalRegistry).includes(registry) ? 'http' : 'https';
    this.#http = http;
    this.#reference = reference;
    this.#architecture = options.architecture;
    this.#origin = parseUrl(`${scheme}://${registry === dockerHub ? 'registry-1.docker.io' : registry}`).origin;
    this.#path = rest;
    this.#login = authorizationFor(credentials, registry);
  }

  /** The digest of the reference's manifest, or of its index if it has several platforms. */
  async digest(): Promise<string> {
    return (await this.#manifest()).digest;
  }

  async pinCharm(): Promise<Pin> {
    const top = await this.#manifest();
    const { layers } = top.manifests
      ? await this.#manifest(forPlatform(top.manifests, this.#architecture).digest)
      : top;
    const layer = charmLayer(layers ?? [], this.#architecture);
    return { oci: `${this.#reference.repository}@${top.digest}`, sha256: layer.digest.slice('sha256:'.length) };
  }

  blob(sha256: string): Promise<Response> {
    return this.#get(`blobs/sha256:${sha256}`, { pinned: true });
  }

  async #manifest(wanted = this.#reference.digest): Promise<z.output<typeof manifestSchema> & { digest: string }> {
    const document = await documentOf(
      await this.#get(`manifests/${wanted ?? this.#reference.tag ?? 'latest'}`, { accept: manifestTypes }),
    );
    const digest = `sha256:${sha256Of(document)}`;
    if (wanted) checkDigest(digest, wanted);
    const manifest = jsonAs(manifestSchema, document);
    if (!manifest?.layers && !manifest?.manifests)
      throw new CharmError('the answer is not an OCI manifest; check that the host is a registry');
    return { ...manifest, digest };
  }

  async #get(resource: string, options: Pick<Request, 'accept' | 'pinned'>): Promise<Response> {
    const url = new URL(`/v2/${this.#path}/${resource}`, this.#origin);
    const send = () => this.#http.send({ ...options, url, authorization: this.#authorization });
    const response = await send();
    // Only the registry itself may say where credentials go, not a host that it redirected to.
    if (response.status !== 401 || response.url.origin !== this.#origin) return expectOk(response);
    response.discard();
    this.#authorization = await this.#answer(response.header('www-authenticate') ?? '');
    return expectOk(this.#authorization ? await send() : response);
  }

  async #answer(challenge: string): Promise<string | undefined> {
    const parameter = (name: string) =>
      new RegExp(`[\\s,]${name}=(?:"([^"]*)"|([^\\s,]+))`, 'i').exec(challenge)?.slice(1).join('');
    const realm = /^bearer\s/i.test(challenge) && URL.parse(parameter('realm') ?? '');
    if (!realm || this.#login?.startsWith('Bearer ')) return this.#login;
    if (realm.protocol !== 'https:' && this.#origin.startsWith('https:'))
      throw new CharmError("the registry's token service does not use HTTPS");
    const service = parameter('service');
    if (service) realm.searchParams.set('service', service);
    realm.searchParams.set('scope', `repository:${this.#path}:pull`);
    const response = expectOk(await this.#http.send({ url: realm, authorization: this.#login }));
    const granted = jsonAs(tokenSchema, await documentOf(response));
    const token = granted?.token || granted?.access_token;
    if (!token) throw new Error("the registry's token service gave no token");
    return bearer(token);
  }
}

function forPlatform(manifests: Descriptor[], architecture: string): Descriptor {
  const [only, another] = manifests.filter(({ platform }) => !platform);
  const chosen =
    manifests.find(({ platform }) => platform?.architecture === architecture) ?? (another ? undefined : only);
  if (!chosen) throw new CharmError(`its index has no entry for the architecture ${architecture}`);
  return chosen;
}

function charmLayer(layers: Descriptor[], architecture: string): Descriptor {
  const title = (layer: Descriptor) => layer.annotations?.['org.opencontainers.image.title'] ?? '';
  const charms = layers.filter((layer) => title(layer).endsWith('.charm'));
  const unnamed = layers.length === 1 ? layers.filter(({ mediaType }) => !/gzip|zstd/.test(mediaType)) : [];
  const candidates = charms.length > 0 ? charms : unnamed;
  // Charmcraft puts the architecture in the name of each file that it packs.
  const [layer, another] =
    candidates.length > 1
      ? candidates.filter((each) =>
          title(each)
            .split(/[^a-z0-9]/)
            .includes(architecture),
        )
      : candidates;
  if (layer && !another) return layer;
  if (charms.length > 0)
    throw new CharmError(
      `it holds several charms (${listOf(charms.map(title))}); push one for ${architecture} by itself`,
    );
  throw new CharmError(
    'it holds no charm, and may be a container image; push the charm with `oras push REFERENCE NAME.charm`',
  );
}
