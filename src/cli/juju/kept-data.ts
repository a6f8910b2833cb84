/** Decides what `destroy-model` must leave alone. */
import type { Application } from '../../api/application.ts';
import type { StorageDecision } from '../../api/fields.ts';
import type { Model } from '../../api/model.ts';
import { keptApplications } from './annotations.ts';
import { commaList } from './flags.ts';

/** The applications whose data stays, even under `--destroy-storage`. */
export type Kept = string[] | 'all';

/**
 * Those whose own spec says Release, and those that an earlier run recorded, which may be gone by now. If something
 * else began the removal there is no record, so any released volume may be one that was meant to stay.
 */
export function keptIn({ metadata }: Model, apps: Application[]): Kept {
  const recorded = metadata.deletionTimestamp ? metadata.annotations?.[keptApplications] : '';
  if (recorded === undefined) return 'all';
  const releasing = apps.filter(({ spec }) => spec.removal?.storage === 'Release').map((app) => app.metadata.name);
  return [...new Set([...commaList(recorded), ...releasing])].sort();
}

/** The Model's annotations from which `keptIn` gives the same answer again. */
export const recordOf = (kept: Kept): Record<string, string> | undefined =>
  kept === 'all' ? undefined : { [keptApplications]: kept.join(',') };

/**
 * Short of Destroy, the operator leaves what a charm made that may hold data, and that would go with the namespace. The
 * Model's own decision does not cover claims that others made there.
 */
export function mayDeleteNamespace(
  model: Model,
  flag: StorageDecision | undefined,
  kept: Kept,
  claims: number,
): boolean {
  if (kept === 'all' || kept.length > 0) return false;
  return flag ? flag === 'Destroy' : model.spec.removal?.storage === 'Destroy' && claims === 0;
}
