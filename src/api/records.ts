/** Helpers for plain objects used as maps. They copy and never mutate, and are safe with keys such as `constructor`. */

export const own = <T>(record: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(record, key) ? record[key] : undefined;

/** The same object when nothing is dropped, so that callers can tell a change by identity. */
export function keepOnly<T>(record: Record<string, T>, keep: (value: T, key: string) => boolean): Record<string, T> {
  const entries = Object.entries(record);
  const kept = entries.filter(([key, value]) => keep(value, key));
  return kept.length === entries.length ? record : Object.fromEntries(kept);
}

export const without = <T>(record: Record<string, T>, key: string | number): Record<string, T> =>
  keepOnly(record, (_, other) => other !== String(key));

export const mapValues = <T, U>(record: Record<string, T>, map: (value: T, key: string) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));

/** Leaves out those of the fields that the object lacks. */
export const pick = <T extends object, Key extends keyof T>(object: T, ...keys: Key[]): Pick<T, Key> =>
  Object.fromEntries(keys.filter((key) => key in object).map((key) => [key, object[key]])) as Pick<T, Key>;

/** For a field that is left out when it is empty. */
export const unlessEmpty = <T extends object>(value: T): T | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

/** By code unit, as Juju sorts, whatever the locale. */
export const byText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);
