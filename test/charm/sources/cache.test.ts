import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { sha256 as sha256Of } from '../../../src/api/digest.ts';
import { credentialsFrom } from '../../../src/charm/sources/cache.ts';
import { refusal, scratch } from '../fixtures.ts';
import { newCache, serve } from './fixtures.ts';

const content = Buffer.from('a charm');
const sha256 = sha256Of(content);

test('fetches of one charm at once download it once, and a restart keeps it', async () => {
  const { url, requests } = await serve((_, response) => response.end(content));
  const dir = scratch();
  const cache = newCache({ dir });
  const { pin } = await cache.resolve({ url, sha256: `sha256:${sha256.toUpperCase()}` });
  expect(pin).toEqual({ url, sha256 });
  const paths = [...(await Promise.all([cache.fetch(pin), cache.fetch(pin)])), await newCache({ dir }).fetch(pin)];
  expect(paths.map((path) => readFileSync(path))).toEqual([content, content, content]);
  expect(requests).toHaveLength(1);
});

test("knowing a private charm's digest does not get it from the cache", async () => {
  const { url } = await serve((request, response) =>
    response.writeHead(request.headers.authorization === 'Bearer right' ? 200 : 401).end(content),
  );
  const impostor = await serve((_, response) => response.end('something else'));
  const cache = newCache();
  const owner = cache.fetch({ url, sha256 }, credentialsFrom({ token: 'right' }));
  expect(await refusal(() => cache.fetch({ url, sha256 }))).toContain('name a Secret with credentials');
  const path = await owner;

  expect(await refusal(() => cache.fetch({ url, sha256 }))).toContain('401');
  expect(await refusal(() => cache.fetch({ url, sha256 }, credentialsFrom({ token: 'wrong' })))).toContain(
    'check the credentials',
  );
  expect(await refusal(() => cache.fetch({ url: impostor.url, sha256 }))).toContain('digest mismatch');
  expect(await refusal(() => cache.put(sha256, async () => Buffer.from('a guess')))).toContain('digest mismatch');
  expect(readFileSync(path)).toEqual(content);
});

test('stored bytes are loaded once for each owner', async () => {
  const cache = newCache();
  const load = vi.fn(async () => content);
  await Promise.all([cache.put(sha256, load, 'blog'), cache.put(sha256, load, 'blog')]);
  expect(readFileSync(await cache.put(sha256, load, 'blog'))).toEqual(content);
  expect(load).toHaveBeenCalledTimes(1);
  await expect(cache.put(sha256, () => Promise.reject(new Error('no such upload')), 'shop')).rejects.toThrow(
    'no such upload',
  );
});

test('a download with the wrong digest leaves nothing behind, and is not remembered', async () => {
  const answers = ['not yet', content];
  const { url } = await serve((_, response) => response.end(answers.shift()));
  const dir = scratch();
  const cache = newCache({ dir });
  expect(await refusal(() => cache.fetch({ url, sha256 }))).toContain(
    `its sha256 is ${sha256Of('not yet')}, not ${sha256}`,
  );
  expect(readdirSync(dir, { recursive: true })).toEqual(['incoming']);
  expect(readFileSync(await cache.fetch({ url, sha256 }))).toEqual(content);
});

test('a copy that is handed back stands in for its source and credentials, for its holder alone', async () => {
  const { url, requests } = await serve((_, response) => response.writeHead(401).end());
  const cache = newCache();
  const [pin, ours, theirs] = [
    { url, sha256 },
    { sha256, holder: 'blog' },
    { sha256, holder: 'shop' },
  ];
  await cache.takeCopy(ours, Readable.from([content]));
  expect(readFileSync(await cache.fetchHeld(pin, ours, () => expect.fail('the Secret is gone')))).toEqual(content);
  expect(requests).toEqual([]);

  expect(await refusal(() => cache.fetchHeld(pin, theirs, () => undefined))).toContain('401');
  expect(await refusal(() => cache.fetch(pin))).toContain('401');
  expect(await refusal(() => cache.takeCopy(theirs, Readable.from([Buffer.from('poison')])))).toContain('mismatch');
  expect([cache.holds(theirs), readFileSync(cache.pathOf(ours) ?? '')]).toEqual([false, content]);
});

test('what a holder has fetched is held, and is still subject to the allow-list', async () => {
  const { url } = await serve((_, response) => response.end(content));
  const [dir, holding] = [scratch(), { sha256, holder: 'blog' }];
  await newCache({ dir }).fetchHeld({ url, sha256 }, holding, () => undefined);
  const strict = newCache({ dir, policy: { allow: ['upload'] } });
  expect(strict.holds(holding)).toBe(true);
  expect(await refusal(() => strict.fetchHeld({ url, sha256 }, holding, () => undefined))).toContain('sources.allow');
});

test('a digest is never used as a path', async () => {
  expect(await refusal(() => newCache().put(join('..', 'x'), async () => content))).toContain('64 hexadecimal digits');
});

test('the allow-list holds before any request, and for what is already cached', async () => {
  const { url, requests } = await serve((_, response) => response.end(content));
  const dir = scratch();
  await newCache({ dir }).fetch({ url, sha256 });
  const strict = newCache({ dir, policy: { allow: [`${url}/approved`] } });
  expect(await refusal(() => strict.resolve({ url, sha256 }))).toContain('sources.allow');
  expect(await refusal(() => strict.fetch({ url, sha256 }))).toContain('sources.allow');
  expect(requests).toHaveLength(1);
});

test('a full cache drops what was used longest ago, but nothing that was just handed out', async () => {
  const cache = newCache({ maxBytes: 25 });
  const put = (letter: string) => cache.put(sha256Of(letter.repeat(10)), async () => Buffer.from(letter.repeat(10)));
  const [a, b] = [await put('a'), await put('b')];
  utimesSync(dirname(a), 1, 1);
  utimesSync(dirname(b), 2, 2);
  await put('a');
  const [c, d] = [await put('c'), await put('d')];
  expect([a, b, c, d].map((path) => existsSync(path))).toEqual([true, false, true, true]);
  expect(readFileSync(await put('b'), 'utf8')).toBe('b'.repeat(10));
});
