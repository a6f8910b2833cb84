/**
 * Fills the charm cache again from the copies that pods keep. The cache goes with the operator's pod, and a charm's
 * source may be gone by then. A copy is asked for as soon as an agent offers it, and not when a new pod needs it, since
 * by then the only pod that had it may be gone too.
 */
import type { Readable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { unitName } from '../../api/names.ts';
import type { Holding } from '../../charm/sources/cache.ts';
import {
  type ApplicationLedger,
  applicationKey,
  type Download,
  type Revision,
  revisionOf,
} from '../../lifecycle/ledger/ledger.ts';
import { longestRetryMs, requestMs } from '../../protocol/limits.ts';
import type { Operator } from '../context.ts';
import { type Caller, ledgersOf } from './caller.ts';

/** A charm is accepted only once its source has given it, so whoever's ledger pins one may have it. */
export const charmHolding = ({ sha256 }: Download): Holding => ({ sha256 });

/** A resource is pinned on the spec's word alone, so each application must show that it has had the bytes. */
export const resourceHolding = (app: ApplicationLedger, { sha256 }: Download): Holding => ({
  sha256,
  holder: applicationKey(app),
});

/** What a revision's pods need from outside the cluster. */
export function holdingsOf(app: ApplicationLedger, { archive, resources }: Revision): Holding[] {
  return [
    ...('download' in archive ? [charmHolding(archive.download)] : []),
    ...Object.values(resources).flatMap((one) => ('download' in one ? [resourceHolding(app, one.download)] : [])),
  ];
}

export const holdingKey = ({ sha256, holder = '' }: Holding): string => `${sha256} ${holder}`;

/** A copy that has come is not asked for again within this long, or a cache that is too small would never rest. */
const forgetMs = 10 * 60_000;

/** Decides which pod is asked for a copy. Many may have it, and one is enough. */
export class CopyRequests {
  readonly #now: () => number;
  readonly #asked = new LRUCache<string, { pod?: string; at: number }>({ max: 10_000 });

  constructor(now: () => number) {
    this.#now = now;
  }

  /**
   * The first pod to offer a copy has the time of one request to itself. After that any other is asked too, so one that
   * never delivers holds nobody up. A pod that is terminating is always asked, as there is no later chance.
   */
  mayAsk(holding: Holding, pod: string, terminating: boolean): boolean {
    const asked = this.#asked.get(holdingKey(holding));
    const ageMs = this.#now() - (asked?.at ?? -Infinity);
    if (!asked || ageMs >= forgetMs) {
      this.#asked.set(holdingKey(holding), { pod, at: this.#now() });
      return true;
    }
    return terminating || (asked.pod !== undefined && (asked.pod === pod || ageMs >= requestMs));
  }

  /** Whether a pod has lately been asked for it, and may still be sending it. */
  isAwaited(holding: Holding): boolean {
    const asked = this.#asked.get(holdingKey(holding));
    return asked?.pod !== undefined && this.#now() - asked.at < requestMs;
  }

  received(holding: Holding): void {
    this.#asked.set(holdingKey(holding), { at: this.#now() });
  }
}

function holdingsFor(op: Operator, caller: Caller): Holding[] {
  const app = ledgersOf(op, caller)?.app;
  return app ? holdingsOf(app, revisionOf(app, caller.pod)) : [];
}

/** Which of the copies that an agent offers it is to hand back. Undefined if none. */
export function wantedCopies(
  op: Operator,
  caller: Caller,
  { copies = [], terminating = false }: { copies?: string[]; terminating?: boolean },
): string[] | undefined {
  const isGoing = terminating || caller.pod.metadata.deletionTimestamp !== undefined;
  const wanted = holdingsFor(op, caller).filter(
    (one) => copies.includes(one.sha256) && !op.charms.holds(one) && op.copies.mayAsk(one, caller.uid, isGoing),
  );
  return wanted.length > 0 ? wanted.map(({ sha256 }) => sha256) : undefined;
}

/** Whether a copy may still come: one is on its way, or agents are still finding this operator. */
export const mayYetArrive = (op: Operator, holding: Holding): boolean =>
  op.copies.isAwaited(holding) || op.now() - op.agents.listeningSince < longestRetryMs;

/** False unless the caller's own revision pins this digest. Bytes with any other digest are refused, and not kept. */
export async function takeCopy(op: Operator, caller: Caller, sha256: string, body: Readable): Promise<boolean> {
  // A resource with the bytes of the charm comes last, and holding it is holding both.
  const holding = holdingsFor(op, caller).findLast((one) => one.sha256 === sha256);
  if (!holding) return false;
  await op.charms.takeCopy(holding, body);
  op.copies.received(holding);
  op.log.info({ model: caller.model, unit: unitName(caller.application, caller.unit), sha256 }, 'copy handed back');
  return true;
}
