/** The work of the chart's two backup jobs, which keep the record that the operator reads. */
import { backupRecordName, isRecordOf, recordKeys, savedValue } from '../../api/backup-record.ts';
import { keepOnly, mapValues } from '../../api/records.ts';
import { someOf } from '../../api/text.ts';
import { configMaps } from '../../kube/resources.ts';
import { latestOfEach, leftByOthers } from '../backup/location/catalog.ts';
import type { Location } from '../backup/location/location.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { type BackUpOptions, backUpModels, type Catalog, readCatalog } from './back-up-models.ts';

const recordIn = ({ stateNamespace }: StateOptions) => ({ namespace: stateNamespace, name: backupRecordName });

/** Records which models another cluster has left backups of. The record is made whole, as new models wait for it. */
async function recordFindings({ kube, onProgress }: Session, catalog: Catalog, options: StateOptions): Promise<void> {
  const { location, entries, cluster } = catalog;
  const found = leftByOthers(entries, cluster);
  const names = found.map(({ model }) => model);
  const message =
    names.length > 0
      ? `${location.name} has another cluster's backups of ${someOf(names, 20)}`
      : `${location.name} has no model that another cluster saved last, so no new Model will wait for a restore from it`;
  onProgress({ kind: 'notice', message });
  const data = {
    [recordKeys.location]: location.name,
    ...Object.fromEntries(found.map(({ model, time }) => [recordKeys.found(model), time])),
  };
  const metadata = recordIn(options);
  const record = await kube.get(configMaps, metadata);
  if (!record) return void (await kube.create(configMaps, { metadata, data }));
  const removed = latestOfEach(entries).flatMap(({ kind, model }) =>
    kind === 'removed' ? [recordKeys.saved(model), recordKeys.unfinished(model)] : [],
  );
  const outdated = keepOnly(
    record.data ?? {},
    (_, key) => key.startsWith(recordKeys.found('')) || removed.includes(key),
  );
  await kube.patch(configMaps, metadata, { data: { ...mapValues(outdated, () => null), ...data } });
}

/** Runs at each change of the chart. It reads a location only once, so that an upgrade does not depend on the bucket. */
export async function surveyLocation(session: Session, location: Location, options: StateOptions): Promise<void> {
  const { kube } = session;
  if (isRecordOf(await kube.get(configMaps, recordIn(options)), location.name)) return;
  await recordFindings(session, await readCatalog(kube, location, options), options);
}

export async function backUpOnSchedule(session: Session, location: Location, options: BackUpOptions): Promise<void> {
  const { kube } = session;
  const catalog = await readCatalog(kube, location, options);
  await recordFindings(session, catalog, options);
  const record = await kube.get(configMaps, recordIn(options));
  await backUpModels(session, catalog, {
    ...options,
    unfinished: {
      since: (model) => record?.data?.[recordKeys.unfinished(model)],
      async set(model, time) {
        await kube.patch(configMaps, recordIn(options), { data: { [recordKeys.unfinished(model)]: time } });
      },
    },
    async onSaved({ model, uuid, time }) {
      const data = { [recordKeys.saved(model)]: savedValue(uuid, time), [recordKeys.found(model)]: null };
      await kube.patch(configMaps, recordIn(options), { data });
    },
  });
}
