import type { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { ConfigMap, WebhookConfiguration } from '../api/kubernetes.ts';
import { labels } from '../api/names.ts';
import type { CharmCache } from '../charm/sources/cache.ts';
import type { Cache, CacheReader } from '../kube/cache.ts';
import type { Kube } from '../kube/client.ts';
import type { Recorder } from '../kube/events.ts';
import type { Semaphore } from '../kube/mutex.ts';
import type { WorkQueue } from '../kube/queue.ts';
import type { Ledgers } from '../lifecycle/ledger/ledger-index.ts';
import type { Unmet } from '../lifecycle/relations/plan.ts';
import type { ImageSettings } from '../workload/objects/images.ts';
import type { BytecodeIndex } from './agent-api/bytecode.ts';
import type { CopyRequests } from './agent-api/copies.ts';
import type { AgentSessions } from './agent-api/sessions.ts';
import type { Background } from './runtime/background.ts';
import type { Metrics } from './runtime/metrics.ts';
import type { Settings } from './runtime/settings.ts';
import type { Cluster } from './state/cluster.ts';
import type { LedgerStore } from './state/ledger-store.ts';
import type { TriedSpecs } from './state/tried-specs.ts';
import type { ValueStore } from './state/value-store.ts';
import type { StatusWriter } from './status/writer.ts';

export type QueueName =
  'models' | 'relationPlans' | 'applications' | 'relations' | 'units' | 'actions' | 'sweeps' | 'webhook';

type Readable<C> = C extends Cache<infer T> ? CacheReader<T> : never;

/** What the operator knows, and a clock. A function that takes this can write nothing and send no request. */
export interface View {
  readonly settings: Settings;
  readonly images: ImageSettings;
  readonly kubernetesVersion: string;
  /** Any charm could read the ledgers, and no administrator has accepted that. */
  readonly ledgersAreOpen: boolean;
  readonly cluster: { readonly [Kind in keyof Cluster]: Readable<Cluster[Kind]> };
  readonly ledgers: Ledgers;
  readonly ledgerStore: Pick<LedgerStore, 'problemOf' | 'problemWith' | 'unreadableApplications' | 'createdAt'>;
  readonly values: Pick<ValueStore, 'has' | 'firstLost' | 'ownersIn'>;
  readonly agents: Pick<AgentSessions, 'get' | 'leaderSilentMs' | 'listeningSince'>;
  /** By model and Relation name: why the last plan could not relate it. */
  readonly unmet: ReadonlyMap<string, ReadonlyMap<string, Unmet>>;
  readonly triedSpecs: Pick<TriedSpecs, 'has'>;
  now(): number;
}

/** A view that can also act. To write an application's ledgers, it must open a `Transaction`. */
export interface Operator extends View {
  log: Logger;
  kube: Kube;
  kubernetesVersion: string;
  ledgersAreOpen: boolean;
  cluster: Cluster;
  ledgerStore: LedgerStore;
  values: ValueStore;
  charms: CharmCache;
  copies: CopyRequests;
  bytecode: BytecodeIndex;
  downloads: Background;
  agents: AgentSessions;
  queues: Record<QueueName, WorkQueue>;
  events: Recorder;
  statuses: StatusWriter;
  metrics: Metrics;
  /** The CA certificate that agents must trust. */
  caBundle(): string;
  /** What a standby shows, to be given copies. It is known once this replica is the active one. */
  replicaToken?: string;
  /** The webhooks that answer Inspections, and that label what charms create. */
  webhook: { configuration?: Cache<WebhookConfiguration>; path: string; lock: Semaphore };
  /** Follows the record of the chart's backup jobs, if there is a schedule. */
  backupRecord?: Cache<ConfigMap>;
  /** The names of volumes that were lately seen to go under the reclaim policy `Delete`, and so on purpose. */
  destroyedVolumes: LRUCache<string, true>;
  unmet: Map<string, Map<string, Unmet>>;
  triedSpecs: TriedSpecs;
}

/** When a reconciler wants to run again, if nothing changes before then. */
export type RecheckAt = number | undefined;

/** A namespace with no Model is the default operator's to report on. */
export const serves = (view: View, namespace: string): boolean =>
  (view.cluster.models.get({ name: namespace })?.metadata.labels?.[labels.operator] ??
    (view.ledgers.model(namespace) ? view.settings.name : '')) === view.settings.name;

export const isTerminating = (view: View, namespace: string): boolean =>
  view.cluster.namespaces.get({ name: namespace })?.metadata.deletionTimestamp !== undefined;
