/** Asks Charmhub which revision a channel holds, and where that revision and its resources are. */
import { z } from 'zod';
import { sha256 } from '../../api/digest.ts';
import { type BasePreference, rankBases } from '../bases.ts';
import { CharmError } from '../charm.ts';
import { excerpt, listOf, quote } from '../quote.ts';
import { suggest } from '../suggest.ts';
import { checkDigest, parseDigest } from './digest.ts';
import { documentOf, expectOk, type Http, jsonAs, parseUrl, statusError } from './http.ts';
import { readImageNote } from './image-note.ts';
import type { CharmhubRequest, Pin, ReleaseRequest, Resolved, ResolvedResource } from './source.ts';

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

type Base = z.output<typeof base>;
type Result = z.output<typeof result>;
type PublishedResource = z.output<typeof resource>;
type Release = z.output<typeof revision> & { channel?: string | undefined; base?: Base | undefined };

/** A release is asked for by channel and base, or by revision. Only the second takes revisions of resources. */
type Selector =
  | { channel: string; base: Base }
  | { revision: number; base: null; 'resource-revisions'?: { name: string; revision: number }[] };

/** A client for one Charmhub service, made for one request. */
export class Charmhub {
  readonly #http: Http;
  readonly #service: string;
  readonly #architecture: string;
  readonly #request: CharmhubRequest;
  readonly #resourceRevisions: Record<string, number>;
  readonly #prefer: BasePreference;
  readonly #wantsBundle: boolean;

  constructor(
    http: Http,
    service: URL,
    architecture: string,
    { charmhub, resourceRevisions = {}, prefer = {}, type }: ReleaseRequest,
  ) {
    this.#http = http;
    this.#service = `${service.origin}${service.pathname.replace(/\/$/, '')}`;
    this.#architecture = architecture;
    this.#request = charmhub;
    this.#prefer = prefer;
    this.#wantsBundle = type === 'bundle';
    this.#resourceRevisions = resourceRevisions;
  }

  async resolve(): Promise<Resolved> {
    const wanted = this.#request.base === undefined ? undefined : this.#parseBase(this.#request.base);
    const { revision } = this.#request;
    const release = revision === undefined ? await this.#inChannel(wanted) : await this.#atRevision(revision, wanted);
    if ((release.type === 'bundle') !== this.#wantsBundle)
      throw new CharmError(this.#wantsBundle ? 'it is no bundle' : 'it is a bundle; deploy its charms as Applications');

    const published = [...(release.resources ?? []), ...(await this.#pinnedResources(release))];
    const resources = new Map<string, ResolvedResource>();
    for (const [name, each] of new Map(published.map((one) => [one.name, one])))
      resources.set(name, await this.#resource(each));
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
    for (base of wanted ? [] : this.#ranked(result.error?.extra?.['default-bases'] ?? [])) {
      result = await this.#ask({ channel, base });
      if (result.error?.code !== 'revision-not-found') break;
    }
    const charm = this.#charmIn(result, `channel ${excerpt(channel)}`);
    return {
      ...charm,
      channel: result['effective-channel'] ?? channel,
      base: base ?? this.#ranked(charm.bases ?? [])[0],
    };
  }

  async #atRevision(revision: number, wanted: Base | undefined): Promise<Release> {
    const charm = this.#charmIn(await this.#ask({ revision, base: null }), `revision ${revision}`);
    const bases = charm.bases ?? [];
    const fitting = this.#ranked(bases).find((each) => !wanted || baseName(each) === baseName(wanted));
    if (!fitting && bases.length > 0) {
      const need = `${wanted ? `${baseName(wanted)} on ` : ''}${this.#architecture}`;
      throw new CharmError(
        `revision ${revision} is built for ${listOf(bases.map(platformName))}, not ${need}; choose another revision`,
      );
    }
    const base = fitting ?? wanted;
    const { channel } = this.#request;
    // Resources belong to a channel's release rather than to a revision, so the channel's come last, and win.
    const released = await this.#inChannel(base).catch((error: unknown) => {
      if (channel === undefined && error instanceof CharmError) return undefined;
      throw error;
    });
    return { ...charm, channel, base, resources: [...(charm.resources ?? []), ...(released?.resources ?? [])] };
  }

  /** The resources whose revisions the request fixes. The answer is checked, as it may hold others in their place. */
  async #pinnedResources({ revision, resources }: Release): Promise<PublishedResource[]> {
    const pins = Object.entries(this.#resourceRevisions).map(([name, revision]) => ({ name, revision }));
    if (pins.length === 0) return [];
    const result = await this.#ask({ revision, base: null, 'resource-revisions': pins });
    const answered = this.#charmIn(result, `revision ${revision}`).resources ?? [];
    const names = [...(resources ?? []), ...answered].map(({ name }) => name);
    return pins.map((pin) => {
      const found = answered.find(({ name, revision }) => name === pin.name && revision === pin.revision);
      if (found) return found;
      throw new CharmError(
        names.includes(pin.name)
          ? `its resource ${quote(pin.name)} has no revision ${pin.revision}`
          : `it has no resource ${quote(pin.name)}; ${suggest(pin.name, [...new Set(names)])}`,
      );
    });
  }

  async #ask(selector: Selector): Promise<Result> {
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
    const releases = error?.extra?.releases?.map(
      ({ channel, base }) => `${withTrack(channel)} (${platformName(base)})`,
    );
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
      case 'invalid-charm-platform':
        throw new CharmError(
          `${asked} not found for ${[this.#request.base, this.#architecture].filter(Boolean).join(' on ')}${choices}`,
        );
      default: {
        const isLasting = /not-found|invalid|permission|not-allowed/.test(error?.code ?? '');
        throw new (isLasting ? CharmError : Error)(`Charmhub said: ${said}`);
      }
    }
  }

  async #resource({ name, type, revision, download }: PublishedResource): Promise<ResolvedResource> {
    const pin = this.#pin(download);
    if (type !== 'oci-image') return { type: 'file', revision, pin };
    // This download is not the image but a note of where it is, with a password, so it stays out of the cache on disk.
    const document = await documentOf(expectOk(await this.#http.send({ url: parseUrl(download.url), pinned: true })));
    checkDigest(sha256(document), pin.sha256);
    const note = readImageNote(document.toString());
    if (!note) throw new CharmError(`its resource ${quote(name)} does not name an image`);
    return { type, revision, ...note };
  }

  #pin({ url, 'hash-sha-256': sha256 }: z.output<typeof download>): Pin {
    return { url, sha256: parseDigest(sha256), charmhub: this.#service };
  }

  #parseBase(text: string): Base {
    const [, name, channel] = /^([a-z]+)[@:]([\w.]+)$/.exec(text) ?? [];
    if (!name || !channel) throw new CharmError(`the base ${quote(text)} must look like ubuntu@24.04`);
    return { architecture: this.#architecture, name, channel };
  }

  /** Those of these bases that are built for our architecture, the best first. */
  #ranked(bases: Base[]): Base[] {
    const fitting = bases.filter(({ architecture }) => architecture === this.#architecture || architecture === 'all');
    return rankBases(fitting.map(baseName), this.#prefer).map((text) => {
      const [name = '', channel = ''] = text.split('@');
      return { architecture: this.#architecture, name, channel };
    });
  }
}

const baseName = ({ name, channel }: Base): string => `${name}@${channel.split('/')[0]}`;

/** The service leaves out the track `latest`, though in a request a bare risk means the charm's default track. */
const withTrack = (channel: string): string => (channel.includes('/') ? channel : `latest/${channel}`);

const platformName = (base: Base): string => `${baseName(base)} on ${base.architecture}`;
