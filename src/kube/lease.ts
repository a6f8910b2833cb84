/**
 * Leader election among the operator's replicas, on a Lease. Clocks of different machines are never compared. A standby
 * times the Lease from when it saw a renewal, and the holder from before it sent it, so the holder's runs out first.
 */
import type { Logger } from 'pino';
import type { Lease } from '../api/kubernetes.ts';
import { startingAnnotation } from '../api/names.ts';
import { messageOf } from '../api/text.ts';
import { pause } from './backoff.ts';
import { Cache, versionOf } from './cache.ts';
import type { Kube, Ref } from './client.ts';
import { isConflict, isNotFound } from './errors.ts';
import { leases } from './resources.ts';

export interface ElectorOptions {
  log: Logger;
  namespace: string;
  name: string;
  identity: string;
  /** Where this replica can be reached. No other live process may have the same. */
  address: string;
  /** Called at most once, and not after `release`. */
  onLost: () => void;
  durationMs?: number;
}

/** For an elector's client: short enough that a renewal lost on a dead connection leaves time for more. */
export const leaseTimeoutMs = 4_000;

const ADDRESS_ANNOTATION = 'hookline.dev/holder-address';

/** The holder trusts only this share of the duration, which leaves room for clocks that run at different rates. */
const TRUSTED_SHARE = 0.9;

/** Holds the Lease at most once. After losing or releasing it, it does not try to acquire it again. */
export class Elector {
  readonly #kube: Kube;
  readonly #options: ElectorOptions;
  readonly #log: Logger;
  readonly #ref: Ref;
  readonly #durationMs: number;
  readonly #renewMs: number;
  readonly #ended = new AbortController();
  readonly #listeners: ((address: string | undefined) => void)[] = [];
  #term?: { lease: Lease; until: number };
  /** The highest version of the Lease that the server has shown us. */
  #newest = 0n;
  #expiry?: NodeJS.Timeout;
  /** The loop that acquires or renews the Lease. `release` waits for it to end. */
  #activity?: Promise<unknown>;
  #holderAddress?: string;
  #check?: Promise<void>;
  #nextCheck?: Promise<void>;

  constructor(kube: Kube, options: ElectorOptions) {
    this.#kube = kube;
    this.#options = options;
    this.#log = options.log.child({ lease: options.name });
    this.#ref = { namespace: options.namespace, name: options.name };
    this.#durationMs = options.durationMs ?? 15_000;
    this.#renewMs = this.#durationMs / 7;
  }

  /** Whether we hold the Lease. This checks the clock, so a process that was frozen knows as soon as it wakes. */
  get held(): boolean {
    return this.#term !== undefined && !this.#ended.signal.aborted && performance.now() < this.#term.until;
  }

  /** Where the holder is, as far as we know. It is our own address only while we hold the Lease. */
  get holderAddress(): string | undefined {
    return this.#holderAddress;
  }

  onHolderChange(listener: (address: string | undefined) => void): void {
    this.#listeners.push(listener);
  }

  /**
   * Resolves once we hold the Lease. Rejects only when the signal aborts or `release` is called. `handicapMs` is how
   * long to leave the Lease to other replicas after we see it freed.
   */
  async acquire(signal?: AbortSignal, handicapMs = () => 0): Promise<void> {
    const standing = this.#stand(AbortSignal.any([this.#ended.signal, ...(signal ? [signal] : [])]), handicapMs);
    this.#activity = standing.catch(() => {});
    await standing;
    this.#ended.signal.throwIfAborted();
    this.#log.info('lease acquired');
    this.#setHolder(this.#options.address);
    this.#activity = this.#keepRenewing();
  }

  /** Tells those who read the Lease that its holder is now at work. */
  async announceStarted(): Promise<void> {
    if (!this.held) return;
    await this.#kube.patch(leases, this.#ref, { metadata: { annotations: { [startingAnnotation]: null } } });
  }

