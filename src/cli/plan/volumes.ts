/** What a change means for an application's volumes. No I/O. */
import type { Claim } from '../../api/kubernetes.ts';
import { formatSize } from '../../api/quantities.ts';
import { own } from '../../api/records.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import type { RemovalPolicy } from '../../lifecycle/removal/policy.ts';
import { unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { claimName } from '../../workload/objects/names.ts';
import { requestedBytes } from '../../workload/objects/statefulset.ts';
import { slotOfClaim } from '../../workload/volumes/ownership.ts';
import { listedFor } from '../../workload/volumes/plan.ts';
import { recordOf } from '../../workload/volumes/records.ts';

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

const fateByDecision = { Destroy: 'destroyed', Release: 'released', none: 'undecided' } as const;

export interface VolumeForecast {
  store: string;
  number: number;
  /** The PersistentVolume, where there is one already. */
  volume?: string;
  size: string;
  fate: keyof typeof fates;
}

const uses = (app: ApplicationLedger | undefined, store: string, number: number): boolean =>
  Boolean(app?.roster[number] && !app.roster[number].dying && own(app.accepted.storage, store));

function resizing(after: ApplicationLedger, store: string, claim: Claim): 'grown' | 'refused' | undefined {
  const request = own(after.accepted.storage, store);
  if (!request) return undefined;
  const isImported = request.volumes?.includes(claim.spec?.volumeName ?? '');
  const has = requestedBytes(claim);
  const isReclassed = request.class !== undefined && request.class !== claim.spec?.storageClassName;
  if (!isImported && (isReclassed || (request.exact && has > request.bytes))) return 'refused';
  return has < request.bytes && (request.exact || !isImported) ? 'grown' : undefined;
}

export function forecastVolumes(
  before: ApplicationLedger | undefined,
  after: ApplicationLedger,
  policy: RemovalPolicy,
  claims: Claim[],
): VolumeForecast[] {
  const charmOf = (app: ApplicationLedger) => app.revisions[app.accepted.revision]?.charm.name;
  const isSwitched = before !== undefined && charmOf(before) !== charmOf(after);
  const existing = claims.flatMap((claim) => {
    const { store, unit: number } = slotOfClaim(claim);
    const isOurs = claim.metadata.namespace === after.model && claim.metadata.name === claimName(after, store, number);
    return isOurs ? [{ claim, store, number }] : [];
  });
  const changed = existing.flatMap(({ claim, store, number }) => {
    const [was, is] = [uses(before, store, number), uses(after, store, number)];
    const removal = after.removal && fateByDecision[policy.storage ?? 'none'];
    const resized = removal ? undefined : resizing(after, store, claim);
    const moved: VolumeForecast['fate'] | undefined =
      removal ?? (was === is ? (is && isSwitched ? 'switched' : undefined) : is ? 'reattached' : 'detached');
    const bytes = (resized && own(after.accepted.storage, store)?.bytes) || requestedBytes(claim);
    const about = { store, number, volume: claim.spec?.volumeName, size: formatSize(bytes) };
    return [moved, resized].flatMap((fate): VolumeForecast[] => (fate ? [{ ...about, fate }] : []));
  });
  const added = Object.entries(after.accepted.storage).flatMap(([store, { bytes, abandon }]) =>
    unitNumbers(after)
      .filter(
        (number) => uses(after, store, number) && !existing.some((one) => one.store === store && one.number === number),
      )
      .map((number): VolumeForecast => {
        const recorded = recordOf(after, { store, unit: number })?.name;
        const kept = recorded && !abandon?.includes(recorded) ? recorded : undefined;
        const volume = listedFor(after, { store, unit: number }) ?? kept;
        const fate = !volume ? 'created' : volume !== kept ? 'imported' : before ? 'reattached' : 'returned';
        return { store, number, volume, size: formatSize(bytes), fate };
      }),
  );
  return [...changed, ...added];
}
