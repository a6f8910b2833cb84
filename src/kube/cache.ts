import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { KubeObject, ObjectMeta } from '../api/kubernetes.ts';
import type { Kube } from './client.ts';
import type { Ref } from './paths.ts';
import { Reflector, type WatchTiming } from './reflector.ts';
import type { Resource } from './resources.ts';
import { type Labels, parseSelector } from './selector.ts';
import { type Change, type Entry, Store } from './store.ts';
import type { WatchEvent } from './watch.ts';
import type { Sighting } from './write-through.ts';

export interface CacheOptions<T> {
  log: Logger;
  namespace?: string;
  /** Follow only the object of this name. */
  name?: string;
  labelSelector?: string;
  metadataOnly?: boolean;
  keepManagedFields?: boolean;
  /** Keeps what is needed of an object. */
  slim?: (object: T) => T;
  indexes?: Record<string, (object: T) => string[]>;
  timing?: Partial<WatchTiming>;
}

export type Listener<T> = (now: T | undefined, before: T | undefined) => void;

/**
 * A watch-backed cache of one kind, like a client-go informer. Unlike an informer, it also takes in each write that its
 * `Kube` makes, before that write returns. Its objects are shared: do not change them.
 */
export class Cache<T extends KubeObject> {
  readonly #kube: Kube;
  readonly #resource: Resource<T>;
  readonly #options: CacheOptions<T>;
  readonly #log: Logger;
  readonly #selects: (labels?: Labels) => boolean;
  readonly #store = new Store<T>();
  readonly #listeners: Listener<T>[] = [];
  readonly #reflector: Reflector<T>;
  readonly #listed = Promise.withResolvers<void>();
  readonly #detach: () => void;
  #running?: Promise<void>;
  #hasListed = false;

