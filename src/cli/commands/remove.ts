import { parseTarget } from '../arguments/target.ts';
import { prepareRemoval } from '../operations/remove.ts';
import { type RemovalOptions, removalFrom, runRemoval } from '../terminal/removals.ts';
import { openSession } from '../terminal/session.ts';

const unitsGoByScale = 'units go with `hookline scale`';

export async function remove(options: RemovalOptions, names: string[]): Promise<void> {
  const removal = removalFrom(options);
  const targets = names.map((name) => parseTarget(name, ['application', 'relation', 'action'], unitsGoByScale));
  const session = await openSession(options);
  await runRemoval(session, await prepareRemoval(session, targets, removal), options);
}
