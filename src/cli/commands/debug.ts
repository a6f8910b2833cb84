import type { StateOptions } from '../cluster/ledgers.ts';
import { debugUnit } from '../operations/debug.ts';
import { withTerminal } from '../terminal/interactive.ts';
import { type Options, openSession } from '../terminal/session.ts';

/** Both `debug-hooks` and `debug-code`. Only the second has `at`. */
export async function debug(
  options: Options & StateOptions & { at?: string },
  unit: string,
  names: string[],
): Promise<void> {
  const session = await openSession(options);
  const { at, stateNamespace } = options;
  await withTerminal((streams) => debugUnit(session, unit, { names, at, stateNamespace }, streams));
}
