/** What comes with released volumes: a database is no use without its password. */
import type { ApplicationLedger, Bags, SecretRecord, UnitLedger } from './ledger.ts';
import { isPeerBag } from './link.ts';
import { keepOnly } from './records.ts';
import { labelsClash } from './secret-changes.ts';

export interface Estate {
  app: ApplicationLedger;
  /** The unit whose volume it was. */
  unit: UnitLedger | undefined;
}

const peerBags = (bags: Bags): Bags => keepOnly(bags, (_, key) => isPeerBag(key));

/** What the heir already has wins. Grants stay behind, with their relations. */
export function inheritApplication(heir: ApplicationLedger, unit: number, estate: Estate): ApplicationLedger {
  const secrets = Object.entries(estate.app.secrets).flatMap(([id, before]) => {
    if (before.owner !== 'application' && before.owner !== estate.unit?.number) return [];
    const secret: SecretRecord = {
      ...before,
      owner: before.owner === 'application' ? 'application' : unit,
      grants: [],
    };
    return Object.values(heir.secrets).some((other) => labelsClash(secret, other)) ? [] : [[id, secret] as const];
  });
  return {
    ...heir,
    secrets: { ...Object.fromEntries(secrets), ...heir.secrets },
    bags: { ...peerBags(estate.app.bags), ...heir.bags },
    leaderSettings: heir.leaderSettings ?? estate.app.leaderSettings,
  };
}

export const inheritUnit = (heir: UnitLedger, estate: Estate): UnitLedger => ({
  ...heir,
  bags: { ...peerBags(estate.unit?.bags ?? {}), ...heir.bags },
});
