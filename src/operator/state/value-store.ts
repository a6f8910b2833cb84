/** Large values and secret revisions: in Secrets of their own, written before the ledger that points to them. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { sha256 } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { Cache } from '../../kube/cache.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { KeyedMutex, Semaphore } from '../../kube/mutex.ts';
import { secrets } from '../../kube/resources.ts';
import { fewAtOnce } from '../../kube/together.ts';
import { joinValue, splitValueName, valueName, valueSecrets } from '../../lifecycle/ledger/format.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { draftValues, type Values, valuesIn } from '../../lifecycle/ledger/values.ts';
import type { Value } from '../../protocol/job.ts';

const heavyBytes = 1024 ** 2;

export class ValueMissing extends Error {
  override readonly name = 'ValueMissing';
}

/** `Values` for one change. `save` stores those that the changed ledgers point to, and must come before their write. */
export interface Draft extends Values {
  save(...needed: Value[][]): Promise<void>;
}

/** A large value that has yet to be stored, and that waits on disk meanwhile. */
export interface Unstored {
  value: Value;
  read(): Promise<Buffer>;
}

export class ValueStore {
  readonly #kube: Kube;
  readonly #namespace: string;
  readonly #index: Cache<Secret>;
  readonly #recent = new LRUCache<string, Buffer>({
    maxSize: 48 * 1024 ** 2,
    sizeCalculation: (bytes) => bytes.length + 256,
  });
  readonly #loading = new Map<string, Promise<Buffer>>();
  /** The values whose part 0 exists, but which lack another part or failed to load. By the name of that part 0. */
  readonly #broken = new Set<string>();
  #listener: (owner: ApplicationKey, added: boolean) => void = () => {};
  /** Values that `storeAhead` has stored, and that no ledger points to yet. */
  readonly #ahead = new Map<ApplicationKey, Value[]>();
  readonly #sweeps = new KeyedMutex();
  readonly #heavyByModel = new KeyedMutex();
  readonly #heavy = new Semaphore(2);

  constructor(kube: Kube, log: Logger, namespace: string) {
    this.#kube = kube;
    this.#namespace = namespace;
    this.#index = new Cache(kube, secrets, {
      log,
      namespace,
      labelSelector: `${labels.state}=value`,
      metadataOnly: true,
      indexes: {
        owner: ({ metadata }) => [splitValueName(metadata.name).owner],
        model: ({ metadata }) => [metadata.labels?.[labels.model] ?? ''],
      },
    });
    this.#index.onChange((now, before) => {
      const { owner, digestStart, part } = splitValueName((now ?? before)?.metadata.name ?? '');
      const first = valueName(owner, { digest: digestStart }, 0);
      if (!now && part > 0 && this.#index.get({ namespace, name: first })) this.#broken.add(first);
      else this.#broken.delete(first);
      this.#listener(owner, now !== undefined);
    });
  }

  start(): Promise<void> {
    return this.#index.start();
  }

  /** For when a value's Secret comes or goes, or is found damaged. */
  onChange(listener: (owner: ApplicationKey, added: boolean) => void): void {
    this.#listener = listener;
  }

  /** The name of the first of these values that cannot be had. */
  firstLost(owner: ApplicationKey, values: Value[]): string | undefined {
    const lost = values.find((value) => !this.has(owner, value));
    return lost && valueName(owner, lost, 0);
  }

  ownersIn(model: string): ApplicationKey[] {
    return [...new Set(this.#index.by('model', model).map(({ metadata }) => splitValueName(metadata.name).owner))];
  }

  has(owner: ApplicationKey, value: Value): boolean {
    if (value.text !== undefined) return true;
    const name = valueName(owner, value, 0);
    return this.#index.get({ namespace: this.#namespace, name }) !== undefined && !this.#broken.has(name);
  }

  async bytes(owner: ApplicationKey, value: Value): Promise<Buffer> {
    if (value.text !== undefined) return Buffer.from(value.text);
    const name = valueName(owner, value, 0);
    const known = (this.has(owner, value) && this.#recent.get(name)) || this.#loading.get(name);
    if (known) return known;
    const loading = this.#load(owner, value).finally(() => this.#loading.delete(name));
    this.#loading.set(name, loading);
    return loading;
  }

  async text(owner: ApplicationKey, value: Value): Promise<string> {
    return value.text ?? (await this.bytes(owner, value)).toString();
  }

  /**
   * Limits changes to large values to one at a time in each model, and two in all. A change holds several copies of the
   * value in memory, and a request of a few bytes can ask for one.
   */
  whenMemoryAllows<T>(owner: ApplicationKey, needed: Value[], change: () => Promise<T>): Promise<T> {
    if (needed.reduce((sum, { bytes }) => sum + bytes, 0) < heavyBytes) return change();
    return this.#heavyByModel.run(splitKey(owner).model, () => this.#heavy.run(change));
  }

  /** Loads `needed`, for a change to these ledgers. */
  async draft(
    owner: ApplicationKey,
    ledgers: (ApplicationLedger | UnitLedger)[],
    needed: Value[] = [],
  ): Promise<Draft> {
    const texts = new Map<string, string>();
    for (const value of needed) texts.set(value.digest, await this.text(owner, value));
    const used = ledgers.flatMap(valuesIn).reduce((sum, { text }) => sum + (text?.length ?? 0), 0);
    const { apart, ...values } = draftValues(used, texts);
    return {
      ...values,
      save: async (...lists) => {
        for (const value of lists.flat()) {
          const content = value.text === undefined ? apart.get(value.digest) : undefined;
          if (content !== undefined) await this.#store(owner, value, Buffer.from(content));
        }
      },
    };
  }

  /**
   * Stores values of many parts before their owner's lock is taken, as heartbeats need that lock. The sweeper spares
   * them until `commit`, which points a ledger to them, has ended.
   */
  async storeAhead(owner: ApplicationKey, unstored: Unstored[], commit: () => Promise<void>): Promise<void> {
    const values = unstored.map(({ value }) => value);
    await this.#sweeps.run(owner, async () => this.#ahead.set(owner, values));
    try {
      for (const { value, read } of unstored) {
        if (!this.has(owner, value))
          await this.whenMemoryAllows(owner, [value], async () => this.#store(owner, value, await read()));
      }
      await commit();
    } finally {
      this.#ahead.delete(owner);
      this.#listener(owner, true);
    }
  }

  /** Gives `to` its own copy of those of `values` that `from` stores. */
  async copy(from: ApplicationKey, to: ApplicationKey, values: Value[]): Promise<void> {
    for (const value of values) {
      if (!this.has(to, value) && this.has(from, value)) await this.#store(to, value, await this.bytes(from, value));
    }
  }

  /**
   * Deletes an owner's other values; call it under the owner's lock. Part 0 goes first, so that no half-deleted value
   * looks whole.
   */
  removeAllBut(owner: ApplicationKey, kept: Value[]): Promise<void> {
    return this.#sweeps.run(owner, async () => {
      const digests = new Set([...kept, ...(this.#ahead.get(owner) ?? [])].map((value) => value.digest.slice(0, 32)));
      const unused = this.#index
        .by('owner', owner)
        .map(({ metadata }) => ({ metadata, ...splitValueName(metadata.name) }))
        .filter(({ digestStart }) => !digests.has(digestStart))
        .sort((a, b) => a.part - b.part);
      for (const { metadata } of unused) {
        this.#recent.delete(metadata.name);
        await this.#kube.remove(secrets, metadata, { uid: metadata.uid });
      }
    });
  }

  async #store(owner: ApplicationKey, value: Value, bytes: Buffer): Promise<void> {
    if (this.has(owner, value)) return;
    const parts = valueSecrets(owner, value, await promisify(gzip)(bytes, { level: 1 }), this.#namespace);
    // The last of them says that the value is whole.
    for (const batch of [parts.slice(0, -1), parts.slice(-1)]) await fewAtOnce(batch, (part) => this.#create(part));
    this.#recent.set(valueName(owner, value, 0), bytes);
  }

  async #create(part: Secret): Promise<void> {
    try {
      await this.#kube.create(secrets, part);
    } catch (error) {
      if (!isConflict(error)) throw error;
      // The remains of a write that was cut short, perhaps by an operator that compressed differently.
      await this.#kube.remove(secrets, part.metadata);
      await this.#kube.create(secrets, part);
    }
  }

  async #load(owner: ApplicationKey, value: Value): Promise<Buffer> {
    const name = valueName(owner, value, 0);
    const gzipped = await joinValue(owner, value, (part) =>
      this.#kube.get(secrets, { namespace: this.#namespace, name: part }),
    );
    const bytes = gzipped && (await promisify(gunzip)(gzipped).catch(() => undefined));
    if (!bytes || sha256(bytes) !== value.digest) {
      if (this.has(owner, value)) {
        this.#broken.add(name);
        this.#listener(owner, false);
      }
      throw new ValueMissing(
        `the stored value ${name} is missing or damaged: put it back with \`hookline restore FILE\``,
      );
    }
    this.#recent.set(name, bytes);
    return bytes;
  }
}
