/** The chain of `hookline why`, and the panels of a relation and a model, which hold little else. */
import type { VNode } from 'preact';
import { healthOf } from '../views/health.ts';
import type { Problem } from '../views/overview.ts';
import type { Summary } from '../views/status.ts';
import type { Finding } from '../views/why.ts';
import { addressOf, type ModelPlace, type Place, withoutPanel } from './address.ts';
import { HealthIcon, Icon } from './icons.tsx';
import { useLive } from './live.ts';
import { Age, Badge, Facts, Message, Outdated, Panel, Plain, Section, Unanswered, visible } from './parts.tsx';
import type { RunName } from './questions.ts';

function Cause({ finding, failures, place }: { finding: Finding; failures: RunName[]; place: Place }): VNode {
  const { subject, kind, reason, message, since, charmSays, evidence = [], causes = [], next } = finding;
  const failure = failures.find(({ unit }) => subject === `unit ${unit}`);
  // A finding often only quotes its first cause, which is shown right below it.
  const isEcho = causes.some((cause) => message.endsWith(cause.message));
  return (
    <li>
      <HealthIcon health={healthOf({ ready: kind === 'ready', stalled: kind === 'stalled', reason })} />
      <div>
        <h4>
          {subject} <span class="age">{since && <Age since={since} />}</span>
        </h4>
        {!isEcho && (
          <p>
            <Plain text={message} />
          </p>
        )}
        {charmSays && <p class="quiet">Its charm says {visible(charmSays)}</p>}
        {evidence.length > 0 && <pre>{visible(evidence.join('\n'))}</pre>}
        {failure && (
          <a class="action" href={addressOf({ ...withoutPanel(place), ...failure })}>
            <Icon name="output" />
            All output of {failure.hook}
          </a>
        )}
        {next && (
          <p class="quiet">
            Next: <Message text={next} />
          </p>
        )}
      </div>
      {causes.length > 0 && (
        <ol>
          {causes.map((cause) => (
            <Cause key={cause.subject} finding={cause} failures={failures} place={place} />
          ))}
        </ol>
      )}
    </li>
  );
}

/** For an object that is not Ready. */
export function Why({ place, kind, name }: { place: ModelPlace; kind: Problem['kind']; name: string }): VNode {
  const { data, failure } = useLive('why', { model: place.model, kind, name });
  return (
    <Section title="Why it is not ready">
      {data && <Outdated failure={failure} />}
      {data ? (
        <ol class="causes">
          <Cause finding={data.why} failures={data.failures} place={place} />
        </ol>
      ) : (
        <Unanswered failure={failure} small />
      )}
    </Section>
  );
}

export interface PanelProps {
  place: ModelPlace;
  name: string;
  summary: Summary;
}

export const GonePanel = ({ place, kind, name }: { place: ModelPlace; kind: string; name: string }): VNode => (
  <Panel place={place} title={name}>
    <Unanswered failure={{ code: 404, message: `model ${place.model} has no ${kind} ${name}` }} />
  </Panel>
);

export function RelationPanel({ place, name, summary }: PanelProps): VNode {
  const relation = summary.relations.find((one) => one.name === name);
  if (!relation) return <GonePanel place={place} kind="relation" name={name} />;
  const facts = {
    Ends: [...relation.endpoints, relation.external].filter(Boolean).join('\n'),
    Interface: relation.interface,
    Id: relation.id?.toString(),
    'Set outside Git': relation.drift?.join(', '),
  };
  return (
    <Panel place={place} title={name} about={<Badge health={healthOf(relation)} />}>
      {!relation.ready && <Why place={place} kind="relation" name={name} />}
      <Facts title="Relation" facts={facts} />
    </Panel>
  );
}

export function ModelPanel({ place, name, summary: { model } }: PanelProps): VNode {
  return (
    <Panel place={place} title={name} about={<span class="quiet">Model</span>}>
      {!model.ready && <Why place={place} kind="model" name={name} />}
      <Facts
        title="About"
        facts={{ State: model.ready ? model.message : undefined, 'Set outside Git': model.drift?.join(', ') }}
      />
    </Panel>
  );
}
