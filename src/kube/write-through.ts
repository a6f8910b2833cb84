/** Passes the answers to a client's requests on to its caches, so that they need not wait for their watches. */
import type { KubeObject, Namespace } from '../api/kubernetes.ts';
import type { Ref } from './paths.ts';
import type { Resource } from './resources.ts';

/** What one answer showed: the object as it stands, or that the name is free, with the UID that went if known. */
export type Sighting<T> = { object: T } | { goneUid: string | undefined };

export interface WriteObserver<T> {
  covers(ref: Ref): boolean;
  /**
   * Called before a request is sent, so that the cache can note what it held then. Returns a callback for the answer.
   */
  expect(ref: Ref): (sighting: Sighting<T>) => void;
}

export class WriteThrough {
  readonly #byResource = new Map<string, Set<WriteObserver<KubeObject>>>();

  /** Returns a function that removes the observer. */
  add<T extends KubeObject>(resource: Resource<T>, observer: WriteObserver<T>): () => void {
    const observers = this.#byResource.get(keyOf(resource)) ?? new Set();
    this.#byResource.set(keyOf(resource), observers.add(observer as WriteObserver<KubeObject>));
    return () => observers.delete(observer as WriteObserver<KubeObject>);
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

/** Reads the answer to a write. The server returns the object even if the write took off its last finalizer. */
export function afterWrite<T extends KubeObject>(object: T): Sighting<T> {
  return object.metadata.deletionTimestamp && !lingers(object) ? { goneUid: object.metadata.uid } : { object };
}

export interface DeletionStatus {
  kind: 'Status';
  details?: { uid?: string };
}

/**
 * Reads the answer to a delete: a Status, an object that is terminating, or for some kinds one that is already gone.
 */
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
