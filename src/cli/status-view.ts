/** A model as `status` shows it, laid out for those who know Juju's. */
import type { Application } from '../api/application.ts';
import type { Model } from '../api/model.ts';
import type { Relation } from '../api/relation.ts';
import type { Unit } from '../api/unit.ts';
import { verdictOf } from '../api/verdict.ts';
import { byName, jujuName } from './session.ts';
import { type Cell, table } from './terminal.ts';

export interface ModelContents {
  name: string;
  /** Absent when it does not exist, or the reader may not see it. */
  model: Model | undefined;
  applications: Application[];
  units: Unit[];
  relations: Relation[];
}

function readiness(object: Application | Unit | Relation | Model) {
  const { kind, reason, message } = verdictOf(object);
  return { ready: kind === 'ready', stalled: kind === 'stalled', reason, message };
}

const applicationSummary = (app: Application) => ({
  name: app.metadata.name,
  ...readiness(app),
  workload: app.status?.workload,
  version: app.status?.version,
  scale: app.spec.scale,
  readyUnits: app.status?.readyUnits ?? 0,
  charm: app.status?.charm,
  leader: app.status?.leader,
  address: app.status?.address,
  volumes: app.status?.volumes,
});

const unitSummary = (unit: Unit) => ({
  name: jujuName(unit),
  ...readiness(unit),
  leader: unit.status?.leader ?? false,
  workload: unit.status?.workload,
  agent: unit.status?.agent,
  address: unit.status?.address,
  ports: unit.status?.ports ?? [],
});

function relationSummary(relation: Relation) {
  const { endpoints, external } = relation.spec;
  const ends = relation.status?.endpoints ?? endpoints;
  return {
    name: relation.metadata.name,
    ...readiness(relation),
    id: relation.status?.id,
    endpoints: ends.slice(0, endpoints.length),
    external: external?.name,
    interface: relation.status?.interface,
  };
}

export interface Summary {
  model: { name: string } & Partial<ReturnType<typeof readiness>>;
  applications: ReturnType<typeof applicationSummary>[];
  units: ReturnType<typeof unitSummary>[];
  relations: ReturnType<typeof relationSummary>[];
}

export const summarise = ({ name, model, applications, units, relations }: ModelContents): Summary => ({
  model: { name, ...(model && readiness(model)) },
  applications: applications.toSorted(byName).map(applicationSummary),
  units: units.toSorted(byName).map(unitSummary),
  relations: relations.toSorted(byName).map(relationSummary),
});

function state(text = 'unknown'): Cell {
  if (/^(active|idle|ready|joined)$/.test(text)) return { text, colour: 'green' };
  return { text, colour: /^(error|blocked|stalled)$/.test(text) ? 'red' : 'yellow' };
}

const standing = ({ ready, stalled }: { ready?: boolean; stalled?: boolean }, done = 'ready'): Cell =>
  state(ready ? done : stalled ? 'stalled' : 'waiting');

const applicationRow = (app: Summary['applications'][number]): Cell[] => [
  app.name,
  app.version ?? '',
  app.workload ? state(app.workload.state) : standing(app),
  app.readyUnits === app.scale ? String(app.scale) : `${app.readyUnits}/${app.scale}`,
  app.charm?.name ?? '',
  app.charm?.channel ?? '',
  String(app.charm?.revision ?? ''),
  app.address ?? '',
  app.ready ? (app.workload?.message ?? '') : app.message,
];

function unitRow({ name, leader, workload, agent, address, ports }: Summary['units'][number]): Cell[] {
  const hasFailed = agent?.state === 'error';
  const agentSpeaks = hasFailed || agent?.state === 'allocating';
  return [
    leader ? `${name}*` : name,
    state(hasFailed ? 'error' : workload?.state),
    state(agent?.state ?? 'allocating'),
    address ?? '',
    ports.join(','),
    (agentSpeaks ? agent.message : workload?.message || agent?.message) ?? '',
  ];
}

const relationRow = (relation: Summary['relations'][number]): Cell[] => [
  relation.name,
  String(relation.id ?? ''),
  [...relation.endpoints, ...(relation.external ? [`${relation.external} (external)`] : [])].join(' '),
  relation.interface ?? '',
  standing(relation, 'joined'),
  relation.ready ? '' : relation.message,
];

export function statusTables({ model, applications, units, relations }: Summary): string {
  const sections: [string[], Cell[][]][] = [
    [['Model', 'Status', 'Message'], [[model.name, model.reason ? standing(model) : state(), model.message ?? '']]],
    [
      ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Address', 'Message'],
      applications.map(applicationRow),
    ],
    [['Unit', 'Workload', 'Agent', 'Address', 'Ports', 'Message'], units.map(unitRow)],
    [['Relation', 'Id', 'Endpoints', 'Interface', 'Status', 'Message'], relations.map(relationRow)],
  ];
  return sections.flatMap(([headings, rows]) => (rows.length > 0 ? table(headings, rows) : [])).join('\n');
}
