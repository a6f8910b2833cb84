import type { Application } from '../../../api/application.ts';
import { hasEnd } from '../../../api/endpoint.ts';
import { applications, relations } from '../../../kube/resources.ts';
import { removeAll, withRemoval } from '../../cluster/removal.ts';
import { find } from '../../cluster/session.ts';
import { requireConsent } from '../prompt.ts';
import { type ForceOptions, forcing } from '../removal.ts';
import { inform, type Options, openModel } from '../session.ts';

interface RemoveOptions extends Options, ForceOptions {
  prompt: boolean;
  destroyStorage?: boolean;
  dryRun?: boolean;
}

export async function removeApplication(options: RemoveOptions, names: string[]): Promise<void> {
  const force = forcing(options);
  const session = await openModel(options);
  const apps = await Promise.all([...new Set(names)].map((name) => find(session, applications, name)));
  // A Relation would wait for its application to come back. In Juju it goes with it.
  const all = await session.kube.list(relations, { namespace: session.namespace });
  const related = all.filter(({ spec }) =>
    apps.some(({ metadata }) => hasEnd(spec.endpoints, session.namespace, metadata.name)),
  );

  // Juju keeps the volumes unless told otherwise. A decision that an earlier run of this command made stands.
  const storageOf = ({ metadata, spec }: Application) =>
    options.destroyStorage
      ? 'Destroy'
      : ((metadata.deletionTimestamp ? spec.removal?.storage : undefined) ?? 'Release');
  for (const app of apps) {
    const volumes = app.status?.volumes?.total ? `, and ${storageOf(app).toLowerCase()} its storage` : '';
    inform(options, `will remove application ${app.metadata.name}${volumes}`);
  }
  if (options.dryRun) return;
  if (options.prompt) await requireConsent('Continue [y/N]? ');

  const targets = [
    ...apps.map((app) => withRemoval(applications, app, { ...force, storage: storageOf(app) })),
    ...related.map((relation) => withRemoval(relations, relation, force)),
  ];
  await removeAll(session, { targets, dependents: [] }, { detach: true });
}
