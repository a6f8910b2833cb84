import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Health } from '../views/health.ts';
import { Icon, type IconName } from './icons.tsx';
import { type Failure, useLive } from './live.ts';
import { ModelPage } from './model.tsx';
import { usePlace } from './navigation.ts';
import { OverviewPage } from './overview.tsx';
import { dayAndTime, Message, Unanswered } from './parts.tsx';
import type { Connection } from './questions.ts';
import { Sidebar } from './sidebar.tsx';
import { SignIn } from './sign-in.tsx';

const Banner = (props: { health: Health; icon: IconName; title: string; children: ComponentChildren }): VNode => (
  <div class="banner" data-health={props.health} role="alert">
    <Icon name={props.icon} />
    <p>
      <strong>{props.title}</strong> {props.children}
    </p>
  </div>
);

/** Why what the page shows may be out of date. */
function Staleness({ failure, lost, outage }: { failure?: Failure; lost?: Connection['lost']; outage?: string }) {
  if (failure) {
    return (
      <Banner health="failing" icon="offline" title="The dashboard has stopped.">
        This is what it last showed. If the command has ended, run <code>hookline dashboard</code> for a new page.
      </Banner>
    );
  }
  if (lost) {
    return (
      <Banner health="attention" icon="offline" title="The cluster cannot be read.">
        This is how it was at {dayAndTime(lost.since)}.
        <small class="sentence">
          <Message text={lost.message} />.
        </small>
      </Banner>
    );
  }
  return outage ? (
    <Banner health="attention" icon="attention" title="Status is out of date.">
      <small class="sentence">
        <Message text={outage} />.
      </small>
    </Banner>
  ) : null;
}

function Dashboard({ onSignedIn }: { onSignedIn(): void }): VNode {
  const place = usePlace();
  const { data: overview, failure } = useLive('overview', {});
  if (failure?.code === 401) return <SignIn onDone={onSignedIn} />;
  if (!overview) return <Unanswered failure={failure} />;

  const { connection, models, problems } = overview;
  const shown = models.filter(({ name }) => name === (place.model ?? name));
  const isStale = Boolean(failure ?? connection.lost);
  return (
    <div class="app" data-stale={isStale || undefined}>
      <Sidebar overview={overview} current={place.model} isStale={isStale} />
      <main tabIndex={-1}>
        <Staleness failure={failure} lost={connection.lost} outage={shown.find(({ outage }) => outage)?.outage} />
        {place.model ? (
          <ModelPage
            key={place.model}
            place={{ ...place, model: place.model }}
            problems={problems.filter(({ model }) => model === place.model)}
          />
        ) : (
          <OverviewPage overview={overview} />
        )}
      </main>
    </div>
  );
}

/** Starts afresh once a key has been given, so that nothing waits for its next poll. */
export function App(): VNode {
  const [round, setRound] = useState(0);
  return <Dashboard key={round} onSignedIn={() => setRound(round + 1)} />;
}
