import { prepareRelation, relate } from '../operations/integrate.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { namespaceOf, openSession } from '../terminal/session.ts';

export async function integrate(options: WriteOptions & { name?: string }, ...endpoints: string[]): Promise<void> {
  // This comes first even in a real run, so that a bad endpoint is reported without a cluster.
  const change = prepareRelation(await namespaceOf(options), endpoints, options.name);
  if (options.dryRun) return printDryRun(change, options);
  const session = await openSession(options);
  await reportChange(session, await relate(session, endpoints, options), options);
}
