import { randomUUID } from 'node:crypto';
import { rename, rm, writeFile } from 'node:fs/promises';
import { labels, manager } from '../../api/names.ts';
import { messageOf, plural } from '../../api/text.ts';
import { toYaml } from '../../api/yaml.ts';
import * as resources from '../../kube/resources.ts';
import { type Backup, backupOf, indexOfLedgers, missingFrom, objectsOf } from '../backup/contents.ts';
import { noLedgers, type StateOptions } from '../cluster/ledgers.ts';
import { noSuchModel, type Options, openSession, type Session } from '../cluster/session.ts';
import { note } from '../terminal/terminal.ts';
import { interruptible } from '../terminal/waiting.ts';

async function collect({ kube, namespace: name }: Session, options: StateOptions): Promise<Backup> {
  // One list is one moment, so no pause is needed. It comes first: an object that is newer than it is simply new.
  const state = await kube.list(resources.secrets, {
    namespace: options.stateNamespace,
    labelSelector: `${labels.state},${labels.model}=${name}`,
  });
  const here = { namespace: name };
  const [namespace, model, applications, relations, actions, volumes, claims, secrets] = await Promise.all([
    kube.get(resources.namespaces, { name }),
    kube.get(resources.models, { name }),
    kube.list(resources.applications, here),
    kube.list(resources.relations, here),
    kube.list(resources.actions, here),
    kube.list(resources.volumes, { labelSelector: `${labels.managedBy}=${manager}` }),
    kube.list(resources.claims, { ...here, labelSelector: labels.modelUuid }),
    kube.list(resources.secrets, here),
  ]);
  if (!model || !namespace) throw noSuchModel(name);
  const ledger = indexOfLedgers(state).model(name);
  if (!ledger) throw noLedgers(name, options);
  if (ledger.dying) throw new Error(`cannot back up model ${name}: it is being removed`);
  return backupOf({ namespace, model, applications, relations, actions, volumes, claims, secrets, state });
}

/** Yesterday's backup of the same name stays until today's is whole. */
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
  const contents = await collect(session, options);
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
