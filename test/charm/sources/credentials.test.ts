import { expect, test } from 'vitest';
import { authorizationFor, credentialsFrom } from '../../../src/charm/sources/credentials.ts';
import { refusal } from '../fixtures.ts';

const basic = `Basic ${btoa('me:pw')}`;

test.each<[Record<string, string>, string]>([
  [{ username: 'me\n', password: 'pw\r\n' }, basic],
  [{ username: 'me', token: 'pw' }, basic],
  [{ token: 'abc\n' }, 'Bearer abc'],
])('%j is sent as %s', (data, header) => {
  expect(authorizationFor(credentialsFrom(data), 'example.org')).toBe(header);
});

test('a Docker config gives each host only its own login', () => {
  const auths = {
    'https://index.docker.io/v1/': { auth: btoa('me:pw') },
    'example.org:5000': { username: 'me', password: 'pw' },
  };
  const credentials = credentialsFrom({ '.dockerconfigjson': JSON.stringify({ auths }) });
  const headers = ['docker.io', 'example.org:5000', 'example.org'].map((host) => authorizationFor(credentials, host));
  expect(headers).toEqual([basic, basic, undefined]);
});

test.each<[Record<string, string>, string]>([
  [{ password: 'hunter2' }, 'must have the keys'],
  [{ token: 'hunter2\nx: y' }, 'one line'],
  [{ '.dockerconfigjson': 'hunter2' }, 'must be JSON'],
])('%j is refused without being repeated', async (data, cause) => {
  const message = await refusal(() => credentialsFrom(data));
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter2');
});
