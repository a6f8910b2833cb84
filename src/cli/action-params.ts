/** An action's parameters as Juju's command line takes them: `a.b=1`, with values in YAML. */
import { isRecord, parseYaml } from '../charm/yaml.ts';
import { own } from '../lifecycle/records.ts';
import { patched } from './merge-patch.ts';

function declaredType(schema: unknown, path: string[]): unknown {
  const inner = (outer: unknown, key: string) => (isRecord(outer) ? own(outer, key) : undefined);
  return inner(
    path.reduce((outer, key) => inner(inner(outer, 'properties'), key), schema),
    'type',
  );
}

/** Only what can hardly be meant as text is read as YAML, so `note=a: b` and `tag=#1` arrive whole. */
function parseValue(name: string, text: string): unknown {
  if (/^[[{]/.test(text)) return parseYaml(`the value of ${name} (for text, use --string-args)`, text);
  const value = /^[-+.]?\w[\w.+-]*$/.test(text) ? parseYaml(name, text) : text;
  return value ?? text;
}

/** A parameter that the action's schema declares a string stays as typed. */
export function paramsFrom(pairs: [string, string][], schema: unknown, allText = false): Record<string, unknown> {
  const patches = pairs.map(([name, text]) => {
    const path = name.split('.');
    const value = allText || declaredType(schema, path) === 'string' ? text : parseValue(name, text);
    return path.reduceRight((inner, key) => ({ [key]: inner }), value);
  });
  return patches.reduce(patched, {}) as Record<string, unknown>;
}
