/** Juju's constraints and placement, as a pod's settings. No I/O. */
import type { ApplicationSpec } from '../../api/application.ts';
import { sizeBytes } from '../../api/quantities.ts';
import { keepOnly, mapValues } from '../../api/records.ts';
import { binarySize } from '../arguments/store-directive.ts';
import { podFor } from '../bundle/convert.ts';
import { pairsIn } from './settings-arguments.ts';

/** Each word may hold several, with spaces between. */
export const constraintsIn = (words: string[] = []): Record<string, string> =>
  pairsIn(words.flatMap((word) => word.split(/\s+/).filter(Boolean)));

/** An empty value lifts a constraint. Throws for one that a pod cannot have. */
export function podSettings(constraints: Record<string, string>, placement: string[] = []): ApplicationSpec['pod'] {
  const words = Object.entries(keepOnly(constraints, Boolean)).map(([key, value]) => `${key}=${value}`);
  return podFor({ constraints: words.join(' '), to: placement }, (field, why) => {
    const takes = field === 'to' ? 'placement is LABEL=VALUE' : 'constraints are arch, mem, cpu-power, tags and zones';
    throw new Error(`${field === 'to' ? 'placement' : 'constraint'} not supported: ${why}; here ${takes}`);
  });
}

function printed(key: string, text: string): string | number | string[] {
  if (key === 'tags' || key === 'zones') return text.split(',');
  const size = binarySize(text);
  return size ? sizeBytes(size) / 1024 ** 2 : /^\d+$/.test(text) ? Number(text) : text;
}

/** As Juju prints them, with sizes in mebibytes. */
export const constraintValues = (constraints: Record<string, string>): Record<string, string | number | string[]> =>
  mapValues(constraints, (text, key) => printed(key, text));
