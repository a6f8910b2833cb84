/** Debian's docker-registry, run as a child process, with what is needed to push charms and images to it. */
import 'reflect-metadata';
import { spawn } from 'node:child_process';
import { KeyObject, sign, webcrypto, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { BasicConstraintsExtension, SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';
import { Agent, request } from 'undici';
import type { Command } from '../../scripts/process.ts';
import { toolBin } from '../../scripts/tools.ts';
import { sha256 } from '../../src/api/digest.ts';

export const registryLogin = { username: 'reader', password: 'open-sesame' };
/** The registry accepts only bcrypt, which Node lacks, so the password is fixed. */
const passwordHash = '$2b$04$HooklineTestRegistry1usqicubcVCruHMn4IY2Pj5B9zB9rvgU6';
const basicLogin = `Basic ${btoa(`${registryLogin.username}:${registryLogin.password}`)}`;

export interface RegistryOptions {
  /** An IPv4 address of this machine. */
  host?: string;
  /** With either kind, every request needs `registryLogin`. */
  auth?: 'basic' | 'token';
  /** `true` covers the token service too. */
  tls?: boolean | 'registry only';
  /** By default a free one. */
  port?: number;
  /** The folder that it stores in. By default one that goes with it. */
  data?: string;
  /** To run it in another network namespace. */
  wrap?: (command: Command) => Command;
}

export interface Registry {
  /** `HOST:PORT`, as references and `insecureRegistries` want it. */
  address: string;
  /** For `caBundle`, when the registry was started with `tls`. */
  certificate: string;
  /** Pushes files as `oras push` does. `name` is `REPOSITORY:TAG`; the answer is the manifest's digest. */
  pushFiles(name: string, files: Record<string, Buffer>, layerType?: string): Promise<string>;
  /** Pushes an index of manifests that are already in the repository, given by architecture. */
  pushIndex(name: string, digests: Record<string, string>): Promise<string>;
  close(): Promise<void>;
}

export async function startRegistry(options: RegistryOptions = {}): Promise<Registry> {
  const { host = '127.0.0.1', port = 0, auth, tls, data, wrap = (command) => command } = options;
  const dir = await mkdtemp(join(tmpdir(), 'hookline-registry-'));
  const identity = await selfSigned(host);
  const tokens = auth === 'token' ? await startTokenService(host, identity, tls === true) : undefined;
  const file = async (name: string, text: string) => {
    await writeFile(join(dir, name), text);
    return join(dir, name);
  };
  const certificate = await file('cert.pem', identity.cert);
  const config = {
    version: '0.1',
    log: { level: 'info', accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: data ?? join(dir, 'data') } },
    http: { addr: `${host}:${port}`, ...(tls && { tls: { certificate, key: await file('key.pem', identity.key) } }) },
    ...(auth === 'basic' && {
      auth: {
        htpasswd: { realm: 'test', path: await file('htpasswd', `${registryLogin.username}:${passwordHash}\n`) },
      },
    }),
    ...(tokens && {
      auth: { token: { realm: tokens.realm, service: 'test', issuer: 'test', rootcertbundle: certificate } },
    }),
  };
  const configFile = await file('config.json', JSON.stringify(config));
  const [program, ...args] = wrap([join(toolBin('registry'), 'docker-registry'), 'serve', configFile]);
  // No inherited environment: the registry reads any REGISTRY_* variable as a setting.
  const child = spawn(program, args, { env: {}, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'close');
  const address = await new Promise<string>((resolve, reject) => {
    let last = '';
    createInterface(child.stderr).on('line', (line) => {
      last = line;
      const listening = /listening on ([\d.]+:\d+)/.exec(line)?.[1];
      if (listening) resolve(listening);
    });
    exited.then(() => reject(new Error(`docker-registry did not start: ${last}`)), reject);
  });

  const dispatcher = new Agent({ connect: { ca: identity.cert } });
  const login = (repository: string) => (tokens ? `Bearer ${tokens.grant(repository, ['pull', 'push'])}` : basicLogin);
  return {
    address,
    certificate: identity.cert,
    ...pusher(`${tls ? 'https' : 'http'}://${address}`, dispatcher, login),
    async close() {
      child.kill();
      await Promise.all([exited, dispatcher.destroy(), tokens?.close()]);
      await rm(dir, { recursive: true });
    },
  };
}

const manifestType = 'application/vnd.oci.image.manifest.v1+json';

function pusher(
  origin: string,
  dispatcher: Agent,
  login: (repository: string) => string,
): Pick<Registry, 'pushFiles' | 'pushIndex'> {
  const manifestSizes = new Map<string, number>();

  async function send(
    repository: string,
    method: 'POST' | 'PUT',
    url: string,
    body?: Buffer,
    type = 'application/octet-stream',
  ) {
    const headers = { authorization: login(repository), 'content-type': type };
    const response = await request(url, { dispatcher, method, headers, body });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`cannot push to ${repository}: ${response.statusCode} ${text}`);
    return String(response.headers.location);
  }

  async function pushBlob(repository: string, content: Buffer) {
    const digest = `sha256:${sha256(content)}`;
    const upload = await send(repository, 'POST', `${origin}/v2/${repository}/blobs/uploads/`);
    await send(repository, 'PUT', `${upload}&digest=${digest}`, content);
    return { digest, size: content.length };
  }

  async function pushManifest(name: string, mediaType: string, fields: object) {
    const [repository = '', tag] = name.split(':');
    const body = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
    await send(repository, 'PUT', `${origin}/v2/${repository}/manifests/${tag}`, body, mediaType);
    const digest = `sha256:${sha256(body)}`;
    manifestSizes.set(digest, body.length);
    return digest;
  }

  return {
    async pushFiles(name, files, mediaType = 'application/vnd.oci.image.layer.v1.tar') {
      const [repository = ''] = name.split(':');
      const config = {
        mediaType: 'application/vnd.oci.empty.v1+json',
        ...(await pushBlob(repository, Buffer.from('{}'))),
      };
      const layers = [];
      for (const [title, content] of Object.entries(files)) {
        layers.push({
          mediaType,
          ...(await pushBlob(repository, content)),
          annotations: { 'org.opencontainers.image.title': title },
        });
      }
      return pushManifest(name, manifestType, { artifactType: 'application/vnd.unknown.artifact.v1', config, layers });
    },
    pushIndex(name, digests) {
      const manifests = Object.entries(digests).map(([architecture, digest]) => ({
        mediaType: manifestType,
        digest,
        size: manifestSizes.get(digest),
        platform: { os: 'linux', architecture },
      }));
      return pushManifest(name, 'application/vnd.oci.image.index.v1+json', { manifests });
    },
  };
}

/** Grants signed tokens, which the registry verifies. Without a login a token grants nothing, as at Docker Hub. */
async function startTokenService(host: string, identity: Identity, tls: boolean) {
  const grant = (name: string, actions: string[]) => {
    const now = Math.floor(Date.now() / 1000);
    const header = { typ: 'JWT', alg: 'ES256', x5c: [new X509Certificate(identity.cert).raw.toString('base64')] };
    const claims = {
      iss: 'test',
      aud: 'test',
      nbf: now - 60,
      exp: now + 600,
      access: [{ type: 'repository', name, actions }],
    };
    const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    const signature = sign('sha256', Buffer.from(signed), { key: identity.key, dsaEncoding: 'ieee-p1363' });
    return `${signed}.${signature.toString('base64url')}`;
  };
  const server = tls ? createHttpsServer(identity) : createServer();
  server.on('request', ({ url = '', headers: { authorization } }, response) => {
    if (authorization && authorization !== basicLogin) return void response.writeHead(401).end();
    const [, repository = ''] = new URLSearchParams(url.split('?')[1]).get('scope')?.split(':') ?? [];
    response.end(JSON.stringify({ token: grant(repository, authorization ? ['pull'] : []) }));
  });
  await once(server.listen(0, host), 'listening');
  const realm = `${tls ? 'https' : 'http'}://${host}:${(server.address() as AddressInfo).port}/token`;
  return { realm, grant, close: () => server[Symbol.asyncDispose]() };
}

export interface Identity {
  cert: string;
  key: string;
}

/** A certificate for an IP address that is its own authority. */
export async function selfSigned(address: string): Promise<Identity> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: `CN=${address}`,
    notBefore: new Date(Date.now() - 60_000),
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new BasicConstraintsExtension(true),
      new SubjectAlternativeNameExtension([{ type: 'ip', value: address }]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { cert: certificate.toString('pem'), key };
}
