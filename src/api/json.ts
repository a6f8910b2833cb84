/**
 * JSON that keeps integers of 64 bits, as Kubernetes and Juju do. One that a `number` cannot hold is a `bigint`, so
 * whatever may carry config or an action's parameters is read and written here. The agent bundles this file.
 */

export const fitsInt64 = (value: bigint): boolean => BigInt.asIntN(64, value) === value;

/** As a `number` wherever that is exact. */
export const compact = (value: bigint): number | bigint =>
  Number.isSafeInteger(Number(value)) ? Number(value) : value;

/** Whether a reader that has only floats would print other digits. */
export const losesDigits = (value: bigint): boolean => String(Number(value)) !== String(value);

/** The API server makes a float of an integer that does not fit. */
export const isRoundedByKubernetes = (value: unknown): boolean =>
  typeof value === 'bigint' && !fitsInt64(value) && losesDigits(value);

/** Finds a number that may be too large for a float: 2^53 has 16 digits. A false match in a string costs only time. */
const longInteger = /(?:^|[:,[])\s*-?\d{16}/;

/** A reviver that makes a `bigint` of an int64. Longer runs of digits are how Go and JavaScript write a large float. */
function exactly(_: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  if (typeof value !== 'number' || Number.isSafeInteger(value) || !/^-?\d{16,19}$/.test(source)) return value;
  return fitsInt64(BigInt(source)) ? BigInt(source) : value;
}

export function parseJson<T = unknown>(text: string): T {
  // A reviver makes parsing several times slower, and few texts need one.
  if (!longInteger.test(text)) return JSON.parse(text);
  try {
    return JSON.parse(text, exactly);
  } catch (error) {
    // A reviver recurses. An object nested thousands deep is of no use as a value, but must not break a watch.
    if (error instanceof RangeError) return JSON.parse(text);
    throw error;
  }
}

/** What `JSON.stringify` takes for a value that may be a `bigint`. */
export const withDigits = (value: unknown): unknown =>
  typeof value === 'bigint' ? JSON.rawJSON(String(value)) : value;

/** `spell` gives what to write for a `bigint`. */
export function toJson(value: unknown, spell: (integer: bigint) => unknown = withDigits): string {
  try {
    // A replacer is as slow as a reviver, and without one a bigint throws.
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? spell(part) : part));
  }
}

/**
 * Characters that `JSON.stringify` does not escape, but that a YAML reader refuses or misreads, or a terminal obeys.
 */
const unsafe = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/g;

/** The same JSON, fit for a terminal and for a YAML reader. */
export const escapeControls = (json: string): string =>
  json.replace(unsafe, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
