/** Which secret hooks a unit is due. Derived from what exists, so a deleted secret or revision has none. */

import { earliest } from '../api/verdict.ts';
import type { Books } from './books.ts';
import type { SecretHook } from './hook.ts';
import { leaderTerm } from './leadership.ts';
import type { ApplicationKey, ApplicationLedger, SecretRevision, UnitLedger } from './ledger.ts';
import { lostNearby } from './losses.ts';
import { isManagedBy, readableSecret } from './secret-access.ts';

/** How soon a hook comes again when the charm has neither rotated a due secret nor removed an expired revision. */
export const reminderMs = 5 * 60_000;

export interface SecretDuties {
  /** In the order in which they run. */
  due: SecretHook[];
  nextAt?: number;
  exists(hook: SecretHook): boolean;
  latest(secret: string): number | undefined;
}

const expiryDueAt = ({ expiresAt, remindedAt }: SecretRevision): number | undefined =>
  expiresAt === undefined || remindedAt === undefined ? expiresAt : Math.max(expiresAt, remindedAt + reminderMs);

/** A reader whose ledger is lost may be tracking any revision. */
export function isTracked(books: Books, owner: ApplicationKey, id: string, revision: number): boolean {
  const readers = [owner, ...books.linksTo(owner).map(({ application }) => application)];
  const tracks = (unit: UnitLedger) =>
    !unit.dead && unit.tracking[id]?.revision === revision && readableSecret(books, unit, id);
  return readers.some((key) => books.units(key).some(tracks)) || lostNearby(books, owner) !== undefined;
}

export function secretDuties(books: Books, app: ApplicationLedger, unit: UnitLedger, now: number): SecretDuties {
  const leads = leaderTerm(app, unit) !== undefined;
  const managed = Object.entries(app.secrets).filter(([, secret]) => isManagedBy(secret, unit.number, leads));
  const revisions = managed.flatMap(([secret, { latest, revisions }]) =>
    Object.entries(revisions).map(([number, stored]) => ({ secret, revision: Number(number), latest, stored })),
  );
  const latest = (id: string) => readableSecret(books, unit, id)?.latest;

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
    .filter(({ secret, revision }) => !isTracked(books, unit.application, secret, revision))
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
