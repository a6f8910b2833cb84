/** The objects that a plan reasons about: the cluster's, with a change laid over them. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { trackingIn } from '../../api/gitops.ts';
import type { ConfigMap, KubeObject, Secret } from '../../api/kubernetes.ts';
import { lastAppliedAnnotation } from '../../api/last-applied.ts';
import type { Model } from '../../api/model.ts';
import { mapValues, own, unlessEmpty } from '../../api/records.ts';
import type { Relation } from '../../api/relation.ts';
import { isRecord } from '../../charm/yaml.ts';
import { patched } from '../manifests/merge-patch.ts';
import { type Manifest, withDefaults } from '../manifests/schemas.ts';

type Ref = { namespace?: string | undefined; name: string };

export const keyFor = (kind: string | undefined, { namespace = '', name }: Ref): string =>
  `${kind} ${namespace}/${name}`;

interface Kinds {
  Model: Model;
  Application: Application;
  Relation: Relation;
  Action: Action;
  Secret: Secret;
  ConfigMap: ConfigMap;
}

/** Whether it is of a kind of Kubernetes' own that a spec can refer to. */
export const isReferable = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === 'v1' && (kind === 'Secret' || kind === 'ConfigMap');

export class World {
  readonly #objects = new Map<string, KubeObject>();

  constructor(objects: KubeObject[] = []) {
    for (const object of objects) this.put(object);
  }

  put(object: KubeObject): void {
    this.#objects.set(keyFor(object.kind, object.metadata), object);
  }

  get<Kind extends keyof Kinds>(kind: Kind, ref: Ref): Kinds[Kind] | undefined {
    return this.#objects.get(keyFor(kind, ref)) as Kinds[Kind] | undefined;
  }

  all<Kind extends keyof Kinds>(kind: Kind): Kinds[Kind][] {
    return [...this.#objects.values()].filter((object) => object.kind === kind) as Kinds[Kind][];
  }

  /** The object as it would be stored after an apply. It is not validated, and the merge itself may make it invalid. */
  merged(written: Manifest): Manifest {
    const live: Manifest | undefined = this.#objects.get(keyFor(written.kind, written.metadata));
    return live ? afterApply(live, withTrackingOf(live, written)) : written;
  }

  apply(merged: Manifest): void {
    this.put(merged.kind === 'Secret' ? asStored(merged) : withDefaults(merged));
  }
}

/** The tool that applied the live object would mark this one in the same way. */
function withTrackingOf(live: Manifest, written: Manifest): Manifest {
  const annotations = unlessEmpty({ ...trackingIn(live.metadata.annotations), ...written.metadata.annotations });
  return annotations ? { ...written, metadata: { ...written.metadata, annotations } } : written;
}

function asStored({ stringData = {}, ...secret }: Secret): Secret {
  const encoded = mapValues(stringData, (text) => Buffer.from(String(text)).toString('base64'));
  return { ...secret, data: { ...secret.data, ...encoded } };
}

/** Converts managed fields to a plain tree: `{"f:spec": {"f:scale": {}}}` becomes `{spec: {scale: true}}`. */
function fieldTree(fields: object): unknown {
  const named = Object.entries(fields).filter(([key]) => key.startsWith('f:'));
  return named.length === 0 || Object.fromEntries(named.map(([key, inner]) => [key.slice(2), fieldTree(inner)]));
}

/** The patch that removes what was applied before and is no longer written. */
function dropped(applied: unknown, written: unknown, wholeMaps: boolean): object | undefined {
  if (!isRecord(applied)) return undefined;
  const removals = Object.entries(applied).flatMap(([key, before]) => {
    const now = isRecord(written) ? own(written, key) : undefined;
    const patch = now === undefined && (wholeMaps || !isRecord(before)) ? null : dropped(before, now, wholeMaps);
    return patch === undefined ? [] : [[key, patch]];
  });
  return removals.length > 0 ? Object.fromEntries(removals) : undefined;
}

/** Drops the maps that `removals` has emptied, as server-side apply does. */
function withoutEmptied(value: unknown, removals: unknown): unknown {
  if (!isRecord(value) || !isRecord(removals)) return value;
  const fields = Object.entries(value).map(([key, inner]) => [key, withoutEmptied(inner, own(removals, key))]);
  const kept = fields.filter(([, inner]) => inner !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/**
 * An apply, on the client or on the server, removes the fields that an earlier apply set and this one leaves out. What
 * was set in another way, such as by `hookline config` or `kubectl scale`, stays.
 */
export function afterApply(live: Manifest, written: Manifest): Manifest {
  const { annotations, managedFields = [] } = live.metadata;
  const lastApplied = annotations?.[lastAppliedAnnotation];
  // kubectl always sends annotations, its own being one, so it never removes the whole map.
  const sent = { ...written, metadata: { annotations: {}, ...written.metadata } };
  const removals = [
    lastApplied && dropped(JSON.parse(lastApplied), sent, true),
    ...managedFields
      .filter(({ operation, subresource }) => operation === 'Apply' && !subresource)
      .map(({ fieldsV1 = {} }) => dropped(fieldTree(fieldsV1), written, false)),
  ];
  const kept = removals.reduce<unknown>(
    (value, patch) => (patch ? withoutEmptied(patched(value, patch), patch) : value),
    live,
  );
  return patched(kept, { ...written, status: undefined }) as Manifest;
}
