import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sha256 } from '../../../src/api/digest.ts';
import { type CacheOptions, credentialsFrom } from '../../../src/charm/sources/cache.ts';
import { type Registry, type RegistryOptions, registryLogin, startRegistry } from '../../support/registry.ts';
import { refusal, transientFailure } from '../fixtures.ts';
import { newCache, serve } from './fixtures.ts';

const [first, second] = [Buffer.from('first'), Buffer.from('second')];

async function ownRegistry(options: RegistryOptions): Promise<Registry> {
  const registry = await startRegistry(options);
  onTestFinished(() => registry.close());
  await registry.pushFiles('web:1', { 'web.charm': first });
  return registry;
}

let registry: Registry;
// The first run on a machine downloads the package.
beforeAll(async () => {
  registry = await startRegistry();
}, 180_000);
afterAll(() => registry.close());

describe('an open registry', () => {
  const cacheFor = (options: Partial<CacheOptions> = {}) =>
    newCache({ insecureRegistries: [registry.address], ...options });

  async function pulled(name: string, options?: Partial<CacheOptions>): Promise<Buffer> {
    const cache = cacheFor(options);
    const { pin } = await cache.resolve({ oci: `${registry.address}/${name}` });
    return readFileSync(await cache.fetch(pin));
  }

  test('a tag is pinned to a digest, which outlasts the tag', async () => {
    const digest = await registry.pushFiles('charms/web:stable', { 'README.md': second, 'web.charm': first });
    const cache = cacheFor();
    const { pin } = await cache.resolve({ oci: `oci://${registry.address}/charms/web:stable` });
    expect(pin).toEqual({ oci: `${registry.address}/charms/web@${digest}`, sha256: sha256(first) });
    await registry.pushFiles('charms/web:stable', { 'web.charm': second });
    expect(readFileSync(await cache.fetch(pin))).toEqual(first);
    expect(await pulled(`charms/web:stable@${digest}`)).toEqual(first);
    expect(await pulled('charms/web:stable')).toEqual(second);
  });

  test('the architecture picks from an index, or among files', async () => {
    const amd64 = await registry.pushFiles('multi:a', { 'web.zip': first });
    const arm64 = await registry.pushFiles('multi:b', { 'web.zip': second });
    await registry.pushIndex('multi:latest', { amd64, arm64 });
    await registry.pushFiles('multi:files', { 'web_amd64.charm': first, 'web_ubuntu-24.04-arm64.charm': second });
    expect(await pulled('multi', { architecture: 'arm64' })).toEqual(second);
    expect(await pulled('multi:files', { architecture: 'arm64' })).toEqual(second);
    expect(await refusal(() => pulled('multi', { architecture: 's390x' }))).toContain(
      'no entry for the architecture s390x',
    );
    expect(await refusal(() => pulled('multi:files', { architecture: 's390x' }))).toContain('several charms');
  });

  test('an image, a missing tag and a malformed reference are refused', async () => {
    await registry.pushFiles('image:1', { '': first }, 'application/vnd.oci.image.layer.v1.tar+gzip');
    expect(await refusal(() => pulled('image:1'))).toContain('may be a container image');
    expect(await refusal(() => pulled('image:2'))).toContain('404, not found');
    for (const name of ['Image:1', 'a/../image:1', 'image@sha256:12', 'image?x']) {
      expect(await refusal(() => pulled(name))).toContain('a reference must look like');
    }
    expect(await refusal(() => cacheFor().resolve({ oci: `me:hunter2@${registry.address}/image` }))).not.toContain(
      'hunter2',
    );
  });

  test('a mirror is asked instead, while the pin and the allow-list keep the original name', async () => {
    const original = await serve((_, response) => response.writeHead(404).end());
    const digest = await registry.pushFiles('copies/charms/web:1', { 'web.charm': first });
    const cache = cacheFor({
      mirrors: { [original.host]: `${registry.address}/copies` },
      policy: { allow: [`oci://${original.host}/charms`] },
    });
    const { pin } = await cache.resolve({ oci: `${original.host}/charms/web:1` });
    expect(pin).toMatchObject({ oci: `${original.host}/charms/web@${digest}` });
    expect(readFileSync(await cache.fetch(pin))).toEqual(first);
    expect(await refusal(() => cache.resolve({ oci: `${registry.address}/copies/charms/web:1` }))).toContain(
      'sources.allow',
    );
  });

  test("an image resolves to its index's digest", async () => {
    const digest = await registry.pushIndex('app:6', { amd64: await registry.pushFiles('app:one', { layer: first }) });
    const image = `${registry.address}/app:6`;
    expect(await cacheFor().resolveImageDigest(image)).toBe(`${image}@${digest}`);
    expect(await cacheFor().resolveImageDigest(`${image}@${digest}`)).toBe(`${image}@${digest}`);
  });

  test('plain HTTP is used only where it is listed', async () => {
    expect(await transientFailure(() => pulled('web', { insecureRegistries: [] }))).toContain(
      'sources.insecureRegistries',
    );
  });
});

test.each(['basic', 'token'] as const)(
  'a registry with %s authentication serves only the right login',
  async (auth) => {
    const { address } = await ownRegistry({ auth });
    const cache = newCache({ insecureRegistries: [address] });
    const login = credentialsFrom({ '.dockerconfigjson': JSON.stringify({ auths: { [address]: registryLogin } }) });
    const { pin } = await cache.resolve({ oci: `${address}/web:1` }, login);
    expect(readFileSync(await cache.fetch(pin, login))).toEqual(first);
    expect(await refusal(() => cache.fetch(pin))).toContain('401, access denied');
    expect(await refusal(() => cache.fetch(pin, credentialsFrom({ ...registryLogin, password: 'wrong' })))).toContain(
      'check the credentials',
    );
  },
);

test('a registry with a private authority works through the CA bundle', async () => {
  const { address, certificate } = await ownRegistry({ tls: true, auth: 'basic' });
  const { pin } = await newCache({ caBundle: certificate }).resolve(
    { oci: `${address}/web:1` },
    credentialsFrom(registryLogin),
  );
  expect(pin.sha256).toBe(sha256(first));
});

test('a login is not sent from a registry with TLS to a token service without', async () => {
  const { address, certificate } = await ownRegistry({ tls: 'registry only', auth: 'token' });
  const cache = newCache({ caBundle: certificate });
  expect(await refusal(() => cache.resolve({ oci: `${address}/web:1` }, credentialsFrom(registryLogin)))).toContain(
    'does not use HTTPS',
  );
});

test('a host that the registry redirects to cannot ask for the login', async () => {
  const storage = await serve(({ headers }, response) =>
    response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${headers.host}/token"` }).end(),
  );
  const { host } = await serve((_, response) => response.writeHead(307, { location: storage.url }).end());
  await refusal(() =>
    newCache({ insecureRegistries: [host] }).resolve({ oci: `${host}/web` }, credentialsFrom(registryLogin)),
  );
  expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('a manifest that does not match its digest is refused', async () => {
  const { host } = await serve((_, response) => response.end('{"layers": []}'));
  const oci = `${host}/web@sha256:${sha256(first)}`;
  expect(await refusal(() => newCache({ insecureRegistries: [host] }).resolve({ oci }))).toContain('digest mismatch');
});
