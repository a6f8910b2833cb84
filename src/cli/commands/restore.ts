import { annotations } from '../../api/names.ts';
import { type Backup, readBackup } from '../backup/contents.ts';
import { readYamlFile } from '../manifests/yaml-file.ts';
import { type RestoreOptions, restoreModel } from '../operations/restore.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

async function load(path: string, options: Options): Promise<Backup> {
  const file = await readYamlFile(path);
  const backup = readBackup(
    file.path,
    file.documents.map(({ value }) => value),
  );
  const { name } = backup.model.metadata;
  if (options.namespace && options.namespace !== name)
    throw new Error(`${file.path} is of model ${name}, and charms store that name, so it cannot change: leave out -n`);
  return backup;
}

export async function restore(options: Options & RestoreOptions, path: string): Promise<void> {
  const backup = await load(path, options);
  const { name } = backup.model.metadata;
  const subject = `model/${name}`;
  const result = await restoreModel(await openSession(options), backup, options);
  if (result.outcome === 'unchanged') return say(`${subject} has lost no ledger or value, so nothing was changed`);
  if (result.outcome === 'paused') {
    if (result.by === 'spec') return say(`${subject} is restored; unset its spec.paused to start it`);
    return say(`${subject} is restored; start it with \`kubectl annotate model ${name} ${annotations.paused}-\``);
  }
  const { verdict } = result;
  if (verdict?.kind === 'stalled') throw new Error(`${subject} is restored, but stalled: ${verdict.message}`);
  say(`${subject} is restored${verdict ? `: ${verdict.message}` : ''}`);
}
