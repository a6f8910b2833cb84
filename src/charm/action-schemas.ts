import { z } from 'zod';
import { type Charm, CharmError } from './charm.ts';
import { isReserved } from './metadata.ts';
import { conform, named, nameLike } from './shape.ts';
import { isRecord, parseYaml, valueAt } from './yaml.ts';

const file = 'actions.yaml';

const mapping = z.record(z.string(), z.unknown());
const schema = named(
  nameLike(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, 'lowercase letters, digits and hyphens'),
  z.looseObject({ params: mapping.nullish() }).nullable(),
);

// Keywords of JSON Schema draft 4. All others are dropped: prose, and any that would switch on a validator's
// extensions.
const holdsValue = new Set([
  ...['type', 'default', 'enum', 'required', 'pattern', 'multipleOf', 'uniqueItems'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'],
  ...['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'],
]);
const holdsSchemas = new Set(['items', 'additionalItems', 'additionalProperties', 'allOf', 'anyOf', 'oneOf', 'not']);
const holdsNamedSchemas = new Set(['properties', 'patternProperties', 'dependencies']);

/** The schema of each action's parameters. A fault inside one shows when that action is run, and spares the rest. */
export function parseActions(text: string, charmName: string): Charm['actions'] {
  const data = parseYaml(file, text);
  // A string's default and choices are what was typed, even if they look like something else: `1.10`, `no`, `0755`.
  const isText = (path: readonly string[]) =>
    path.some((keyword, at) => {
      if (keyword !== 'default' && keyword !== 'enum') return false;
      const inside = path.slice(keyword === 'enum' ? at + 2 : at + 1);
      return allowsOnly('string', valueAt(data, path.slice(0, at)), inside);
    });
  const actions = conform(file, schema, parseYaml(file, text, isText) ?? {});
  return Object.fromEntries(
    Object.entries(actions).map(([name, action]) => {
      if (isReserved(charmName, name))
        throw new CharmError(`${file}: ${name}: names that start with juju are reserved; rename it`);
      return [
        name,
        keywordsOf({ ...action, type: 'object', properties: action?.params ?? action?.properties ?? {} }, name),
      ];
    }),
  );
}

function keywordsOf(schema: Record<string, unknown>, action: string): Record<string, unknown> {
  const nested = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(nested);
    return isRecord(value) ? keywordsOf(value, action) : (value ?? {});
  };
  const kept: Record<string, unknown> = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (keyword === '$ref' || keyword === '$schema') {
      throw new CharmError(`${file}: ${action}: ${keyword} is not allowed; write the schema out, or use a YAML anchor`);
    }
    if (value === null) continue;
    if (holdsValue.has(keyword)) kept[keyword] = value;
    if (holdsSchemas.has(keyword)) kept[keyword] = nested(value);
    if (holdsNamedSchemas.has(keyword) && isRecord(value)) {
      kept[keyword] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, nested(inner)]));
    }
  }
  return kept;
}

/** The part of a schema that describes one field or item of its value. */
function schemaOf(schema: unknown, key: string): unknown {
  if (!isRecord(schema)) return undefined;
  const { properties, items, additionalProperties } = schema;
  if (isRecord(properties) && Object.hasOwn(properties, key)) return properties[key];
  return Array.isArray(items) ? items[Number(key)] : (items ?? additionalProperties);
}

/** Whether the schema wants that type at the path, and no other that a bare word could be. */
export function allowsOnly(type: 'string' | 'integer', schema: unknown, path: readonly string[]): boolean {
  const declared = [valueAt(path.reduce(schemaOf, schema), ['type'])].flat();
  const scalars = ['string', 'integer', 'number', 'boolean'].filter((one) => declared.includes(one));
  return scalars.length === 1 && scalars[0] === type;
}
