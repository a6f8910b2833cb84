/** String maps as stored values. Large ones live outside the ledger, which the pure code reaches through `Values`. */
import { sha256 } from '../../api/digest.ts';
import { byText } from '../../api/records.ts';
import type { Value } from '../../protocol/job.ts';
import type { Changes } from '../../protocol/requests.ts';
import { type ApplicationLedger, type Bag, type Bags, storedFiles, type UnitLedger } from './ledger.ts';

export interface Values {
  /** The text of a value. The caller must have loaded a large one beforehand. */
  textOf(value: Value): string;
  /**
   * Makes a value of the text. `apart` keeps even a small one out of the ledger. The caller saves new values before it
   * commits.
   */
  keep(text: string, place?: 'apart'): Value;
}

export const inline = (text: string): Value => ({ digest: sha256(text), bytes: Buffer.byteLength(text), text });

export const emptyValue = inline('{}');

const inlineBytes = 2048;
/**
 * Once a ledger holds this much inline, even small values get their own Secrets, so that it stays under a Secret's 1
 * MiB.
 */
const inlineBudget = 128 * 1024;

/**
 * Makes values for ledgers that hold `usedBytes` inline so far. `texts` has the large ones that are loaded, and `apart`
 * gathers the new ones that must be stored, both by digest.
 */
export function draftValues(
  usedBytes: number,
  texts = new Map<string, string>(),
): Values & { apart: Map<string, string> } {
  const apart = new Map<string, string>();
  let used = usedBytes;
  return {
    apart,
    textOf(value) {
      const text = value.text ?? texts.get(value.digest);
      if (text === undefined) throw new Error(`value ${value.digest} was not loaded`);
      return text;
    },
    keep(text, place) {
      const { digest, bytes } = inline(text);
      texts.set(digest, text);
      if (!place && bytes <= inlineBytes && used + bytes <= inlineBudget) {
        used += bytes;
        return { digest, bytes, text };
      }
      apart.set(digest, text);
      return { digest, bytes };
    },
  };
}

export const mapText = (entries: Iterable<[string, string]>): string =>
  JSON.stringify(Object.fromEntries([...entries].sort(([a], [b]) => byText(a, b))));

export const parseMap = (text: string): Map<string, string> => new Map(Object.entries(JSON.parse(text)));

/** Applies changes to a stored map. Returns the same value if they change nothing. */
export function changeValue(value: Value | undefined, changes: Changes, values: Values): Value | undefined {
  const before = value ? values.textOf(value) : '{}';
  const map = parseMap(before);
  for (const [key, text] of changes) {
    if (text === null) map.delete(key);
    else map.set(key, text);
  }
  const after = mapText(map);
  return after === before ? value : values.keep(after);
}

/**
 * Applies changes to a databag. Its version goes up only if the content changes. An empty string deletes a key, as in
 * Juju.
 */
export function changeBag(bag: Bag | undefined, changes: Changes, values: Values): Bag | undefined {
  const value = changeValue(
    bag?.value,
    changes.map(([key, text]) => [key, text || null]),
    values,
  );
  return !value || value === bag?.value ? bag : { version: (bag?.version ?? 0) + 1, value };
}

const bagValues = (bags: Bags = {}): Value[] => Object.values(bags).map(({ value }) => value);

export const totalBytes = (bags: Bags): number => bagValues(bags).reduce((sum, { bytes }) => sum + bytes, 0);

/** Every value that a ledger points to. */
export function valuesIn(ledger: ApplicationLedger | UnitLedger): Value[] {
  if (ledger.kind === 'unit') {
    return [...bagValues(ledger.bags), ...bagValues(ledger.former?.bags), ...(ledger.state ? [ledger.state] : [])];
  }
  return [
    ...bagValues(ledger.bags),
    ledger.leaderSettings?.value,
    ...(ledger.strays ?? []),
    ...Object.values(ledger.revisions).map(({ archive }) => ('stored' in archive ? archive.stored : undefined)),
    ...Object.values(ledger.revisions).flatMap((revision) => [...storedFiles(revision), revision.edits]),
    ...(ledger.formerUploads ?? []),
    ...Object.values(ledger.secrets).flatMap(({ revisions }) => Object.values(revisions).map(({ content }) => content)),
    ...Object.values(ledger.actions).flatMap(({ params, finished }) => [params, finished?.results]),
  ].filter((value) => value !== undefined);
}

/**
 * The values that hooks cannot run without. An Action's values are left out, because the Action reports their loss
 * itself.
 */
export const vitalValuesIn = (ledger: ApplicationLedger | UnitLedger): Value[] =>
  valuesIn(
    ledger.kind === 'unit'
      ? { ...ledger, former: undefined }
      : { ...ledger, actions: {}, strays: [], formerUploads: [] },
  );

/** For ledgers that are never stored, as in a plan. A value that is stored apart reads as empty. */
export const inlineValues: Values = { textOf: ({ text = '{}' }) => text, keep: inline };
