/** Finds the stored values in a list of Secrets that have all their parts, and match the digest in their names. */
import { gunzipSync } from 'node:zlib';
import { sha256 } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { joinValue, splitValueName, valueName } from '../../lifecycle/ledger/format.ts';
import type { ApplicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../protocol/job.ts';

export interface StoredValue {
  owner: ApplicationKey;
  value: Value;
  /** True for a JSON object, such as a secret's content or a databag. False for a charm. */
  isMap: boolean;
  /** In the order in which to write them. */
  parts: Secret[];
}

/** By the name of their part 0. */
export type StoredValues = Map<string, StoredValue>;

export const isAmong = (stored: StoredValues, owner: ApplicationKey, value: Value): boolean =>
  value.text !== undefined || stored.has(valueName(owner, value, 0));

function unpacked(gzipped: Buffer | undefined): Buffer | undefined {
  try {
    return gzipped && gunzipSync(gzipped);
  } catch {
    return undefined;
  }
}

export async function storedValuesIn(secrets: Secret[]): Promise<StoredValues> {
  const byName = new Map(secrets.map((secret) => [secret.metadata.name, secret]));
  const stored: StoredValues = new Map();
  for (const name of byName.keys().filter((name) => /^value\..*\.0$/.test(name))) {
    const { owner, digestStart } = splitValueName(name);
    const parts: Secret[] = [];
    const gzipped = await joinValue(owner, { digest: digestStart, bytes: 0 }, async (part) => {
      const secret = byName.get(part);
      if (secret) parts.unshift(secret);
      return secret;
    });
    const bytes = unpacked(gzipped);
    const digest = bytes && sha256(bytes);
    if (!bytes || !digest?.startsWith(digestStart)) continue;
    stored.set(name, {
      owner,
      value: { digest, bytes: bytes.length },
      isMap: bytes.toString('utf8', 0, 2) === '{"',
      parts,
    });
  }
  return stored;
}
