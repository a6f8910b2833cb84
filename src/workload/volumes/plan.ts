/**
 * The volume planner: from one slot's record, claim and volumes, the next step that gives the unit the volume with its
 * data.
 */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { own } from '../../api/records.ts';
import { stalled, type Verdict, waiting } from '../../api/verdict.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import {
  holderOf,
  isFromTemplate,
  isReservedFor,
  isRetained,
  ledgerOfVolume,
  pointsTo,
  type Slot,
} from './ownership.ts';
import { isRecorded, recordOf } from './records.ts';

export interface SlotInputs extends Slot {
  app: ApplicationLedger;
  claim: Claim | undefined;
  /** The recorded volume and the listed one, as far as they exist. */
  volumes: Volume[];
  importObstacle(volume: Volume): Verdict | undefined;
}

export type VolumeMove =
  /** Whatever the claim is bound to is the unit's. */
  | { kind: 'keep' }
  /** Like `keep`, and the claim's volume replaces the recorded one. */
  | { kind: 'adopt' }
  /** Reserve the volume for the slot's claim, and make that claim or point it there. */
  | { kind: 'bind'; volume: Volume }
  /** Delete the claim, and the pod that keeps it from going. `volume` is reserved for the next claim first. */
  | { kind: 'discard'; volume?: Volume }
  | { kind: 'hold'; verdict: Verdict };

/** The volume that the spec names for a slot. A unit that is leaving imports none. */
export function listedFor(app: ApplicationLedger, { store, unit }: Slot): string | undefined {
  const { volumes, abandon } = own(app.accepted.storage, store) ?? {};
  const name = app.roster[unit]?.dying ? undefined : volumes?.[unit];
  return name && !abandon?.includes(name) ? name : undefined;
}

const hold = (verdict: Verdict): VolumeMove => ({ kind: 'hold', verdict });

function lost({ app, store, unit }: SlotInputs, name: string, what: string): VolumeMove {
  const fix = `bring it back, or add it to spec.storage.${store}.abandon to go on without its data`;
  return hold(stalled('VolumeLost', `volume ${name}, with the data of ${app.name}/${unit}, ${what}: ${fix}`));
}

/** Why the wanted volume cannot be bound now, if it cannot. */
function obstacleTo(inputs: SlotInputs, name: string, volume: Volume | undefined): VolumeMove | undefined {
  const { app } = inputs;
  const record = recordOf(app, inputs);
  if (!volume) {
    if (record?.name === name) return lost(inputs, name, 'is gone');
    return hold(waiting('VolumeNotFound', `waiting for volume ${name}, which does not exist`));
  }
  const isOurs = isRecorded(app, record, volume) || ledgerOfVolume(volume) === applicationKey(app);
  if (!isOurs && name !== listedFor(app, inputs)) return lost(inputs, name, 'has been replaced or given away');
  const refusal = isOurs ? undefined : inputs.importObstacle(volume);
  if (refusal) return hold(refusal);
  const isDoomed = volume.metadata.deletionTimestamp || (volume.spec?.claimRef && !isRetained(volume));
  if (isOurs && isDoomed) return lost(inputs, name, 'is being deleted');
  const holder = pointsTo(app, inputs, volume) ? undefined : holderOf(volume);
  if (!holder) return undefined;
  return hold(waiting('VolumeInUse', `waiting for volume ${name}, which is left alone while claim ${holder} holds it`));
}

export function planVolume(inputs: SlotInputs): VolumeMove {
  const { app, store, unit, claim } = inputs;
  const find = (name: string) => inputs.volumes.find(({ metadata }) => metadata.name === name);
  const [record, listed, bound] = [recordOf(app, inputs), listedFor(app, inputs), claim?.spec?.volumeName];
  const isAbandoned = record && own(app.accepted.storage, store)?.abandon?.includes(record.name);
  const wanted = listed ?? (isAbandoned ? undefined : record?.name);
  const current = bound === undefined ? undefined : find(bound);
  // Anyone in the namespace can write a claim that names a volume, so the volume must name the claim too.
  const isPaired = current !== undefined && isReservedFor(app, inputs, claim, current);

  if (isPaired && isRecorded(app, record, current)) {
    if (!listed || listed === bound) return { kind: 'keep' };
    const why = `${app.name}/${unit} already has volume ${bound}`;
    return hold(stalled('InvalidStorage', `cannot import volume ${listed}: ${why}`));
  }
  if (!record && !wanted) return { kind: 'keep' };
  if (claim?.metadata.deletionTimestamp) return { kind: 'discard' };
  if (!wanted) {
    if (claim?.status?.phase === 'Lost') return { kind: 'discard' };
    return { kind: claim?.status?.phase === 'Bound' ? 'adopt' : 'keep' };
  }
  if (bound === listed && isPaired && claim?.status?.phase === 'Bound') return { kind: 'adopt' };

  const volume = find(wanted);
  const obstacle = obstacleTo(inputs, wanted, volume);
  if (obstacle || !volume) return obstacle ?? { kind: 'keep' };
  if (claim?.status?.phase === 'Lost') return { kind: 'discard', volume };
  if (!claim || bound === wanted) return { kind: 'bind', volume };
  if (isFromTemplate(claim)) return { kind: bound ? 'discard' : 'bind', volume };
  const fix = `delete the claim to have that volume back, or add it to spec.storage.${store}.abandon to use this one`;
  return hold(
    stalled('VolumeReplaced', `claim ${claim.metadata.name} is not for volume ${wanted}, which has the data: ${fix}`),
  );
}
