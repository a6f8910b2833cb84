/** A new Application may be one that was deleted by mistake, and whose volumes are still there. */
import type { Application, ApplicationSpec } from '../../api/application.ts';
import type { Volume } from '../../api/kubernetes.ts';
import { own } from '../../api/records.ts';
import { someOf } from '../../api/text.ts';
import { Refusal } from '../../api/verdict.ts';
import type { ApplicationLedger, Revision } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { revisionKey } from '../spec/acceptance.ts';
import { originOf } from './import.ts';
import { isRetained, ledgerOfVolume, slotOfVolume } from './ownership.ts';
import { isRecorded, recordOf, withFirstRecords } from './records.ts';

export interface Newcomer {
  modelUuid: string;
  object: Pick<Application, 'spec'>;
  revision: Revision;
  /**
   * The volumes that are annotated with a ledger of this model name and application name, whatever the model's UUID.
   */
  volumes: Volume[];
  /** The volumes that an application of this name had in this model, and that another has imported since. */
  passedOn: Volume[];
}

interface Candidate {
  /** Absent when its ledger is lost. */
  former?: ApplicationLedger;
  volumes: Volume[];
}

/** The volumes that it could use, and that its spec does not give up. */
export function leftBehind({ object: { spec }, revision, volumes }: Newcomer): Volume[] {
  return volumes.filter((volume) => {
    const { store } = slotOfVolume(volume);
    const isAbandoned = own(spec.storage ?? {}, store)?.abandon?.includes(volume.metadata.name);
    return isRetained(volume) && own(revision.charm.storage, store) && !isAbandoned;
  });
}

/** The volumes that a spec imports. One that it also abandons is not among them. */
const listedIn = (spec: ApplicationSpec) =>
  Object.entries(spec.storage ?? {}).flatMap(([store, { volumes = [], abandon }]) =>
    volumes.map((name, unit) => ({ store, unit, name })).filter(({ name }) => !abandon?.includes(name)),
  );

function candidatesFor(ledgers: Ledgers, newcomer: Newcomer): Candidate[] {
  const { modelUuid, revision } = newcomer;
  const byLedger = Map.groupBy(leftBehind(newcomer), (volume) => ledgerOfVolume(volume) ?? '');
  return [...byLedger].flatMap(([key, left]): Candidate[] => {
    const stored = ledgers.application(key);
    if (!stored) return [{ volumes: left.filter((volume) => originOf(ledgers, volume)?.uuid === modelUuid) }];
    const isOtherCharm = (stored.formerCharm ?? revision.charm.name) !== revision.charm.name;
    if (stored.modelUuid !== modelUuid || stored.removal?.storage === 'Destroy' || isOtherCharm) return [];
    const owned = newcomer.volumes.filter((volume) => ledgerOfVolume(volume) === key);
    const former = withFirstRecords(stored, owned);
    return [{ former, volumes: left.filter((one) => isRecorded(former, recordOf(former, slotOfVolume(one)), one)) }];
  });
}

/** Throws a Refusal if a store would start empty beside these volumes, and the spec neither lists nor abandons them. */
function refuseUnspoken({ object: { spec } }: Newcomer, volumes: Volume[], what: string, first = ''): void {
  const listed = listedIn(spec);
  const unspoken = volumes.filter(
    (volume) =>
      !listed.some(({ store, name }) => store === slotOfVolume(volume).store || name === volume.metadata.name),
  );
  if (unspoken.length === 0) return;
  const names = someOf(unspoken.map(({ metadata }) => metadata.name));
  const fix = `${first}list them in spec.storage.STORE.volumes to take them, or in abandon to start empty`;
  throw new Refusal(
    'VolumesLeftBehind',
    `an earlier application of this name left volumes (${names}), ${what}: ${fix}`,
  );
}

/**
 * The removed application that this one continues: the latest of the same name, charm and model. Throws a Refusal if
 * there are volumes that it may have meant, and that cannot go back by themselves.
 */
export function predecessorOf(ledgers: Ledgers, newcomer: Newcomer): ApplicationLedger | undefined {
  const {
    object: { spec },
    revision,
  } = newcomer;
  const removedAt = ({ former }: Candidate) => former?.removal?.since ?? 0;
  const [latest] = candidatesFor(ledgers, newcomer)
    .filter(({ volumes }) => volumes.length > 0)
    .sort((a, b) => removedAt(b) - removedAt(a));
  const { former, volumes = [] } = latest ?? {};
  if (!latest) {
    const passedOn = leftBehind({ ...newcomer, volumes: newcomer.passedOn });
    refuseUnspoken(newcomer, passedOn, 'which another has imported since', 'once it has released them, ');
  } else if (!former) {
    const first = 'put it back with `hookline restore FILE`; failing that, ';
    refuseUnspoken(newcomer, volumes, 'and the ledger with their secrets is lost', first);
  } else if (former.formerCharm === undefined && former.accepted.revision !== revisionKey(revision)) {
    refuseUnspoken(newcomer, volumes, 'and its charm is not known');
  } else if (listedIn(spec).every((slot) => recordOf(former, slot)?.name === slot.name)) {
    return former;
  } else {
    refuseUnspoken(newcomer, volumes, 'and the spec lists others for its other stores');
  }
  return undefined;
}
