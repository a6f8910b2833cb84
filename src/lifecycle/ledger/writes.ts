/** What a planner gives back when it wants ledgers changed. It writes nothing itself. */
import type { ApplicationLedger, UnitLedger } from './ledger.ts';

/**
 * One guarded write: it fails unless `before` is what is stored. Of several, the units' are made first and the
 * application's last, and the operator may be killed after any of them.
 */
export interface LedgerWrite {
  before: ApplicationLedger | UnitLedger | undefined;
  after: ApplicationLedger | UnitLedger;
}

/** The write that turns `before` into `after`. None if they are the same object. */
export const change = <T extends ApplicationLedger | UnitLedger>(before: T | undefined, after: T): LedgerWrite[] =>
  before === after ? [] : [{ before, after }];
