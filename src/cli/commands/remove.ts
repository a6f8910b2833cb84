import { actions, applications, relations } from '../../kube/resources.ts';
import { parseTarget } from '../arguments/target.ts';
import {
  type Doomed,
  decisionRequired,
  doomed,
  type RemovalOptions,
  removalFrom,
  removeAll,
} from '../cluster/removal.ts';
import { find, openSession } from '../cluster/session.ts';

const unitsGoByScale = 'units go with `hookline scale`';

export async function remove(options: RemovalOptions, names: string[]): Promise<void> {
  const removal = removalFrom(options);
  const targets = names.map((name) => parseTarget(name, ['application', 'relation', 'action'], unitsGoByScale));
  const session = await openSession(options);

  const prepare = async ({ kind, name }: (typeof targets)[number]): Promise<Doomed> => {
    if (kind === 'action') return doomed(actions, await find(session, actions, name), {});
    if (kind === 'relation') {
      return doomed(relations, await find(session, relations, name), { ...removal, storage: undefined });
    }
    const app = await find(session, applications, name);
    const volumes = app.status?.volumes?.total ?? 0;
    const decision = removal.storage ?? app.spec.removal?.storage ?? app.status?.storageDecision;
    if (volumes > 0 && !decision) throw decisionRequired(`application/${name}`, volumes);
    return doomed(applications, app, removal);
  };
  // Every name is checked before anything is deleted.
  await removeAll(session, options, await Promise.all(targets.map(prepare)));
}
