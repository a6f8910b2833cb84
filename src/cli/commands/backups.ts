import { entriesAmong } from '../backup/location/catalog.ts';
import { requireLocation } from '../backup/location/location.ts';
import { printData } from '../terminal/output.ts';
import type { Options } from '../terminal/session.ts';
import { note, table } from '../terminal/terminal.ts';

export async function backups({ namespace, output }: Options, path: string): Promise<void> {
  const location = await requireLocation(path);
  const found = entriesAmong(await location.list())
    .filter(({ kind, model }) => kind === 'backup' && model === (namespace ?? model))
    .map(({ model, time, uuid, cluster, key }) => ({ model, time, uuid, cluster, file: `${location.name}/${key}` }));
  if (output) return printData(found, output);
  if (found.length === 0) return note(`${location.name} has no backups${namespace ? ` of model ${namespace}` : ''}`);
  const rows = found.map(({ model, time, file }) => [model, time, file]);
  process.stdout.write(table(['Model', 'Time', 'File'], rows));
}
