import { runInNewContext } from 'node:vm';
import type { ErrorObject } from 'ajv';
import AjvDraft04 from 'ajv-draft-04';
import { RE2JS } from 're2js';
import { parseJson, toJson } from '../api/json.ts';
import { allowsOnly } from './action-schemas.ts';
import { type Charm, CharmError, type Option } from './charm.ts';
import { coerce, hasType, typeNames } from './coerce.ts';
import { excerpt, listOf, quote } from './quote.ts';
import { suggest } from './suggest.ts';
import { isRecord, pathsWhere } from './yaml.ts';

type Fields = Record<string, unknown>;

/**
 * The time limit for checking parameters. A check takes about a millisecond, unless its schema was built to be slow.
 */
const deadlineMs = 2_000;

/** The parameters that the action runs with, defaults included. Some come from Secrets, so no message repeats a value. */
export function checkParams(
  charm: Charm,
  action: string,
  params: Fields,
  fromSecrets: Record<string, string> = {},
): Fields {
  const schema = Object.hasOwn(charm.actions, action) ? charm.actions[action] : undefined;
  if (!schema)
    throw new CharmError(
      `charm ${charm.name} has no action ${quote(action)}; ${suggest(action, Object.keys(charm.actions))}`,
    );
  const refuse = (cause: string) => new CharmError(`cannot run action ${action}: ${cause}`);

  const declared = propertiesOf(schema);
  const secret = Object.entries(fromSecrets).map(([name, text]) => {
    if (Object.hasOwn(params, name))
      throw refuse(`parameter ${quote(name)} is given both directly and from a Secret; remove one`);
    return [name, asDeclared(text, declared.get(name)?.type)];
  });
  const filled = withDefaults(schema, { ...params, ...Object.fromEntries(secret) });

  let fault: string | undefined;
  try {
    fault = runInNewContext('check()', { check: () => firstFault(schema, filled) }, { timeout: deadlineMs });
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problem =
      code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? 'takes too long to check' : `is invalid: ${excerpt(message)}`;
    throw refuse(`its schema in actions.yaml ${problem}`);
  }
  if (fault) throw refuse(fault);
  return filled;
}

/** Whether an integer is beyond 64 bits. Kubernetes has made a float of such a one, and its last digits are lost. */
const isOversized = (value: unknown): boolean =>
  (typeof value === 'bigint' || Number.isInteger(value)) && !hasType('int', value);

/** The validator knows no `bigint`, so it judges the nearest float. What runs is still the exact value. */
const approximate = (value: Fields): Fields => JSON.parse(toJson(value));

/** Patterns run on RE2, as they do in Juju: the syntax is Go's, and none can backtrack for ever. */
const regExp = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(pattern);
    // Ajv tells patterns apart by their string form.
    return { test: (text: string) => compiled.test(text), toString: () => pattern };
  },
  { code: 'RE2JS' },
);

function firstFault(schema: Fields, params: Fields): string | undefined {
  const [oversized] = pathsWhere(params, (value, path) => isOversized(value) && allowsOnly('integer', schema, path));
  if (oversized) return `parameter ${quote(oversized.join('.'))} must be ${typeNames.int}`;

  // An instance keeps whatever it compiles, so each check has its own.
  const ajv = new AjvDraft04.default({
    strict: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    logger: false,
    code: { regExp },
  });
  const validate = ajv.compile(approximate(schema));
  const error = validate(approximate(params)) ? undefined : validate.errors?.at(-1);
  return error && describe(error, [...propertiesOf(schema).keys()]);
}

function describe({ keyword, instancePath, params, message }: ErrorObject, declared: string[]): string {
  const path = instancePath.split('/').slice(1);
  const parameter = (...more: string[]) => `parameter ${quote([...path, ...more].join('.'))}`;
  if (keyword === 'required') return `${parameter(params.missingProperty)} is required`;
  if (keyword === 'additionalProperties') {
    // Below the top, the unknown key is part of a value.
    if (path.length > 0) return `${parameter()} has a key that the action does not declare`;
    return `it has no ${parameter(params.additionalProperty)}; ${suggest(params.additionalProperty, declared)}`;
  }
  const rule =
    keyword === 'enum'
      ? `must be one of ${listOf(params.allowedValues.map((value: unknown) => JSON.stringify(value)))}`
      : excerpt(message ?? 'is invalid');
  return `${path.length > 0 ? parameter() : 'the parameters'} ${rule}`;
}

function propertiesOf(schema: Fields): Map<string, Fields> {
  const entries = Object.entries(isRecord(schema.properties) ? schema.properties : {});
  return new Map(entries.filter((entry): entry is [string, Fields] => isRecord(entry[1])));
}

/** As in Juju, an object that was left out is made when something inside it has a default. */
function withDefaults(schema: Fields, given: Fields): Fields {
  const filled = new Map(Object.entries(given));
  for (const [name, property] of propertiesOf(schema)) {
    const value = filled.has(name) ? filled.get(name) : structuredClone(property.default);
    if (value !== undefined) {
      filled.set(name, isRecord(value) ? withDefaults(property, value) : value);
      continue;
    }
    const inner = withDefaults(property, {});
    if (Object.keys(inner).length > 0) filled.set(name, inner);
  }
  return Object.fromEntries(filled);
}

const scalarTypes = new Map<unknown, Option['type'][]>([
  ['integer', ['int']],
  ['number', ['int', 'float']],
  ['boolean', ['boolean']],
]);

/** A Secret holds only text. Text that fits none of the declared types is left for the validator to refuse. */
function asDeclared(text: string, declared: unknown): unknown {
  const types = [declared ?? 'string'].flat();
  if (types.includes('string')) return text;
  for (const type of types) {
    const readings = scalarTypes.get(type)?.map((scalar) => coerce(scalar, text)) ?? [jsonIn(text)];
    const value = readings.find((reading) => reading !== undefined);
    if (value !== undefined) return value;
  }
  return text;
}

function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
