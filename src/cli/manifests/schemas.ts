/** Checks an object as the API server would, so that `--dry-run` and `check` need no cluster. */
import { z } from 'zod';
import { exactly, type Kind, objectName } from '../../api/fields.ts';
import { isRoundedByKubernetes } from '../../api/json.ts';
import { kinds } from '../../api/kinds.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { apiVersion } from '../../api/names.ts';
import { suggest } from '../../charm/suggest.ts';
import { pathsWhere } from '../../charm/yaml.ts';

export interface Manifest extends KubeObject {
  spec?: unknown;
}

export interface Fault {
  path: (string | number)[];
  message: string;
}

/** The names that the schema allows at a path. */
function fieldsAt(schema: z.ZodType, path: PropertyKey[]): string[] {
  type Shape = { properties?: Record<string, Shape>; additionalProperties?: Shape; items?: Shape };
  const found = path.reduce<Shape | undefined>(
    (shape, key) => shape?.properties?.[String(key)] ?? shape?.items ?? shape?.additionalProperties,
    z.toJSONSchema(schema, { io: 'input' }) as Shape,
  );
  return Object.keys(found?.properties ?? {});
}

function specFaults(schema: z.ZodType, spec: unknown): Fault[] {
  return (schema.safeParse(spec).error?.issues ?? []).flatMap((issue): Fault[] => {
    const path = ['spec', ...(issue.path as Fault['path'])];
    if (issue.code !== 'unrecognized_keys') {
      return [{ path, message: `${path.join('.')}: ${issue.message.replace(/^[A-Z]/, (one) => one.toLowerCase())}` }];
    }
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `${path.join('.')} has no field ${JSON.stringify(key)}; ${suggest(key, fieldsAt(schema, issue.path))}`,
    }));
  });
}

const roundingFaults = (spec: unknown): Fault[] =>
  Array.from(pathsWhere({ spec }, isRoundedByKubernetes), (path) => ({
    path,
    message: `${path.join('.')}: Kubernetes would round an integer of more than 64 bits; give it as text`,
  }));

function nameFault({ name: rule }: Kind, name: string): string | undefined {
  if (rule) return name.length <= rule.maxLength && exactly(rule.pattern).test(name) ? undefined : rule.message;
  return objectName.safeParse(name).success ? undefined : 'a name is lower-case letters, digits, hyphens and dots';
}

const topLevel = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];

export function faultsIn(object: Manifest): Fault[] {
  const kind = kinds.find((one) => one.kind === object.kind);
  if (object.apiVersion !== apiVersion) return [{ path: ['apiVersion'], message: `apiVersion must be ${apiVersion}` }];
  if (!kind) {
    const known = kinds.map((one) => one.kind);
    return [{ path: ['kind'], message: `Hookline has no such kind; ${suggest(object.kind ?? '', known)}` }];
  }
  const badName = nameFault(kind, object.metadata.name);
  return [
    ...(badName ? [{ path: ['metadata', 'name'], message: badName }] : []),
    ...Object.keys(object)
      .filter((key) => !topLevel.includes(key))
      .map((key) => ({
        path: [key],
        message: `${JSON.stringify(key)} is no top-level field; indent it under its parent`,
      })),
    ...(kind.spec ? specFaults(kind.spec, object.spec) : []),
    ...roundingFaults(object.spec),
  ];
}

export function requireValid(object: Manifest): void {
  const [fault] = faultsIn(object);
  if (fault) throw new Error(`cannot write ${object.kind} ${JSON.stringify(object.metadata.name)}: ${fault.message}`);
}

/** With the defaults that the API server would fill in. */
export function withDefaults<T extends Manifest>(object: T): T {
  return { ...object, spec: kinds.find(({ kind }) => kind === object.kind)?.spec?.parse(object.spec) };
}
