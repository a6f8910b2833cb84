/** Gathers what is true for one unit from the caches, for the scheduler and for status alike. */

import type { Pod } from '../../api/kubernetes.ts';
import { annotations, podName } from '../../api/names.ts';
import { isPaused } from '../../api/paused.ts';
import { durationMs } from '../../api/quantities.ts';
import type { Charm } from '../../charm/charm.ts';
import { factsFor, type UnitSurroundings } from '../../lifecycle/hooks/facts.ts';
import type { UnitContext } from '../../lifecycle/hooks/job.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Revision,
  revisionOf,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { isRecordOf } from '../../lifecycle/relations/plan.ts';
import { type RemovalPolicy, removalPolicy } from '../../lifecycle/removal/policy.ts';
import { claimName } from '../../workload/objects/names.ts';
import { isRetained } from '../../workload/volumes/ownership.ts';
import { isRecorded, recordOf } from '../../workload/volumes/records.ts';
import type { AgentSession } from '../agent-api/sessions.ts';
import { isTerminating, type View } from '../context.ts';
import { applicationsOf, keyOf } from './cluster.ts';

export interface LiveUnitContext extends UnitContext {
  pod: Pod | undefined;
  session: AgentSession | undefined;
  revision: Revision;
}

export const podOf = (view: View, app: ApplicationLedger, unit: number): Pod | undefined =>
  view.cluster.pods.get({ namespace: app.model, name: podName(app.name, unit) });

export function policyFor(view: View, { model, name }: Pick<ApplicationLedger, 'model' | 'name'>): RemovalPolicy {
  const object = view.cluster.applications.get({ namespace: model, name });
  return removalPolicy(object?.spec.removal, view.cluster.models.get({ name: model })?.spec.removal);
}

function whyPaused(view: View, app: ApplicationLedger, address: string): string | undefined {
  const model = view.cluster.models.get({ name: app.model });
  const object = view.cluster.applications.get({ namespace: app.model, name: app.name });
  if (isPaused(model) || isPaused(object)) return 'paused';
  if (isTerminating(view, app.model)) return 'its namespace is being deleted';
  if (app.removal) return undefined;
  if (!model || !object) return 'waiting for its Model and its Application';
  if (app.restored) return 'its ledger was restored, and waits for its spec to be accepted';
  return address ? undefined : 'waiting for its Service';
}

/**
 * Why a pod's first hook must wait: for `waitFor`, or until each store is on its recorded volume, and that is set to
 * Retain.
 */
function whyHeld(view: View, app: ApplicationLedger, { number }: UnitLedger, charm: Charm): string | undefined {
  if (!app.cleared) return 'its first hook is held by spec.waitFor';
  for (const store of Object.keys(charm.storage)) {
    const record = recordOf(app, { store, unit: number });
    const claim = view.cluster.claims.get({ namespace: app.model, name: claimName(app, store, number) });
    const volume = view.cluster.volumes.get({ name: claim?.spec?.volumeName ?? '' });
    if (record && !(volume && isRecorded(app, record, volume)))
      return `waiting for volume ${record.name}, which has the data of store ${store}; see its Application's status`;
    if (!record || !volume || !isRetained(volume))
      return `waiting for the volume of store ${store} to be set to Retain`;
  }
  return undefined;
}

/** The applications whose relation to this one is about to be recorded. A new unit waits for those after `install`. */
export function loadingFor(view: View, app: ApplicationLedger): string[] {
  const key = keyOf(app.model, app.name);
  const links = view.ledgers.links(applicationKey(app));
  const endpoints = Object.entries(acceptedRevision(app).charm.endpoints);
  const lacksPeers = endpoints.some(
    ([name, { role }]) => role === 'peers' && !links.some(({ endpoint }) => endpoint === name),
  );
  const pending = view.cluster.relations.by('application', key).filter((relation) => {
    const { namespace, name, deletionTimestamp } = relation.metadata;
    if (namespace !== app.model || deletionTimestamp || links.some(({ record }) => isRecordOf(record, relation)))
      return false;
    // A Relation that the planner has not seen yet may be recorded at any moment.
    return view.unmet.get(namespace)?.get(name)?.awaitsCharm ?? true;
  });
  const others = pending.map((relation) => applicationsOf(relation).find((other) => other !== key) ?? key);
  return [...(lacksPeers && !app.removal ? [key] : []), ...others].map((other) => other.replace(`${app.model}/`, ''));
}

export function unitContextOf(
  view: View,
  app: ApplicationLedger,
  unit: UnitLedger,
  pod = podOf(view, app, unit.number),
): LiveUnitContext {
  const session = view.agents.get(unit.application, unit.number, pod?.metadata.uid);
  const revision = revisionOf(app, pod);
  const model = view.cluster.models.get({ name: app.model });
  const address = view.cluster.services.get({ namespace: app.model, name: app.name })?.spec?.clusterIP ?? '';
  const object = view.cluster.units.get({ namespace: app.model, name: podName(app.name, unit.number) });
  const interval = durationMs(model?.spec.updateStatusInterval ?? '5m');
  const surroundings: UnitSurroundings = {
    now: view.now(),
    pod: pod?.metadata.uid ?? '',
    // Until the agent reports its boot id, assume that it has not restarted since it ran `start`.
    boot: session?.report?.boot ?? unit.told.startedBoot ?? '',
    charm: revision.charm,
    keptConfig: revision.keptConfig,
    edits: revision.edits?.digest,
    address,
    removal: policyFor(view, app),
    retryHooks: model?.spec.retryHooks ?? true,
    firstRetryMs: view.settings.hookRetrySeconds * 1000,
    paused: whyPaused(view, app, address),
    held: unit.told.pod === pod?.metadata.uid ? undefined : whyHeld(view, app, unit, revision.charm),
    loading: unit.told.leaderSettings ? [] : loadingFor(view, app),
    resolving: !view.cluster.units.listed || object?.metadata.annotations?.[annotations.resolve] !== undefined,
    terminating: session?.report?.terminating,
    workloadEvent: session?.report?.workloadEvent,
    execWaiting: session?.report?.execWaiting,
    updateStatusAt: session && session.tick.from + Math.round(session.tick.share * interval),
  };
  return {
    ledgers: view.ledgers,
    app,
    unit,
    facts: factsFor(view.ledgers, app, unit, surroundings),
    pod,
    session,
    revision,
  };
}
