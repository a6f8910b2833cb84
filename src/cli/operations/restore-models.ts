/** Restores one model, or all, from the latest backups in a location. */
import type { Decrypter } from 'age-encryption';
import { annotations } from '../../api/names.ts';
import { messageOf, someOf } from '../../api/text.ts';
import { models } from '../../kube/resources.ts';
import { splitKey } from '../../lifecycle/ledger/ledger.ts';
import { type Backup, restorationOf } from '../backup/contents.ts';
import { openBackup } from '../backup/file.ts';
import { choose, type Entry, type Live, latestOfEach, staysRemoved } from '../backup/location/catalog.ts';
import type { Session } from '../cluster/session.ts';
import type { Catalog } from './back-up-models.ts';
import { outcomeOf, putBack, type RestoreOptions, type RestoreResult, release } from './restore.ts';

export interface Source extends Catalog {
  decrypter: Decrypter | undefined;
}

async function liveModel({ kube }: Session, { cluster }: Source, name: string): Promise<Live | undefined> {
  const model = await kube.get(models, { name });
  if (!model) return undefined;
  // A model that moves back here must not be finished from the backups of its earlier stay.
  const isArriving = model.metadata.annotations?.[annotations.restoring] !== undefined;
  return { uuid: model.status?.uuid, cluster: isArriving ? undefined : cluster };
}

export async function latestBackup(session: Session, source: Source, model: string): Promise<Backup> {
  const { location, entries, decrypter } = source;
  const pathOf = ({ key }: Entry) => `${location.name}/${key}`;
  const choice = choose(entries, model, await liveModel(session, source, model));
  if (!choice) {
    const others = latestOfEach(entries).map((entry) => entry.model);
    throw new Error(`${location.name} has no backup of model ${model}, only of ${someOf(others, 10)}: choose with -n`);
  }
  const { latest, rivals, namesakes } = choice;
  if (rivals.length > 0) {
    const files = [...rivals, latest].map(pathOf).join(' or ');
    throw new Error(`several clusters have backed up a model named ${model}: name the file that you mean, ${files}`);
  }
  const backup = await openBackup(pathOf(latest), await location.read(latest.key), decrypter);
  const { name } = backup.model.metadata;
  if (name !== model) throw new Error(`${pathOf(latest)} is of model ${name}: move it to that model's folder`);
  session.onProgress({ kind: 'notice', message: `using ${pathOf(latest)}` });
  for (const other of namesakes)
    session.onProgress({ kind: 'notice', message: `another model of that name is in ${pathOf(other)}` });
  return backup;
}

const modelsRelatedTo = (backup: Backup): string[] =>
  restorationOf(backup).modelLedger.relations.flatMap(({ foreign }) =>
    foreign ? splitKey(foreign.application).model : [],
  );

export type Outcome = RestoreResult | { outcome: 'failed'; message: string };

/**
 * No model is started until all have been put back, since a relation is frozen while its far model is missing. For the
 * same reason, those that are related to one that has failed stay paused, and the next run finishes them.
 */
export async function restoreAll(
  session: Session,
  source: Source,
  options: RestoreOptions,
): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  const failed = new Set<string>();
  const attempt = (name: string, work: () => Promise<unknown>) =>
    work().catch((error: unknown) => {
      failed.add(name);
      outcomes.set(name, { outcome: 'failed', message: messageOf(error) });
    });

  const held = new Map<string, string[]>();
  const changed: string[] = [];
  for (const last of latestOfEach(source.entries)) {
    const { model, kind, time } = last;
    if (kind === 'removed' && staysRemoved(source.entries, last, await liveModel(session, source, model))) {
      const message = `left out model ${model}, which was gone by ${time}: to have it back, restore it with -n`;
      session.onProgress({ kind: 'notice', message });
      continue;
    }
    await attempt(model, async () => {
      const backup = await latestBackup(session, source, model);
      const done = await putBack(session, backup, options);
      if (done === 'held') held.set(model, modelsRelatedTo(backup));
      if (done === 'nothing') outcomes.set(model, { outcome: 'unchanged' });
      else changed.push(model);
    });
  }
  // A Set's iterator also visits what is added on the way.
  for (const cause of failed) {
    for (const [name, related] of held) {
      if (failed.has(name) || !related.includes(cause)) continue;
      failed.add(name);
      const message =
        `it is related to model ${cause}, so it stays paused: restore again once that can be restored, ` +
        `or start it without that by restoring with -n ${name}`;
      outcomes.set(name, { outcome: 'failed', message });
    }
  }
  for (const name of held.keys()) if (!failed.has(name)) await attempt(name, () => release(session, name, options));
  for (const name of changed.filter((name) => !failed.has(name)))
    await attempt(name, async () => outcomes.set(name, await outcomeOf(session, name, options)));
  return outcomes;
}
