import type { Value } from '../../protocol/job.ts';
import type { Changes } from '../../protocol/requests.ts';

const entryBytes = (key: string, value: string | null | undefined): number =>
  typeof value === 'string' ? Buffer.byteLength(JSON.stringify(key)) + Buffer.byteLength(JSON.stringify(value)) + 2 : 0;

/** A stored string map with a job's writes over it. It is parsed only when the job first touches it. */
export class Bag {
  readonly #read: () => string;
  readonly #changes = new Map<string, string | null>();
  #parsed: Map<string, string> | undefined;
  #bytes: number;

  constructor(value: Value | undefined, read: (value: Value) => string) {
    this.#read = () => (value ? read(value) : '{}');
    this.#bytes = value?.bytes ?? 2;
  }

  /** Its size as JSON. */
  get bytes(): number {
    return this.#bytes;
  }

  /** Only what differs from the stored map. */
  get changes(): Changes {
    return [...this.#changes];
  }

  get(key: string): string | undefined {
    return this.#changes.has(key) ? (this.#changes.get(key) ?? undefined) : this.#stored().get(key);
  }

  all(): Map<string, string> {
    const all = new Map(this.#stored());
    for (const [key, value] of this.#changes) {
      if (value === null) all.delete(key);
      else all.set(key, value);
    }
    return all;
  }

  /** By how many bytes these changes, each to a different key, would make it larger. */
  growth(changes: Changes): number {
    return changes.reduce((sum, [key, value]) => sum + entryBytes(key, value) - entryBytes(key, this.get(key)), 0);
  }

  apply(changes: Changes): void {
    this.#bytes += this.growth(changes);
    for (const [key, value] of changes) {
      if (value === (this.#stored().get(key) ?? null)) this.#changes.delete(key);
      else this.#changes.set(key, value);
    }
  }

  #stored(): Map<string, string> {
    this.#parsed ??= new Map(Object.entries<string>(JSON.parse(this.#read())));
    return this.#parsed;
  }
}

/** In databags and leader settings, an empty value deletes its key. */
export function emptyDeletes(settings: Map<string, string>): Changes {
  return [...settings].map(([key, value]) => [key, value === '' ? null : value]);
}
