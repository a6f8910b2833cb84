/** An action's parameters as Juju's command line takes them: `a.b=1`, with values in YAML. */

import { mapValues, own } from '../../api/records.ts';
import { allowsOnly } from '../../charm/action-schemas.ts';
import { isRecord, type KeepText, parseYaml } from '../../charm/yaml.ts';

/** Mappings are merged, and anything else is replaced. Unlike in a merge patch, null is a value. */
export function overlaid(below: unknown, above: unknown): unknown {
  if (!isRecord(below) || !isRecord(above)) return above;
  return { ...below, ...mapValues(above, (value, key) => overlaid(own(below, key), value)) };
}

/** Only lists, mappings and single words are read as YAML, so `note=a: b` and `tag=#1` stay as typed. */
function parseValue(name: string, text: string, keepText: KeepText): unknown {
  if (/^[[{]/.test(text)) return parseYaml(`the value of ${name} (for text, use --string-args)`, text, keepText);
  const value = /^[-+.]?\w[\w.+-]*$/.test(text) ? parseYaml(name, text) : text;
  return value ?? text;
}

/** A parameter that the action's schema declares a string stays as typed. */
export function paramsFrom(pairs: [string, string][], schema: unknown, allText = false): Record<string, unknown> {
  const patches = pairs.map(([name, text]) => {
    const path = name.split('.');
    const isText: KeepText = (inside) => allowsOnly('string', schema, [...path, ...inside]);
    const value = allText || isText([]) ? text : parseValue(name, text, isText);
    return path.reduceRight((inner, key) => ({ [key]: inner }), value);
  });
  return patches.reduce(overlaid, {}) as Record<string, unknown>;
}
