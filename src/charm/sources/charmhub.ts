/** Asks Charmhub which revision a channel holds, and where that revision and its resources are. */
import { z } from 'zod';
import { sha256 } from '../../api/digest.ts';
import { CharmError } from '../charm.ts';
import { excerpt, listOf, quote } from '../quote.ts';
import { suggest } from '../suggest.ts';
import { checkDigest, parseDigest } from './digest.ts';
import { documentOf, expectOk, type Http, jsonAs, parseUrl, statusError } from './http.ts';
import type { CharmhubRequest, Pin, Resolved, ResolvedResource } from './source.ts';

const base = z.object({ architecture: z.string(), name: z.string(), channel: z.string() });
const download = z.object({ url: z.string(), 'hash-sha-256': z.string() });
const resource = z.object({ name: z.string(), type: z.string(), revision: z.int(), download });
const problem = z.object({
  code: z.string().nullish(),
  message: z.string().nullish(),
  extra: z
    .object({
      'default-bases': z.array(base).nullish(),
      releases: z.array(z.object({ base, channel: z.string() })).nullish(),
    })
    .nullish(),
});
const revision = z.object({
  type: z.string().nullish(),
  revision: z.int(),
  bases: z.array(base).nullish(),
  download,
  resources: z.array(resource).nullish(),
});
const result = z.object({
  'effective-channel': z.string().nullish(),
  charm: revision.nullish(),
  error: problem.nullish(),
});
const answerSchema = z.object({ results: z.array(result).nullish(), 'error-list': z.array(problem).nullish() });
const imageDetails = z.object({
  ImageName: z.string(),
  Username: z.string().nullish(),
  Password: z.string().nullish(),
});

type Base = z.output<typeof base>;
type Result = z.output<typeof result>;
type Release = z.output<typeof revision> & { channel?: string | undefined; base?: Base | undefined };

/** A client for one Charmhub service, made for one request. */
export class Charmhub {
  readonly #http: Http;
  readonly #service: string;
  readonly #architecture: string;
  readonly #request: CharmhubRequest;
  readonly #resourceRevisions: Record<string, number>;

  constructor(
    http: Http,
    service: URL,
    architecture: string,
    request: CharmhubRequest,
    resourceRevisions: Record<string, number> = {},
  ) {
    this.#http = http;
    this.#service = `${service.origin}${service.pathname.replace(/\/$/, '')}`;
    this.#architecture = architecture;
    this.#request = request;
    this.#resourceRevisions = resourceRevisions;
  }

  async resolve(): Promise<Resolved> {
    const wanted = this.#request.base === undefined ? undefined : this.#parseBase(this.#request.base);
    const { revision } = this.#request;
    const release = revision === undefined ? await this.#inChannel(wanted) : await this.#atRevision(revision, wanted);
    if (release.type === 'bundle') throw new CharmError('it is a bundle; deploy its charms as Applications');

    const resources = new Map<string, ResolvedResource>();
    for (const each of release.resources ?? []) resources.set(each.name, await this.#resource(each));
    const unknown = Object.keys(this.#resourceRevisions).find((name) => !resources.has(name));
    if (unknown)
      throw new CharmError(`it has no resource ${quote(unknown)}; ${suggest(unknown, [...resources.keys()])}`);
    return {
      pin: this.#pin(release.download),
      revision: release.revision,
      ...(release.channel && { channel: release.channel }),
      ...(release.base && { base: baseName(release.base) }),
      resources: Object.fromEntries(resources),
    };
  }

  async #inChannel(wanted: Base | undefined): Promise<Release> {
    const channel = this.#request.channel ?? 'stable';
    // Asked for the base `NA`, the service answers with the bases that it has.
    let base = wanted;
    let result = await this.#ask({
      channel,
      base: base ?? { architecture: this.#architecture, name: 'NA', channel: 'NA' },
    });
    if (!wanted && result.error?.code === 'invalid-charm-base') {
      const offered = result.error.extra?.['default-bases']?.find((each) => this.#runsHere(each));
      base = offered && { ...offered, architecture: this.#architecture };
      if (base) result = await this.#ask({ channel, base });
    }
    const charm = this.#charmIn(result, `channel ${excerpt(channel)}`);
    return {
      ...charm,
      channel: result['effective-channel'] ?? channel,
      base: base ?? charm.bases?.find((each) => this.#runsHere(each)),
    };
  }

  async #atRevision(revision: number, wanted: Base | undefined): Promise<Release> {
    const charm = this.#charmIn(await this.#ask({ revision, base: null }), `revision ${revision}`);
    const bases = charm.bases ?? [];
    const fitting = bases.find((each) => this.#runsHere(each) && (!wanted || baseName(each) === baseName(wanted)));
    if (!fitting && bases.length > 0) {
      const need = `${wanted ? `${baseName(wanted)} on ` : ''}${this.#architecture}`;
      throw new CharmError(
        `revision ${revision} is built for ${listOf(bases.map(platformName))}, not ${need}; choose another revision`,
      );
    }
    const base = fitting ? { ...fitting, architecture: this.#architecture } : wanted;
    const { channel } = this.#request;
    const own = charm.resources ?? [];
    // Resources belong to a channel's release rather than to a revision, so the channel supplies those that are not pinned.
    const released = await this.#inChannel(base).catch((error: unknown) => {
      if (channel === undefined && error instanceof CharmError) return undefined;
      throw error;
    });
    const others = released?.resources?.filter(({ name }) => !own.some((each) => each.name === name)) ?? [];
    return { ...charm, channel, base, resources: [...own, ...others] };
  }

  async #ask(selector: { channel: string; base: Base } | { revision: number; base: null }): Promise<Result> {
    const pinned = Object.entries(this.#resourceRevisions).map(([name, revision]) => ({ name, revision }));
    const { name } = this.#request;
    const response = await this.#http.send({
      url: new URL(`${this.#service}/v2/charms/refresh`),
      json: {
        context: [],
        actions: [
          {
            action: 'install',
            'instance-key': name,
            name,
            ...selector,
            ...(pinned.length > 0 && { 'resource-revisions': pinned }),
          },
        ],
        fields: ['bases', 'download', 'id', 'name', 'resources', 'revision', 'type'],
      },
    });
    const answer = jsonAs(answerSchema, await documentOf(response));
    const error = answer?.['error-list']?.[0];
    const result = error ? { error } : answer?.results?.[0];
    if (response.status === 401 || response.status === 403) {
      throw new CharmError(
        `${response.url.host} answered ${response.status}, access denied; only public charms can be fetched from Charmhub`,
      );
    }
    if (response.status >= 500 || response.status === 429 || (!result && response.status !== 200))
      throw statusError(response);
    if (!result) throw new Error(`${response.url.host} did not answer as Charmhub does; check the service's URL`);
    return result;
  }

