/** What stands in the way of an object, placed in the file that it came from. */
import { reasons } from '../../api/reasons.ts';
import { type Entry, type FieldPath, type Problem, problemAt } from '../manifests/manifests.ts';
import type { Obstacles } from './admission.ts';
import { keyFor } from './world.ts';

/** `isComplete` says whether all of a model is at hand, so that an Application which is missing will not turn up. */
export function obstacleProblems(
  entries: Entry[],
  obstacles: Obstacles,
  isComplete: (model: string) => boolean,
): Problem[] {
  const verdicts = new Map([...obstacles].map(([{ kind, metadata }, verdict]) => [keyFor(kind, metadata), verdict]));
  return entries.flatMap((entry) => {
    const { kind, metadata } = entry.object;
    const verdict = verdicts.get(keyFor(kind, metadata));
    // That application has a problem of its own, which says more.
    if (!verdict || verdict.reason === 'ApplicationNotReady') return [];
    const isLasting = verdict.reason === 'ApplicationNotFound' && isComplete(metadata.namespace ?? '');
    const field = reasons.get(verdict.reason)?.field;
    const path: FieldPath = field ? ['spec', field] : [];
    return problemAt(entry, path, verdict.message, verdict.kind === 'stalled' || isLasting ? 'error' : 'warning');
  });
}

export function failOnErrors(problems: Problem[]): void {
  if (problems.some(({ severity }) => severity === 'error')) process.exitCode = 1;
}
