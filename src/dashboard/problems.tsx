import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Problem } from '../views/overview.ts';
import { addressOf, type Place, withoutPanel } from './address.ts';
import { HealthIcon, Icon } from './icons.tsx';
import { Age, Plain } from './parts.tsx';

function placeFor({ model, kind, name }: Problem, here: Place): Place {
  const base = { ...withoutPanel(here), model };
  if (kind === 'application') return { ...base, app: name };
  return kind === 'relation' ? { ...base, relation: name } : { ...base, why: 'model' };
}

/** The first few, and the rest on request. */
export function Problems({ problems, most, place }: { problems: Problem[]; most: number; place: Place }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  return (
    <section class="problems" aria-label="Not ready">
      <ul>
        {problems.slice(0, showsAll ? undefined : most).map((problem) => {
          const { model, kind, name, health, message, since } = problem;
          return (
            <li key={`${model}/${kind}/${name}`}>
              <a href={addressOf(placeFor(problem, place))}>
                <HealthIcon health={health} />
                <span class="subject">
                  {!place.model && kind !== 'model' && <span class="quiet">{model} / </span>}
                  {kind !== 'application' && <span class="quiet">{kind} </span>}
                  {name}
                </span>
                <span class="message">
                  <Plain text={message} />
                </span>
                <span class="age">{since && <Age since={since} />}</span>
                <Icon name="next" />
              </a>
            </li>
          );
        })}
      </ul>
      {problems.length > most && (
        <button type="button" class="more" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show ${problems.length - most} more`}
        </button>
      )}
    </section>
  );
}
