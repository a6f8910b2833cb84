/**
 * Which ledgers should exist and do not. A removal is always stored, and its ledger is kept while anything points to
 * it. So one that is missing is lost or damaged, and nothing that cannot be undone may follow from its absence.
 */
import type { Books } from './books.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey, type UnitLedger } from './ledger.ts';

/** The ledger of a unit in the roster. That of another incarnation does not count. */
export function memberLedger(books: Books, app: ApplicationLedger, number: number): UnitLedger | undefined {
  const unit = books.unit(applicationKey(app), number);
  return unit?.incarnation === app.roster[number]?.incarnation ? unit : undefined;
}

export const lostUnits = (books: Books, app: ApplicationLedger): number[] =>
  Object.keys(app.roster)
    .map(Number)
    .filter((number) => !memberLedger(books, app, number));

/** The name of the first ledger that one application needs and lacks: its own, its model's or a unit's. */
export function lostLedger(books: Books, key: ApplicationKey): string | undefined {
  const app = books.application(key);
  if (!app) return `application.${key}`;
  if (app.gone) return undefined;
  if (!books.model(app.model)) return `model.${app.model}`;
  const [number] = lostUnits(books, app);
  return number === undefined ? undefined : `unit.${key}.${number}`;
}

/** The same, for an application and all that it is related to. */
export function lostNearby(books: Books, key: ApplicationKey): string | undefined {
  const related = books.links(key).flatMap(({ remote }) => remote.application ?? []);
  return new Set([key, ...related])
    .values()
    .map((other) => lostLedger(books, other))
    .find(Boolean);
}

/** Whether a unit may still be in its relations, for all that the ledgers can tell. */
export function isUnaccountedFor(books: Books, key: ApplicationKey, number: number): boolean {
  const app = books.application(key);
  if (!app) return true;
  const member = app.roster[number];
  return member !== undefined && !member.dying && !memberLedger(books, app, number);
}
