/**
 * Keeps the ledgers in their Secrets, and `LedgerIndex` in step with them. Every write is guarded by the version that was
 * read, and all writes for one application happen under its lock.
 */

import type { Logger } from 'pino';
import type { Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { Cache } from '../../kube/cache.ts';
import type { Kube } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { KeyedMutex } from '../../kube/mutex.ts';
import { secrets } from '../../kube/resources.ts';
import { together } from '../../kube/together.ts';
import { epochOf, ledgerSecret, readLedger } from '../../lifecycle/ledger/format.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  type Ledger,
  ledgerName,
  type ModelLedger,
  type Outbox,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import type { LedgerWrite } from '../../lifecycle/ledger/writes.ts';

/** What the cache holds in place of a Secret's data. */
interface Opened extends Secret {
  ledger?: Ledger;
  epoch?: string;
  problem?: string;
  bytes?: number;
}

/**
 * The size past which a hook may add nothing. The rest of a Secret's 1 MiB is for the operator's own writes, as in a
 * removal.
 */
const fullBytes = 900 * 1024;

/** Clears a Secret's `managedFields`. The server then stops working them out at every write, and sending them. */
const unmanaged = { managedFields: [{}] };

export interface LedgerStoreOptions {
  namespace: string;
  epoch: string;
  /** Proves, by a read made after the call, that this operator is still the active one. */
  confirmLease(): Promise<void>;
}

/** The right to write one application's ledgers and those of its units. It exists only under that application's lock. */
export interface Transaction {
  /** Fails with a conflict unless `before` is what is stored. With no `before`, the ledger must be new. */
  write<T extends ApplicationLedger | UnitLedger>(before: T | undefined, after: T): Promise<T>;
  /** Makes a planner's writes: the units' together, then the application's. */
  apply(writes: LedgerWrite[]): Promise<void>;
  remove(ledger: ApplicationLedger | UnitLedger): Promise<void>;
  /** Deletes the unit ledgers that are damaged. */
  removeUnreadableUnits(): Promise<void>;
  /** Stamps this operator's epoch on a ledger, so that a late write from a frozen predecessor fails its guard. */
  fence(ledger: ApplicationLedger | UnitLedger): Promise<void>;
  /** Writes a unit's committed outbox through to the application's ledger. */
  rollForward(): Promise<void>;
}

export class LedgerStore {
  readonly ledgers = new LedgerIndex();
  readonly #kube: Kube;
  readonly #options: LedgerStoreOptions;
  readonly #cache: Cache<Opened>;
  readonly #locks = new KeyedMutex();
  /** Writes in flight. Keeping the very object that was written lets listeners tell what changed by identity. */
  readonly #writing = new Map<string, { ledger: Ledger; data: Secret['data'] }>();
  readonly #listeners: ((now: Ledger | undefined, before: Ledger | undefined) => void)[] = [];
  #onDamage: (model: string) => void = () => {};

  constructor(kube: Kube, log: Logger, options: LedgerStoreOptions) {
    this.#kube = kube;
    this.#options = options;
    this.#cache = new Cache<Opened>(kube, secrets, {
      log,
      namespace: options.namespace,
      labelSelector: `${labels.state}=ledger`,
      slim: (secret) => this.#open(secret),
      indexes: { unreadable: ({ problem, metadata }) => (problem ? [metadata.labels?.[labels.model] ?? ''] : []) },
    });
    this.#cache.onChange((now, before) => {
      if (now?.ledger) this.ledgers.put(now.ledger);
      else if (before?.ledger) this.ledgers.drop(before.ledger);
      if (now?.problem) log.error({ problem: now.problem }, 'unreadable ledger');
      if (now?.problem !== before?.problem) this.#onDamage((now ?? before)?.metadata.labels?.[labels.model] ?? '');
      if (now?.ledger !== before?.ledger) for (const listener of this.#listeners) listener(now?.ledger, before?.ledger);
    });
  }

  start(): Promise<void> {
    return this.#cache.start();
  }

  onChange(listener: (now: Ledger | undefined, before: Ledger | undefined) => void): void {
    this.#listeners.push(listener);
  }

  /** For when one of a model's ledgers becomes unreadable, or stops being so. */
  onDamage(listener: (model: string) => void): void {
    this.#onDamage = listener;
  }

  /** Why a ledger of this model, or of one application in it, cannot be read. */
  problemWith(model: string, application?: string): string | undefined {
    const isIt = ({ metadata }: Opened) => metadata.name.split('.')[2] === application;
    return this.#cache.by('unreadable', model).find(isIt)?.problem;
  }

  /** Why the ledger of this name cannot be read, if its Secret is there. */
  problemOf(name: string): string | undefined {
    return this.#cache.get({ namespace: this.#options.namespace, name })?.problem;
  }

  unreadableApplications(model: string): ApplicationKey[] {
    const names = this.#cache.by('unreadable', model).map(({ metadata }) => metadata.name);
    return names.filter((name) => name.startsWith('application.')).map((name) => name.slice('application.'.length));
  }

  createdAt(ledger: Ledger): number {
    return Date.parse(this.#entry(ledger)?.metadata.creationTimestamp ?? '');
  }

  /**
   * Checked before a commit: an outbox that was committed and then did not fit would block every write of its
   * application.
   */
  hasRoomFor(app: ApplicationLedger, outbox: Outbox): boolean {
    return (this.#entry(app)?.bytes ?? 0) + Buffer.byteLength(JSON.stringify(outbox)) <= fullBytes;
  }

  /** Runs `work` as the only writer of this application's ledgers, with any committed outbox written through first. */
  transaction<T>(key: ApplicationKey, work: (tx: Transaction) => Promise<T>): Promise<T> {
    const { model, name } = splitKey(key);
    return this.#locks.run(`${model}/${name}`, async () => {
      await this.#rollForward(key);
      return work({
        write: (before, after) => this.#write(before, after),
        apply: (writes) => this.#apply(writes),
        remove: (ledger) => this.#remove(ledger),
        removeUnreadableUnits: () => this.#removeUnreadableUnits(key),
        fence: (ledger) => this.#fence(ledger),
        rollForward: () => this.#rollForward(key),
      });
    });
  }

  /** A transaction that ends by writing what `change` gives. That is the same object for no change. */
  update(
    key: ApplicationKey,
    change: (app: ApplicationLedger, tx: Transaction) => ApplicationLedger | Promise<ApplicationLedger>,
  ): Promise<ApplicationLedger> {
    return this.transaction(key, async (tx) => {
      const before = this.ledgers.application(key);
      if (!before) throw stale(`application.${key}`);
      return tx.write(before, await change(before, tx));
    });
  }

  /** A model's ledger changes in single writes, so it needs no lock: one from a stale `before` fails with a conflict. */
  writeModel(before: ModelLedger | undefined, after: ModelLedger): Promise<ModelLedger> {
    return this.#write(before, after);
  }

  removeModel(ledger: ModelLedger): Promise<void> {
    return this.#remove(ledger);
  }

  async #rollForward(key: ApplicationKey): Promise<void> {
    const app = this.ledgers.application(key);
    if (app && this.ledgers.isBehind(key)) await this.#put(app);
  }

  async #write<T extends Ledger>(before: T | undefined, after: T): Promise<T> {
    if (before === after) return after;
    if (this.#entry(after)?.ledger !== before) throw stale(ledgerName(after));
    await this.#put(after);
    return after;
  }

  async #apply(writes: LedgerWrite[]): Promise<void> {
    for (const kind of ['unit', 'application']) {
      const batch = writes.filter(({ after }) => after.kind === kind);
      await together(batch.map(({ before, after }) => this.#write(before, after)));
    }
  }

  async #fence(ledger: Ledger): Promise<void> {
    const entry = this.#entry(ledger);
    if (entry?.ledger !== ledger) throw stale(ledgerName(ledger));
    if (entry.epoch !== this.#options.epoch) await this.#put(ledger);
  }

  async #remove(ledger: Ledger): Promise<void> {
    const metadata = this.#entry(ledger)?.metadata;
    if (metadata) await this.#kube.remove(secrets, metadata, { resourceVersion: metadata.resourceVersion });
  }

  async #removeUnreadableUnits(key: ApplicationKey): Promise<void> {
    for (const { metadata } of this.#cache.by('unreadable', splitKey(key).model)) {
      if (metadata.name.startsWith(`unit.${key}.`))
        await this.#kube.remove(secrets, metadata, { resourceVersion: metadata.resourceVersion });
    }
  }

  #entry(ledger: Ledger): Opened | undefined {
    return this.#cache.get({ namespace: this.#options.namespace, name: ledgerName(ledger) });
  }

  async #put(ledger: Ledger): Promise<void> {
    const { namespace, epoch, confirmLease } = this.#options;
    const entry = this.#entry(ledger);
    // Another operator wrote this version. Confirm that we still hold the Lease, which proves that it is not our
    // successor.
    if (entry && entry.epoch !== epoch) await confirmLease();
    const secret = ledgerSecret(ledger, namespace, epoch);
    const { name } = secret.metadata;
    this.#writing.set(name, { ledger, data: secret.data });
    try {
      if (!entry) await this.#kube.create(secrets, secret);
      else
        await this.#kube.replace(secrets, {
          ...secret,
          metadata: { ...entry.metadata, ...secret.metadata, ...unmanaged },
        });
    } finally {
      this.#writing.delete(name);
    }
  }

  #open(secret: Secret): Opened {
    const { name, namespace, uid, resourceVersion, creationTimestamp, labels } = secret.metadata;
    const opened = {
      metadata: { name, namespace, uid, resourceVersion, creationTimestamp, labels },
      epoch: epochOf(secret),
      bytes: Object.values(secret.data ?? {}).reduce((sum, base64) => sum + Buffer.byteLength(base64, 'base64'), 0),
    };
    const written = this.#writing.get(name);
    if (written && Object.entries(written.data ?? {}).every(([key, value]) => secret.data?.[key] === value)) {
      return { ...opened, ledger: written.ledger };
    }
    try {
      return { ...opened, ledger: readLedger(secret) };
    } catch (error) {
      return { ...opened, problem: messageOf(error) };
    }
  }
}

const stale = (name: string): ApiError => new ApiError(409, 'Conflict', `ledger ${name} has changed since it was read`);
