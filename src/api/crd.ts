import { z } from 'zod';
import type { Kind } from './fields.ts';
import { group, version } from './names.ts';
import { unlessEmpty } from './records.ts';

type Schema = Record<string, unknown> & { properties?: Record<string, Schema>; items?: Schema };

const isSafeBound = (bound: unknown): boolean => Math.abs(Number(bound)) === Number.MAX_SAFE_INTEGER;

/** Turns zod's OpenAPI into the structural schema that the API server insists on. */
function structural(schema: Schema): Schema {
  const { properties, items, additionalProperties: values, ...rest } = schema;
  if (!rest.type) return { ...rest, 'x-kubernetes-preserve-unknown-fields': true };
  if (isSafeBound(rest.minimum)) delete rest.minimum;
  if (isSafeBound(rest.maximum)) delete rest.maximum;
  if (rest.format === 'date-time') delete rest.pattern;
  if (items) return { ...rest, items: structural(items) };
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, structural(field)]);
    return { ...rest, properties: Object.fromEntries(fields) };
  }
  if (typeof values !== 'object') return rest;
  // CEL cannot compare a map of untyped values, but it can an open object.
  if (!(values as Schema).type) return { ...rest, 'x-kubernetes-preserve-unknown-fields': true };
  return { ...rest, additionalProperties: structural(values as Schema) };
}

export const openApiSchema = (schema: z.ZodType): Schema =>
  structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as Schema);

export function customResourceDefinition(kind: Kind): object {
  const { name, rules = [], spec } = kind;
  const nameRule = name && {
    rule: `size(self.metadata.name) <= ${name.maxLength} && self.metadata.name.matches('^${name.pattern}$')`,
    message: name.message,
  };
  const openAPIV3Schema = {
    type: 'object',
    description: kind.description,
    required: spec && !spec.safeParse(undefined).success ? ['spec'] : undefined,
    properties: { spec: spec && openApiSchema(spec), status: openApiSchema(kind.status) },
    'x-kubernetes-validations': unlessEmpty([nameRule ?? [], rules].flat()),
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      scope: kind.scope,
      names: {
        kind: kind.kind,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        shortNames: kind.shortNames,
        categories: ['charms'],
      },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {}, scale: kind.scale },
          additionalPrinterColumns: [
            ...kind.columns,
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: { openAPIV3Schema },
        },
      ],
    },
  };
}
