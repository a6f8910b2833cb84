/** How ledgers and large values are laid out in Secrets. The command line reads them too. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseJson, toJson } from '../../api/json.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import type { Value } from '../../protocol/job.ts';
import { type ApplicationKey, type Ledger, ledgerFormat, ledgerName, modelOf, splitKey } from './ledger.ts';

const gzipAbove = 32 * 1024;
const partBytes = 900 * 1024;

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const text = (encoded = ''): string => Buffer.from(encoded, 'base64').toString();

/** `epoch` names the run of the operator that wrote it. */
export function ledgerSecret(ledger: Ledger, namespace: string, epoch: string): Secret {
  const json = toJson(ledger);
  const body: Record<string, string> =
    json.length > gzipAbove
      ? { 'ledger.json.gz': gzipSync(json, { level: 1 }).toString('base64') }
      : { 'ledger.json': base64(json) };
  return {
    metadata: {
      name: ledgerName(ledger),
      namespace,
      labels: { [labels.state]: 'ledger', [labels.model]: modelOf(ledger) },
    },
    type: 'hookline.dev/ledger',
    data: { format: base64(String(ledgerFormat)), epoch: base64(epoch), ...body },
  };
}

export const formatOf = (secret: Pick<Secret, 'data'>): string => text(secret.data?.format);
export const epochOf = (secret: Secret): string => text(secret.data?.epoch);

/** Parses a ledger from its Secret. Errors never quote the content, which may hold passwords. */
export function readLedger({ metadata, data = {} }: Secret): Ledger {
  const format = formatOf({ data });
  if (format !== String(ledgerFormat)) {
    throw new Error(
      `cannot read ledger ${metadata.name}: its format is ${JSON.stringify(format.slice(0, 8))}, and this version of Hookline knows ${ledgerFormat}`,
    );
  }
  try {
    const packed = data['ledger.json.gz'];
    const ledger = parseJson<Ledger>(
      packed ? gunzipSync(Buffer.from(packed, 'base64')).toString() : text(data['ledger.json']),
    );
    if (ledgerName(ledger) === metadata.name) return ledger;
  } catch {
    // Reported below, without the parser's excerpt.
  }
  throw new Error(`cannot read ledger ${metadata.name}: it is damaged; put it back with \`hookline restore FILE\``);
}

export const valueName = (owner: ApplicationKey, { digest }: Pick<Value, 'digest'>, part: number): string =>
  `value.${owner}.${digest.slice(0, 32)}.${part}`;

/** Parses a Secret name of the form `value.MODEL.NAME.INSTANCE.DIGEST.PART`. */
export function splitValueName(name: string): { owner: ApplicationKey; digestStart: string; part: number } {
  const words = name.split('.');
  return { owner: words.slice(1, 4).join('.'), digestStart: words[4] ?? '', part: Number(words[5]) };
}

/** The Secrets for one value, in the order to write them. Part 0 comes last, so a value that has part 0 is complete. */
export function valueSecrets(owner: ApplicationKey, value: Value, gzipped: Buffer, namespace: string): Secret[] {
  const count = Math.max(1, Math.ceil(gzipped.length / partBytes));
  return Array.from({ length: count }, (_, index) => count - 1 - index).map((part) => ({
    metadata: {
      name: valueName(owner, value, part),
      namespace,
      labels: { [labels.state]: 'value', [labels.model]: splitKey(owner).model },
    },
    type: 'hookline.dev/value',
    immutable: true,
    data: {
      parts: base64(String(count)),
      'part.gz': gzipped.subarray(part * partBytes, (part + 1) * partBytes).toString('base64'),
    },
  }));
}

/** The gzipped bytes, or undefined if a part is missing. */
export async function joinValue(
  owner: ApplicationKey,
  value: Value,
  get: (name: string) => Promise<Secret | undefined>,
): Promise<Buffer | undefined> {
  const parts: Buffer[] = [];
  for (let part = 0, count = 1; part < count; part++) {
    const data = (await get(valueName(owner, value, part)))?.data;
    if (!data) return undefined;
    count = Number(text(data.parts));
    parts.push(Buffer.from(data['part.gz'] ?? '', 'base64'));
  }
  return Buffer.concat(parts);
}
