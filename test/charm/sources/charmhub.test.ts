import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sha256 } from '../../../src/api/digest.ts';
import type { BasePreference } from '../../../src/charm/bases.ts';
import { credentialsFrom } from '../../../src/charm/sources/cache.ts';
import type { CharmhubRequest } from '../../../src/charm/sources/source.ts';
import { type Charmhub, startCharmhub } from '../../support/charmhub.ts';
import { refusal, transientFailure } from '../fixtures.ts';
import { newCache, serve } from './fixtures.ts';

const archive = (revision: number) => Buffer.from(`revision ${revision}`);
const theme = Buffer.from('a theme');
const image = { image: 'registry.example.org/web@sha256:2', username: 'puller', password: 'pw' };
let hub: Charmhub;

beforeAll(async () => {
  hub = await startCharmhub();
  const publish = (revision: number, more: object) =>
    hub.publish({ name: 'web', revision, archive: archive(revision), ...more });
  publish(1, { resources: { image: { revision: 1, image: 'old' } } });
  publish(2, { base: 'ubuntu@22.04' });
  publish(3, { resources: { image: { revision: 2, ...image }, theme: { revision: 5, file: theme } } });
  publish(4, { architecture: 'arm64' });
  publish(5, { channel: '2/edge' });
  publish(6, { channel: '3/stable', bases: ['ubuntu@20.04', 'ubuntu@26.04', 'ubuntu@22.04'], architecture: 'all' });
});
afterAll(() => hub.close());

const resolve = (request: Partial<CharmhubRequest>, resourceRevisions?: Record<string, number>) =>
  newCache({ charmhubUrl: hub.url }).resolve({ charmhub: { name: 'web', ...request }, resourceRevisions });

test('a name resolves to the stable release for this architecture, with its resources', async () => {
  const cache = newCache({ charmhubUrl: `${hub.url}/`, policy: { allow: ['charmhub'] } });
  const resolved = await cache.resolve({ charmhub: { name: 'web' } });
  expect(resolved).toMatchObject({
    pin: { sha256: sha256(archive(3)) },
    revision: 3,
    channel: 'latest/stable',
    base: 'ubuntu@24.04',
    resources: { image: { type: 'oci-image', revision: 2, ...image }, theme: { type: 'file', revision: 5 } },
  });

  const stored: typeof resolved = JSON.parse(JSON.stringify(resolved));
  const files = Object.values(stored.resources).flatMap((resource) => (resource.type === 'file' ? [resource.pin] : []));
  const paths = await Promise.all([stored.pin, stored.pin, ...files].map((pin) => cache.fetch(pin)));
  expect(paths.map((path) => readFileSync(path))).toEqual([archive(3), archive(3), theme]);
  expect(hub.downloadsOf(archive(3))).toBe(1);
});

test.each([
  [{ channel: '2/edge' }, 5],
  [{ base: 'ubuntu@22.04' }, 2],
  [{ revision: 1 }, 1],
  [{ revision: 1, channel: 'stable' }, 1],
])('%j is revision %i', async (request, revision) => {
  expect(await resolve(request)).toMatchObject({ revision, pin: { sha256: sha256(archive(revision)) } });
});

test("a fixed revision takes the channel's resources, except those that are pinned", async () => {
  expect((await resolve({ revision: 1 })).resources).toMatchObject({ image: { revision: 2 }, theme: { revision: 5 } });
  expect((await resolve({ revision: 1 }, { image: 1 })).resources).toMatchObject({
    image: { image: 'old' },
    theme: { revision: 5 },
  });
  expect(await refusal(() => resolve({}, { image: 9 }))).toContain('its resource "image" has no revision 9');
  expect(await refusal(() => resolve({}, { imag: 1 }))).toContain('it has no resource "imag"; did you mean "image"');
});

test("a resource's revision is heeded in a channel too", async () => {
  expect(await resolve({}, { image: 1 })).toMatchObject({
    revision: 3,
    resources: { image: { revision: 1, image: 'old' }, theme: { revision: 5 } },
  });
});

const only =
  (...bases: string[]) =>
  (base: string) =>
    bases.includes(base);

