import type { Removal } from '../../api/fields.ts';
import { applications, models, relations } from '../../kube/resources.ts';
import { decisionRequired, doomed, type RemovalOptions, removalFrom, removeAll } from '../cluster/removal.ts';
import { openSession } from '../cluster/session.ts';
import { note } from '../terminal/terminal.ts';

/** An object's own settings beat its Model's, so the flags must reach those too. None ever turns Release to Destroy. */
const overriding = (own: Removal = {}, { storage, force, timeout }: Removal): Removal => ({
  storage: own.storage === 'Destroy' ? storage : undefined,
  force: own.force === false ? force : undefined,
  timeout: own.timeout && timeout,
});

export async function destroyModel(options: RemovalOptions, name: string): Promise<void> {
  const removal = removalFrom(options);
  const session = await openSession({ ...options, namespace: name });
  const { kube, namespace } = session;
  const [model, apps, related] = await Promise.all([
    kube.get(models, { name }),
    kube.list(applications, { namespace }),
    kube.list(relations, { namespace }),
  ]);
  if (!model) throw new Error(`there is no model ${name}: see \`kubectl get models\``);

  const holding = apps.filter(({ status }) => status?.volumes?.total);
  const undecided = holding
    .filter(({ spec }) => !(spec.removal?.storage ?? removal.storage ?? model.spec.removal?.storage))
    .reduce((sum, { status }) => sum + (status?.volumes?.total ?? 0), 0);
  if (undecided > 0) throw decisionRequired(`model/${name}`, undecided);
  for (const { metadata, spec } of removal.storage === 'Destroy' ? holding : []) {
    if (spec.removal?.storage === 'Release')
      note(`the volumes of ${metadata.name} are kept: its own spec says Release`);
  }

  const settings = [
    ...apps.map((app) => doomed(applications, app, overriding(app.spec.removal, removal))),
    ...related.map((relation) => doomed(relations, relation, overriding(relation.spec.removal, removal))),
  ];
  await removeAll(session, options, [doomed(models, model, removal)], settings);
}
