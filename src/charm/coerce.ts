import { compact, fitsInt64 } from '../api/json.ts';
import type { ConfigValue } from '../protocol/job.ts';
import type { Option } from './charm.ts';

export const typeNames: Record<Option['type'], string> = {
  string: 'a string (quote it)',
  int: 'a whole number, of sixty-four bits at most',
  float: 'a number',
  boolean: 'true or false',
  secret: 'a secret URI (secret:...)',
};

export function hasType(type: Option['type'], value: unknown): value is ConfigValue {
  switch (type) {
    case 'string':
      return typeof value === 'string';
    case 'int':
      return typeof value === 'bigint' ? fitsInt64(value) : Number.isSafeInteger(value);
    case 'float':
      // JSON does not tell a large float from an integer.
      return typeof value === 'bigint' || Number.isFinite(value);
    case 'boolean':
      return typeof value === 'boolean';
    case 'secret':
      return typeof value === 'string' && /^(secret:\S+)?$/.test(value);
  }
}

/** Converts a value to an option's type. Undefined if it does not fit, or is ambiguous. */
export function coerce(type: Option['type'], value: unknown): ConfigValue | undefined {
  if (type === 'float' && typeof value === 'bigint') return coerce(type, Number(value));
  if (hasType(type, value)) return value;
  // Not fractions: by now, YAML has turned the version 1.10 into 1.1.
  if (type === 'string') return typeof value === 'boolean' || hasType('int', value) ? String(value) : undefined;
  if (typeof value !== 'string') return undefined;
  // Values from Secrets often end in a newline.
  const text = value.trim();
  if (type === 'secret') return hasType(type, text) ? text : undefined;
  return coerce(type, type === 'boolean' ? booleanIn(text) : decimalIn(text));
}

function booleanIn(text: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(text)) return true;
  return /^(false|no|off)$/i.test(text) ? false : undefined;
}

/** No leading zeros, since 0755 may or may not be meant as octal. */
function decimalIn(text: string): number | bigint | undefined {
  if (/^[-+]?[1-9]\d{0,18}$/.test(text)) return compact(BigInt(text));
  return /^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}
