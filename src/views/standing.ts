/** An object's verdict, with how long it has held. */
import { formatAge } from '../api/quantities.ts';
import { type Observed, unreadySince, type Verdict, verdictOf, waiting } from '../api/verdict.ts';

export interface Standing extends Verdict {
  /** Since when it has not been Ready. */
  since?: string;
}

export const notFound: Standing = waiting('NotFound', 'it does not exist yet');

/** What the object's status says. That is out of date if no operator is active. */
export const lastStanding = (object: Observed): Standing => ({ ...verdictOf(object), since: unreadySince(object) });

export const withAge = ({ message, since }: Pick<Standing, 'message' | 'since'>, now: number): string =>
  since ? `${message} (not ready for ${formatAge(now - Date.parse(since))})` : message;
