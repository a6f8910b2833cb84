/** What stands in the way of an object, placed in the file that it came from. */

import { reasons } from '../../api/reasons.ts';
import type { Verdict } from '../../api/verdict.ts';
import { type Entry, type FieldPath, type Problem, problemAt } from '../manifests/manifests.ts';
import type { Obstacles } from './admission.ts';
import { keyFor } from './world.ts';

/** What stalls is an error, and what waits is a warning, unless `isLasting` says that the wait would never end. */
export function obstacleProblems(
  entries: Entry[],
  obstacles: Obstacles,
  isLasting: (verdict: Verdict, model: string) => boolean = () => false,
): Problem[] {
  const verdicts = new Map([...obstacles].map(([{ kind, metadata }, verdict]) => [keyFor(kind, metadata), verdict]));
  return entries.flatMap((entry) => {
    const { kind, metadata } = entry.object;
    const verdict = verdicts.get(keyFor(kind, metadata));
    // Skip a Relation that waits for a broken Application. That Application's own problem says more.
    if (!verdict || verdict.reason === 'ApplicationNotReady') return [];
    const isError = verdict.kind === 'stalled' || isLasting(verdict, metadata.namespace ?? '');
    const field = reasons.get(verdict.reason)?.field;
    const path: FieldPath = field ? ['spec', field] : [];
    return problemAt(entry, path, verdict.message, isError ? 'error' : 'warning');
  });
}

export const hasErrors = (problems: Problem[]): boolean => problems.some(({ severity }) => severity === 'error');
