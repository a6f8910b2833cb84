/**
 * What the names in a location say, and what follows from them: which files have expired, and which to restore. A cluster
 * holds no private key, so the names are all that it can go by. They are `MODEL/TIME.UUID.CLUSTER.yaml.age`.
 */
import { modelName } from '../../../api/names.ts';
import { byText } from '../../../api/records.ts';

export const backupSuffix = '.yaml.age';

export interface Entry {
  key: string;
  model: string;
  /** As `timestamp` writes it. */
  time: string;
  uuid: string;
  /** The installation that wrote it. */
  cluster: string;
  /** `removed`: an empty file, which says that the model was found gone. `partial`: left by a writer that was killed. */
  kind: 'backup' | 'removed' | 'partial';
}

type Source = Pick<Entry, 'model' | 'uuid' | 'cluster'>;

const uuidShape = '[0-9a-f-]{36}';
const keyShape = new RegExp(
  `^(?<model>${modelName})/(?<time>\\d{8}T\\d{6}Z)\\.(?<uuid>${uuidShape})\\.(?<cluster>[0-9a-f]{8})` +
    `\\.(?<ending>yaml\\.age|removed)(?<partial>\\.${uuidShape}\\.partial)?$`,
);

export const keyOf = ({ model, uuid, cluster }: Source, time: string, kind: 'backup' | 'removed'): string =>
  `${model}/${time.replace(/[-:]/g, '')}.${uuid}.${cluster}${kind === 'backup' ? backupSuffix : '.removed'}`;

/** By model, and oldest first. A file of any other name is not ours. */
export const entriesAmong = (keys: string[]): Entry[] =>
  keys.toSorted(byText).flatMap((key) => {
    const { model = '', time, uuid = '', cluster = '', ending, partial } = keyShape.exec(key)?.groups ?? {};
    if (!time) return [];
    const kind = partial ? 'partial' : ending === 'removed' ? 'removed' : 'backup';
    return { key, model, time: time.replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'), uuid, cluster, kind };
  });

/**
 * What may be deleted once the backup `written` is stored. That one stays whatever the clocks say. So do those of another
 * cluster, and of an earlier model of this name: a model that has started empty must not push them out.
 */
export function expired(entries: Entry[], source: Source, written: string, keep: number): Entry[] {
  const own = entries.filter(
    ({ key, model, uuid, cluster }) =>
      model === source.model && uuid === source.uuid && cluster === source.cluster && key !== written,
  );
  const backups = own.filter(({ kind }) => kind === 'backup').reverse();
  const kept = new Set(backups.slice(0, keep - 1));
  return own.filter((entry) => !kept.has(entry));
}

/** The last word on each model: a backup, or that it was removed. */
export const latestOfEach = (entries: Entry[]): Entry[] => [
  ...new Map(entries.filter(({ kind }) => kind !== 'partial').map((entry) => [entry.model, entry])).values(),
];

/**
 * The latest backup of each model, if another cluster made it. It counts even if the model was removed there: that may be
 * the very disaster, or the last step of a move.
 */
export const leftByOthers = (entries: Entry[], cluster: string): Entry[] =>
  latestOfEach(entries.filter(({ kind }) => kind === 'backup')).filter((entry) => entry.cluster !== cluster);

export interface Choice {
  latest: Entry;
  /** The last backup of each other model or cluster that might be meant as well. A person must then choose. */
  rivals: Entry[];
  /** The last backup of each other model of this name. */
  namesakes: Entry[];
}

/** The model that has the name here. `cluster` is this installation, if the model runs here and is not on its way in. */
export interface Live {
  uuid?: string;
  cluster?: string;
}

/** The longest that a scheduled run takes. */
const runMs = 3_600_000;

/** The backup of a model to restore. One that runs here gets this cluster's own, whatever a copy elsewhere has saved. */
export function choose(entries: Entry[], model: string, live: Live = {}): Choice | undefined {
  const all = entries.filter((entry) => entry.model === model && entry.kind === 'backup');
  const own = all.findLast(({ uuid, cluster }) => uuid === live.uuid && cluster === live.cluster);
  const latest = own ?? all.findLast(({ uuid }) => uuid === live.uuid) ?? all.at(-1);
  if (!latest) return undefined;
  const lastOfEach = (some: Entry[], field: 'uuid' | 'cluster') => [
    ...new Map(some.map((entry) => [entry[field], entry])).values(),
  ];
  const same = all.filter(({ uuid }) => uuid === latest.uuid);
  const namesakes = lastOfEach(all, 'uuid').filter(({ uuid }) => uuid !== latest.uuid);
  if (own) return { latest, rivals: [], namesakes };
  // Two clusters ran it at once, as after a rehearsal of a restore: their backups overlap, or are of one scheduled run.
  const since = same.find(({ cluster }) => cluster === latest.cluster)?.time ?? '';
  const isConcurrent = (time: string) => time > since || Date.parse(latest.time) - Date.parse(time) < runMs;
  const twins = lastOfEach(same, 'cluster').filter(
    ({ cluster, time }) => cluster !== latest.cluster && isConcurrent(time),
  );
  // A cluster that has had both models replaced one with the other. Otherwise the later may have started empty.
  const clusters = new Set(same.map(({ cluster }) => cluster));
  const wasReplaced = ({ uuid }: Entry) => all.some((entry) => entry.uuid === uuid && clusters.has(entry.cluster));
  const strangers = latest.uuid === live.uuid ? [] : namesakes.filter((entry) => !wasReplaced(entry));
  return { latest, rivals: [...strangers, ...twins], namesakes };
}

/**
 * Whether a restore of all models passes over the one of which `last` is the last word. A removal does not count if the
 * Model is here and waits to be restored, or has been; nor if another cluster may have run the model on.
 */
export function staysRemoved(entries: Entry[], last: Entry, live: Live | undefined): boolean {
  if (last.kind !== 'removed') return false;
  const choice = choose(entries, last.model);
  if (!choice) return true;
  if (live && (live.uuid ?? last.uuid) === last.uuid) return false;
  return choice.latest.cluster === last.cluster && choice.rivals.length === 0;
}
