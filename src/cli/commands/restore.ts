import { annotations } from '../../api/names.ts';
import { plural, someOf } from '../../api/text.ts';
import type { Backup } from '../backup/contents.ts';
import { decrypterFor } from '../backup/encryption.ts';
import { openBackup } from '../backup/file.ts';
import { entriesAmong, latestOfEach } from '../backup/location/catalog.ts';
import { locationAt, readFileAt, requireLocation } from '../backup/location/location.ts';
import type { Session } from '../cluster/session.ts';
import { clusterOf } from '../operations/back-up-models.ts';
import { type RestoreOptions, restoreModel } from '../operations/restore.ts';
import { latestBackup, type Outcome, restoreAll } from '../operations/restore-models.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { note, say } from '../terminal/terminal.ts';

type Flags = Options & RestoreOptions & { identity?: string[]; allModels?: boolean };

/** Prints a good result, and returns a bad one. */
function report(name: string, result: Outcome): string | undefined {
  const subject = `model/${name}`;
  if (result.outcome === 'failed') return `${subject}: ${result.message}`;
  if (result.outcome === 'unchanged') say(`${subject} has lost no ledger or value, so nothing was changed`);
  else if (result.outcome === 'restored') {
    const { verdict } = result;
    if (verdict?.kind === 'stalled') return `${subject} is restored, but stalled: ${verdict.message}`;
    say(`${subject} is restored${verdict ? `: ${verdict.message}` : ''}`);
  } else if (result.by === 'spec') say(`${subject} is restored; unset its spec.paused to start it`);
  else say(`${subject} is restored; start it with \`kubectl annotate model ${name} ${annotations.paused}-\``);
  return undefined;
}

async function restoreOne(session: Session, backup: Backup, options: Flags): Promise<void> {
  const fault = report(backup.model.metadata.name, await restoreModel(session, backup, options));
  if (fault) throw new Error(fault);
}

function reportAll(outcomes: Map<string, Outcome>): void {
  if (outcomes.size === 0) throw new Error('nothing was restored, as every model had been removed: name one with -n');
  const failed: string[] = [];
  for (const [name, outcome] of outcomes) {
    const fault = report(name, outcome);
    if (!fault) continue;
    note(fault);
    failed.push(name);
  }
  if (failed.length > 0)
    throw new Error(`${failed.length} of ${plural(outcomes.size, 'model')} failed: ${someOf(failed, 10)}`);
}

export async function restore(options: Flags, path: string): Promise<void> {
  if (options.allModels && options.namespace) throw new Error('give either -n or --all-models');
  if (path === '-' && options.identity?.includes('-'))
    throw new Error('the backup and its key cannot both be on stdin');
  const decrypter = await decrypterFor(options.identity);
  const location = await (options.allModels ? requireLocation(path) : locationAt(path));
  if (!location) {
    const file = path === '-' ? 'stdin' : path;
    const backup = await openBackup(file, await readFileAt(path), decrypter);
    const { name } = backup.model.metadata;
    if (options.namespace && options.namespace !== name)
      throw new Error(`${file} is of model ${name}, and charms store that name, so it cannot change: leave out -n`);
    return restoreOne(await openSession(options), backup, options);
  }
  const entries = entriesAmong(await location.list());
  if (latestOfEach(entries).length === 0)
    throw new Error(`${location.name} has no backups: name a file, or the place that has a folder for each model`);
  if (!decrypter) throw new Error('these backups are encrypted: name the file with their private key in --identity');
  const session = await openSession(options);
  const source = { location, entries, cluster: await clusterOf(session.kube, options), decrypter };
  if (options.allModels) return reportAll(await restoreAll(session, source, options));
  await restoreOne(session, await latestBackup(session, source, session.namespace), options);
}
