import { hash } from 'node:crypto';

export const sha256 = (data: string | Uint8Array): string => hash('sha256', data);

/** JSON with its keys in order, so that equal values give equal text. */
export const canonical = (value: unknown): string =>
  JSON.stringify(value, (_, part) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  ) ?? 'null';

/** Equal as the API server would store them: key order and undefined fields do not count. */
export const sameJson = (a: unknown, b: unknown): boolean => a === b || canonical(a) === canonical(b);

export const fingerprint = (value: unknown, length = 16): string => sha256(canonical(value)).slice(0, length);
