/** JSON merge patches (RFC 7386), which is how kubectl changes a custom resource too. */
import { sameJson } from '../../api/digest.ts';
import { own } from '../../api/records.ts';
import { isRecord } from '../../charm/yaml.ts';

/** Null removes a field, undefined leaves it alone, and a list is replaced whole. */
export function patched(value: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch === undefined ? value : patch;
  const before = isRecord(value) ? value : {};
  const fields = Object.keys({ ...before, ...patch }).map((key) => [key, patched(own(before, key), own(patch, key))]);
  return Object.fromEntries(fields.filter(([, field]) => field !== null && field !== undefined));
}

/** The patch that turns one value into the other. */
export function difference(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(own(from, key), own(to, key)));
  return Object.fromEntries(changed.map((key) => [key, difference(own(from, key), own(to, key))]));
}

/** As the API server stores it: a field that is null is not there. */
export const withoutNulls = <T>(value: T): T => patched(undefined, value) as T;
