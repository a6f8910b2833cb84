/** Works out the removal of a Model and all that is in it, for `removeAll` to carry out. */
import type { Removal } from '../../api/fields.ts';
import { applications, models, relations } from '../../kube/resources.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { decisionRequired, type RemovalPlan, withRemoval } from '../cluster/removal.ts';
import type { Session } from '../cluster/session.ts';

/**
 * An object's own `spec.removal` takes precedence over its Model's, so the request must be written there too. An
 * object that says Release keeps it, so that its data is never destroyed.
 */
const overriding = (own: Removal = {}, { storage, force, timeout }: Removal): Removal => ({
  storage: own.storage === 'Destroy' ? storage : undefined,
  force: own.force === false ? force : undefined,
  timeout: own.timeout && timeout,
});

/** Writes nothing. Throws if there are volumes with no storage decision. */
export async function prepareModelRemoval(
  { kube, onProgress }: Session,
  name: string,
  removal: Removal,
): Promise<RemovalPlan> {
  const [model, apps, related] = await Promise.all([
    kube.get(models, { name }),
    kube.list(applications, { namespace: name }),
    kube.list(relations, { namespace: name }),
  ]);
  if (!model)
    throw new Obstacle('notFound', `there is no model ${name}: see \`kubectl get models\``, { kind: 'model', name });

  const holding = apps.filter(({ status }) => status?.volumes?.total);
  const undecided = holding
    .filter(({ spec }) => !(spec.removal?.storage ?? removal.storage ?? model.spec.removal?.storage))
    .reduce((sum, { status }) => sum + (status?.volumes?.total ?? 0), 0);
  if (undecided > 0) throw decisionRequired(`model/${name}`, undecided);
  for (const { metadata, spec } of removal.storage === 'Destroy' ? holding : []) {
    if (spec.removal?.storage === 'Release')
      onProgress({ kind: 'notice', message: `the volumes of ${metadata.name} are kept: its own spec says Release` });
  }

  const dependents = [
    ...apps.map((app) => withRemoval(applications, app, overriding(app.spec.removal, removal))),
    ...related.map((relation) => withRemoval(relations, relation, overriding(relation.spec.removal, removal))),
  ];
  return { targets: [withRemoval(models, model, removal)], dependents, force: removal.force };
}
