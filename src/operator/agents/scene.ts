/** Gathers what is true for one unit from the caches, for the scheduler and for status alike. */

import type { Pod } from '../../api/kubernetes.ts';
import { annotations, podName } from '../../api/names.ts';
import { durationMs } from '../../api/quantities.ts';
import type { Charm } from '../../charm/charm.ts';
import { type Circumstances, factsFor } from '../../lifecycle/facts.ts';
import type { Scene } from '../../lifecycle/job.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Revision,
  type UnitLedger,
} from '../../lifecycle/ledger.ts';
import { type RemovalPolicy, removalPolicy } from '../../lifecycle/policy.ts';
import { own } from '../../lifecycle/records.ts';
import { isRecordOf } from '../../lifecycle/relation-plan.ts';
import { loadingReason } from '../../lifecycle/relation-request.ts';
import { claimName } from '../../workload/marks.ts';
import { isRecorded, recordOf } from '../../workload/volume-records.ts';
import { isRetained } from '../../workload/volumes.ts';
import { applicationsOf, keyOf } from '../cluster.ts';
import { isPaused, isTerminating, type Operator } from '../context.ts';
import type { Presence } from './presence.ts';

export interface UnitScene extends Scene {
  pod: Pod | undefined;
  presence: Presence | undefined;
  revision: Revision;
}

export const podOf = (op: Operator, app: ApplicationLedger, unit: number): Pod | undefined =>
  op.cluster.pods.get({ namespace: app.model, name: podName(app.name, unit) });

/** An old pod never runs the new charm. */
export const revisionOf = (app: ApplicationLedger, pod: Pod | undefined): Revision =>
  own(app.revisions, pod?.metadata.annotations?.[annotations.revision] ?? '') ?? acceptedRevision(app);

export function policyFor(op: Operator, { model, name }: Pick<ApplicationLedger, 'model' | 'name'>): RemovalPolicy {
  const object = op.cluster.applications.get({ namespace: model, name });
  return removalPolicy(object?.spec.removal, op.cluster.models.get({ name: model })?.spec.removal);
}

function whyPaused(op: Operator, app: ApplicationLedger, address: string): string | undefined {
  const model = op.cluster.models.get({ name: app.model });
  const object = op.cluster.applications.get({ namespace: app.model, name: app.name });
  if (isPaused(model) || isPaused(object)) return 'paused';
  if (isTerminating(op, app.model)) return 'its namespace is being deleted';
  if (app.removal) return undefined;
  if (!model || !object) return 'waiting for its Model and its Application';
  if (app.restored) return 'its ledger was restored, and waits for its spec to be accepted';
  return address ? undefined : 'waiting for its Service';
}

/** No charm may write to a volume before it is retained and recorded, or start on any other than the recorded one. */
function whyHeld(op: Operator, app: ApplicationLedger, { number }: UnitLedger, charm: Charm): string | undefined {
  if (!app.cleared) return 'its first hook is held by spec.waitFor';
  for (const store of Object.keys(charm.storage)) {
    const record = recordOf(app, { store, unit: number });
    const claim = op.cluster.claims.get({ namespace: app.model, name: claimName(app, store, number) });
    const volume = op.cluster.volumes.get({ name: claim?.spec?.volumeName ?? '' });
    if (record && !(volume && isRecorded(app, record, volume)))
      return `waiting for volume ${record.name}, which has the data of store ${store}; see its Application's status`;
    if (!record || !volume || !isRetained(volume))
      return `waiting for the volume of store ${store} to be set to Retain`;
  }
  return undefined;
}

/** The other ends of relations that are about to be recorded. */
export function loadingFor(op: Operator, app: ApplicationLedger): string[] {
  const key = keyOf(app.model, app.name);
  const links = op.books.links(applicationKey(app));
  const endpoints = Object.entries(acceptedRevision(app).charm.endpoints);
  const lacksPeers = endpoints.some(
    ([name, { role }]) => role === 'peers' && !links.some(({ endpoint }) => endpoint === name),
  );
  const pending = op.cluster.relations.by('application', key).filter((relation) => {
    const { namespace, name, deletionTimestamp } = relation.metadata;
    if (namespace !== app.model || deletionTimestamp || links.some(({ record }) => isRecordOf(record, relation)))
      return false;
    const reason = op.unmet.get(namespace)?.get(name)?.reason;
    return reason === undefined || reason === loadingReason;
  });
  const others = pending.map((relation) => applicationsOf(relation).find((other) => other !== key) ?? key);
  return [...(lacksPeers && !app.removal ? [key] : []), ...others].map((other) => other.replace(`${app.model}/`, ''));
}

export function sceneOf(
  op: Operator,
  app: ApplicationLedger,
  unit: UnitLedger,
  pod = podOf(op, app, unit.number),
): UnitScene {
  const presence = op.agents.get(unit.application, unit.number, pod?.metadata.uid);
  const revision = revisionOf(app, pod);
  const model = op.cluster.models.get({ name: app.model });
  const address = op.cluster.services.get({ namespace: app.model, name: app.name })?.spec?.clusterIP ?? '';
  const object = op.cluster.units.get({ namespace: app.model, name: podName(app.name, unit.number) });
  const interval = durationMs(model?.spec.updateStatusInterval ?? '5m');
  const circumstances: Circumstances = {
    now: Date.now(),
    pod: pod?.metadata.uid ?? '',
    // Until the agent says otherwise, it is the one that last ran `start`.
    boot: presence?.report?.boot ?? unit.told.startedBoot ?? '',
    charm: revision.charm,
    keptConfig: revision.keptConfig,
    address,
    removal: policyFor(op, app),
    retryHooks: model?.spec.retryHooks ?? true,
    paused: whyPaused(op, app, address),
    held: unit.told.pod === pod?.metadata.uid ? undefined : whyHeld(op, app, unit, revision.charm),
    loading: unit.told.leaderSettings ? [] : loadingFor(op, app),
    resolving: !op.cluster.units.listed || object?.metadata.annotations?.[annotations.resolve] !== undefined,
    terminating: presence?.report?.terminating,
    workloadEvent: presence?.report?.workloadEvent,
    execWaiting: presence?.report?.execWaiting,
    updateStatusAt: presence && presence.tick.from + Math.round(presence.tick.share * interval),
  };
  return { books: op.books, app, unit, facts: factsFor(op.books, app, unit, circumstances), pod, presence, revision };
}
