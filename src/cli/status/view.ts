/** A model as `status` shows it, laid out for those who know Juju's. */
import type { Application } from '../../api/application.ts';
import type { Model } from '../../api/model.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { byName, jujuName } from '../cluster/session.ts';
import { type Cell, table } from '../terminal/terminal.ts';
import { lastStanding, type Standing, withAge } from './standing.ts';

export interface ModelContents {
  name: string;
  /** Absent when it does not exist, or the reader may not see it. */
  model: Model | undefined;
  applications: Application[];
  units: Unit[];
  relations: Relation[];
  /** Set while no operator keeps their statuses true. */
  outage?: Standing;
}

const readiness = ({ kind, reason, message, since }: Standing) => ({
  ready: kind === 'ready',
  stalled: kind === 'stalled',
  reason,
  message,
  since,
});

type Readiness = ReturnType<typeof readiness>;

/** During an outage, in place of a state such as `active`, which nobody vouches for. */
const unknown = { state: 'unknown', message: '' };

/** The outage itself is told once, in the model's row. */
function readinessOf(object: Application | Unit | Relation, outage: Standing | undefined): Readiness {
  const last = lastStanding(object);
  return readiness(outage ? { ...outage, message: `no operator is active; last heard: ${last.message}` } : last);
}

const applicationSummary = (app: Application, outage?: Standing) => ({
  name: app.metadata.name,
  ...readinessOf(app, outage),
  workload: outage ? unknown : app.status?.workload,
  version: app.status?.version,
  scale: app.spec.scale,
  readyUnits: app.status?.readyUnits ?? 0,
  charm: app.status?.charm,
  leader: app.status?.leader,
  address: app.status?.address,
  volumes: app.status?.volumes,
});

const unitSummary = (unit: Unit, outage?: Standing) => ({
  name: jujuName(unit),
  ...readinessOf(unit, outage),
  leader: unit.status?.leader ?? false,
  workload: outage ? unknown : unit.status?.workload,
  agent: outage ? unknown : unit.status?.agent,
  address: unit.status?.address,
  ports: unit.status?.ports ?? [],
});

function relationSummary(relation: Relation, outage?: Standing) {
  const { endpoints, external } = relation.spec;
  const ends = relation.status?.endpoints ?? endpoints;
  return {
    name: relation.metadata.name,
    ...readinessOf(relation, outage),
    id: relation.status?.id,
    endpoints: ends.slice(0, endpoints.length),
    external: external?.name,
    interface: relation.status?.interface,
  };
}

export interface Summary {
  model: { name: string } & Partial<Readiness>;
  applications: ReturnType<typeof applicationSummary>[];
  units: ReturnType<typeof unitSummary>[];
  relations: ReturnType<typeof relationSummary>[];
}

export function summarise({ name, model, applications, units, relations, outage }: ModelContents): Summary {
  const own = outage ?? (model && lastStanding(model));
  return {
    model: { name, ...(own && readiness(own)) },
    applications: applications.toSorted(byName).map((app) => applicationSummary(app, outage)),
    units: units.toSorted(byName).map((unit) => unitSummary(unit, outage)),
    relations: relations.toSorted(byName).map((relation) => relationSummary(relation, outage)),
  };
}

/** Why it is not Ready, with whatever else the charm or the agent says, and for how long. */
function explanation({ ready, message, since }: Readiness, words: (string | undefined)[], now: number): string {
  if (ready) return words.find(Boolean) ?? '';
  const unsaid = words.filter((text) => text && !message.includes(text));
  return withAge({ message: [message, ...unsaid].join('; '), since }, now);
}

function state(text = 'unknown'): Cell {
  if (/^(active|idle|ready|joined)$/.test(text)) return { text, colour: 'green' };
  return { text, colour: /^(error|blocked|stalled|lost)$/.test(text) ? 'red' : 'yellow' };
}

const standing = ({ ready, stalled }: { ready?: boolean; stalled?: boolean }, done = 'ready'): Cell =>
  state(ready ? done : stalled ? 'stalled' : 'waiting');

const applicationRow = (app: Summary['applications'][number], now: number): Cell[] => [
  app.name,
  app.version ?? '',
  app.workload ? state(app.workload.state) : standing(app),
  app.readyUnits === app.scale ? String(app.scale) : `${app.readyUnits}/${app.scale}`,
  app.charm?.name ?? '',
  app.charm?.channel ?? '',
  String(app.charm?.revision ?? ''),
  app.address ?? '',
  explanation(app, [app.workload?.message], now),
];

function unitRow(unit: Summary['units'][number], now: number): Cell[] {
  const { name, leader, workload, agent, address, ports } = unit;
  const hasFailed = agent?.state === 'error';
  return [
    leader ? `${name}*` : name,
    state(hasFailed ? 'error' : workload?.state),
    state(agent?.state ?? 'allocating'),
    address ?? '',
    ports.join(','),
    explanation(unit, [workload?.message, agent?.message], now),
  ];
}

const relationRow = (relation: Summary['relations'][number], now: number): Cell[] => [
  relation.name,
  String(relation.id ?? ''),
  [...relation.endpoints, ...(relation.external ? [`${relation.external} (external)`] : [])].join(' '),
  relation.interface ?? '',
  standing(relation, 'joined'),
  explanation(relation, [], now),
];

export function statusTables({ model, applications, units, relations }: Summary, now = Date.now()): string {
  const { message = '', since } = model;
  const sections: [string[], Cell[][]][] = [
    [
      ['Model', 'Status', 'Message'],
      [[model.name, model.reason ? standing(model) : state(), withAge({ message, since }, now)]],
    ],
    [
      ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Address', 'Message'],
      applications.map((app) => applicationRow(app, now)),
    ],
    [['Unit', 'Workload', 'Agent', 'Address', 'Ports', 'Message'], units.map((unit) => unitRow(unit, now))],
    [['Relation', 'Id', 'Endpoints', 'Interface', 'Status', 'Message'], relations.map((one) => relationRow(one, now))],
  ];
  return sections.flatMap(([headings, rows]) => (rows.length > 0 ? table(headings, rows) : [])).join('\n');
}
