import { prepareModelRemoval } from '../operations/destroy-model.ts';
import { type RemovalOptions, removalFrom, runRemoval } from '../terminal/removals.ts';
import { openSession } from '../terminal/session.ts';

export async function destroyModel(options: RemovalOptions, name: string): Promise<void> {
  const removal = removalFrom(options);
  const session = await openSession(options);
  await runRemoval(session, await prepareModelRemoval(session, name, removal), options);
}
