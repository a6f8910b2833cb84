/** What `juju status --format json` prints. No I/O. */

import { matchesGlob } from 'node:path/posix';
import type { Application } from '../../../api/application.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import { podName, unitName } from '../../../api/names.ts';
import { keepOnly, mapValues, unlessEmpty } from '../../../api/records.ts';
import { jujuVersion } from '../../../charm/version.ts';
import { acceptedRevision, applicationKey, revisionOf } from '../../../lifecycle/ledger/ledger.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { byName } from '../../../views/names.ts';
import { cloud, controllerName } from '../names.ts';
import { isoTime, jujuTime } from '../output.ts';
import { applicationState, faultState, leads, membersOf } from './application-state.ts';
import { bindingsOf, charmFields } from './charm.ts';
import { offerReports, remoteName, saasReports } from './remote.ts';
import type { Snapshot } from './snapshot.ts';
import { slotsIn, storageReport } from './storage.ts';
import { type Member, podOf, type State, type UnitState, unitState } from './unit-state.ts';

export interface ReportOptions {
  /** Globs for the names of applications and units. None means all. */
  patterns?: string[];
  utc?: boolean;
}

type Show = (state: State) => { current: string; message?: string; since: string };

export const lifeOf = ({ metadata }: KubeObject): 'alive' | 'dying' => (metadata.deletionTimestamp ? 'dying' : 'alive');

export const portsOf = ({ unit }: Member): string[] | undefined => unlessEmpty(Object.keys(unit.ports).sort());

function unitReport(snapshot: Snapshot, member: Member & UnitState, show: Show) {
  const { object, app, unit, workload, agent } = member;
  const pod = podOf(snapshot, member);
  const running = revisionOf(app, pod);
  return {
    'workload-status': show(workload),
    'juju-status': { ...show(agent), version: jujuVersion, life: app.roster[unit.number]?.dying && 'dying' },
    leader: leads(member) || undefined,
    'upgrading-from': running === acceptedRevision(app) ? undefined : charmFields(object, running).charm,
    'open-ports': portsOf(member),
    address: pod?.status?.podIP,
    'provider-id': pod && podName(app.name, unit.number),
  };
}

function relationsOf(snapshot: Snapshot, links: Link[]) {
  const byEndpoint = Object.groupBy(links, ({ endpoint }) => endpoint) as Record<string, Link[]>;
  const report = (link: Link) => ({
    'related-application': remoteName(snapshot, link),
    interface: link.record.interface,
    scope: 'global',
  });
  return unlessEmpty(mapValues(byEndpoint, (all) => all.map(report)));
}

function applicationReport(snapshot: Snapshot, object: Application, show: Show) {
  const { ledgers, name: model, now } = snapshot;
  const app = ledgers.named(model, object.metadata.name);
  const revision = app && acceptedRevision(app);
  const units = (app ? membersOf(snapshot, object, app) : []).map((one) => ({ ...one, ...unitState(snapshot, one) }));
  const unstarted = faultState(snapshot, object) ?? { current: 'waiting', message: 'loading its charm', since: now };
  const reports = units.map(
    (one) => [unitName(one.app.name, one.unit.number), unitReport(snapshot, one, show)] as const,
  );
  return {
    ...charmFields(object, revision),
    scale: object.spec.scale || undefined,
    'provider-id': snapshot.statefulSets.find(({ metadata }) => metadata.name === object.metadata.name)?.metadata.uid,
    address: object.status?.address,
    exposed: 'expose' in object.spec,
    life: object.metadata.deletionTimestamp && 'dying',
    'application-status': show(app ? applicationState(snapshot, object, app, units) : unstarted),
    relations: app && relationsOf(snapshot, ledgers.links(applicationKey(app))),
    units: unlessEmpty(Object.fromEntries(reports)),
    version: [...units.filter(leads), ...units].find(({ unit }) => unit.workloadVersion)?.unit.workloadVersion,
    'endpoint-bindings': revision && bindingsOf(revision),
  };
}

type ApplicationReport = ReturnType<typeof applicationReport>;

function matching(all: Record<string, ApplicationReport>, patterns: string[]): Record<string, ApplicationReport> {
  const fits = (name: string) => patterns.length === 0 || patterns.some((pattern) => matchesGlob(name, pattern));
  const narrowed = mapValues(all, (app, name) =>
    fits(name) ? app : { ...app, units: unlessEmpty(keepOnly(app.units ?? {}, (_, unit) => fits(unit))) },
  );
  return keepOnly(narrowed, ({ units }, name) => fits(name) || units !== undefined);
}

export const modelState = (model: KubeObject): State => ({
  current: model.metadata.deletionTimestamp ? 'destroying' : 'available',
  since: Date.parse(model.metadata.deletionTimestamp ?? model.metadata.creationTimestamp ?? '') || 0,
});

export function statusReport(snapshot: Snapshot, { patterns = [], utc }: ReportOptions = {}) {
  const time = utc ? isoTime : jujuTime;
  const show: Show = ({ current, message, since }) => ({ current, message: message || undefined, since: time(since) });
  const applications = snapshot.applications
    .toSorted(byName)
    .map((object) => [object.metadata.name, applicationReport(snapshot, object, show)] as const);
  const slots = slotsIn(snapshot);
  return {
    model: {
      name: snapshot.name,
      type: 'caas',
      controller: controllerName(),
      cloud,
      version: jujuVersion,
      'model-status': show(modelState(snapshot.model)),
      sla: 'unsupported',
    },
    machines: {},
    applications: matching(Object.fromEntries(applications), patterns),
    'application-endpoints': unlessEmpty(saasReports(snapshot)),
    offers: unlessEmpty(offerReports(snapshot)),
    storage: slots.length > 0 ? storageReport(slots) : {},
    controller: { timestamp: isoTime(snapshot.now).slice(11) },
  };
}

export type StatusReport = ReturnType<typeof statusReport>;
