/** The pieces that the schemas of a charm's YAML files are made of, and the wording of their errors. */
import { z } from 'zod';
import { CharmError } from './charm.ts';
import { coerce } from './coerce.ts';
import { excerpt } from './quote.ts';
import { isRecord } from './yaml.ts';

/** A mapping in which a key with no value counts as absent, as does the mapping itself. Unknown keys are ignored. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const withoutNulls = (value: unknown) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null)) : (value ?? {});
  return z.preprocess(withoutNulls, z.object(shape));
}

export function named<Value extends z.ZodType>(
  name: z.ZodString,
  value: Value,
): z.ZodType<Record<string, z.output<Value>>> {
  return z.record(name, value).default(() => ({}));
}

export function nameLike(pattern: RegExp, rule: string): z.ZodString {
  return z.string().max(200, 'the name is too long').regex(pattern, `the name must be ${rule}`);
}

export const flag = z.preprocess((value) => coerce('boolean', value) ?? value, z.boolean()).optional();

export const count = z
  .preprocess((value) => coerce('int', value) ?? value, z.int('must be a whole number').min(0, 'must not be negative'))
  .optional();

export function conform<T>(file: string, schema: z.ZodType<T>, data: unknown): T {
  const result = schema.safeParse(data, { error: describe });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const place = issue?.path.length ? `${excerpt(issue.path.join('.'))}: ` : '';
  throw new CharmError(`${file}: ${place}${issue?.message}`);
}

const kinds: Record<string, string> = {
  object: 'a mapping of keys to values',
  record: 'a mapping of names to values',
  array: 'a list',
  string: 'text',
  boolean: 'true or false',
};

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code !== 'invalid_type') return undefined;
  return issue.input === undefined ? 'is required' : `must be ${kinds[issue.expected] ?? issue.expected}`;
}
