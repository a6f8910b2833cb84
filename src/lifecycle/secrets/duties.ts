/** Which secret hooks a unit is due. Derived from what exists, so a deleted secret or revision has none. */
import { earliest } from '../../api/verdict.ts';
import type { SecretHook } from '../hooks/hook.ts';
import { leaderTerm } from '../hooks/leadership.ts';
import type { ApplicationKey, ApplicationLedger, SecretRevision, UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostNearby } from '../ledger/losses.ts';
import { isManagedBy, readableSecret } from './access.ts';

/** How soon a hook comes again when the charm has neither rotated a due secret nor removed an expired revision. */
export const reminderMs = 5 * 60_000;

export interface SecretDuties {
  /** The hooks that are due now, in the order in which they run. */
  due: SecretHook[];
  nextAt?: number;
  exists(hook: SecretHook): boolean;
  latest(secret: string): number | undefined;
}

const expiryDueAt = ({ expiresAt, remindedAt }: SecretRevision): number | undefined =>
  expiresAt === undefined || remindedAt === undefined ? expiresAt : Math.max(expiresAt, remindedAt + reminderMs);

/** Whether any unit tracks this revision. A lost ledger counts as yes, since its unit may be tracking any. */
function isTracked(ledgers: Ledgers, owner: ApplicationKey, id: string, revision: number): boolean {
  const readers = [owner, ...ledgers.linksTo(owner).map(({ application }) => application)];
  const tracks = (unit: UnitLedger) =>
    !unit.dead && unit.tracking[id]?.revision === revision && readableSecret(ledgers, unit, id);
  return readers.some((key) => ledgers.units(key).some(tracks)) || lostNearby(ledgers, owner) !== undefined;
}

export function secretDuties(ledgers: Ledgers, app: ApplicationLedger, unit: UnitLedger, now: number): SecretDuties {
  const leads = leaderTerm(app, unit) !== undefined;
  const managed = Object.entries(app.secrets).filter(([, secret]) => isManagedBy(secret, unit.number, leads));
  const revisions = managed.flatMap(([secret, { latest, revisions }]) =>
    Object.entries(revisions).map(([number, stored]) => ({ secret, revision: Number(number), latest, stored })),
  );
  const latest = (id: string) => readableSecret(ledgers, unit, id)?.latest;

  const timed: { hook: SecretHook; at?: number }[] = [
    ...revisions.map(({ secret, revision, stored }) => ({
      hook: { kind: 'secret-expired', secret, revision } as const,
      at: expiryDueAt(stored),
    })),
    ...managed.map(([secret, { rotatesAt }]) => ({ hook: { kind: 'secret-rotate', secret } as const, at: rotatesAt })),
  ];
  const changed = Object.entries(unit.tracking)
    .filter(([id, { announced }]) => (latest(id) ?? 0) > announced)
    .map(([secret]): SecretHook => ({ kind: 'secret-changed', secret }));
  const obsolete = revisions
    .filter(({ revision, latest, stored }) => revision !== latest && !stored.obsolete)
    .filter(({ secret, revision }) => !isTracked(ledgers, unit.application, secret, revision))
    .map(({ secret, revision }): SecretHook => ({ kind: 'secret-remove', secret, revision }));

  return {
    due: [...timed.filter(({ at }) => at !== undefined && at <= now).map(({ hook }) => hook), ...changed, ...obsolete],
    nextAt: earliest(timed.map(({ at }) => at)),
    latest,
    exists(hook) {
      if (hook.kind === 'secret-changed') return latest(hook.secret) !== undefined;
      const secret = managed.find(([id]) => id === hook.secret)?.[1];
      return secret !== undefined && (hook.revision === undefined || hook.revision in secret.revisions);
    },
  };
}
