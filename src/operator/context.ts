import type { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Application } from '../api/application.ts';
import type { Model } from '../api/model.ts';
import { annotations, labels } from '../api/names.ts';
import type { Verdict } from '../api/verdict.ts';
import type { CharmCache } from '../charm/sources/cache.ts';
import type { Kube } from '../kube/client.ts';
import type { Recorder } from '../kube/events.ts';
import type { WorkQueue } from '../kube/queue.ts';
import type { Books } from '../lifecycle/books.ts';
import type { ImageSettings } from '../workload/images.ts';
import type { Agents } from './agents/presence.ts';
import type { Background } from './background.ts';
import type { Cluster } from './cluster.ts';
import type { Metrics } from './metrics.ts';
import type { Settings } from './settings.ts';
import type { LedgerStore } from './state/ledger-store.ts';
import type { ValueStore } from './state/value-store.ts';
import type { StatusWriter } from './status-writer.ts';

export type QueueName = 'models' | 'relationPlans' | 'applications' | 'relations' | 'units' | 'actions' | 'sweeps';

/** All that the reconcilers and the agents' server work with. */
export interface Operator {
  settings: Settings;
  images: ImageSettings;
  log: Logger;
  kube: Kube;
  kubernetesVersion: string;
  cluster: Cluster;
  books: Books;
  ledgers: LedgerStore;
  values: ValueStore;
  charms: CharmCache;
  downloads: Background;
  agents: Agents;
  queues: Record<QueueName, WorkQueue>;
  events: Recorder;
  statuses: StatusWriter;
  metrics: Metrics;
  /** What agents must trust. */
  caBundle(): string;
  /** The names of volumes that were lately seen to go under the reclaim policy `Delete`, and so on purpose. */
  destroyedVolumes: LRUCache<string, true>;
  /** By model and Relation name: why the last plan could not relate it. */
  unmet: Map<string, Map<string, Verdict>>;
}

/** When a reconciler wants to run again, if nothing changes before then. */
export type RecheckAt = number | undefined;

/** A namespace with no Model is the default operator's to report on. */
export const serves = (op: Operator, namespace: string): boolean =>
  (op.cluster.models.get({ name: namespace })?.metadata.labels?.[labels.operator] ??
    (op.books.model(namespace) ? op.settings.name : '')) === op.settings.name;

/** In an incident, `True` or `yes` must not be passed over in silence. */
export const isPaused = (object: Model | Application | undefined): boolean =>
  object?.spec.paused === true ||
  (object?.metadata.annotations?.[annotations.paused] ?? 'false').toLowerCase() !== 'false';

export const isTerminating = (op: Operator, namespace: string): boolean =>
  op.cluster.namespaces.get({ name: namespace })?.metadata.deletionTimestamp !== undefined;
