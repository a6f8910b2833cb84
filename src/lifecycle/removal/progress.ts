/** How far an application's removal has come, as its ledger stores it. */

import { unitName } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import type { ApplicationLedger, RemovalProgress } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { isDead } from '../scaling/plan.ts';
import { markLeavers, unitNumbers } from '../scaling/roster.ts';
import type { RemovalMove } from './plan.ts';
import type { RemovalPolicy } from './policy.ts';

/** The names of the units that have hooks left to run. */
export const unitsLeft = (ledgers: Ledgers, app: ApplicationLedger): string[] =>
  unitNumbers(app)
    .filter((number) => !isDead(ledgers, app, number))
    .map((number) => unitName(app.name, number));

/**
 * The ledger of a removed application. It keeps what released volumes and related applications need, such as secrets
 * and databags. Its copies of user secrets go, since nothing would ever revoke them.
 */
const asGone = (app: ApplicationLedger): ApplicationLedger => ({
  ...app,
  gone: true,
  formerCharm: app.revisions[app.accepted.revision]?.charm.name,
  leader: undefined,
  revisions: {},
  secrets: keepOnly(app.secrets, ({ owner }) => owner !== 'user'),
  formerUploads: undefined,
  actions: {},
  recreation: undefined,
});

/** The ledger after a move. Every unit starts dying in the same write that starts the removal. */
export function afterMove(
  app: ApplicationLedger,
  move: RemovalMove & { kind: 'store' | 'advance' },
  policy: RemovalPolicy,
  now: number,
): ApplicationLedger {
  const removal: RemovalProgress | undefined = move.kind === 'store' ? move.progress : move.next;
  return removal ? markLeavers({ ...app, removal }, 0, policy, now) : asGone(app);
}
