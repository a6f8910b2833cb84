/** How a client tells its caches what it has just learnt, without waiting for their watches. */
import type { KubeObject, Namespace } from '../api/kubernetes.ts';
import type { Ref } from './paths.ts';
import type { Resource } from './resources.ts';

/** What one answer showed: the object as it stands, or that the name is free, with the UID that went if known. */
export type Sighting<T> = { object: T } | { goneUid: string | undefined };

export interface WriteObserver<T> {
  covers(ref: Ref): boolean;
  /** Called before a request is sent, so that the answer can be weighed against what was known by then. */
  expect(ref: Ref): (sighting: Sighting<T>) => void;
}

export class WriteThrough {
  readonly #byResource = new Map<string, Set<WriteObserver<KubeObject>>>();

  /** Returns a function that removes the mirror. */
  add<T extends KubeObject>(resource: Resource<T>, observer: WriteObserver<T>): () => void {
    const writeThrough = this.#byResource.get(keyOf(resource)) ?? new Set();
    this.#byResource.set(keyOf(resource), writeThrough.add(observer as WriteObserver<KubeObject>));
    return () => writeThrough.delete(observer as WriteObserver<KubeObject>);
  }

  covering(resource: Resource<KubeObject>, ref: Ref): WriteObserver<KubeObject>[] {
    return [...(this.#byResource.get(keyOf(resource)) ?? [])].filter((observer) => observer.covers(ref));
  }

  expect<T extends KubeObject>(resource: Resource<T>, ref: Ref): (sighting: Sighting<T>) => void {
    const reports = this.covering(resource, ref).map((observer) => observer.expect(ref));
    return (sighting) => {
      for (const report of reports) report(sighting);
    };
  }
}

/** The server answers with the object even when the write was the end of it. */
export function afterWrite<T extends KubeObject>(object: T): Sighting<T> {
  return object.metadata.deletionTimestamp && !lingers(object) ? { goneUid: object.metadata.uid } : { object };
}

export interface DeletionStatus {
  kind: 'Status';
  details?: { uid?: string };
}

/** A delete is answered with a Status, with an object that lingers, or for some kinds with one that is gone. */
export function afterDelete<T extends KubeObject>(answer: T | DeletionStatus): Sighting<T> {
  if (answer.kind === 'Status') return { goneUid: (answer as DeletionStatus).details?.uid };
  const object = answer as T;
  return lingers(object) ? { object } : { goneUid: object.metadata.uid };
}

function lingers(object: KubeObject): boolean {
  const { finalizers, deletionGracePeriodSeconds } = object.metadata;
  const ownFinalizers = object.kind === 'Namespace' ? (object as Namespace).spec?.finalizers : undefined;
  return Boolean(finalizers?.length || ownFinalizers?.length || deletionGracePeriodSeconds);
}

function keyOf(resource: Resource<KubeObject>): string {
  return `${resource.apiVersion}/${resource.plural}`;
}
