/**
 * The contents of a cache, with no I/O. Updates arrive in order from lists and the watch, and out of order from the
 * answers to our own requests. The store takes an update only if it is newer than what it holds.
 */

export interface Entry<T> {
  key: string;
  uid: string;
  version: bigint;
  object: T;
  /** The names under which `Store.by` finds it. */
  tags: string[];
}

export interface Change<T> {
  now: T | undefined;
  before: T | undefined;
}

/** A tombstone for an object that was removed ahead of the watch, so that an older event does not bring it back. */
interface Departure {
  version: bigint;
  deadUids: string[];
  forgetAt: number;
}

/** The entries and tombstones that a store held at one moment. */
export type Knowledge = ReadonlySet<object>;

/** How long a tombstone is kept. A watch cannot lag further, since the server keeps some five minutes of history. */
const DEPARTURE_MS = 10 * 60_000;

export class Store<T> {
  readonly #entries = new Map<string, Entry<T>>();
  readonly #tagged = new Map<string, Set<Entry<T>>>();
  readonly #departures = new Map<string, Departure>();
  #cursor = 0n;

  /** Everything up to this version has been seen. */
  get cursor(): bigint {
    return this.#cursor;
  }

  get(key: string): Entry<T> | undefined {
    return this.#entries.get(key);
  }

  list(): T[] {
    return Array.from(this.#entries.values(), (entry) => entry.object);
  }

  by(tag: string): T[] {
    return Array.from(this.#tagged.get(tag) ?? [], (entry) => entry.object);
  }

  count(tag: string): number {
    return this.#tagged.get(tag)?.size ?? 0;
  }

  isNews(key: string, uid: string, version: bigint): boolean {
    if (this.#hasDeparted(key, uid, version)) return false;
    return version > this.#cursor && version > (this.#entries.get(key)?.version ?? 0n);
  }

  /** Adds or updates an object, unless a newer version of it is known. */
  put(entry: Entry<T>): Change<T>[] {
    return this.isNews(entry.key, entry.uid, entry.version) ? this.#set(entry) : [];
  }

  /** Removes the object of this name, unless the one that is held is newer than `version`. */
  drop(key: string, version: bigint): Change<T>[] {
    const entry = this.#entries.get(key);
    return entry && entry.version <= version ? this.#delete(entry) : [];
  }

  /** Like `drop`, for a removal that the watch has yet to report. Leaves a tombstone. */
  dropEarly(key: string, version: bigint): Change<T>[] {
    if (version <= this.#cursor) return [];
    this.#remember(key, version, []);
    return this.drop(key, version);
  }

  /** Removes the objects with these UIDs, for when the server says that they are gone but not since which version. */
  bury(key: string, uids: string[]): Change<T>[] {
    if (uids.length === 0) return [];
    const entry = this.#entries.get(key);
    const dead = entry && uids.includes(entry.uid) ? entry : undefined;
    this.#remember(key, dead?.version ?? 0n, uids);
    return dead ? this.#delete(dead) : [];
  }

  advance(version: bigint): void {
    if (version > this.#cursor) this.#cursor = version;
    this.#forgetDepartures();
  }

  /** To be taken just before a list is asked for, and given to `replace`. */
  knowledge(): Knowledge {
    return new Set([...this.#entries.values(), ...this.#departures.values()]);
  }

  /**
   * Takes in a full list. It replaces whatever was held `before` the list was requested, even with a higher version,
   * since versions go back when etcd is restored. Only what has arrived since the request can be newer than the list.
   */
  replace(entries: Entry<T>[], version: bigint, before: Knowledge): Change<T>[] {
    for (const [key, departure] of this.#departures) if (before.has(departure)) this.#departures.delete(key);
    const listed = new Set(entries.map((entry) => entry.key));
    const isMissing = (held: Entry<T>) => !listed.has(held.key) && (before.has(held) || held.version <= version);
    const isDifferent = (entry: Entry<T>) => {
      const held = this.#entries.get(entry.key);
      if (held === entry || this.#hasDeparted(entry.key, entry.uid, entry.version)) return false;
      return !held || before.has(held) || held.version < entry.version;
    };
    this.#cursor = version;
    return [
      ...[...this.#entries.values()].filter(isMissing).flatMap((held) => this.#delete(held)),
      ...entries.filter(isDifferent).flatMap((entry) => this.#set(entry)),
    ];
  }

  #hasDeparted(key: string, uid: string, version: bigint): boolean {
    const departure = this.#departures.get(key);
    return departure !== undefined && (version <= departure.version || departure.deadUids.includes(uid));
  }

  #set(entry: Entry<T>): Change<T>[] {
    const before = this.#entries.get(entry.key);
    if (before) this.#untag(before);
    this.#entries.set(entry.key, entry);
    for (const tag of entry.tags) this.#tagged.set(tag, (this.#tagged.get(tag) ?? new Set<Entry<T>>()).add(entry));
    if (!before || before.uid === entry.uid) return [{ now: entry.object, before: before?.object }];
    return [
      { now: undefined, before: before.object },
      { now: entry.object, before: undefined },
    ];
  }

  #delete(entry: Entry<T>): Change<T>[] {
    this.#untag(entry);
    this.#entries.delete(entry.key);
    return [{ now: undefined, before: entry.object }];
  }

  #untag(entry: Entry<T>): void {
    for (const tag of entry.tags) {
      const entries = this.#tagged.get(tag);
      if (entries?.delete(entry) && entries.size === 0) this.#tagged.delete(tag);
    }
  }

  #remember(key: string, version: bigint, uids: string[]): void {
    const earlier = this.#departures.get(key);
    // Inserted afresh, so that the map stays in order of age.
    this.#departures.delete(key);
    this.#departures.set(key, {
      version: earlier && earlier.version > version ? earlier.version : version,
      deadUids: [...new Set([...(earlier?.deadUids ?? []), ...uids])],
      forgetAt: performance.now() + DEPARTURE_MS,
    });
    this.#forgetDepartures();
  }

  /**
   * Drops the oldest tombstones, if they have expired or the cursor now keeps out all that they did. Each write leaves
   * one in every cache of its kind that does not select it, so there would be thousands.
   */
  #forgetDepartures(): void {
    for (const [key, { version, deadUids, forgetAt }] of this.#departures) {
      const isNeeded = version > this.#cursor || deadUids.length > 0;
      if (isNeeded && forgetAt > performance.now()) break;
      this.#departures.delete(key);
    }
  }
}
