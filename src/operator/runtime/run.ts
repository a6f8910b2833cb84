/** The life of one replica: stand by, take the Lease, work, and shut down. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { backupRecordName } from '../../api/backup-record.ts';
import { leaseName } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { CharmCache } from '../../charm/sources/cache.ts';
import { Cache } from '../../kube/cache.ts';
import { connect } from '../../kube/connect.ts';
import { Recorder } from '../../kube/events.ts';
import { Elector, leaseTimeoutMs } from '../../kube/lease.ts';
import { Semaphore } from '../../kube/mutex.ts';
import { configMaps, mutatingWebhooks } from '../../kube/resources.ts';
import { newBytecodeIndex } from '../agent-api/bytecode.ts';
import { CopyRequests } from '../agent-api/copies.ts';
import { CpuQuota } from '../agent-api/cpu-quota.ts';
import { admissionPath } from '../agent-api/http/admission.ts';
import { AgentServer } from '../agent-api/http/agent-server.ts';
import { expiryOf, servingPair, storedAuthority } from '../agent-api/http/certificates.ts';
import { Routes } from '../agent-api/http/routes.ts';
import { replicaToken } from '../agent-api/http/standby-copies.ts';
import { untilAgentsAreBack } from '../agent-api/reconnection.ts';
import { AgentSessions } from '../agent-api/sessions.ts';
import { watchSilence } from '../agent-api/silence.ts';
import { isTerminating, type Operator } from '../context.ts';
import { webhookKey } from '../controllers/webhook/reconcile.ts';
import { keyOf, watchCluster } from '../state/cluster.ts';
import { LedgerStore } from '../state/ledger-store.ts';
import { TriedSpecs } from '../state/tried-specs.ts';
import { ValueStore } from '../state/value-store.ts';
import { StatusWriter } from '../status/writer.ts';
import { Background } from './background.ts';
import { addGauges } from './gauges.ts';
import { serveHealth } from './health-server.ts';
import { Metrics } from './metrics.ts';
import { createQueues, setUpWatches, startResync } from './queues.ts';
import { checkRbac, keepCheckingRbac } from './rbac-check.ts';
import { architecture, imageSettings, type Settings } from './settings.ts';
import { fillCaches, standBy } from './standby.ts';

export interface Replica {
  name: string;
  ip: string;
  /** Aborts on the first signal. */
  stopping: AbortSignal;
  /** Another replica may be active by now, so this one must stop at once. */
  onLeaseLost(): void;
}

const dayMs = 24 * 3_600_000;

/** Retries a read until the API server answers. Exiting instead would only add the kubelet's back-off. */
async function patiently<T>(log: Logger, signal: AbortSignal, read: () => Promise<T>): Promise<T> {
  for (let waitMs = 100; ; waitMs = Math.min(2 * waitMs, 5000)) {
    try {
      return await read();
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'cannot go on yet');
      await sleep(waitMs, undefined, { signal });
    }
  }
}

