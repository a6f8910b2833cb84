/** How long each model on the backup schedule has gone without a good backup. */
import { savedAt } from '../../api/backup-record.ts';
import type { ConfigMap } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import type { Sample } from './metrics.ts';

/**
 * In seconds; for a model that has never had one, since its Model was made. `named` are the models that the schedule is
 * limited to. One that does not exist is infinitely late, as its name may be a slip.
 */
export function backupAges(models: Model[], named: string[], record: ConfigMap | undefined, now: number): Sample[] {
  const ages = models.flatMap(({ metadata: { name, creationTimestamp = '' }, status }): Sample[] => {
    if (named.length > 0 ? !named.includes(name) : !status?.uuid) return [];
    const since = savedAt(record, name, status?.uuid ?? '') ?? Date.parse(creationTimestamp);
    return [[{ model: name }, Math.max(0, now - since) / 1000]];
  });
  const absent = named.filter((name) => !models.some(({ metadata }) => metadata.name === name));
  return [...ages, ...absent.map((model): Sample => [{ model }, Infinity])];
}