test.each<[string, Partial<CharmhubRequest>, BasePreference, number, string]>([
  ['the newest in the channel', {}, {}, 3, 'ubuntu@24.04'],
  ['the newest that has an image', {}, { hasImage: only('ubuntu@22.04') }, 2, 'ubuntu@22.04'],
  ['the running one', {}, { running: 'ubuntu@22.04' }, 2, 'ubuntu@22.04'],
  [
    'the newest, if the channel lacks the running one',
    { channel: '2/edge' },
    { running: 'ubuntu@22.04' },
    5,
    'ubuntu@24.04',
  ],
  ["the spec's, over the running one", { base: 'ubuntu@24.04' }, { running: 'ubuntu@22.04' }, 3, 'ubuntu@24.04'],
  ["the newest of a revision's", { revision: 6 }, {}, 6, 'ubuntu@26.04'],
  ["the running one among a revision's", { revision: 6 }, { running: 'ubuntu@22.04' }, 6, 'ubuntu@22.04'],
  ['the newest of a build for all architectures', { channel: '3/stable' }, {}, 6, 'ubuntu@26.04'],
])('the base is %s', async (_, request, prefer, revision, base) => {
  const cache = newCache({ charmhubUrl: hub.url });
  expect(await cache.resolve({ charmhub: { name: 'web', ...request }, prefer })).toMatchObject({ revision, base });
});

test("a bare risk means the charm's default track, and an empty channel follows a safer one", async () => {
  hub.publish({ name: 'sql', revision: 1, archive: archive(1) });
  hub.publish({ name: 'sql', revision: 2, archive: archive(2), channel: '16/stable' });
  hub.setDefaultTrack('sql', '16');
  expect(await resolve({ name: 'sql', channel: 'edge' })).toMatchObject({ revision: 2, channel: '16/stable' });
  expect(await refusal(() => resolve({ name: 'sql', channel: '9/edge' }))).toContain('latest/stable (ubuntu@24.04');
});

test.each([1, 2, 3])("an image's note is read in each of its spellings (%i)", async (revision) => {
  hub.publish({ name: 'notes', revision, archive: archive(revision), resources: { image: { revision, ...image } } });
  expect((await resolve({ name: 'notes' })).resources).toEqual({ image: { type: 'oci-image', revision, ...image } });
});

test.each([
  [{ name: 'nope' }, 'cannot fetch charm nope: Charmhub has no charm of that name'],
  [
    { channel: '9/stable' },
    'cannot fetch charm web: channel 9/stable not found for amd64; there is 3/stable (ubuntu@20.04 on all)',
  ],
  [{ channel: 'fast' }, 'channel fast not found; a channel is [TRACK/]RISK'],
  [{ base: 'ubuntu@20.04' }, 'not found for ubuntu@20.04 on amd64'],
  [{ base: 'noble' }, 'must look like ubuntu@24.04'],
  [{ revision: 99 }, 'revision 99 not found'],
  [{ revision: 4 }, 'revision 4 is built for ubuntu@24.04 on arm64, not amd64'],
])('%j is refused', async (request, cause) => {
  expect(await refusal(() => resolve(request))).toContain(cause);
});

test('another service must be on the allow-list, and is sent no credentials', async () => {
  const other = await serve((_, response) => response.writeHead(401).end());
  const request = { charmhub: { name: 'web', url: other.url } };
  expect(
    await refusal(() => newCache({ charmhubUrl: hub.url, policy: { allow: ['charmhub'] } }).resolve(request)),
  ).toContain('sources.allow');
  expect(await refusal(() => newCache().resolve(request, credentialsFrom({ token: 't' })))).toContain(
    'only public charms',
  );
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test.each([
  ['{"error-list": [{"code": "rate-limit-exceeded", "message": "Slow down"}]}', 'Charmhub said: Slow down'],
  ['<html>Back soon</html>', 'did not answer as Charmhub does'],
])('the answer %s is worth trying again', async (body, cause) => {
  const { url } = await serve((_, response) => response.end(body));
  expect(await transientFailure(() => resolve({ url }))).toContain(cause);
});
