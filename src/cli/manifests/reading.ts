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

/** The value, with what was typed in the places that want text. */
export function withText(reading: Reading, wantsText: KeepText, path: string[] = []): unknown {
  const { value, asTyped } = reading;
  const inner = (_: unknown, key: string | number) => withText(partOf(reading, [key]), wantsText, [...path, `${key}`]);
  if (Array.isArray(value)) return value.map(inner);
  if (isRecord(value)) return mapValues(value, inner);
  return wantsText(path) ? asTyped : value;
}

/** Where a value, made text again, would not be what was typed. */
export function respelled({ value, asTyped }: Reading): string[][] {
  return [...pathsWhere(value, (leaf, path) => String(leaf) !== String(valueAt(asTyped, path)))];
}
