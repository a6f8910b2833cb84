/** Backs models up to a location, each by itself, and deletes the backups that have expired. */
import type { Encrypter } from 'age-encryption';
import type { Model } from '../../api/model.ts';
import { annotations } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { byText } from '../../api/records.ts';
import { messageOf, plural, someOf } from '../../api/text.ts';
import { timestamp, verdictOf } from '../../api/verdict.ts';
import { formatBytes } from '../../charm/limits.ts';
import type { Kube } from '../../kube/client.ts';
import { applications, models } from '../../kube/resources.ts';
import { type Backup, missingFrom, restorationOf } from '../backup/contents.ts';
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

export async function clusterOf(kube: Kube, options: StateOptions): Promise<string> {
  const { uid = '' } = (await requireStateNamespace(kube, options)).metadata;
  return uid.slice(0, 8);
}

export async function readCatalog(kube: Kube, location: Location, options: StateOptions): Promise<Catalog> {
  const cluster = await clusterOf(kube, options);
  return { location, entries: entriesAmong(await location.list()), cluster };
}

/** Remembers, from one run to the next, when each backup began that never ended. */
export interface Unfinished {
  since(model: string): string | undefined;
  set(model: string, time: string | null): Promise<void>;
}

/**
 * A model that takes too much memory or time ends the whole run, so those at which a run has ended go last. Among them,
 * the one that has waited longest is first, so that one which was only unlucky gets its turn.
 */
export const inTurn = (names: string[], unfinished?: Pick<Unfinished, 'since'>): string[] =>
  names.toSorted((a, b) => byText(unfinished?.since(a) ?? '', unfinished?.since(b) ?? ''));

export interface BackUpOptions extends StateOptions {
  /** By default, all whose ledgers are in the state namespace. */
  models?: string[];
  encrypter: Encrypter;
  /** How many backups of each model to keep; by default all. */
  keep?: number;
  unfinished?: Unfinished;
  onSaved?(saved: Pick<Entry, 'model' | 'uuid' | 'time'>): Promise<void>;
}

function whyLeftOut({ metadata, status }: Model): string | undefined {
  if (status?.operation?.kind === 'Remove') return 'it is being removed';
  if (metadata.annotations?.[annotations.restoring]) return 'its restore has not finished';
  return status?.uuid ? undefined : 'it has not started';
}

/** Less than its YAML takes, and known without the memory for that. */
const leastSizeOf = ({ secrets, state }: Backup): number =>
  [...secrets, ...state].flatMap(({ data }) => Object.values(data ?? {})).reduce((sum, { length }) => sum + length, 0);

function checkSize(bytes: number): void {
  if (bytes > sizeLimit) throw new Error(`it is over the ${formatBytes(sizeLimit)} that a restore can read`);
}

/** Throws unless the model could be restored from it. Lesser backups would push the last good one out. */
async function goodBackup(session: Session, options: StateOptions): Promise<{ uuid: string; yaml: Buffer }> {
  const backup = await collectBackup(session, options);
  const missing = missingFrom(backup);
  if (missing) throw new Error(`${missing} is missing from ${options.stateNamespace}: put it back first`);
  const verdicts = (await session.kube.list(applications, { namespace: session.namespace })).map(verdictOf);
  const loss = verdicts.find((verdict) => hasTrait(verdict, 'lostState'));
  if (loss) throw new Error(loss.message);
  checkSize(leastSizeOf(backup));
  const yaml = yamlOf(backup);
  checkSize(yaml.length);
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
  for (const name of inTurn(names, options.unfinished)) {
    const model = live.get(name);
    const why = model && whyLeftOut(model);
    if (why && !options.models) {
      onProgress({ kind: 'notice', message: `left out model ${name}: ${why}` });
      continue;
    }
    await options.unfinished?.set(name, timestamp(Date.now()));
    try {
      if (why) throw new Error(why);
      await backUp({ ...session, namespace: name }, catalog, options);
    } catch (error) {
      failed.push(name);
      onProgress({ kind: 'warning', message: `model ${name}: ${messageOf(error)}` });
    }
    await options.unfinished?.set(name, null);
  }
  // The backups of a removed model stay, so mark them, or a restore of all models would bring it back.
  for (const entry of latestOfEach(catalog.entries)) {
    if (entry.kind === 'backup' && entry.cluster === catalog.cluster && !live.has(entry.model))
      await catalog.location.write(keyOf(entry, timestamp(Date.now()), 'removed'), new Uint8Array());
  }
  if (failed.length > 0)
    throw new Error(`${failed.length} of ${plural(names.length, 'model')} failed: ${someOf(failed, 10)}`);
}
