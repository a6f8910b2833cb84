import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { plural } from '../api/text.ts';
import { healthOf } from '../views/health.ts';
import type { Problem } from '../views/overview.ts';
import type { Summary } from '../views/status.ts';
import { addressOf, type ModelPlace, type Place, type View, views } from './address.ts';
import { ApplicationPanel } from './application.tsx';
import { GraphView } from './graph.tsx';
import { Icon } from './icons.tsx';
import { useLive } from './live.ts';
import { amend, go, useShortcuts, useTitle } from './navigation.ts';
import { OutputPanel } from './output.tsx';
import { Empty, Tally, Unanswered } from './parts.tsx';
import { Problems } from './problems.tsx';
import type { Answer } from './questions.ts';
import { Tables } from './tables.tsx';
import { TimelineView } from './timeline.tsx';
import { ModelPanel, RelationPanel } from './why.tsx';

const viewNames: Record<View, string> = { graph: 'Graph', applications: 'Applications', timeline: 'Timeline' };

function Filter({ place }: { place: Place }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ '/': () => input.current?.select() });
  // While somebody types, the address lags behind the field.
  const value = input.current && input.current === document.activeElement ? input.current.value : place.filter;
  return (
    <label class="field filter">
      <Icon name="search" />
      <input
        ref={input}
        aria-label="Filter applications"
        placeholder="Filter applications"
        autocomplete="off"
        value={value ?? ''}
        onInput={({ currentTarget }) => amend({ ...place, filter: currentTarget.value })}
        onKeyDown={({ key }) => {
          if (key === 'Escape' || key === 'Enter') document.querySelector<HTMLElement>('.view')?.focus();
        }}
      />
      <kbd>/</kbd>
    </label>
  );
}

/** Any of the filter's words may match, so that two applications can be compared. */
function matcherOf(filter = ''): (name: string) => boolean {
  const words = filter.toLowerCase().match(/[^\s,]+/g) ?? [''];
  return (name) => words.some((word) => name.includes(word));
}

function Content({ place, answer }: { place: ModelPlace; answer: Answer<'model'> }): VNode {
  const matches = matcherOf(place.filter);
  if (answer.graph.nodes.length === 0) {
    return (
      <Empty icon="box" title="No applications yet">
        <p>Deploy a charm, and it will appear here as it starts.</p>
        <pre>hookline deploy -n {place.model} CHARM</pre>
      </Empty>
    );
  }
  if (!answer.graph.nodes.some(({ name }) => matches(name))) {
    return (
      <Empty icon="search" title="No application matches">
        <a href={addressOf({ ...place, filter: undefined })}>Clear the filter</a>
      </Empty>
    );
  }
  if (place.view === 'timeline') return <TimelineView place={place} matches={matches} />;
  if (place.view === 'applications') return <Tables place={place} summary={answer.summary} matches={matches} />;
  return <GraphView place={place} answer={answer} matches={matches} />;
}

function panelOf(place: ModelPlace, summary: Summary): VNode | undefined {
  const { model, app, relation, why, unit, hook, at } = place;
  if (unit && hook && at) return <OutputPanel key={`${unit} ${hook} ${at}`} place={place} name={{ unit, hook, at }} />;
  if (app) return <ApplicationPanel key={app} place={place} name={app} summary={summary} />;
  if (relation) return <RelationPanel key={relation} place={place} name={relation} summary={summary} />;
  return why ? <ModelPanel place={place} name={model} summary={summary} /> : undefined;
}

export function ModelPage({ place, problems }: { place: ModelPlace; problems: Problem[] }): VNode {
  const { model, view: shown = 'graph', filter, app, relation, hook } = place;
  const { data, failure } = useLive('model', { model });
  const placeOf = (view: View): Place => ({ model, view, filter });
  useTitle(hook ?? app ?? relation, model);
  useShortcuts(Object.fromEntries(views.map((view) => [view[0], () => go(placeOf(view))])));
  if (!data) return <Unanswered failure={failure} />;

  const { applications, units, relations } = data.summary;
  return (
    <div class="model">
      <div class="model-main">
        <header class="heading">
          <div>
            <h1>{model}</h1>
            <p class="quiet">
              {[
                plural(applications.length, 'application'),
                plural(units.length, 'unit'),
                plural(relations.length, 'relation'),
              ].join(' · ')}
            </p>
          </div>
          <Tally all={applications.map(healthOf)} />
        </header>
        {problems.length > 0 && <Problems problems={problems} most={2} place={place} />}
        <div class="toolbar">
          <nav class="tabs" aria-label="Views">
            {views.map((view) => (
              <a key={view} href={addressOf(placeOf(view))} aria-current={view === shown ? 'page' : undefined}>
                <Icon name={view} />
                {viewNames[view]}
              </a>
            ))}
          </nav>
          <Filter place={place} />
        </div>
        <div class="view" tabIndex={-1}>
          <Content place={place} answer={data} />
        </div>
      </div>
      {panelOf(place, data.summary)}
    </div>
  );
}
