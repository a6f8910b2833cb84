/**
 * What Juju keeps and Hookline's kinds have no field for is kept in annotations, which the operator never reads. There
 * is one for each entry, so that two commands at once cannot lose each other's.
 */
import type { KubeObject } from '../../api/kubernetes.ts';
import { group } from '../../api/names.ts';
import { mapValues } from '../../api/records.ts';

const prefixes = {
  /** On a Model: `model-config`. */
  config: `model-config.${group}/`,
  /** On a Model: `set-model-constraints`. */
  constraint: `constraint.${group}/`,
  /** On a Model: by its name here, an offer that it has consumed, as `MODEL.OFFER`. */
  saas: `saas.${group}/`,
  /** On an Application: by an offer's name, its endpoints, with commas between. */
  offer: `offer.${group}/`,
  /** On an Application: Juju's settings for `expose`. */
  setting: `setting.${group}/`,
};

type Family = keyof typeof prefixes;

/** On a namespace that `add-model` made, and that `destroy-model` may therefore delete. */
export const madeForModel = `${group}/made-for-model`;

/** On a Model that `destroy-model` has begun on: the applications whose data it keeps, with commas between. */
export const keptApplications = `${group}/kept-applications`;

export function entriesOn({ metadata }: KubeObject, family: Family): Record<string, string> {
  const prefix = prefixes[family];
  const found = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(prefix));
  return Object.fromEntries(found.map(([key, value]) => [key.slice(prefix.length), value]));
}

/** In a merge patch, null removes an entry. */
export const asAnnotations = <T extends string | null>(family: Family, entries: Record<string, T>): Record<string, T> =>
  Object.fromEntries(Object.entries(entries).map(([key, value]) => [prefixes[family] + key, value]));

export const nulls = (entries: Record<string, unknown>): Record<string, null> => mapValues(entries, () => null);
