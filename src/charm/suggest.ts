import { closest, distance } from 'fastest-levenshtein';
import { listOf, quote } from './quote.ts';

/** How a message about an unknown name ends: the name that was probably meant, or else the ones that exist. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'it has none';
  const typed = name.slice(0, 100).toLowerCase();
  const nearest = closest(typed, known);
  const isNear = distance(typed, nearest) <= Math.max(2, typed.length / 4);
  return isNear ? `did you mean ${quote(nearest)}?` : `it has ${listOf(known.toSorted())}`;
}
