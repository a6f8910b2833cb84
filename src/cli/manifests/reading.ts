/** YAML takes a bare `1.10`, `no` or `0755` for a number or a boolean. Only a charm can say that text was meant. */

import { mapValues } from '../../api/records.ts';
import { isRecord, type KeepText, pathsWhere, valueAt } from '../../charm/yaml.ts';

export interface Reading {
  value: unknown;
  /** The same data, with each number and boolean as the text that was typed. */
  asTyped: unknown;
}

export const partOf = ({ value, asTyped }: Reading, path: readonly (string | number)[]): Reading => ({
  value: valueAt(value, path),
  asTyped: valueAt(asTyped, path),
});

/** The value, with the typed text in each place where text is wanted. */
export function withText(reading: Reading, wantsText: KeepText, path: string[] = []): unknown {
  const { value, asTyped } = reading;
  const inner = (_: unknown, key: string | number) => withText(partOf(reading, [key]), wantsText, [...path, `${key}`]);
  if (Array.isArray(value)) return value.map(inner);
  if (isRecord(value)) return mapValues(value, inner);
  return wantsText(path) ? asTyped : value;
}

/** The paths of values that would not convert back to what was typed, such as `1.10`. */
export function respelled({ value, asTyped }: Reading): string[][] {
  return [...pathsWhere(value, (leaf, path) => String(leaf) !== String(valueAt(asTyped, path)))];
}
