/** The arguments of the secret tools. `ops` takes "not found" to mean "create it", so no error here says that. */
import { messageOf } from '../../api/text.ts';
import { limits } from '../../protocol/limits.ts';
import { type Arguments, type Flags, quote, UsageError } from './flags.ts';
import { readInput, readMapFile } from './input.ts';
import { contentBytes, type SecretFields } from './pending-secrets.ts';
import { checkSize, type Invocation } from './tool.ts';

export const secretFieldFlags: Flags = {
  label: 'string',
  description: 'string',
  expire: 'string',
  rotate: 'string',
  owner: 'string',
  file: 'string',
};

/** The protocol's own list lives beside zod, which the agent does not load. */
const rotatePolicies: Record<NonNullable<SecretFields['rotate']>, true> = {
  never: true,
  hourly: true,
  daily: true,
  weekly: true,
  monthly: true,
  quarterly: true,
  yearly: true,
};

const unitMs: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const durationPart = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/g;
const timestamp = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:\d\d)?$/;
const lastTime = Date.UTC(9999, 11, 31, 23, 59, 59);

export function parseSecretId(uri: string | undefined): string {
  if (uri === undefined) throw new UsageError('missing secret URI');
  const id = /^(?:secret:(?:\/\/[0-9a-f-]{36}\/)?)?([0-9a-v]{20})$/.exec(uri)?.[1];
  if (!id) throw new UsageError(`secret URI ${quote(uri)} not valid`);
  return id;
}

export function parseLabel(args: Arguments): string | undefined {
  const label = args.string('label') || undefined;
  checkSize('the label', Buffer.byteLength(label ?? ''), limits.message);
  return label;
}

export function parseOwner(args: Arguments): 'application' | 'unit' {
  const owner = args.string('owner') ?? 'application';
  if (owner !== 'application' && owner !== 'unit') throw new UsageError(`secret owner ${quote(owner)} not valid`);
  return owner;
}

/** Holds only the fields that were given. */
export async function parseSecretFields(args: Arguments, pairs: string[], call: Invocation): Promise<SecretFields> {
  const [label, description] = [parseLabel(args), args.string('description')];
  const [rotate, expire] = [args.string('rotate'), args.string('expire')];
  checkSize('the description', Buffer.byteLength(description ?? ''), limits.message);
  if (rotate && !Object.hasOwn(rotatePolicies, rotate))
    throw new UsageError(`rotate policy ${quote(rotate)} not valid`);
  const expiresAt = expire ? parseExpiry(expire) : undefined;
  const content = await parseContent(pairs, args.string('file'), call);
  return {
    ...(label && { label }),
    ...(description && { description }),
    ...(rotate && { rotate: rotate as SecretFields['rotate'] }),
    ...(expiresAt !== undefined && { expiresAt }),
    ...(content && { content }),
  };
}

function parseExpiry(text: string): number {
  const invalid = new UsageError(`expire time or duration ${quote(text)} not valid`);
  const stamp = timestamp.exec(text);
  let time: number;
  if (stamp) {
    time = Date.parse(stamp[1] ? text : `${text}Z`);
  } else {
    const parts = [...text.matchAll(durationPart)];
    if (parts.length === 0 || !/^[+-]?$/.test(text.replace(durationPart, ''))) throw invalid;
    const ms = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (unitMs[unit] ?? 0), 0);
    if (ms === 0 || text.startsWith('-')) throw new UsageError(`negative expire duration ${quote(text)} not valid`);
    time = Date.now() + Math.round(ms);
  }
  if (!(time <= lastTime)) throw invalid;
  return Math.max(time, 0);
}

/** Juju reads a secret's files along with its arguments, so a missing one exits with 2. */
function asBadArgument(cause: unknown): never {
  throw new UsageError(messageOf(cause), { cause });
}

async function parseContent(pairs: string[], file: string | undefined, call: Invocation) {
  const entries = pairs.map((word): [string, string] => {
    const at = word.indexOf('=');
    // The word may be the secret itself, so it stays out of the error.
    if (at < 1) throw new UsageError('key value not valid: expected KEY=VALUE');
    if (at === word.length - 1) throw new UsageError('key value not valid: the value is empty');
    return [word.slice(0, at), word.slice(at + 1)];
  });
  const content = new Map<string, string>();
  for (const [name, value] of [...entries, ...(file ? await readMapFile(file, call).catch(asBadArgument) : [])]) {
    const [, key = '', form] = /^(.*?)(?:#(base64|file))?$/s.exec(name) ?? [];
    if (key.length > 256 || !/^[a-z](?:-?[a-z0-9]){2,}$/.test(key)) throw new UsageError(`key ${quote(key)} not valid`);
    const bytes =
      form === 'file' ? await readInput(value, call).catch(asBadArgument) : decode(key, value, form === 'base64');
    content.set(key, bytes.toString('base64'));
  }
  if (content.size === 0) return undefined;
  const record = Object.fromEntries(content);
  checkSize('the secret, in base64,', contentBytes(record), limits.secret);
  return record;
}

function decode(key: string, value: string, isBase64: boolean): Buffer {
  if (!isBase64) return Buffer.from(value);
  // The `base64` command wraps its lines.
  const digits = value.replace(/\s/g, '');
  if (digits.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(digits)) {
    throw new UsageError(`base64 value of key ${quote(key)} not valid`);
  }
  return Buffer.from(digits, 'base64');
}
