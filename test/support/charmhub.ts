/** A stand-in for Charmhub's refresh and download endpoints. It was written from a description of them, not a recording. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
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
  architecture?: string;
  resources?: Record<string, PublishedResource>;
}

export interface Charmhub {
  url: string;
  /** `METHOD PATH` of every request so far. */
  requests: string[];
  /** Makes this the channel's current release for its base. Earlier revisions stay available by number. */
  publish(release: Release): void;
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
  base: Base | null;
  'resource-revisions'?: { name: string; revision: number }[];
}

export async function startCharmhub({ host = '127.0.0.1' }: { host?: string } = {}): Promise<Charmhub> {
  /** Newest first. */
  const releases: Required<Release>[] = [];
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
    const details = { ImageName: resource.image, Username: resource.username, Password: resource.password };
    return { name, revision, type: 'oci-image', download: download(Buffer.from(JSON.stringify(details))) };
  }

  function refresh(action: Action): object {
    const ofCharm = releases.filter(({ name }) => name === action.name);
    const release = choose(ofCharm, action);
    if ('error' in release) return release;
    // Resources belong to a channel's release, so a bare revision has only those that were asked for.
    const resources = new Map(action.channel ? Object.entries(release.resources) : []);
    for (const { name, revision } of action['resource-revisions'] ?? []) {
      const resource = ofCharm.map((each) => each.resources[name]).find((each) => each?.revision === revision);
      if (!resource) return failure('resource-not-found', `No revision ${revision} of resource ${name}`);
      resources.set(name, resource);
    }
    return {
      result: 'install',
      'effective-channel': action.channel ? release.channel : null,
      charm: {
        type: 'charm',
        name: release.name,
        revision: release.revision,
        bases: [baseOf(release)],
        download: download(release.archive),
        resources: [...resources].map(([name, resource]) => describeResource(name, resource)),
      },
    };
  }

  async function answer(
    request: IncomingMessage,
  ): Promise<{ status: number; headers?: Record<string, string>; body?: Buffer | string }> {
    const path = request.url ?? '';
    if (request.method === 'POST' && path === '/v2/charms/refresh') {
      const { actions } = (await json(request)) as { actions: Action[] };
      if (
        actions.some(
          (action) => action.revision !== undefined && (action.channel !== undefined || action.base !== null),
        )
      ) {
        return {
          status: 400,
          body: JSON.stringify({
            'error-list': [{ code: 'invalid-request', message: 'A revision excludes channel and base' }],
          }),
        };
      }
      const results = actions.map((action) => ({
        'instance-key': action['instance-key'],
        name: action.name,
        ...refresh(action),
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
    publish(release) {
      releases.unshift({
        channel: 'latest/stable',
        base: 'ubuntu@24.04',
        architecture: 'amd64',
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

function choose(
  releases: Required<Release>[],
  { channel = '', revision, base }: Action,
): Required<Release> | { error: object } {
  if (releases.length === 0) return failure('name-not-found', 'Name not found');
  const existing = { releases: releases.map((release) => ({ channel: release.channel, base: baseOf(release) })) };
  const notFound = failure('revision-not-found', 'No revision was found', existing);
  if (revision !== undefined) return releases.find((release) => release.revision === revision) ?? notFound;

  const full = /^(stable|candidate|beta|edge)(\/|$)/.test(channel) ? `latest/${channel}` : channel;
  if (!/^[\w.-]+\/(stable|candidate|beta|edge)(\/[\w.-]+)?$/.test(full))
    return failure('invalid-channel', 'Invalid channel');
  const inChannel = releases.filter((release) => release.channel === full);
  if (inChannel.length === 0) return notFound;
  if (base?.name === 'NA')
    return failure('invalid-charm-base', 'Invalid base', { 'default-bases': inChannel.map(baseOf) });
  return (
    inChannel.find(
      (each) => each.base === `${base?.name}@${base?.channel}` && each.architecture === base?.architecture,
    ) ?? notFound
  );
}

function baseOf({ base, architecture }: Required<Release>): Base {
  const [name = '', channel = ''] = base.split('@');
  return { name, channel, architecture };
}

function failure(code: string, message: string, extra?: object): { result: 'error'; charm: null; error: object } {
  return { result: 'error', charm: null, error: { code, message, extra } };
}
