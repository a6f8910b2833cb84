/** A new Application may be one that was deleted by mistake, and whose volumes are still there. */
import type { ApplicationSpec } from '../api/application.ts';
import type { Volume } from '../api/kubernetes.ts';
import { someOf } from '../api/text.ts';
import { Refusal } from '../api/verdict.ts';
import type { Books } from '../lifecycle/books.ts';
import type { ApplicationLedger, Revision } from '../lifecycle/ledger.ts';
import { own } from '../lifecycle/records.ts';
import { revisionKey } from './acceptance.ts';
import { originOf } from './volume-import.ts';
import { isRecorded, recordOf, withFirstRecords } from './volume-records.ts';
import { isRetained, ledgerOfVolume, slotOfVolume } from './volumes.ts';

export interface Newcomer {
  modelUuid: string;
  spec: ApplicationSpec;
  revision: Revision;
  /** Those that are marked for any application of its name, in any model of its model's name. */
  volumes: Volume[];
}

interface Candidate {
  /** Absent when its ledger is lost. */
  former?: ApplicationLedger;
  volumes: Volume[];
}

/** The volumes that it could use, and that its spec does not give up. */
export function leftBehind({ spec, revision, volumes }: Newcomer): Volume[] {
  return volumes.filter((volume) => {
    const { store } = slotOfVolume(volume);
    const isAbandoned = own(spec.storage ?? {}, store)?.abandon?.includes(volume.metadata.name);
    return isRetained(volume) && own(revision.charm.storage, store) && !isAbandoned;
  });
}

function candidatesFor(books: Books, newcomer: Newcomer): Candidate[] {
  const { modelUuid, revision } = newcomer;
  const byLedger = Map.groupBy(leftBehind(newcomer), (volume) => ledgerOfVolume(volume) ?? '');
  return [...byLedger].flatMap(([key, left]): Candidate[] => {
    const stored = books.application(key);
    if (!stored) return [{ volumes: left.filter((volume) => originOf(books, volume)?.uuid === modelUuid) }];
    const isOtherCharm = (stored.formerCharm ?? revision.charm.name) !== revision.charm.name;
    if (stored.modelUuid !== modelUuid || stored.removal?.storage === 'Destroy' || isOtherCharm) return [];
    const marked = newcomer.volumes.filter((volume) => ledgerOfVolume(volume) === key);
    const former = withFirstRecords(stored, marked);
    return [{ former, volumes: left.filter((one) => isRecorded(former, recordOf(former, slotOfVolume(one)), one)) }];
  });
}

/**
 * The removed application that this one continues: the latest of the same name, charm and model. Throws a Refusal if
 * there are volumes of which nobody can tell.
 */
export function predecessorOf(books: Books, newcomer: Newcomer): ApplicationLedger | undefined {
  const { spec, revision } = newcomer;
  const removedAt = ({ former }: Candidate) => former?.removal?.since ?? 0;
  const [latest] = candidatesFor(books, newcomer)
    .filter(({ volumes }) => volumes.length > 0)
    .sort((a, b) => removedAt(b) - removedAt(a));
  if (!latest) return undefined;
  const { former, volumes } = latest;
  const isKnown = former && (former.formerCharm !== undefined || former.accepted.revision === revisionKey(revision));

  const listed = Object.entries(spec.storage ?? {}).flatMap(([store, { volumes: names = [] }]) =>
    names.map((name, unit) => ({ store, unit, name })),
  );
  if (isKnown) return listed.every((slot) => recordOf(former, slot)?.name === slot.name) ? former : undefined;
  if (listed.length > 0) return undefined;
  const names = someOf(volumes.map(({ metadata }) => metadata.name));
  const fix = 'list them in spec.storage.STORE.volumes to take them, or in abandon to start empty';
  throw new Refusal(
    'VolumesLeftBehind',
    `an earlier application of this name, whose charm is not known, left volumes (${names}): ${fix}`,
  );
}