export async function runOperator(settings: Settings, replica: Replica, log: Logger): Promise<void> {
  const { stopping } = replica;
  const { stateNamespace: namespace, sources, listen } = settings;
  const metrics = new Metrics();
  let isReady = false;
  const becomeReady = () => {
    isReady = true;
  };
  await serveHealth(settings, metrics, () => isReady && !stopping.aborted);
  const server = new AgentServer();
  const address = `${isIPv6(replica.ip) ? `[${replica.ip}]` : replica.ip}:${await server.listen(settings.agentPort, listen)}`;

  const kube = await connect({
    userAgent: 'hookline-operator',
    leaseTimeoutMs,
    onRequest: (verb, resource, code) => metrics.apiCalled(verb, resource, code),
  });
  const epoch = randomUUID();
  const elector = new Elector(kube, {
    log,
    namespace,
    name: leaseName,
    identity: `${replica.name}_${epoch}`,
    address,
    durationMs: settings.leaseSeconds * 1000,
    onLost: replica.onLeaseLost,
  });
  elector.onHolderChange((holder) => server.forwardTo(holder === address ? undefined : holder));
  kube.guardWrites(() => {
    if (!elector.held) throw new Error('cannot write: this operator is not the active one');
  });

  let caBundle = '';
  const events = new Recorder(kube, log, (name) => isTerminating(op, name));
  const ledgerStore = new LedgerStore(kube, log, { namespace, epoch, confirmLease: () => elector.confirm() });
  const op: Operator = {
    settings,
    images: imageSettings(settings),
    log,
    kube,
    kubernetesVersion: await patiently(log, stopping, () => kube.version()),
    ledgersAreOpen: false,
    cluster: watchCluster(kube, log, ledgerStore.ledgers),
    ledgers: ledgerStore.ledgers,
    ledgerStore,
    values: new ValueStore(kube, log, namespace),
    charms: new CharmCache({
      ...sources,
      ...settings,
      dir: settings.cacheDir,
      architecture,
      policy: sources,
      mirrors: settings.registryMirrors,
    }),
    copies: new CopyRequests(() => op.now()),
    bytecode: newBytecodeIndex(),
    downloads: new Background(() => op.now()),
    agents: new AgentSessions(new CpuQuota(settings.podShareMs), () => op.now()),
    queues: createQueues(() => op, log, metrics),
    events,
    statuses: new StatusWriter(kube, events, namespace, () => op.now()),
    metrics,
    caBundle: () => caBundle,
    webhook: {
      configuration: settings.webhook ? new Cache(kube, mutatingWebhooks, { log, name: settings.webhook }) : undefined,
      path: '',
      lock: new Semaphore(1),
    },
    backupRecord: settings.backup && new Cache(kube, configMaps, { log, namespace, name: backupRecordName }),
    destroyedVolumes: new LRUCache({ max: 1000 }),
    unmet: new Map(),
    triedSpecs: new TriedSpecs(),
    now: Date.now,
  };
  setUpWatches(op);
  let hasStarted = false;
  addGauges(op, () => elector.held && hasStarted);
  metrics.startCounting(Object.keys(op.queues));

  const certificateMs = settings.certificateSeconds * 1000;
  const certify = async () => {
    const authority = await patiently(log, stopping, () => storedAuthority(kube, namespace));
    const pair = await servingPair(authority, new URL(settings.url).hostname, certificateMs, op.now());
    metrics.certified(expiryOf(pair));
    if (caBundle !== authority.cert) {
      caBundle = authority.cert;
      op.webhook.path = admissionPath(authority);
      op.replicaToken = replicaToken(authority);
      op.queues.webhook.add(webhookKey);
      // Pods read the CA from their application's anchor ConfigMap, which must be updated.
      for (const { metadata } of op.cluster.applications.list())
        op.queues.applications.add(keyOf(metadata.namespace, metadata.name));
    }
    return pair;
  };
  const work = async () => {
    // Not waited for: charms run without it.
    op.webhook.configuration?.start().catch(() => {});
    op.backupRecord?.start().catch(() => {});
    await standBy(op, elector, stopping, becomeReady);
    // Ledgers and values are listed only now, so that the lists hold all that the last active replica wrote.
    const [pair] = await Promise.all([certify(), fillCaches(op, stopping), ledgerStore.start(), op.values.start()]);
    stopping.throwIfAborted();
    op.agents.startListening();
    server.serve(new Routes(op, () => elector.held), pair);
    becomeReady();
    log.info('answering agents');
    await untilAgentsAreBack(op, stopping);
    // Units are listed only now, since theirs is the longest list and most hooks do not need it.
    await op.cluster.units.start();
    await patiently(log, stopping, () => checkRbac(op));
    keepCheckingRbac(op, stopping);
    for (const queue of Object.values(op.queues)) queue.start();
    startResync(op, stopping);
    watchSilence(op, stopping);
    hasStarted = true;
    await patiently(log, stopping, () => elector.announceStarted());
    log.info({ kubernetes: op.kubernetesVersion }, 'serving');
    for (;;) {
      await sleep(Math.min(certificateMs / 30, dayMs), undefined, { signal: stopping });
      op.kubernetesVersion = await patiently(log, stopping, () => kube.version());
      server.renew(await certify());
    }
  };
  const stopped = stopping.aborted ? Promise.resolve() : once(stopping, 'abort');
  await Promise.race([work(), stopped]).catch((error: unknown) => {
    if (!stopping.aborted) throw error;
  });

  log.info('winding down');
  await Promise.all([server.close(), ...Object.values(op.queues).map((queue) => queue.drain())]);
  await events.flush();
  await elector.release();
}
