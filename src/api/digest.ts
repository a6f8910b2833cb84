import { hash } from 'node:crypto';
import { withDigits } from './json.ts';

export const sha256 = (data: string | Uint8Array): string => hash('sha256', data);

/** Whether an `Authorization` header carries this token. Digests are compared, so that the time taken tells nothing. */
export const bearsToken = (authorization: string | undefined, token: string | undefined): boolean =>
  Boolean(token) && sha256(authorization ?? '') === sha256(`Bearer ${token}`);

/** JSON with its keys in order, so that equal values give equal text. */
export const canonical = (value: unknown): string =>
  JSON.stringify(value, (_, part) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : withDigits(part),
  ) ?? 'null';

const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

const definedKeys = (object: Record<string, unknown>): string[] =>
  Object.keys(object).filter((key) => object[key] !== undefined);

/** Equal as the API server would store them: key order and undefined fields do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((one, at) => sameJson(one, b[at]));
  if (!isPlainObject(a) || !isPlainObject(b)) return canonical(a) === canonical(b);
  const keys = definedKeys(a);
  return (
    keys.length === definedKeys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && b[key] !== undefined && sameJson(a[key], b[key]))
  );
}

export const fingerprint = (value: unknown, length = 16): string => sha256(canonical(value)).slice(0, length);
