import { createModel, type ModelSettings, namespaceFor, prepareModel } from '../operations/add-model.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { openSession } from '../terminal/session.ts';

export async function addModel(options: WriteOptions & ModelSettings, name: string): Promise<void> {
  // This comes first even in a real run, so that a bad name is reported without a cluster.
  const change = prepareModel(name, options);
  if (options.dryRun) return printDryRun(change, options, [namespaceFor(name)]);
  const session = await openSession(options);
  await reportChange(session, await createModel(session, name, options, options), options);
}
