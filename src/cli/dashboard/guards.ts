/** Who may have an answer. The server acts with the viewer's rights, so other sites and other local users may not. */
import type { IncomingHttpHeaders } from 'node:http';
import { bearsToken } from '../../api/digest.ts';
import { HttpError } from '../../api/http-error.ts';

/** On every answer. The page loads only its own files, cannot be framed, and cannot turn text into markup. */
export const protectiveHeaders = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    'font-src data:',
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/**
 * With any port, since `ssh -L` may forward another. Not `localhost`: browsers try that at ::1 first, where another user
 * could listen and be sent the key.
 */
const loopback = /^127\.0\.0\.1(:\d+)?$/;

/** A site whose name has been pointed at 127.0.0.1 still sends that name as Host. */
export function requireOwnPage(method: string | undefined, { host = '', origin }: IncomingHttpHeaders): void {
  if (!loopback.test(host)) throw new HttpError(403, 'the dashboard answers only as 127.0.0.1');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new HttpError(403, 'the dashboard answers no other site');
  if (method !== 'GET' && method !== 'HEAD') throw new HttpError(405, 'the dashboard is read-only');
}

/** The key comes in a header. A cookie would also go to whoever listens on another port of this machine. */
export function requireKey(key: string, { authorization }: IncomingHttpHeaders): void {
  if (bearsToken(authorization, key)) return;
  throw new HttpError(401, 'this needs the key that `hookline dashboard` printed');
}
