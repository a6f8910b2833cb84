/**
 * A stand-in for Charmhub's refresh and download endpoints. It was written from what Juju's client sends and puts up
 * with, not from a recording. Where that leaves a choice, it gives the answer that is hardest on a client.
 */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { sha256 as sha256Of } from '../../src/api/digest.ts';

export type PublishedResource = { revision: number } & (
  | { image: string; username?: string; password?: string }
  | { file: Buffer }
);

export interface Release {
  name: string;
  revision: number;
  archive: Buffer;
  /** By default `latest/stable`, `ubuntu@24.04` and `amd64`. */
  channel?: string;
  base?: string;
  /** In place of `base`, for an archive that is built for several. */
  bases?: string[];
  architecture?: string;
  type?: 'charm' | 'bundle';
  resources?: Record<string, PublishedResource>;
}

export interface Charmhub {
  url: string;
  /** `METHOD PATH` of every request so far. */
  requests: string[];
  /** Makes this the channel's current release for its base. Earlier revisions stay available by number. */
  publish(release: Release): void;
  /** Makes a channel that names only a risk mean this track of the charm, and not `latest`. */
  setDefaultTrack(name: string, track: string): void;
  /** How often this content has been sent. */
  downloadsOf(content: Buffer): number;
  close(): Promise<void>;
}

interface Base {
  name: string;
  channel: string;
  architecture: string;
}

interface Action {
  'instance-key': string;
  name: string;
  channel?: string;
  revision?: number;
  base?: Base | null;
  'resource-revisions'?: { name: string; revision: number }[];
}

interface RefreshRequest {
  context?: unknown[];
  actions: Action[];
  fields?: string[];
}

type Published = Required<Omit<Release, 'base'>>;

const risks = ['stable', 'candidate', 'beta', 'edge'];

