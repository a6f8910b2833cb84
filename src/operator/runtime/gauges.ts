/**
 * The metrics that are read from the operator's state at each scrape. A standby reports no objects, so that sums over
 * replicas are right.
 */
import { verdictOf } from '../../api/verdict.ts';
import { type Operator, serves } from '../context.ts';
import { objectKey } from '../controllers/handlers.ts';
import { backupAges } from './backup-ages.ts';
import type { Sample } from './metrics.ts';
import { addTenantMetrics, longestRunning } from './tenant-metrics.ts';

export function addGauges(op: Operator, isActive: () => boolean): void {
  const { metrics, cluster, queues } = op;
  const served = <T extends { metadata: { namespace?: string } }>(objects: T[]) =>
    isActive() ? objects.filter(({ metadata }) => serves(op, metadata.namespace ?? '')) : [];
  metrics.gauge('hookline_active', 'Whether this replica holds the lease and has started.', [], () => [
    [{}, Number(isActive())],
  ]);
  metrics.gauge('hookline_queue_depth', 'Keys that are due and not yet running.', ['queue'], () =>
    Object.entries(queues).map(([queue, { depth }]) => [{ queue }, isActive() ? depth : 0]),
  );
  metrics.gauge('hookline_units', 'Units by their workload and agent states.', ['workload', 'agent'], () => [
    // The series that a user's alerts may use must exist even when they are zero.
    ...['error', 'lost'].map((agent): Sample => [{ workload: 'unknown', agent }, 0]),
    ...served(cluster.units.list()).map(
      ({ status }): Sample => [
        { workload: status?.workload?.state ?? 'unknown', agent: status?.agent?.state ?? 'allocating' },
        1,
      ],
    ),
  ]);
  metrics.gauge('hookline_longest_running_seconds', 'The age of the oldest job that still runs.', ['kind'], () =>
    longestRunning(served(cluster.units.list()), op.now()).map(([kind, seconds]) => [{ kind }, seconds]),
  );
  metrics.gauge('hookline_applications', 'Applications by their verdict.', ['state'], () => [
    ...['ready', 'waiting', 'stalled'].map((state): Sample => [{ state }, 0]),
    ...served(cluster.applications.list()).map((object): Sample => [{ state: verdictOf(object).kind }, 1]),
  ]);
  metrics.gauge('hookline_watches_broken', 'Watches that are being re-established.', [], () => [
    [{}, Object.values(cluster).filter(({ started, healthy }) => started && !healthy).length],
  ]);

  const tenants = () => ({
    models: cluster.models.list().filter(({ metadata }) => isActive() && serves(op, metadata.name)),
    applications: cluster.applications.list(),
    relations: cluster.relations.list(),
    units: served(cluster.units.list()),
    now: op.now(),
  });
  addTenantMetrics(metrics, tenants, op.settings.namedApplications);
  metrics.gauge('hookline_backup_age_seconds', "The time since a model's last good backup.", ['model'], () =>
    isActive() && op.backupRecord
      ? backupAges(tenants().models, op.settings.backup?.models ?? [], op.backupRecord.list()[0], op.now())
      : [],
  );
  cluster.applications.onChange((now, before) => {
    if (before && !now) metrics.forget(objectKey(before));
  });
}
