/**
 * What the chart's backup jobs tell the operator, which never sees the backups themselves. It is a ConfigMap in the state
 * namespace, with a key for each fact, so that two jobs can patch it at once.
 */
import type { ConfigMap } from './kubernetes.ts';
import { own } from './records.ts';

export const backupRecordName = 'hookline-backups';

export const recordKeys = {
  /** The folder or bucket that was last read. */
  location: 'location',
  /** `UUID TIME` of the last good backup that was made here. */
  saved: (model: string): string => `saved.${model}`,
  /** The time of the model's latest backup, if another cluster made it. */
  found: (model: string): string => `found.${model}`,
  /** When a backup of the model began that has not ended, as when its job was killed. */
  unfinished: (model: string): string => `unfinished.${model}`,
};

/** Whether the record is of this location. The chart's values may have more slashes than the name that a job writes. */
export function isRecordOf(record: ConfigMap | undefined, location: string): boolean {
  const plain = (name?: string) => name?.split('/').filter(Boolean).join('/');
  return plain(record?.data?.[recordKeys.location]) === plain(location);
}

export const savedValue = (uuid: string, time: string): string => `${uuid} ${time}`;

/** A backup of an earlier model of that name does not count. */
export function savedAt(record: ConfigMap | undefined, model: string, uuid: string): number | undefined {
  const [savedUuid, time = ''] = own(record?.data ?? {}, recordKeys.saved(model))?.split(' ') ?? [];
  return (savedUuid === uuid && Date.parse(time)) || undefined;
}
