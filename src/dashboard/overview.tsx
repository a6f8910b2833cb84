import type { VNode } from 'preact';
import { plural } from '../api/text.ts';
import { worstFirst } from '../views/health.ts';
import type { ModelCard } from '../views/overview.ts';
import { addressOf } from './address.ts';
import { healthNames, Icon } from './icons.tsx';
import { useTitle } from './navigation.ts';
import { Badge, Empty, Tally } from './parts.tsx';
import { Problems } from './problems.tsx';
import type { Answer } from './questions.ts';

function Card({ model: { name, health, applications, units, relations } }: { model: ModelCard }): VNode {
  return (
    <a class="card model-card" href={addressOf({ model: name })}>
      <header>
        <h3>{name}</h3>
        <Badge health={health} />
      </header>
      <div class="cells" aria-hidden="true">
        {applications
          .toSorted((a, b) => worstFirst(a.health, b.health))
          .map((app) => (
            <i key={app.name} data-health={app.health} title={`${app.name}: ${healthNames[app.health]}`} />
          ))}
        {applications.length === 0 && <i />}
      </div>
      <p class="quiet">
        {[plural(applications.length, 'application'), plural(units, 'unit'), plural(relations, 'relation')].join(' · ')}
      </p>
    </a>
  );
}

const NoModels = ({ seesAll }: { seesAll: boolean }): VNode =>
  seesAll ? (
    <Empty icon="box" title="No models yet">
      <p>A model is a namespace in which charms run. Make one, and it will appear here.</p>
      <pre>hookline add-model demo</pre>
    </Empty>
  ) : (
    <Empty icon="search" title="None of your models is known yet">
      <p>
        Kubernetes cannot list the namespaces that you may see. Open a model by its name, or start the dashboard on it.
      </p>
      <pre>hookline dashboard -n MODEL</pre>
    </Empty>
  );

export function OverviewPage({ overview: { connection, models, problems } }: { overview: Answer<'overview'> }): VNode {
  useTitle('Overview');
  if (models.length === 0) return <NoModels seesAll={connection.seesAll} />;
  const applications = models.flatMap((model) => model.applications);
  return (
    <div class="overview">
      <header class="heading">
        <div>
          <h1>Overview</h1>
          <p class="quiet">
            {plural(applications.length, 'application')} in {plural(models.length, 'model')}
          </p>
        </div>
        <Tally all={applications.map(({ health }) => health)} />
      </header>
      {problems.length > 0 && (
        <>
          <h2>Not ready</h2>
          <Problems problems={problems} most={6} place={{}} />
        </>
      )}
      {models.every(({ health }) => health === 'ready') && (
        <p class="all-well" data-health="ready">
          <Icon name="ready" />
          Everything is ready.
        </p>
      )}
      <h2>Models</h2>
      <div class="model-cards">
        {models.map((model) => (
          <Card key={model.name} model={model} />
        ))}
      </div>
    </div>
  );
}
