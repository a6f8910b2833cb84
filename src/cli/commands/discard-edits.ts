import * as edits from '../operations/edits.ts';
import { reportChange, type WriteOptions } from '../terminal/changes.ts';
import { openSession } from '../terminal/session.ts';

export async function discardEdits(options: WriteOptions, application: string): Promise<void> {
  const session = await openSession(options);
  await reportChange(session, await edits.discardEdits(session, application, options), options);
}
