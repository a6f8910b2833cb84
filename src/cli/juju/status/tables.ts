/** `juju status` for people. */
import { own } from '../../../api/records.ts';
import { endpointOf } from '../../../charm/endpoints.ts';
import { acceptedRevision, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { type Cell, table } from '../../terminal/terminal.ts';
import { remoteName } from './remote.ts';
import type { StatusReport } from './report.ts';
import type { Snapshot } from './snapshot.ts';
import type { Slot } from './storage.ts';

const colours = { active: 'green', idle: 'green', blocked: 'red', error: 'red', lost: 'red' } as const;
const coloured = (text: string): Cell => ({ text, colour: own(colours, text) ?? 'yellow' });

/** A table with no rows is left out. */
const section = (headings: string, rows: Cell[][]): string => (rows.length > 0 ? table(headings.split(','), rows) : '');

export function offerTable(offers: StatusReport['offers'] = {}): string {
  const rows = Object.entries(offers).flatMap(([name, offer]) =>
    Object.entries(offer.endpoints).map(([endpoint, { interface: spoken, role }]) => {
      const connected = `${offer['active-connected-count']}/${offer['total-connected-count']}`;
      return [name, offer.application, connected, endpoint, spoken, role];
    }),
  );
  return section('Offer,Application,Connected,Endpoint,Interface,Role', rows);
}

export function relationTable(snapshot: Snapshot): string {
  const rows = snapshot.ledgers.applicationsIn(snapshot.name).flatMap((app) =>
    snapshot.ledgers.links(applicationKey(app)).flatMap((link) => {
      const { record, endpoint, remote } = link;
      if (record.ends[0]?.application !== link.application) return [];
      const ends = [`${app.name}:${endpoint}`, `${remoteName(snapshot, link)}:${remote.endpoint}`];
      const requires = endpointOf(acceptedRevision(app).charm, endpoint)?.role === 'requires';
      return [
        [
          ...(requires ? ends.reverse() : ends),
          record.interface,
          record.peer ? 'peer' : 'regular',
          record.dying ? 'breaking' : '',
        ],
      ];
    }),
  );
  return section('Integration provider,Requirer,Interface,Type,Message', rows.sort());
}

export const storageTable = (slots: Slot[]): string =>
  section(
    'Storage Unit,Storage ID,Type,Pool,Mountpoint,Size,Status',
    slots.map(({ unit = '', id, pool, location, mebibytes, status }) => [
      unit,
      id,
      'filesystem',
      pool,
      location,
      `${mebibytes} MiB`,
      status,
    ]),
  );

function applicationTables({ applications }: StatusReport): string[] {
  const apps = Object.entries(applications).map(([name, app]) => {
    const { current, message = '' } = app['application-status'];
    const [has, wants] = [Object.keys(app.units ?? {}).length, app.scale ?? 0];
    const charm = [app['charm-name'], app['charm-channel'] ?? '', String(app['charm-rev'])];
    const reach = [app.address ?? '', app.exposed ? 'yes' : 'no'];
    return [
      name,
      app.version ?? '',
      coloured(current),
      has === wants ? `${has}` : `${has}/${wants}`,
      ...charm,
      ...reach,
      message,
    ];
  });
  const units = Object.values(applications).flatMap((app) =>
    Object.entries(app.units ?? {}).map(([name, unit]) => {
      const [workload, agent] = [unit['workload-status'], unit['juju-status']];
      const message = [agent.message !== workload.message && agent.message && `(${agent.message})`, workload.message];
      const reach = [unit.address ?? '', unit['open-ports']?.join(',') ?? ''];
      return [
        unit.leader ? `${name}*` : name,
        coloured(workload.current),
        coloured(agent.current),
        ...reach,
        message.filter(Boolean).join(' '),
      ];
    }),
  );
  return [
    section('App,Version,Status,Scale,Charm,Channel,Rev,Address,Exposed,Message', apps),
    section('Unit,Workload,Agent,Address,Ports,Message', units),
  ];
}

/** `more` are further tables, to go last. */
export function statusTables(report: StatusReport, more: string[]): string {
  const { name, controller, cloud, version, sla } = report.model;
  const saas = Object.entries(report['application-endpoints'] ?? {});
  return [
    section('Model,Controller,Cloud/Region,Version,SLA,Timestamp', [
      [name, controller, cloud, version, sla, report.controller.timestamp],
    ]),
    section(
      'SAAS,Status,URL',
      saas.map(([alias, one]) => [alias, coloured(one['application-status'].current), one.url]),
    ),
    ...applicationTables(report),
    offerTable(report.offers),
    ...more,
  ]
    .filter(Boolean)
    .join('\n');
}
