/** One application: why it is not Ready, its units, its config and its volumes. */
import type { VNode } from 'preact';
import { hasEnd } from '../api/endpoint.ts';
import { splitUnit } from '../api/names.ts';
import { exposureText } from '../views/exposure.ts';
import { type Health, healthOf } from '../views/health.ts';
import type { Summary } from '../views/status.ts';
import { addressOf, type Place, withoutPanel } from './address.ts';
import { HealthIcon, Icon } from './icons.tsx';
import { useLive } from './live.ts';
import { Badge, Facts, Outdated, Pairs, Panel, Section, Unanswered, visible } from './parts.tsx';
import type { ApplicationDetails, VolumeRow } from './questions.ts';
import { GonePanel, type PanelProps, Why } from './why.tsx';

/** Such as `active: serving · agent idle`. */
function stateText({ workload, agent }: Summary['units'][number]): string {
  const doing = agent?.state === 'executing' ? agent.message : agent && `agent ${agent.state}`;
  return [[workload?.state, workload?.message].filter(Boolean).join(': '), doing].filter(Boolean).join(' · ');
}

function Units({ units }: { units: Summary['units'] }): VNode {
  if (units.length === 0) return <p class="quiet">It has no units.</p>;
  return (
    <ul class="rows">
      {units.map((unit) => (
        <li key={unit.name}>
          <HealthIcon health={healthOf(unit)} />
          <div>
            <b>{unit.name}</b> {unit.leader && <span class="tag">leader</span>}
            <small>{stateText(unit)}</small>
          </div>
          <span class="aside">
            {unit.address}
            <small>{unit.ports.join(', ')}</small>
          </span>
        </li>
      ))}
    </ul>
  );
}

function Config({ config }: Pick<ApplicationDetails, 'config'>): VNode {
  if (config.length === 0) return <p class="quiet">No option is set.</p>;
  const pairs = config.map(({ name, value, source }): [string, VNode] => [
    name,
    <>
      {value !== undefined && <samp>{visible(value) || '""'}</samp>}
      {source !== 'user' && <span class="tag">{source}</span>}
    </>,
  ]);
  return <Pairs pairs={pairs} />;
}

const volumeHealth: Record<string, Health> = { Bound: 'ready', Pending: 'working', Lost: 'failing' };

function Volumes({ volumes }: { volumes?: VolumeRow[] }): VNode {
  if (!volumes?.length) return <p class="quiet">{volumes ? 'It has no volumes.' : 'You may not list its claims.'}</p>;
  return (
    <ul class="rows">
      {volumes.map((row) => (
        <li key={row.claim}>
          <HealthIcon health={volumeHealth[row.state] ?? 'unknown'} />
          <div>
            <b>{row.store}</b> <span class="quiet">of {row.unit}</span>
            <small>{row.volume ?? row.claim}</small>
          </div>
          <span class="aside">
            {[row.size, row.class].filter(Boolean).join(' · ')}
            <small>{row.state}</small>
          </span>
        </li>
      ))}
    </ul>
  );
}

const factsOf = ({ charm, version, address, expose, drift }: Summary['applications'][number]) => ({
  Charm:
    charm && [charm.name, charm.channel, charm.revision && `revision ${charm.revision}`].filter(Boolean).join(' · '),
  Version: version,
  Address: address,
  Exposed: expose && exposureText(expose),
  'Set outside Git': drift?.join(', '),
});

function Relations({ place, relations }: { place: Place; relations: Summary['relations'] }): VNode {
  return (
    <ul class="rows">
      {relations.map((relation) => (
        <li key={relation.name}>
          <HealthIcon health={healthOf(relation)} />
          <div>
            <a href={addressOf({ ...withoutPanel(place), relation: relation.name })}>
              <b>{relation.name}</b>
            </a>
            <small>{[...relation.endpoints, relation.external].filter(Boolean).join(' – ')}</small>
          </div>
          <span class="aside">{relation.interface}</span>
        </li>
      ))}
    </ul>
  );
}

export function ApplicationPanel({ place, name, summary }: PanelProps): VNode {
  const { data, failure } = useLive('application', { model: place.model, name });
  const app = summary.applications.find((one) => one.name === name);
  if (!app) return <GonePanel place={place} kind="application" name={name} />;
  const relations = summary.relations.filter(({ endpoints }) => hasEnd(endpoints, place.model, name));
  const notice = data ? <Outdated failure={failure} /> : <Unanswered failure={failure} small />;
  const about = (
    <>
      <Badge health={healthOf(app)} />
      <a class="action" href={addressOf({ model: place.model, view: 'timeline', filter: name })}>
        <Icon name="timeline" />
        Its hooks
      </a>
    </>
  );
  return (
    <Panel place={place} title={name} about={about}>
      {!app.ready && <Why place={place} kind="application" name={name} />}
      <Section title="Units">
        <Units units={summary.units.filter((unit) => splitUnit(unit.name)?.application === name)} />
      </Section>
      <Section title="Config">
        {notice}
        {data && <Config config={data.config} />}
      </Section>
      <Section title="Volumes">
        {notice}
        {data && <Volumes volumes={data.volumes} />}
      </Section>
      {relations.length > 0 && (
        <Section title="Relations">
          <Relations place={place} relations={relations} />
        </Section>
      )}
      <Facts title="About" facts={factsOf(app)} />
    </Panel>
  );
}
