import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test, vi } from 'vitest';
import { bundlePage } from '../../scripts/build/build.ts';
import { scratchDir } from '../../scripts/image/layer.ts';
import { serve } from '../../src/cli/dashboard/server.ts';

const assets = scratchDir();
await bundlePage(assets.path);
const echo = vi.fn(async (parameter: (name: string) => string) => ({ model: parameter('model') }));
const answers = { echo, broken: () => Promise.reject(new Error('no route')) };
const options = { assets: assets.path, answers, describe: (error: unknown) => `${error}; try again` };
const served = await serve(options);
const port = Number(new URL(served.url).port);
afterAll(async () => {
  await served[Symbol.asyncDispose]();
  assets[Symbol.dispose]();
});

async function ask(path: string, headers: Record<string, string> = {}, method = 'GET') {
  const sent = request({ host: '127.0.0.1', port, path, method, headers }).end();
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  return { code: response.statusCode, headers: response.headers, body: await text(response) };
}
const withKey = { authorization: `Bearer ${served.key}` };

test('the page needs no key, holds none, and may load nothing from elsewhere', async () => {
  for (const path of ['/', '/dashboard.js', '/dashboard.css', '/dashboard.svg']) {
    const { code, headers, body } = await ask(path);
    expect(code).toBe(200);
    expect(body).not.toContain(served.key);
    expect(headers['content-security-policy']).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
  }
});

test.for([{}, { host: '127.0.0.1:9000', origin: 'http://127.0.0.1:9000' }])(
  'the key gets an answer, with %j',
  async (headers) => {
    expect(await ask('/api/echo?model=a%3Fb', { ...withKey, ...headers })).toMatchObject({
      code: 200,
      body: '{"model":"a?b"}',
    });
  },
);

test.for<[string, number, string, Record<string, string>, string?]>([
  ['another local user, who has no key', 401, '/api/echo', {}],
  ['a wrong key', 401, '/api/echo', { authorization: `Bearer ${'0'.repeat(32)}` }],
  ['the key in a cookie or the query', 401, `/api/echo?key=${served.key}`, { cookie: `key=${served.key}` }],
  ['another site', 403, '/api/echo', { ...withKey, origin: 'https://site.example' }],
  ['a page on another port', 403, '/api/echo', { ...withKey, origin: 'http://127.0.0.1:1' }],
  ['a sandboxed page', 403, '/api/echo', { ...withKey, origin: 'null' }],
  ['a name that points at loopback', 403, '/api/echo', { ...withKey, host: `localhost.site.example:${port}` }],
  ['localhost, which is also ::1', 403, '/', { host: `localhost:${port}` }],
  ['a preflight', 405, '/api/echo', {}, 'OPTIONS'],
  ['a write', 405, '/api/echo', withKey, 'POST'],
  ["a name of JavaScript's", 404, '/api/constructor', withKey],
  ["a file that is not the page's", 404, '/../hookline.mjs', withKey],
])('%s is refused', async ([, code, path, headers, method]) => {
  echo.mockClear();
  const reply = await ask(path, headers, method);
  expect(reply.code).toBe(code);
  expect(reply.headers).not.toHaveProperty('access-control-allow-origin');
  expect(echo).not.toHaveBeenCalled();
});

test("the cluster's error comes as plain text, with its fix", async () => {
  expect(await ask('/api/broken', withKey)).toMatchObject({
    code: 502,
    headers: { 'content-type': 'text/plain; charset=utf-8' },
    body: 'Error: no route; try again',
  });
});

test('a second dashboard has another port and another key', async () => {
  await expect(serve({ ...options, port })).rejects.toThrow(`cannot listen on port ${port}: it is in use`);
  await using second = await serve(options);
  expect(second.url).not.toBe(served.url);
  expect(second.key).not.toBe(served.key);
});
