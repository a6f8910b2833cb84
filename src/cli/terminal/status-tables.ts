/** A model's summary as tables, laid out like Juju's. */
import { exposureText } from '../../views/exposure.ts';
import { withAge } from '../../views/standing.ts';
import { explanation, type Summary } from '../../views/status.ts';
import { type Cell, table } from './terminal.ts';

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
  app.charm?.edits ? { text: `${app.charm.name} (edited)`, colour: 'yellow' } : (app.charm?.name ?? ''),
  app.charm?.channel ?? '',
  String(app.charm?.revision ?? ''),
  app.address ?? '',
  explanation(app, [app.workload?.message], now),
];

function unitRow(unit: Summary['units'][number], now: number): Cell[] {
  const { name, leader, workload, agent, address, ports, edits } = unit;
  const edited = edits && (edits.problem ? `cannot take the edits: ${edits.problem}` : 'runs edited code');
  const hasFailed = agent?.state === 'error';
  return [
    leader ? `${name}*` : name,
    state(hasFailed ? 'error' : workload?.state),
    state(agent?.state ?? 'allocating'),
    address ?? '',
    ports.join(','),
    [explanation(unit, [workload?.message, agent?.message], now), edited].filter(Boolean).join('; '),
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

const driftRows = (kind: string, objects: { name: string; drift?: string[] | undefined }[]): Cell[][] =>
  objects.flatMap(({ name, drift }) =>
    drift ? [[`${kind}/${name}`, { text: drift.join(', '), colour: 'yellow' }]] : [],
  );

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
    [['App', 'Exposed'], applications.flatMap(({ name, expose }) => (expose ? [[name, exposureText(expose)]] : []))],
    [['Unit', 'Workload', 'Agent', 'Address', 'Ports', 'Message'], units.map((unit) => unitRow(unit, now))],
    [['Relation', 'Id', 'Endpoints', 'Interface', 'Status', 'Message'], relations.map((one) => relationRow(one, now))],
    [
      ['Object', 'Set outside Git'],
      [...driftRows('model', [model]), ...driftRows('application', applications), ...driftRows('relation', relations)],
    ],
  ];
  return sections.flatMap(([headings, rows]) => (rows.length > 0 ? table(headings, rows) : [])).join('\n');
}
