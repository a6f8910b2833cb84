/**
 * The metrics that are read from the operator's state at each scrape. A standby reports no objects, so that sums over
 * replicas are right.
 */
import { verdictOf } from '../../api/verdict.ts';
import type { Elector } from '../../kube/lease.ts';
import { isHookName } from '../../lifecycle/status/activity.ts';
import { type Operator, serves } from '../context.ts';
import type { Sample } from './metrics.ts';

export function addGauges(op: Operator, elector: Elector): void {
  const { metrics, cluster, queues } = op;
  const served = <T extends { metadata: { namespace?: string } }>(objects: T[]) =>
    elector.held ? objects.filter(({ metadata }) => serves(op, metadata.namespace ?? '')) : [];
  metrics.gauge('hookline_active', 'Whether this replica holds the lease.', [], () => [[{}, Number(elector.held)]]);
  metrics.gauge('hookline_queue_depth', 'Keys that are due and not yet running.', ['queue'], () =>
    Object.entries(queues).map(([queue, { depth }]) => [{ queue }, elector.held ? depth : 0]),
  );
  metrics.gauge('hookline_units', 'Units by their workload and agent states.', ['workload', 'agent'], () => [
    // The series that alerts use must exist even when they are zero.
    ...['error', 'lost'].map((agent): Sample => [{ workload: 'unknown', agent }, 0]),
    ...served(cluster.units.list()).map(
      ({ status }): Sample => [
        { workload: status?.workload?.state ?? 'unknown', agent: status?.agent?.state ?? 'allocating' },
        1,
      ],
    ),
  ]);
  metrics.gauge('hookline_longest_running_seconds', 'The age of the oldest job that still runs.', ['kind'], () => {
    const oldest = { hook: 0, request: 0 };
    for (const { status } of served(cluster.units.list())) {
      if (!status?.running) continue;
      const kind = isHookName(status.running.hook) ? 'hook' : 'request';
      oldest[kind] = Math.max(oldest[kind], (op.now() - Date.parse(status.running.startedAt)) / 1000);
    }
    return Object.entries(oldest).map(([kind, seconds]) => [{ kind }, seconds]);
  });
  metrics.gauge('hookline_applications', 'Applications by their verdict.', ['state'], () => [
    ...['ready', 'waiting', 'stalled'].map((state): Sample => [{ state }, 0]),
    ...served(cluster.applications.list()).map((object): Sample => [{ state: verdictOf(object).kind }, 1]),
  ]);
  metrics.gauge('hookline_watches_broken', 'Watches that are being re-established.', [], () => [
    [{}, Object.values(cluster).filter(({ started, healthy }) => started && !healthy).length],
  ]);
}