  #charmIn({ charm, error }: Result, asked: string): z.output<typeof revision> {
    if (charm && !error) return charm;
    const releases = error?.extra?.releases?.map(({ channel, base }) => `${channel} (${platformName(base)})`);
    const existing = [...new Set(releases ?? error?.extra?.['default-bases']?.map(platformName))];
    const choices = existing.length > 0 ? `; there is ${listOf(existing)}` : '';
    const said = excerpt(error?.message || error?.code || 'nothing');
    switch (error?.code) {
      case 'name-not-found':
        throw new CharmError('Charmhub has no charm of that name');
      case 'channel-not-found':
      case 'invalid-channel':
        throw new CharmError(`${asked} not found${choices || '; a channel is [TRACK/]RISK, such as latest/stable'}`);
      case 'revision-not-found':
      case 'invalid-charm-base':
        throw new CharmError(
          `${asked} not found for ${[this.#request.base, this.#architecture].filter(Boolean).join(' on ')}${choices}`,
        );
      default: {
        const isLasting = /not-found|invalid|permission/.test(error?.code ?? '');
        throw new (isLasting ? CharmError : Error)(`Charmhub said: ${said}`);
      }
    }
  }

  async #resource({ name, type, revision, download }: z.output<typeof resource>): Promise<ResolvedResource> {
    const pin = this.#pin(download);
    if (type !== 'oci-image') return { type: 'file', revision, pin };
    // This download is not the image but a note of where it is, with a password, so it stays out of the cache on disk.
    const document = await documentOf(expectOk(await this.#http.send({ url: parseUrl(download.url), pinned: true })));
    checkDigest(sha256(document), pin.sha256);
    const details = jsonAs(imageDetails, document);
    if (!details) throw new CharmError(`its resource ${quote(name)} does not name an image`);
    const { ImageName: image, Username: username, Password: password } = details;
    return { type, revision, image, ...(username && password && { username, password }) };
  }

  #pin({ url, 'hash-sha-256': sha256 }: z.output<typeof download>): Pin {
    return { url, sha256: parseDigest(sha256), charmhub: this.#service };
  }

  #parseBase(text: string): Base {
    const [, name, channel] = /^([a-z]+)[@:]([\w.]+)$/.exec(text) ?? [];
    if (!name || !channel) throw new CharmError(`the base ${quote(text)} must look like ubuntu@24.04`);
    return { architecture: this.#architecture, name, channel };
  }

  #runsHere({ architecture }: Base): boolean {
    return architecture === this.#architecture || architecture === 'all';
  }
}

const baseName = ({ name, channel }: Base): string => `${name}@${channel.split('/')[0]}`;

const platformName = (base: Base): string => `${baseName(base)} on ${base.architecture}`;
