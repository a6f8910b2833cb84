// What a bucket's server can do wrong. `npm run test:backup` has a real one.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bucketAt } from '../../src/cli/backup/location/bucket.ts';

/** A bucket whose server gives these answers in turn. */
async function answering(...answers: [status: number, body: string][]) {
  const requests: { url?: string; body: string; token?: string | string[] }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, body: await text(request), token: request.headers['x-amz-security-token'] });
    const [status, body] = answers[requests.length - 1];
    response.writeHead(status, { connection: 'close', location: '/elsewhere' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('no_proxy', '*');
  onTestFinished(() => void (server.close() && vi.unstubAllEnvs()));
  const bucket = bucketAt('s3://backups/eu/', {
    AWS_ACCESS_KEY_ID: 'id',
    AWS_SECRET_ACCESS_KEY: 'key',
    AWS_SESSION_TOKEN: 'session',
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
  });
  return { bucket, requests };
}

const page = (key: string, more = '') =>
  `<ListBucketResult><Contents><Key>${key}</Key></Contents>${more}</ListBucketResult>`;

test('a list goes on to its last page', async () => {
  const first = page('eu/a&amp;b&#39;s ', '<NextContinuationToken>01+/=</NextContinuationToken>');
  const { bucket, requests } = await answering([200, first], [200, page('eu/007')]);
  expect(await bucket.list()).toEqual(["a&b's ", '007']);
  expect(requests[1].url).toBe('/backups?list-type=2&prefix=eu%2F&continuation-token=01%2B%2F%3D');
});

test('a full page is read, with all its entities', async () => {
  const contents = '<Contents><Key>eu/1</Key><ETag>&#34;0&quot;</ETag></Contents>'.repeat(1000);
  const { bucket } = await answering([200, `<ListBucketResult>${contents}</ListBucketResult>`]);
  expect(await bucket.list()).toHaveLength(1000);
});

test('a write that the server puts off is sent again, whole', async () => {
  const { bucket, requests } = await answering([503, '<Error><Code>SlowDown</Code></Error>'], [200, '']);
  await bucket.write('blog/1', new TextEncoder().encode('sealed'));
  expect(requests).toEqual(Array(2).fill({ url: '/backups/eu/blog/1', body: 'sealed', token: 'session' }));
});

test.for<[number, string, RegExp]>([
  [200, '<html>Sign in<br></html>', /did not answer as an S3 server does/],
  [200, page('eu/1', '<IsTruncated>true</IsTruncated>'), /only a part of the list/],
  [301, '<Error><Code>PermanentRedirect</Code></Error>', /301 PermanentRedirect; set AWS_REGION/],
  [403, '<<', /^cannot list s3:\/\/backups\/eu at http:.*: it answered 403$/],
])("an answer of %i %s is not taken for the bucket's contents", async ([status, body, expected]) => {
  await expect((await answering([status, body])).bucket.list()).rejects.toThrow(expected);
});

test('with no keys in the variables, none are looked for elsewhere', () => {
  const env = { AWS_ENDPOINT_URL: 'http://127.0.0.1:1', AWS_PROFILE: 'default' };
  expect(() => bucketAt('s3://backups', env)).toThrow('set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
});
