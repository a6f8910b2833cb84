/** Which fields of a spec that is synced from Git were set by hand, as the API server's managed fields tell. */
import { z } from 'zod';
import { sameJson } from './digest.ts';
import { syncerNamed, syncerOf } from './gitops.ts';
import { parseJson } from './json.ts';
import { kinds } from './kinds.ts';
import type { KubeObject, ObjectMeta } from './kubernetes.ts';
import { lastAppliedAnnotation } from './last-applied.ts';
import { byText, mapValues, own } from './records.ts';

/** An autoscaler's field manager. Git leaves `scale` out on purpose then. */
const autoscaler = 'kube-controller-manager';

const child = (value: unknown, key: string): unknown =>
  typeof value === 'object' && value !== null ? own(value as Record<string, unknown>, key) : undefined;

/** The paths to the values in a tree of managed fields. A list counts as one value. */
function leavesOf(fields: unknown): string[][] {
  return Object.entries(fields ?? {})
    .filter(([key]) => key.startsWith('f:'))
    .flatMap(([key, inner]) => {
      const below = leavesOf(inner);
      return (below.length > 0 ? below : [[]]).map((path) => [key.slice(2), ...path]);
    });
}

/** What a client-side apply last sent. It manages only the fields that it had to change. */
function lastAppliedSpec({ annotations, managedFields = [] }: ObjectMeta): unknown {
  const path = ['f:metadata', 'f:annotations', `f:${lastAppliedAnnotation}`];
  if (!managedFields.some(({ manager, fieldsV1 }) => syncerNamed(manager) && path.reduce(child, fieldsV1)))
    return undefined;
  try {
    return child(parseJson(annotations?.[lastAppliedAnnotation] ?? ''), 'spec');
  } catch {
    return undefined;
  }
}

/** What the API server fills in. Whoever creates an object manages these fields without having set them. */
function defaultsOf(kind: string | undefined): object {
  const schema = kinds.find((one) => one.kind === kind)?.spec;
  const fields = schema instanceof z.ZodPrefault ? schema.unwrap() : schema;
  return fields instanceof z.ZodObject ? mapValues(fields.shape, (field) => field.safeParse(undefined).data) : {};
}

/**
 * The fields of a synced object's spec that somebody set outside Git, such as `config.title`. A sync compares and
 * applies only the fields that Git has, so it neither shows nor undoes the others.
 */
export function driftOf({ kind, metadata, spec }: KubeObject & { spec?: unknown }): string[] {
  if (!syncerOf(metadata)) return [];
  const managedBy = (isMeant: (manager: string) => boolean) =>
    (metadata.managedFields ?? [])
      .filter(({ manager = '' }) => isMeant(manager))
      .flatMap(({ fieldsV1 }) => leavesOf(child(fieldsV1, 'f:spec')));
  const synced = managedBy((manager) => manager === autoscaler || syncerNamed(manager) !== undefined);
  const isSynced = (path: string[]) => synced.some((other) => path.every((key, at) => key === other[at]));
  const expected = [lastAppliedSpec(metadata), defaultsOf(kind)];
  const drifted = managedBy(() => true).filter((path) => {
    const value = path.reduce(child, spec);
    const isEmpty = value === undefined || sameJson(value, {});
    return !isEmpty && !isSynced(path) && !expected.some((other) => sameJson(value, path.reduce(child, other)));
  });
  return [...new Set(drifted.map((path) => path.slice(0, 2).join('.')))].sort(byText);
}

/** For a cache: drops the managed fields, which are large, unless they show drift. */
export function keepingDrift<T extends KubeObject>(object: T): T {
  const { managedFields: _, ...metadata } = object.metadata;
  return driftOf(object).length > 0 ? object : { ...object, metadata };
}