export async function startCharmhub({ host = '127.0.0.1' }: { host?: string } = {}): Promise<Charmhub> {
  /** Newest first. */
  const releases: Published[] = [];
  const defaultTracks = new Map<string, string>();
  const contents = new Map<string, Buffer>();
  const requests: string[] = [];

  function download(content: Buffer) {
    const sha256 = sha256Of(content);
    contents.set(`/cdn/${sha256}`, content);
    return { url: `${url}/download/${sha256}`, 'hash-sha-256': sha256, size: content.length };
  }

  function describeResource(name: string, resource: PublishedResource) {
    const { revision } = resource;
    if ('file' in resource) return { name, revision, type: 'file', download: download(resource.file) };
    return { name, revision, type: 'oci-image', download: download(Buffer.from(imageNote(resource))) };
  }

  function refresh(action: Action, fields: string[]): object {
    const ofCharm = releases.filter(({ name }) => name === action.name);
    const release = choose(ofCharm, action, defaultTracks.get(action.name) ?? 'latest');
    if ('error' in release) return release;
    // Resources belong to a channel's release. A bare revision has only those asked for, and a channel heeds no such request.
    const resources = new Map(action.channel ? Object.entries(release.resources) : []);
    for (const { name, revision } of (!action.channel && action['resource-revisions']) || []) {
      const resource = ofCharm.map((each) => each.resources[name]).find((each) => each?.revision === revision);
      if (resource) resources.set(name, resource);
    }
    const charm = {
      type: release.type,
      name: release.name,
      revision: release.revision,
      bases: basesOf(release),
      download: download(release.archive),
      resources: [...resources].map(([name, resource]) => describeResource(name, resource)),
    };
    return {
      result: 'install',
      'effective-channel': action.channel ? release.channel : null,
      charm: Object.fromEntries(Object.entries(charm).filter(([field]) => fields.includes(field))),
    };
  }

  async function answer(
    request: IncomingMessage,
  ): Promise<{ status: number; headers?: Record<string, string>; body?: Buffer | string }> {
    const path = request.url ?? '';
    if (request.method === 'POST' && path === '/v2/charms/refresh') {
      const { context, actions, fields = [] } = (await json(request)) as RefreshRequest;
      const message = objection(context, actions);
      if (message) return { status: 400, body: JSON.stringify({ 'error-list': [{ code: 'bad-argument', message }] }) };
      const results = actions.map((action) => ({
        'instance-key': action['instance-key'],
        name: action.name,
        ...refresh(action, fields),
      }));
      return { status: 200, body: JSON.stringify({ results, 'error-list': [] }) };
    }
    if (path.startsWith('/download/')) return { status: 302, headers: { location: path.replace('download', 'cdn') } };
    return { status: contents.has(path) ? 200 : 404, body: contents.get(path) };
  }

  const server = createServer((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    answer(request).then(
      ({ status, headers, body }) => response.writeHead(status, headers).end(body),
      () => response.writeHead(400).end(),
    );
  });
  await once(server.listen(0, host), 'listening');
  const url = `http://${host}:${(server.address() as AddressInfo).port}`;
  return {
    url,
    requests,
    setDefaultTrack: (name, track) => void defaultTracks.set(name, track),
    publish({ base = 'ubuntu@24.04', ...release }) {
      releases.unshift({
        channel: 'latest/stable',
        bases: [base],
        architecture: 'amd64',
        type: 'charm',
        resources: {},
        ...release,
      });
    },
    downloadsOf: (content) => requests.filter((line) => line === `GET /cdn/${sha256Of(content)}`).length,
    async close() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}

function objection(context: unknown[] | undefined, actions: Action[]): string | undefined {
  if (!context) return 'A context is required, even if it is empty';
  if (actions.some(({ revision, channel, base }) => revision !== undefined && (channel !== undefined || base !== null)))
    return 'A revision excludes a channel, and needs a base of null';
  return undefined;
}

/** By turns, each spelling that Juju reads. */
function imageNote({ revision, image, username, password }: Extract<PublishedResource, { image: string }>): string {
  if (revision % 3 === 1) return JSON.stringify({ ImageName: image, Username: username, Password: password });
  if (revision % 3 === 2) return JSON.stringify({ ImageName: image, username, password });
  return stringify({ registrypath: image, username, password });
}

/** In an error, a channel of the track `latest` is named by its risk alone. */
const spelled = (channel: string): string => channel.replace(/^latest\//, '');

function choose(
  releases: Published[],
  { channel = '', revision, base }: Action,
  defaultTrack: string,
): Published | { error: object } {
  if (releases.length === 0) return failure('name-not-found', 'Name not found');
  const existing = releases.flatMap((each) => basesOf(each).map((base) => ({ channel: spelled(each.channel), base })));
  const notFound = failure('revision-not-found', 'No revision was found', { releases: existing });
  if (revision !== undefined) return releases.find((release) => release.revision === revision) ?? notFound;

  const full = risks.includes(channel.split('/')[0] ?? '') ? `${defaultTrack}/${channel}` : channel;
  const [, track, risk = '', branch] = /^([\w.-]+)\/(\w+)(\/[\w.-]+)?$/.exec(full) ?? [];
  if (!risks.includes(risk)) return failure('invalid-channel', 'Invalid channel');
  // A channel with no release of its own follows the next safer one of its track.
  const followed = branch ? [full] : risks.slice(0, risks.indexOf(risk) + 1).map((each) => `${track}/${each}`);
  const inChannel = followed.toReversed().flatMap((name) => releases.filter((release) => release.channel === name));
  if (inChannel.length === 0) return notFound;
  if (base?.name === 'NA') {
    // The oldest first, of every architecture and channel, and with repeats.
    const offered = releases.flatMap(basesOf).sort((a, b) => a.channel.localeCompare(b.channel));
    return failure('invalid-charm-base', 'Invalid base', { 'default-bases': offered });
  }
  const fits = ({ bases, architecture }: Published) =>
    bases.includes(`${base?.name}@${base?.channel}`) && [base?.architecture, 'all'].includes(architecture);
  return inChannel.find(fits) ?? notFound;
}

const basesOf = ({ bases, architecture }: Published): Base[] =>
  bases.map((base) => {
    const [name = '', channel = ''] = base.split('@');
    return { name, channel, architecture };
  });

function failure(code: string, message: string, extra?: object): { result: 'error'; charm: null; error: object } {
  return { result: 'error', charm: null, error: { code, message, extra } };
}
