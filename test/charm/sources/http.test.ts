import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, test } from 'vitest';
import { sha256 as sha256Of } from '../../../src/api/digest.ts';
import { credentialsFrom } from '../../../src/charm/sources/cache.ts';
import { selfSigned } from '../../support/registry.ts';
import { refusal, transientFailure } from '../fixtures.ts';
import { newCache, serve } from './fixtures.ts';

const content = Buffer.from('a charm');
const sha256 = sha256Of(content);
const serveCharm = (tls?: Parameters<typeof serve>[1]) => serve((_, response) => response.end(content), tls);

test('a server error and a cut connection are tried again', async () => {
  const answers: ((response: ServerResponse) => void)[] = [
    (response) => response.writeHead(503).end(),
    (response) => response.writeHead(200, { 'content-length': 100 }).write('a ch', () => response.destroy()),
    (response) => response.end(content),
  ];
  const { url } = await serve((_, response) => answers.shift()?.(response));
  expect(readFileSync(await newCache().fetch({ url, sha256 }))).toEqual(content);
});

test.each([429, 500])('a lasting %i is left to the caller to try later', async (status) => {
  const { url, host, requests } = await serve((_, response) => response.writeHead(status).end());
  expect(await transientFailure(() => newCache().fetch({ url, sha256 }))).toBe(
    `cannot fetch ${url}/: ${host} answered ${status}`,
  );
  expect(requests).toHaveLength(3);
});

test.each([401, 403, 404])('a %i is final, and its message holds no credentials', async (status) => {
  const { url, requests } = await serve((_, response) => response.writeHead(status).end('hunter2'));
  const message = await refusal(() =>
    newCache().fetch({ url: `${url}/x.charm?key=hunter2`, sha256 }, credentialsFrom({ token: 'hunter2' })),
  );
  expect(message).toMatch(new RegExp(`^cannot fetch ${url}/x.charm: .* ${status}`));
  expect(message).not.toContain('hunter2');
  expect(requests).toHaveLength(1);
});

test('a login in the address is refused and not repeated', async () => {
  const { host, url } = await serveCharm();
  expect(await refusal(() => newCache().resolve({ url: `http://me:hunter2@${host}/x`, sha256 }))).toContain(
    `cannot fetch ${url}/x: the address holds credentials`,
  );
});

test.each<[string, (response: ServerResponse) => void]>([
  ['never answers', () => {}],
  ['stops halfway', (response) => response.write('a ch')],
])('a server that %s times out', async (_, answer) => {
  const { url } = await serve((_, response) => answer(response));
  expect(await transientFailure(() => newCache({ stallMs: 50 }).fetch({ url, sha256 }))).toContain('timed out');
  expect(await transientFailure(() => newCache({ stallMs: 600_000, deadlineMs: 50 }).fetch({ url, sha256 }))).toContain(
    'timed out',
  );
});

test.each<[string, (response: ServerResponse) => void]>([
  ['declared', (response) => response.writeHead(200, { 'content-length': 5000 }).flushHeaders()],
  ['sent', (response) => response.write(Buffer.alloc(5000))],
])('a size %s past the limit is refused without waiting for the rest', async (_, answer) => {
  const { url } = await serve((_, response) => answer(response));
  expect(await refusal(() => newCache({ maxBytes: 1024 }).fetch({ url, sha256 }))).toContain(
    'larger than the limit of 1 KiB',
  );
});

test('credentials follow a redirect within their origin and no further', async () => {
  const elsewhere = await serveCharm();
  const origin = await serve(({ url }, response) =>
    response.writeHead(302, { location: url === '/' ? '/next' : elsewhere.url }).end(),
  );
  await newCache({ policy: { allow: [origin.url] } }).fetch(
    { url: origin.url, sha256 },
    credentialsFrom({ token: 't' }),
  );
  expect([...origin.requests, ...elsewhere.requests].map(({ headers }) => headers.authorization)).toEqual([
    'Bearer t',
    'Bearer t',
    undefined,
  ]);
});

test.each([
  ['/', 'redirects more than 10 times'],
  ['data:,x', 'it redirects, and the address must start with https://'],
])('a redirect to %s is refused', async (location, cause) => {
  const { url } = await serve((_, response) => response.writeHead(302, { location }).end());
  expect(await refusal(() => newCache().fetch({ url, sha256 }))).toContain(cause);
});

test('an answer that no digest protects may not leave HTTPS', async () => {
  const identity = await selfSigned('127.0.0.1');
  const plain = await serveCharm();
  const { url } = await serve((_, response) => response.writeHead(307, { location: plain.url }).end(), identity);
  const cache = newCache({ caBundle: identity.cert, charmhubUrl: url });
  expect(await refusal(() => cache.resolve({ charmhub: { name: 'web' } }))).toContain('from HTTPS to plain HTTP');
  expect(readFileSync(await cache.fetch({ url, sha256 }))).toEqual(content);
});

test('a host is reached by name', async () => {
  const { url } = await serveCharm();
  expect(readFileSync(await newCache().fetch({ url: url.replace('127.0.0.1', 'localhost'), sha256 }))).toEqual(content);
});

test('a private authority is trusted once it is in the CA bundle', async () => {
  const identity = await selfSigned('127.0.0.1');
  const { url } = await serveCharm(identity);
  expect(await transientFailure(() => newCache().fetch({ url, sha256 }))).toContain('add its authority to caBundle');
  const caBundle = `${(await selfSigned('127.0.0.2')).cert}\n${identity.cert}`;
  expect(readFileSync(await newCache({ caBundle }).fetch({ url, sha256 }))).toEqual(content);
});

test('HTTPS is tunnelled through the proxy, except to hosts in noProxy', async () => {
  const identity = await selfSigned('127.0.0.1');
  const origin = await serveCharm(identity);
  const proxy = await serve(() => {});
  const tunnels: unknown[] = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push([request.url, request.headers['proxy-authorization']]);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(new URL(origin.url).port), '127.0.0.1'), socket, () => {});
  });
  const https = `http://me:pw@${proxy.host}`;
  await newCache({ caBundle: identity.cert, proxy: { https } }).fetch({ url: origin.url, sha256 });
  await newCache({ caBundle: identity.cert, proxy: { https, noProxy: '.svc,127.0.0.1' } }).fetch({
    url: origin.url,
    sha256,
  });
  expect(tunnels).toEqual([[origin.host, `Basic ${btoa('me:pw')}`]]);
  expect(origin.requests).toHaveLength(2);
});

test('plain HTTP is asked of the proxy', async () => {
  const [origin, proxy] = [await serveCharm(), await serveCharm()];
  await newCache({ proxy: { http: proxy.url } }).fetch({ url: `${origin.url}/x`, sha256 });
  expect([proxy.requests.map(({ url }) => url), origin.requests]).toEqual([[`${origin.url}/x`], []]);
});
