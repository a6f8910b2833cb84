/** A model's applications and relations as tables, the worst first. */
import type { ComponentChildren, VNode } from 'preact';
import { exposureText } from '../views/exposure.ts';
import { healthOf, worstFirst } from '../views/health.ts';
import type { Summary } from '../views/status.ts';
import { addressOf, type Place, withoutPanel } from './address.ts';
import { HealthIcon } from './icons.tsx';
import { Plain } from './parts.tsx';

const Table = (props: { label: string; columns: string[]; children: ComponentChildren }): VNode => (
  <table aria-label={props.label}>
    <thead>
      <tr>
        {props.columns.map((name) => (
          <th key={name}>{name}</th>
        ))}
      </tr>
    </thead>
    <tbody>{props.children}</tbody>
  </table>
);

const byHealth = <T extends Parameters<typeof healthOf>[0]>(all: T[]): T[] =>
  all.toSorted((a, b) => worstFirst(healthOf(a), healthOf(b)));

interface Props {
  place: Place;
  summary: Summary;
  matches(name: string): boolean;
}

export function Tables({ place, summary, matches }: Props): VNode {
  const applications = summary.applications.filter(({ name }) => matches(name));
  const relations = summary.relations.filter(({ endpoints }) =>
    endpoints.some((end) => matches(end.split(':')[0] ?? '')),
  );
  return (
    <div class="tables">
      <Table label="Applications" columns={['Application', 'Units', 'Charm', 'Address', 'Message']}>
        {byHealth(applications).map((app) => (
          <tr key={app.name} aria-current={app.name === place.app || undefined}>
            <td>
              <a class="named" href={addressOf({ ...withoutPanel(place), app: app.name })}>
                <HealthIcon health={healthOf(app)} />
                {app.name}
              </a>
            </td>
            <td>
              {app.readyUnits}/{app.scale}
            </td>
            <td>{app.charm?.name}</td>
            <td class="quiet">{app.expose ? exposureText(app.expose) : app.address}</td>
            <td class="prose">
              <Plain text={(app.ready && app.workload?.message) || app.message} />
            </td>
          </tr>
        ))}
      </Table>
      {relations.length > 0 && (
        <Table label="Relations" columns={['Relation', 'Ends', 'Interface', 'Message']}>
          {byHealth(relations).map((relation) => (
            <tr key={relation.name} aria-current={relation.name === place.relation || undefined}>
              <td>
                <a class="named" href={addressOf({ ...withoutPanel(place), relation: relation.name })}>
                  <HealthIcon health={healthOf(relation)} />
                  {relation.name}
                </a>
              </td>
              <td>{[...relation.endpoints, relation.external].filter(Boolean).join(' – ')}</td>
              <td class="quiet">{relation.interface}</td>
              <td class="prose">
                <Plain text={relation.message} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </div>
  );
}
