/** Works out the removal of applications, relations and actions, for `removeAll` to carry out. */
import type { Removal } from '../../api/fields.ts';
import { actions, applications, relations } from '../../kube/resources.ts';
import { decisionRequired, type RemovalChange, type RemovalPlan, withRemoval } from '../cluster/removal.ts';
import { find, type Session } from '../cluster/session.ts';

export interface RemovalTarget {
  kind: 'application' | 'relation' | 'action';
  name: string;
}

/** Writes nothing. Throws if any target is missing, or has volumes with no storage decision. */
export async function prepareRemoval(
  session: Session,
  targets: RemovalTarget[],
  removal: Removal,
): Promise<RemovalPlan> {
  const prepare = async ({ kind, name }: RemovalTarget): Promise<RemovalChange> => {
    if (kind === 'action') return withRemoval(actions, await find(session, actions, name), {});
    if (kind === 'relation') {
      return withRemoval(relations, await find(session, relations, name), { ...removal, storage: undefined });
    }
    const app = await find(session, applications, name);
    const volumes = app.status?.volumes?.total ?? 0;
    const decision = removal.storage ?? app.spec.removal?.storage ?? app.status?.storageDecision;
    if (volumes > 0 && !decision) throw decisionRequired(`application/${name}`, volumes);
    return withRemoval(applications, app, removal);
  };
  return { targets: await Promise.all(targets.map(prepare)), dependents: [], force: removal.force };
}