  /**
   * Proves, by a read begun after this call, that the Lease is still ours. If the server cannot be reached it throws
   * without giving the Lease up.
   */
  confirm(): Promise<void> {
    if (!this.#check) {
      this.#check = this.#checkOnce().finally(() => {
        this.#check = undefined;
      });
      return this.#check;
    }
    // The read in flight was sent before this call, so it proves nothing. Start another after it.
    this.#nextCheck ??= this.#check
      .catch(() => {})
      .then(() => {
        this.#nextCheck = undefined;
        return this.confirm();
      });
    return this.#nextCheck;
  }

  /** Lets a standby take over at once. If that cannot be written, the Lease expires instead. */
  async release(): Promise<void> {
    this.#end();
    await this.#activity;
    if (!this.#term) return;
    try {
      const lease = await this.#kube.get(leases, this.#ref);
      if (!this.#isOurs(lease)) return;
      await this.#kube.patch(leases, this.#ref, {
        metadata: { resourceVersion: lease.metadata.resourceVersion, annotations: { [ADDRESS_ANNOTATION]: null } },
        spec: { holderIdentity: null },
      });
      this.#log.info('lease released');
    } catch (error) {
      this.#log.warn({ error: messageOf(error) }, 'cannot release the lease');
    }
  }

  async #stand(signal: AbortSignal, handicapMs: () => number): Promise<void> {
    const cache = new Cache(this.#kube, leases, { log: this.#log, ...this.#ref });
    let changed = new AbortController();
    let freeAt = 0;
    cache.onChange((lease, before) => {
      // Deleting the Lease does not stop its holder, so the time that it had left still counts.
      if (lease) freeAt = performance.now() + this.#respectMs(lease) + (before ? handicapMs() : 0);
      this.#setHolder(lease && this.#respectMs(lease) > 0 ? addressOf(lease) : undefined);
      changed.abort();
    });
    cache.start().catch(() => {});
    try {
      for (;;) {
        signal.throwIfAborted();
        let waitMs = this.#renewMs / 4;
        try {
          // Read as well as watched, so that a stalled watch delays no takeover by much.
          const lease = changed.signal.aborted ? cache.get(this.#ref) : await cache.refresh(this.#ref);
          changed = new AbortController();
          if (performance.now() >= freeAt && !signal.aborted) return await this.#take(lease);
          waitMs = Math.min(this.#renewMs, freeAt - performance.now());
        } catch (error) {
          if (this.#kube.closed) throw error;
          this.#log[isConflict(error) ? 'debug' : 'warn']({ error: messageOf(error) }, 'cannot take the lease');
        }
        await pause(waitMs, AbortSignal.any([signal, changed.signal]));
      }
    } finally {
      cache.stop();
    }
  }

  /** How long to wait for this Lease to expire. Not at all if its holder has our own address: that process is dead. */
  #respectMs(lease: Lease): number {
    if (!lease.spec?.holderIdentity || addressOf(lease) === this.#options.address) return 0;
    return (lease.spec.leaseDurationSeconds ?? this.#durationMs / 1000) * 1000;
  }

  async #take(current: Lease | undefined): Promise<void> {
    const sentAt = performance.now();
    const { address, identity } = this.#options;
    const annotations = {
      ...current?.metadata.annotations,
      [ADDRESS_ANNOTATION]: address,
      [startingAnnotation]: identity,
    };
    const lease: Lease = {
      metadata: { ...this.#ref, ...current?.metadata, annotations },
      spec: {
        holderIdentity: identity,
        leaseDurationSeconds: Math.ceil(this.#durationMs / 1000),
        leaseTransitions: current ? (current.spec?.leaseTransitions ?? 0) + 1 : 0,
        acquireTime: microTime(),
        renewTime: microTime(),
      },
    };
    this.#extend(await (current ? this.#kube.replace(leases, lease) : this.#kube.create(leases, lease)), sentAt);
  }

  async #keepRenewing(): Promise<void> {
    let waitMs = this.#renewMs;
    for (;;) {
      await pause(waitMs, this.#ended.signal);
      if (!this.#term || !this.held) return this.#lose('it was not renewed in time');
      try {
        await this.#renew(this.#term.lease);
        waitMs = this.#renewMs;
      } catch (error) {
        this.#log.warn({ error: messageOf(error) }, 'cannot renew the lease');
        waitMs = this.#renewMs / 8;
      }
    }
  }

  async #renew(known: Lease): Promise<void> {
    const write = async (lease: Lease): Promise<void> => {
      const sentAt = performance.now();
      const renewed = await this.#kube.replace(leases, { ...lease, spec: { ...lease.spec, renewTime: microTime() } });
      // Once `held` has been false, it stays so.
      if (this.held) this.#extend(renewed, sentAt);
    };
    try {
      await write(known);
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) throw error;
      // The conflict may be with a renewal of our own whose answer was lost.
      const lease = await this.#reread();
      if (lease && this.held) await write(lease);
    }
  }

  /**
   * Reads the Lease, and gives it up unless it is still ours. It is also given up if its version has gone back, which
   * means that etcd was restored: until every cache had listed again, we would act on a mixture of old and new state.
   */
  async #reread(): Promise<Lease | undefined> {
    const newest = this.#newest;
    const lease = await this.#kube.get(leases, this.#ref);
    if (!this.#isOurs(lease)) this.#lose('it was taken or deleted');
    else if (versionOf(lease) < newest) this.#lose('the cluster has gone back to an earlier state');
    else this.#note(lease);
    return lease;
  }

  #note(lease: Lease): void {
    if (versionOf(lease) > this.#newest) this.#newest = versionOf(lease);
  }

  #extend(lease: Lease, sentAt: number): void {
    const until = sentAt + this.#durationMs * TRUSTED_SHARE;
    this.#term = { lease, until };
    this.#note(lease);
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#lose('it was not renewed in time'), until - performance.now()).unref();
  }

  async #checkOnce(): Promise<void> {
    if (this.held) await this.#reread();
    if (this.held) return;
    if (this.#term) this.#lose('it was not renewed in time');
    throw new Error(`cannot act as the active operator: lease ${this.#ref.name} is not ours`);
  }

  #isOurs(lease: Lease | undefined): lease is Lease {
    const ours = this.#term?.lease.spec;
    return lease?.spec?.holderIdentity === this.#options.identity && lease.spec.acquireTime === ours?.acquireTime;
  }

  #lose(why: string): void {
    if (this.#ended.signal.aborted) return;
    this.#log.error({ why }, 'lease lost');
    this.#end();
    this.#options.onLost();
  }

  #end(): void {
    clearTimeout(this.#expiry);
    this.#ended.abort(new Error(`cannot hold lease ${this.#ref.name}: it was given up`));
    this.#setHolder(undefined);
  }

  #setHolder(address: string | undefined): void {
    if (address === this.#holderAddress) return;
    this.#holderAddress = address;
    for (const listener of this.#listeners) {
      try {
        listener(address);
      } catch (err) {
        this.#log.error({ err }, 'holder listener failed');
      }
    }
  }
}

function addressOf(lease: Lease): string | undefined {
  return lease.metadata.annotations?.[ADDRESS_ANNOTATION] || undefined;
}

/** A Lease's times must have exactly six decimals. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
