import { randomUUID } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import { messageOf, plural } from '../../api/text.ts';
import { toYaml } from '../../api/yaml.ts';
import { missingFrom, objectsOf } from '../backup/contents.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { collectBackup } from '../operations/backup.ts';
import { interruptible, type Options, openSession } from '../terminal/session.ts';
import { note } from '../terminal/terminal.ts';

/** Writes a temporary file and renames it, so that a failed write leaves an earlier backup intact. */
async function save(path: string, chunks: Iterable<string>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await writeFile(partial, chunks, { mode: 0o600, flush: true });
    await rename(partial, path);
  } catch (cause) {
    await rm(partial, { force: true });
    throw new Error(`cannot write ${path}: ${messageOf(cause).replace(/^\w+: |, \w+ '.*/g, '')}`, { cause });
  }
}

export async function backup(options: Options & StateOptions, path: string): Promise<void> {
  const session = await openSession(options);
  const contents = await collectBackup(session, options);
  const documents = objectsOf(contents)
    .values()
    .map((object) => `---\n${toYaml(object)}`);
  if (path === '-') for (const document of documents) process.stdout.write(document);
  else await interruptible(() => save(path, documents));

  const { applications, relations, volumes } = contents;
  const summary = `${plural(applications.length, 'application')}, ${plural(relations.length, 'relation')}`;
  note(`saved model ${session.namespace} (${summary}); the backup holds its passwords, so keep it as you would them`);
  if (volumes.length > 0)
    note(
      `it names ${plural(volumes.length, 'volume')} but does not hold their files: keep the disks, or snapshot them`,
    );
  const missing = missingFrom(contents);
  if (missing) note(`warning: ${missing} was already missing from ${options.stateNamespace}, so the backup lacks it`);
}
