/** What the secret commands keep on a readable Secret. The operator reads none of it, and kubectl needs none of it. */
import { sha256 } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { group, labels } from '../../api/names.ts';
import { mapText } from '../../lifecycle/ledger/values.ts';
import { limits } from '../../protocol/limits.ts';

export const notes = {
  /** The name that commands know it by, if that is not the object's own. */
  name: `${group}/secret-name`,
  description: `${group}/description`,
  /** The number of its present content. */
  revision: `${group}/secret-revision`,
  /** With `true`, an update keeps no earlier revision. */
  autoPrune: `${group}/auto-prune`,
  /** On an earlier revision: when that content was stored. */
  storedAt: `${group}/stored-at`,
} as const;

/** By key, in base64. */
export type Content = Record<string, string>;

export const readableSelector = `${labels.readable}=true`;

export const nameOf = ({ metadata }: Secret): string => metadata.annotations?.[notes.name] ?? metadata.name;

export function revisionOf({ metadata }: Secret): number {
  const text = metadata.annotations?.[notes.revision] ?? '';
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : 1;
}

/** The same as the digest of a ledger's copy, and as Juju's checksum. */
export const checksumOf = ({ data = {} }: Secret): string => sha256(mapText(Object.entries(data)));

/** When any writer last changed it. The server stamps a new object twice, so a second later still counts as never. */
export function updatedAt({ metadata: { creationTimestamp = '', managedFields = [] } }: Secret): string {
  const [latest = ''] = managedFields
    .flatMap(({ time }) => time ?? [])
    .sort()
    .slice(-1);
  return Date.parse(latest) > Date.parse(creationTimestamp) + 1000 ? latest : creationTimestamp;
}

/** Throws unless the content can be stored and granted. */
export function checkContent(content: Content): void {
  const invalid = Object.keys(content).find((key) => !/^(?!\.$|\.\.)[-.\w]{1,253}$/.test(key));
  if (invalid !== undefined)
    throw new Error(`a Secret's key is letters, digits, "-", "_" and ".", unlike ${JSON.stringify(invalid)}`);
  const size = Object.values(content).reduce((sum, value) => sum + value.length, 0);
  if (size > limits.secret)
    throw new Error(`the secret takes ${size} bytes in base64, over the limit of ${limits.secret}`);
}
