import type { Encrypter } from 'age-encryption';
import { plural } from '../../api/text.ts';
import { missingFrom } from '../backup/contents.ts';
import { encrypterFor, type RecipientOptions } from '../backup/encryption.ts';
import { saveWhole, yamlOf } from '../backup/file.ts';
import { locationAt, requireLocation } from '../backup/location/location.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { backUpModels, readCatalog } from '../operations/back-up-models.ts';
import { collectBackup } from '../operations/backup.ts';
import { backUpOnSchedule, surveyLocation } from '../operations/scheduled-backup.ts';
import { interruptible, type Options, openSession } from '../terminal/session.ts';
import { note } from '../terminal/terminal.ts';

type BackupOptions = Options & StateOptions & RecipientOptions & { allModels?: boolean; keep?: number };

function required(encrypter: Encrypter | undefined, path: string): Encrypter {
  if (encrypter) return encrypter;
  throw new Error(`a backup in ${path} must be encrypted: give an age public key with --recipient`);
}

async function backUpToFile(options: BackupOptions, path: string, encrypter: Encrypter | undefined): Promise<void> {
  if (path.endsWith('.age')) required(encrypter, path);
  if (path === '-' && encrypter && process.stdout.isTTY)
    throw new Error('an encrypted backup is not for a terminal: name a file, or use a pipe');
  const session = await openSession(options);
  const contents = await collectBackup(session, options);
  const bytes = encrypter ? await encrypter.encrypt(yamlOf(contents)) : yamlOf(contents);
  if (path === '-') process.stdout.write(bytes);
  else await interruptible(() => saveWhole(path, bytes, 0o600));

  const { applications, relations, volumes } = contents;
  const summary = `${plural(applications.length, 'application')}, ${plural(relations.length, 'relation')}`;
  const care = encrypter ? ', encrypted' : '; the backup holds its passwords, so keep it as you would them';
  note(`saved model ${session.namespace} (${summary})${care}`);
  if (volumes.length > 0)
    note(
      `it names ${plural(volumes.length, 'volume')} but does not hold their files: keep the disks, or snapshot them`,
    );
  const missing = missingFrom(contents);
  if (missing) note(`warning: ${missing} was already missing from ${options.stateNamespace}, so the backup lacks it`);
}

export async function backup(options: BackupOptions, path: string): Promise<void> {
  if (options.allModels && options.namespace) throw new Error('give either -n or --all-models');
  const given = await encrypterFor(options);
  const needsLocation = options.allModels || options.keep || path.startsWith('s3://') || path.endsWith('/');
  const location = await (needsLocation ? requireLocation(path) : locationAt(path));
  if (!location) return backUpToFile(options, path, given);
  const encrypter = required(given, path);
  const session = await openSession(options);
  const models = options.allModels ? undefined : [session.namespace];
  await backUpModels(session, await readCatalog(session.kube, location, options), { ...options, models, encrypter });
}

export async function scheduledBackup(
  options: BackupOptions & { survey?: boolean },
  path: string,
  names: string[],
): Promise<void> {
  const encrypter = required(await encrypterFor(options), path);
  const [session, location] = [await openSession(options), await requireLocation(path)];
  if (options.survey) return surveyLocation(session, location, options);
  await backUpOnSchedule(session, location, { ...options, models: names.length > 0 ? names : undefined, encrypter });
}
