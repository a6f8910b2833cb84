/** What a change means for an application's volumes. No I/O. */
import type { Claim } from '../../api/kubernetes.ts';
import { formatSize } from '../../api/quantities.ts';
import { own } from '../../api/records.ts';
import type { Verdict } from '../../api/verdict.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { claimName } from '../../workload/objects/names.ts';
import { requestedBytes } from '../../workload/objects/statefulset.ts';
import { importObstacle } from '../../workload/volumes/import.ts';
import { ledgerOfVolume, type Slot, slotOfClaim } from '../../workload/volumes/ownership.ts';
import { listedFor, planVolume, type VolumeMove } from '../../workload/volumes/plan.ts';
import { recordOf, slotsInUse, withFirstRecords } from '../../workload/volumes/records.ts';
import { isClaimOf } from '../../workload/volumes/remains.ts';
import { planResize } from '../../workload/volumes/resize.ts';
import type { PlanInput } from './admission.ts';

export const fates = {
  created: 'a new, empty volume',
  imported: 'a released volume, with its data',
  reattached: 'the volume that this unit had before, with its data',
  returned: 'released by this application before; it comes back with its data and its secrets',
  switched: 'handed to a charm of another name, with its data and its secrets',
  detached: 'kept, with its data',
  grown: 'if its class allows that',
  refused: 'a volume cannot shrink or change its class, so the Application would be Stalled',
  released: 'kept, with its data, to be imported later',
  destroyed: 'ITS DATA IS DELETED',
  undecided: 'the removal is refused until spec.removal.storage is Release or Destroy',
} as const;

export interface VolumeForecast {
  store: string;
  number: number;
  /** The PersistentVolume, where there is one already. */
  volume?: string;
  size: string;
  fate: keyof typeof fates;
}

type Fate = VolumeForecast['fate'];

/** One application's ledger on either side of the change. */
export interface LedgerChange {
  before: ApplicationLedger | undefined;
  after: ApplicationLedger;
  /** Its removal waits for a storage decision. */
  isUndecided: boolean;
}

const claimIn = (claims: Claim[], app: ApplicationLedger, { store, unit }: Slot): Claim | undefined =>
  claims.find((claim) => isClaimOf(app, claim) && claim.metadata.name === claimName(app, store, unit));

function moveFor(
  { world, ledgers, volumes }: PlanInput,
  app: ApplicationLedger,
  claims: Claim[],
  slot: Slot,
): VolumeMove {
  const allowed = world.get('Model', { name: app.model })?.spec.allowVolumesFrom ?? [];
  return planVolume({
    ...{ ...slot, app, volumes, claim: claimIn(claims, app, slot) },
    importObstacle: (volume) => importObstacle(ledgers, app, allowed, volume),
  });
}

/** Why these new units cannot have the volumes that the spec lists for them. */
export const importObstacles = (
  input: PlanInput,
  app: ApplicationLedger,
  claims: Claim[],
  units: number[],
): Verdict[] =>
  slotsInUse(app, units)
    .filter((slot) => listedFor(app, slot))
    .map((slot) => moveFor(input, app, claims, slot))
    .flatMap((move) => (move.kind === 'hold' ? move.verdict : []));

const uses = (app: ApplicationLedger | undefined, { store, unit }: Slot): boolean =>
  Boolean(app?.roster[unit] && !app.roster[unit].dying && own(app.accepted.storage, store));

const charmOf = (app: ApplicationLedger): string | undefined => app.revisions[app.accepted.revision]?.charm.name;

/**
 * What a removal does to the volumes. It follows the decision that the removal planner stored, which may not be the
 * spec's.
 */
function fateInRemoval({ after, isUndecided }: LedgerChange): Fate | undefined {
  if (isUndecided) return 'undecided';
  return after.removal && (after.removal.storage === 'Destroy' ? 'destroyed' : 'released');
}

function fateInUse({ before, after }: LedgerChange, slot: Slot): Fate | undefined {
  const [was, is] = [uses(before, slot), uses(after, slot)];
  if (was !== is) return is ? 'reattached' : 'detached';
  return is && before && charmOf(before) !== charmOf(after) ? 'switched' : undefined;
}

function forecastClaim(change: LedgerChange, claim: Claim): VolumeForecast[] {
  const slot = slotOfClaim(claim);
  const removal = fateInRemoval(change);
  const resize = removal ? undefined : planResize(change.after, claim);
  const size = formatSize(resize?.bytes ?? requestedBytes(claim));
  const about = { store: slot.store, number: slot.unit, volume: claim.spec?.volumeName, size };
  const resized: Fate | undefined = resize && (resize.isImpossible ? 'refused' : 'grown');
  return [removal ?? fateInUse(change, slot), resized].flatMap((fate) => (fate ? { ...about, fate } : []));
}

/** The volume that a slot with no claim would get. Empty if the unit would wait for a volume that it cannot have. */
function forecastSlot({ before, after }: LedgerChange, slot: Slot, move: VolumeMove): VolumeForecast[] {
  if (move.kind === 'hold') return [];
  const volume = 'volume' in move ? move.volume?.metadata.name : undefined;
  const isOwn = volume === recordOf(after, slot)?.name;
  const fate = !volume ? 'created' : !isOwn ? 'imported' : before ? 'reattached' : 'returned';
  const size = formatSize(own(after.accepted.storage, slot.store)?.bytes ?? 0);
  return [{ store: slot.store, number: slot.unit, volume, size, fate }];
}

/** `claims` are as they were before the change. */
export function forecastVolumes(input: PlanInput, change: LedgerChange, claims: Claim[]): VolumeForecast[] {
  const owned = input.volumes.filter((volume) => ledgerOfVolume(volume) === applicationKey(change.after));
  const app = withFirstRecords(change.after, owned);
  const unclaimed = Object.keys(app.accepted.storage)
    .flatMap((store) => unitNumbers(app).map((unit) => ({ store, unit })))
    .filter((slot) => uses(app, slot) && !claimIn(claims, app, slot));
  return [
    ...claims.filter((claim) => isClaimOf(app, claim)).flatMap((claim) => forecastClaim(change, claim)),
    ...unclaimed.flatMap((slot) => forecastSlot({ ...change, after: app }, slot, moveFor(input, app, claims, slot))),
  ];
}
