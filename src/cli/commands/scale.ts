import { prepareScale, scaleApplication } from '../operations/scale.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { openSession } from '../terminal/session.ts';

export async function scale(options: WriteOptions, name: string, units: number): Promise<void> {
  const session = await openSession(options);
  if (options.dryRun) return printDryRun(await prepareScale(session, name, units), options);
  await reportChange(session, await scaleApplication(session, name, units, options), options);
}
