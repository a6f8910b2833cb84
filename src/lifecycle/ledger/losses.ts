/**
 * Which ledgers should exist and do not. A removal is always stored, and its ledger is kept while anything points to
 * it. So one that is missing is lost or damaged, and nothing that cannot be undone may follow from its absence.
 */

import { type ApplicationKey, type ApplicationLedger, applicationKey, type UnitLedger } from './ledger.ts';
import type { Ledgers } from './ledger-index.ts';

/** The ledger of a unit in the roster. That of another incarnation does not count. */
export function memberLedger(ledgers: Ledgers, app: ApplicationLedger, number: number): UnitLedger | undefined {
  const unit = ledgers.unit(applicationKey(app), number);
  return unit?.incarnation === app.roster[number]?.incarnation ? unit : undefined;
}

export const lostUnits = (ledgers: Ledgers, app: ApplicationLedger): number[] =>
  Object.keys(app.roster)
    .map(Number)
    .filter((number) => !memberLedger(ledgers, app, number));

/** The name of the first ledger that one application needs and lacks: its own, its model's or a unit's. */
export function lostLedger(ledgers: Ledgers, key: ApplicationKey): string | undefined {
  const app = ledgers.application(key);
  if (!app) return `application.${key}`;
  if (app.gone) return undefined;
  if (!ledgers.model(app.model)) return `model.${app.model}`;
  const [number] = lostUnits(ledgers, app);
  return number === undefined ? undefined : `unit.${key}.${number}`;
}

/** The name of the first lost ledger of an application, or of any application that it is related to. */
export function lostNearby(ledgers: Ledgers, key: ApplicationKey): string | undefined {
  const related = ledgers.links(key).flatMap(({ remote }) => remote.application ?? []);
  return new Set([key, ...related])
    .values()
    .map((other) => lostLedger(ledgers, other))
    .find(Boolean);
}

/** Whether a lost ledger makes it impossible to tell if this unit is still in its relations. */
export function isUnaccountedFor(ledgers: Ledgers, key: ApplicationKey, number: number): boolean {
  const app = ledgers.application(key);
  if (!app) return true;
  const member = app.roster[number];
  return member !== undefined && !member.dying && !memberLedger(ledgers, app, number);
}

/** Whether there is, or lately was, such a unit. A lost ledger is no sign that there is not. */
export const mayExist = (ledgers: Ledgers, key: ApplicationKey, number: number): boolean =>
  ledgers.unit(key, number) !== undefined || isUnaccountedFor(ledgers, key, number);
