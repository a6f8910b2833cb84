/** Helpers for the `watches.ts` files, like controller-runtime's event handlers and predicates. */
import { sameJson } from '../../api/digest.ts';
import { driftOf } from '../../api/drift.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations } from '../../api/names.ts';
import { verdictOf } from '../../api/verdict.ts';
import type { Cache } from '../../kube/cache.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { ledgerOfVolume } from '../../workload/volumes/ownership.ts';
import type { Operator, View } from '../context.ts';
import { keyOf, ownerOf } from '../state/cluster.ts';
import type { WithStatus } from '../status/writer.ts';
import { writtenFor } from './owned-secret.ts';

export const objectKey = ({ metadata }: KubeObject): string => keyOf(metadata.namespace, metadata.name);

/** From the key of an application's ledger to the `NAMESPACE/NAME` of its Application. */
export function nameKey(key: ApplicationKey): string {
  const { model, name } = splitKey(key);
  return keyOf(model, name);
}

/** The applications of every model that has a ledger, removed ones included. */
export const allApplications = ({ ledgers }: View): ApplicationLedger[] =>
  ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name));

/** `latest` is the object as it is now, or as it last was if it has been deleted. */
export function onChange<T extends KubeObject>(
  cache: Cache<T>,
  listener: (latest: T, now?: T, before?: T) => void,
): void {
  cache.onChange((now, before) => {
    const latest = now ?? before;
    if (latest) listener(latest, now, before);
  });
}

/** Gives the Application that a child is labelled for. If the labels were edited, it gives the former one too. */
export function onChildChange<T extends KubeObject>(
  cache: Cache<T>,
  listener: (owner: string, child: T) => void,
): void {
  onChange(cache, (child, _, before) => {
    for (const owner of new Set([...ownerOf(child), ...(before ? ownerOf(before) : [])])) listener(owner, child);
  });
}

/** Gives the application that a PersistentVolume belongs to, and the one that it belonged to before. */
export function onVolumeChange(op: Operator, listener: (owner: ApplicationKey) => void): void {
  op.cluster.volumes.onChange((now, before) => {
    for (const owner of [now, before].flatMap((volume) => (volume && ledgerOfVolume(volume)) ?? [])) listener(owner);
  });
}

/** Gives the Action or the Relation for which the operator fills a Secret. */
export function onOwnedSecretChange(op: Operator, kind: 'Action' | 'Relation', listener: (key: string) => void): void {
  onChange(op.cluster.secrets, ({ metadata }) => {
    const [ownerKind, name = ''] = metadata.annotations?.[writtenFor]?.split('/') ?? [];
    if (ownerKind === kind) listener(keyOf(metadata.namespace, name));
  });
}

/** Whether an object was created or deleted, or its spec, labels, annotations, finalizers or drift have changed. */
export function isEdited(now?: KubeObject, before?: KubeObject): boolean {
  const essence = (object: KubeObject) => {
    const { generation, labels, annotations, finalizers } = object.metadata;
    return [generation, labels, annotations, finalizers, driftOf(object)];
  };
  return !now || !before || !sameJson(essence(now), essence(before));
}

export const hasNewVerdict = (now?: WithStatus, before?: WithStatus): boolean =>
  !now || !before || !sameJson(verdictOf(now), verdictOf(before));

/** Compares by identity. A write keeps the objects of the fields that it leaves alone. */
export const differs = <T>(now: T | undefined, before: T | undefined, ...fields: (keyof T)[]): boolean =>
  fields.some((field) => now?.[field] !== before?.[field]);

/** Whether a unit has entered or left a relation, or has died. */
export function hasMoved(now?: UnitLedger, before?: UnitLedger): boolean {
  if (now?.dead !== before?.dead) return true;
  const [is, was] = [now?.told.relations, before?.told.relations];
  return is !== was && String(Object.keys(is ?? {})) !== String(Object.keys(was ?? {}));
}

/** What a user has asked, on a Unit, to be done about its failed hook. */
export const resolutionOf = (unit?: KubeObject): string | undefined =>
  unit?.metadata.annotations?.[annotations.resolve];