  constructor(kube: Kube, resource: Resource<T>, options: CacheOptions<T>) {
    const { namespace, name, labelSelector, metadataOnly, timing } = options;
    this.#kube = kube;
    this.#resource = resource;
    this.#options = options;
    this.#log = options.log.child({ resource: resource.plural });
    this.#selects = parseSelector(labelSelector);
    const fieldSelector = name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    this.#reflector = new Reflector(kube, resource, {
      log: this.#log,
      timing,
      scope: { namespace, labelSelector, fieldSelector, metadataOnly },
      sink: {
        cursor: () => this.#store.cursor,
        takeList: (pages) => this.#takeList(pages),
        takeEvent: (event) => this.#takeEvent(event),
      },
    });
    this.#detach = kube.writeThrough.add(resource, {
      covers: (ref) =>
        (name ?? ref.name) === ref.name && (!resource.namespaced || (namespace ?? ref.namespace) === ref.namespace),
      expect: (ref) => {
        const key = this.#keyOf(ref);
        const knownUid = this.#store.get(key)?.uid;
        return (sighting) => this.#takeSighting(key, knownUid, sighting);
      },
    });
  }

  /** Resolves after the first list, however many tries that takes. Rejects only if stopped before then. */
  start(): Promise<void> {
    this.#running ??= this.#reflector.run().then(() => {
      this.#listed.reject(new Error(`cannot list ${this.#resource.plural}: the cache was stopped`));
    });
    return this.untilListed();
  }

  /** Throws if the kind is missing or may not be listed. It reads one object. */
  async tryListing(): Promise<void> {
    await this.#kube.pages(this.#resource, { namespace: this.#options.namespace, metadataOnly: true }, 1).next();
  }

  untilListed(): Promise<void> {
    return this.#listed.promise;
  }

  get started(): boolean {
    return this.#running !== undefined;
  }

  /** Whether the first list has arrived. Until then, an object that is not in the cache may well exist. */
  get listed(): boolean {
    return this.#hasListed;
  }

  stop(): void {
    this.#detach();
    this.#reflector.stop();
  }

  /** False before the first list, and while the watch is known to be broken. */
  get healthy(): boolean {
    return this.#reflector.healthy;
  }

  /** Whether a new list is due. Until it arrives, the cache may hold objects from before a restore of etcd. */
  get awaitsList(): boolean {
    return this.#reflector.awaitsList;
  }

  get(ref: Ref): T | undefined {
    return this.#store.get(this.#keyOf(ref))?.object;
  }

  list(): T[] {
    return this.#store.list();
  }

  by(index: string, key: string): T[] {
    return this.#store.by(this.#knownTag(index, key));
  }

  count(index: string, key: string): number {
    return this.#store.count(this.#knownTag(index, key));
  }

  /** An object that took another's name arrives as a delete and then an add. */
  onChange(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  /** Reads the object from the server, and gives what the cache then holds. */
  async refresh(ref: Ref): Promise<T | undefined> {
    await this.#kube.get(this.#resource, ref);
    return this.get(ref);
  }

  async #takeList(pages: AsyncIterable<{ items: T[]; resourceVersion: string }>): Promise<void> {
    const known = this.#store.knowledge();
    const entries: Entry<T>[] = [];
    let version = 0n;
    for await (const page of pages) {
      version = BigInt(page.resourceVersion);
      const rewound = version < this.#store.cursor;
      for (const object of page.items) {
        // Reusing what has not changed keeps a relist from holding everything twice.
        const held = rewound ? undefined : this.#store.get(this.#keyOf(object.metadata));
        entries.push(held?.version === versionOf(object) ? held : this.#entryOf(object));
      }
    }
    if (version < this.#store.cursor) this.#log.warn('the cluster has gone back to an earlier state');
    this.#announce(this.#store.replace(entries, version, known));
    this.#hasListed = true;
    this.#listed.resolve();
  }

  #takeEvent({ type, object }: WatchEvent<T>): void {
    const key = this.#keyOf(object.metadata);
    const version = versionOf(object);
    let changes: Change<T>[] = [];
    if (type === 'DELETED') changes = this.#store.drop(key, version);
    else if (type !== 'BOOKMARK' && this.#isNews(object)) changes = this.#store.put(this.#entryOf(object));
    this.#store.advance(version);
    this.#announce(changes);
  }

  #takeSighting(key: string, knownUid: string | undefined, sighting: Sighting<T>): void {
    let changes: Change<T>[];
    if ('goneUid' in sighting) {
      // The object that had this name when the request was sent is gone. One that arrived since may be its replacement.
      changes = this.#store.bury(
        key,
        [knownUid, sighting.goneUid].filter((uid) => uid !== undefined),
      );
    } else if (!this.#selects(sighting.object.metadata.labels)) {
      changes = this.#store.dropEarly(key, versionOf(sighting.object));
    } else if (this.#isNews(sighting.object)) {
      // A copy, since the caller gets the answer too.
      const metadata = this.#keptMetadata(sighting.object);
      const kept = this.#options.metadataOnly ? { metadata } : { ...sighting.object, metadata };
      changes = this.#store.put(this.#entryOf(structuredClone(kept) as T));
    } else return;
    if (changes.length > 0) this.#reflector.expect(this.#store.get(key)?.version ?? this.#store.cursor + 1n);
    this.#announce(changes);
  }

  #isNews(object: T): boolean {
    return this.#store.isNews(this.#keyOf(object.metadata), object.metadata.uid ?? '', versionOf(object));
  }

  #entryOf(whole: T): Entry<T> {
    const { slim, indexes = {} } = this.#options;
    const identity = { key: this.#keyOf(whole.metadata), uid: whole.metadata.uid ?? '', version: versionOf(whole) };
    const { apiVersion, kind } = this.#resource;
    const full = { ...whole, apiVersion, kind, metadata: withSharedFields(this.#keptMetadata(whole)) };
    const object = this.#contain('slim', () => slim?.(full)) ?? full;
    const tags = Object.entries(indexes).flatMap(
      ([index, keysOf]) => this.#contain('index', () => keysOf(object).map((key) => tagOf(index, key))) ?? [],
    );
    return { ...identity, object, tags: shared(tags) };
  }

  #keptMetadata({ metadata }: T): T['metadata'] {
    const { managedFields: _, ...rest } = metadata;
    return this.#options.keepManagedFields ? metadata : rest;
  }

  #announce(changes: Change<T>[]): void {
    for (const { now, before } of changes) {
      for (const listener of this.#listeners) this.#contain('listener', () => listener(now, before));
    }
  }

  /**
   * Runs a callback and logs what it throws: one odd object must not stop the watch, or fail a write that was stored.
   */
  #contain<Result>(callback: string, fn: () => Result): Result | undefined {
    try {
      return fn();
    } catch (err) {
      this.#log.error({ err, callback }, 'cache callback failed');
      return undefined;
    }
  }

  #knownTag(index: string, key: string): string {
    if (Object.hasOwn(this.#options.indexes ?? {}, index)) return tagOf(index, key);
    throw new Error(`cannot look up ${this.#resource.plural} by ${index}: the cache has no such index`);
  }

  #keyOf({ name, namespace }: Ref): string {
    return this.#resource.namespaced ? `${namespace}/${name}` : name;
  }
}

const recentValues = new LRUCache<string, object>({ max: 1000 });

/** Gives an equal value that was seen lately, or else this one. The pods of an application then share one copy. */
function shared<Value extends object>(value: Value): Value {
  const text = JSON.stringify(value);
  if (!recentValues.has(text)) recentValues.set(text, value);
  return recentValues.get(text) as Value;
}

function withSharedFields(metadata: ObjectMeta): ObjectMeta {
  const { labels, ownerReferences } = metadata;
  return {
    ...metadata,
    ...(labels && { labels: shared(labels) }),
    ...(ownerReferences && { ownerReferences: shared(ownerReferences) }),
  };
}

export function versionOf(object: KubeObject): bigint {
  return BigInt(object.metadata.resourceVersion ?? 0);
}

function tagOf(index: string, key: string): string {
  return `${index}\n${key}`;
}

/** The part of a cache that sends no request. */
export type CacheReader<T extends KubeObject> = Pick<Cache<T>, 'get' | 'list' | 'by' | 'count' | 'listed'>;
