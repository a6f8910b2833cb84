/** Backs models up to a location, each by itself, and deletes the backups that have expired. */
import type { Encrypter } from 'age-encryption';
import type { Model } from '../../api/model.ts';
import { annotations } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { messageOf, plural, someOf } from '../../api/text.ts';
import { timestamp, verdictOf } from '../../api/verdict.ts';
import { formatBytes } from '../../charm/limits.ts';
import type { Kube } from '../../kube/client.ts';
import { applications, models } from '../../kube/resources.ts';
import { missingFrom, restorationOf } from '../backup/contents.ts';
import { yamlOf } from '../backup/file.ts';
import { type Entry, entriesAmong, expired, keyOf, latestOfEach } from '../backup/location/catalog.ts';
import type { Location } from '../backup/location/location.ts';
import { requireStateNamespace, type StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { sizeLimit } from '../manifests/yaml-file.ts';
import { collectBackup } from './backup.ts';

export interface Catalog {
  location: Location;
  entries: Entry[];
  /** This installation, as the entries name it. */
  cluster: string;
}

export async function readCatalog(kube: Kube, location: Location, options: StateOptions): Promise<Catalog> {
  const { uid = '' } = (await requireStateNamespace(kube, options)).metadata;
  return { location, entries: entriesAmong(await location.list()), cluster: uid.slice(0, 8) };
}

export interface BackUpOptions extends StateOptions {
  /** By default, all whose ledgers are in the state namespace. */
  models?: string[];
  encrypter: Encrypter;
  /** How many backups of each model to keep; by default all. */
  keep?: number;
  onSaved?(saved: Pick<Entry, 'model' | 'uuid' | 'time'>): Promise<void>;
}

function whyLeftOut({ metadata, status }: Model): string | undefined {
  if (status?.operation?.kind === 'Remove') return 'it is being removed';
  if (metadata.annotations?.[annotations.restoring]) return 'its restore has not finished';
  return status?.uuid ? undefined : 'it has not started';
}

/** Throws unless the model could be restored from it. Lesser backups would push the last good one out. */
async function goodBackup(session: Session, options: StateOptions): Promise<{ uuid: string; yaml: Buffer }> {
  const backup = await collectBackup(session, options);
  const missing = missingFrom(backup);
  if (missing) throw new Error(`${missing} is missing from ${options.stateNamespace}: put it back first`);
  const verdicts = (await session.kube.list(applications, { namespace: session.namespace })).map(verdictOf);
  const loss = verdicts.find((verdict) => hasTrait(verdict, 'lostState'));
  if (loss) throw new Error(loss.message);
  const yaml = yamlOf(backup);
  if (yaml.length > sizeLimit) throw new Error(`it is over the ${formatBytes(sizeLimit)} that a restore can read`);
  return { uuid: restorationOf(backup).modelLedger.uuid, yaml };
}

async function backUp(session: Session, catalog: Catalog, options: BackUpOptions): Promise<void> {
  const { location, entries, cluster } = catalog;
  const time = timestamp(Date.now());
  const { uuid, yaml } = await goodBackup(session, options);
  const source = { model: session.namespace, uuid, cluster };
  const key = keyOf(source, time, 'backup');
  await location.write(key, await options.encrypter.encrypt(yaml));
  session.onProgress({ kind: 'notice', message: `saved ${location.name}/${key}` });
  await options.onSaved?.({ ...source, time });
  for (const old of options.keep ? expired(entries, source, key, options.keep) : []) await location.remove(old.key);
}

/** Throws at the end if any model has failed. */
export async function backUpModels(session: Session, catalog: Catalog, options: BackUpOptions): Promise<void> {
  const { kube, onProgress } = session;
  const live = new Map((await kube.list(models)).map((model) => [model.metadata.name, model]));
  const served = [...live.keys()].filter((name) => live.get(name)?.status?.stateNamespace === options.stateNamespace);
  const names = options.models ?? served;
  if (names.length === 0) onProgress({ kind: 'notice', message: 'there is no model to back up' });
  const failed: string[] = [];
  for (const name of names) {
    const model = live.get(name);
    const why = model && whyLeftOut(model);
    if (why && !options.models) {
      onProgress({ kind: 'notice', message: `left out model ${name}: ${why}` });
      continue;
    }
    try {
      if (why) throw new Error(why);
      await backUp({ ...session, namespace: name }, catalog, options);
    } catch (error) {
      failed.push(name);
      onProgress({ kind: 'warning', message: `model ${name}: ${messageOf(error)}` });
    }
  }
  // The backups of a removed model stay, so mark them, or a restore of all models would bring it back.
  for (const entry of latestOfEach(catalog.entries)) {
    if (entry.kind === 'backup' && entry.cluster === catalog.cluster && !live.has(entry.model))
      await catalog.location.write(keyOf(entry, timestamp(Date.now()), 'removed'), new Uint8Array());
  }
  if (failed.length > 0)
    throw new Error(`${failed.length} of ${plural(names.length, 'model')} failed: ${someOf(failed, 10)}`);
}
