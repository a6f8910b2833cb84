import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../src/kube/connect.ts';

const userAgent = 'test';
let home: string;

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'connect-'));
  vi.stubEnv('HOME', home).stubEnv('KUBECONFIG', '').stubEnv('KUBERNETES_SERVICE_HOST', '');
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function save(name: string, text: string): string {
  writeFileSync(join(home, name), text);
  return join(home, name);
}

function configOf(namespace: string, server = 'https://127.0.0.1:1', user: object = {}): string {
  return stringify({
    'current-context': namespace,
    clusters: [{ name: 'c', cluster: { server } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: namespace, context: { cluster: 'c', user: 'u', namespace } }],
  });
}

/** A server whose version is the credential that it was shown. */
async function echoServer(): Promise<string> {
  const server = createServer((request, response) =>
    response.end(JSON.stringify({ gitVersion: request.headers.authorization })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('with no kubeconfig it says so, and guesses no server', async () => {
  await expect(connect({ userAgent })).rejects.toThrow('cannot find a kubeconfig');
  await expect(connect({ userAgent, kubeconfig: join(home, 'absent') })).rejects.toThrow('cannot read kubeconfig');
});

test('files merge as in kubectl: the first wins, and missing or empty ones are passed over', async () => {
  const windows = `\ufeff${configOf('one').replaceAll('\n', '\r\n')}`;
  const files = [join(home, 'absent'), save('empty', '# nothing\n'), save('a', windows), save('b', configOf('two'))];
  vi.stubEnv('KUBECONFIG', files.join(delimiter));
  expect((await connect({ userAgent })).namespace).toBe('one');
  expect((await connect({ userAgent, context: 'two' })).namespace).toBe('two');
  await expect(connect({ userAgent, context: 'three' })).rejects.toThrow(
    'no context "three"; its contexts are: one, two',
  );
});

test('a broken kubeconfig is named, and not quoted', async () => {
  const error = await connect({ userAgent, kubeconfig: save('a', 'token: hunter2\n  b: [') }).catch((thrown) => thrown);
  expect(error.message).toContain(`cannot read kubeconfig ${join(home, 'a')}`);
  expect(error.message).not.toContain('hunter2');
});

test('a token may come from a file or from a plugin', async () => {
  const server = await echoServer();
  save('token', 'saved\n');
  const exec = { command: 'echo', args: [JSON.stringify({ status: { token: 'issued' } })] };
  const shown = async (user: object): Promise<string> =>
    (await connect({ userAgent, kubeconfig: save('a', configOf('n', server, user)) })).version();
  expect(await shown({ tokenFile: 'token' })).toBe('Bearer saved');
  expect(await shown({ exec })).toBe('Bearer issued');
  await expect(shown({ exec: { command: join(home, 'absent') } })).rejects.toThrow('cannot get credentials');
});
