import { CharmError } from '../charm.ts';

/** A SHA-256 as the cache names it. People also write it in capitals, or with `sha256:` before it. */
export function parseDigest(text: string): string {
  const hex = text
    .trim()
    .toLowerCase()
    .replace(/^sha256:/, '');
  if (!/^[0-9a-f]{64}$/.test(hex)) throw new CharmError('sha256 must be 64 hexadecimal digits, as `sha256sum` prints');
  return hex;
}

export function checkDigest(actual: string, expected: string): void {
  if (actual === expected) return;
  throw new CharmError(
    `digest mismatch: its sha256 is ${actual}, not ${expected}; check that the address and the digest belong together`,
  );
}
