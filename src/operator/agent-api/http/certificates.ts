/** The operator's own CA, made at first start. If the chart made it, every Argo CD sync would make a new one. */
import 'reflect-metadata';
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { Secret } from '../../../api/kubernetes.ts';
import { authoritySecret } from '../../../api/names.ts';
import type { Kube } from '../../../kube/client.ts';
import { secrets } from '../../../kube/resources.ts';

const day = 86_400_000;
const authorityMs = 3650 * day;
const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const authorityName = 'CN=Hookline CA';

/** Agents check this name, whatever address they reach the operator at. */
export const serverName = 'hookline-operator';

/** Both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

const newKey = (): KeyObject => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;

export const expiryOf = ({ cert }: KeyPair): number => new x509.X509Certificate(cert).notAfter.getTime();

async function issue(
  subject: string,
  key: KeyObject,
  signer: KeyObject,
  lifeMs: number,
  extensions: x509.Extension[],
  now: number,
): Promise<KeyPair> {
  const { subtle } = webcrypto;
  const certificate = await x509.X509CertificateGenerator.create(
    {
      subject,
      issuer: authorityName,
      // Room for clocks that are behind.
      notBefore: new Date(now - day),
      notAfter: new Date(now + lifeMs),
      signingAlgorithm: algorithm,
      publicKey: await subtle.importKey(
        'spki',
        createPublicKey(key).export({ type: 'spki', format: 'der' }),
        algorithm,
        true,
        ['verify'],
      ),
      signingKey: await subtle.importKey('pkcs8', signer.export({ type: 'pkcs8', format: 'der' }), algorithm, false, [
        'sign',
      ]),
      extensions,
    },
    webcrypto as never,
  );
  return { cert: certificate.toString('pem'), key: String(key.export({ type: 'pkcs8', format: 'pem' })) };
}

/** Renewed with the same key and name, so that pods that still hold the old certificate go on trusting us. */
export async function renewedAuthority(current: KeyPair | undefined, now: number): Promise<KeyPair> {
  const key = current ? createPrivateKey(current.key) : newKey();
  if (current && expiryOf(current) - now > authorityMs / 2) return current;
  const extensions = [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
  ];
  return issue(authorityName, key, key, authorityMs, extensions, now);
}

/**
 * A serving certificate and its key. They are never stored: each replica makes its own when it becomes active. `host`
 * is the name that the API server checks when it calls the webhook.
 */
export function servingPair(authority: KeyPair, host: string, lifeMs: number, now: number): Promise<KeyPair> {
  const extensions = [
    new x509.SubjectAlternativeNameExtension([
      { type: 'dns', value: serverName },
      { type: isIP(host) ? 'ip' : 'dns', value: host },
    ]),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
  ];
  return issue(`CN=${serverName}`, newKey(), createPrivateKey(authority.key), lifeMs, extensions, now);
}

function pairIn({ data }: Secret): KeyPair {
  const pem = (key: string) => Buffer.from(data?.[key] ?? '', 'base64').toString();
  return { cert: pem('tls.crt'), key: pem('tls.key') };
}

/** For a standby, which may not write. Undefined until an active replica has made one. */
export async function readAuthority(kube: Kube, namespace: string): Promise<KeyPair | undefined> {
  const stored = await kube.get(secrets, { namespace, name: authoritySecret });
  return stored && pairIn(stored);
}

export async function storedAuthority(kube: Kube, namespace: string): Promise<KeyPair> {
  const metadata = { namespace, name: authoritySecret };
  const stored = await kube.get(secrets, metadata);
  const current = stored && pairIn(stored);
  const authority = await renewedAuthority(current, Date.now()).catch((cause: unknown) => {
    throw new Error(`cannot read Secret ${namespace}/${metadata.name}: delete it, and a new CA is made`, { cause });
  });
  if (authority === current) return authority;
  const data = { 'tls.crt': btoa(authority.cert), 'tls.key': btoa(authority.key) };
  if (stored) await kube.replace(secrets, { ...stored, data });
  else await kube.create(secrets, { metadata, type: 'kubernetes.io/tls', data });
  return authority;
}
