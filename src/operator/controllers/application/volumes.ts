/** An application's claims and volumes: retaining, growing, releasing and destroying them. */
import { randomUUID } from 'node:crypto';
import type { Claim } from '../../../api/kubernetes.ts';
import { annotations } from '../../../api/names.ts';
import { formatSize } from '../../../api/quantities.ts';
import { own } from '../../../api/records.ts';
import { claims, volumes } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { countVolumes, type Remains } from '../../../lifecycle/removal/plan.ts';
import {
  isRetained,
  isSetAside,
  ledgerOfVolume,
  pointsTo,
  releasedMetadata,
  slotOfClaim,
  volumeOwnership,
} from '../../../workload/volumes/ownership.ts';
import { recordOf } from '../../../workload/volumes/records.ts';
import { isClaimOf, storageLeft } from '../../../workload/volumes/remains.ts';
import { planResize } from '../../../workload/volumes/resize.ts';
import type { Operator, View } from '../../context.ts';
import { refusable } from './child.ts';
import { childrenIn } from './children.ts';

export const claimsOf = (view: View, app: ApplicationLedger): Claim[] =>
  childrenIn(view.cluster.claims, app).filter((claim) => isClaimOf(app, claim));

export const storageOf = (view: View, app: ApplicationLedger): Pick<Remains, 'claims' | 'volumes'> =>
  storageLeft(app, claimsOf(view, app), view.cluster.volumes.by('ledger', applicationKey(app)));

export function volumeCount(view: View, app: ApplicationLedger): { total: number; detached: number } {
  const total = countVolumes(storageOf(view, app));
  const attached = claimsOf(view, app)
    .map(slotOfClaim)
    .filter(({ store, unit }) => app.roster[unit] && own(app.accepted.storage, store));
  return { total, detached: total - attached.length };
}

/**
 * Sets a claim's volume to Retain and labels it as this application's, but only if its `claimRef` names the claim:
 * anyone in the namespace can write a claim that names a volume. `setAside`, if given, records whether the volume is a
 * stray one that must not be taken for the unit's.
 */
export async function retain(
  op: Operator,
  app: ApplicationLedger,
  claim: Claim,
  slot = slotOfClaim(claim),
  setAside?: boolean,
): Promise<void> {
  const name = claim.spec?.volumeName;
  const known = name ? op.cluster.volumes.get({ name }) : undefined;
  const isOurs = known && isRetained(known) && ledgerOfVolume(known) === applicationKey(app);
  if (!name || (isOurs && (setAside === undefined || setAside === isSetAside(known)))) return;
  const volume = await op.kube.get(volumes, { name });
  if (!volume || !pointsTo(app, slot, volume)) return;
  const metadata = { ...volumeOwnership(app, slot), resourceVersion: volume.metadata.resourceVersion };
  if (setAside !== undefined) metadata.annotations[annotations.setAside] = setAside ? 'true' : null;
  await refusable(op, `retain volume ${name}`, () =>
    op.kube.patch(volumes, { name }, { metadata, spec: { persistentVolumeReclaimPolicy: 'Retain' } }),
  );
}

/**
 * Resizes all claims to the spec, including detached ones. A smaller size or another class is sent too, for the API
 * server to refuse.
 */
export async function resizeClaims(op: Operator, app: ApplicationLedger): Promise<void> {
  const writes = claimsOf(op, app).flatMap((claim) => {
    const resize = planResize(app, claim);
    // An unbound claim cannot be resized yet, and its binding wakes this reconciler again.
    if (!resize || (claim.status?.phase !== 'Bound' && resize.class === undefined)) return [];
    const spec = {
      ...(resize.bytes !== undefined && { resources: { requests: { storage: formatSize(resize.bytes) } } }),
      ...(resize.class !== undefined && { storageClassName: resize.class }),
    };
    return refusable(
      op,
      `change claim ${claim.metadata.name}`,
      () => op.kube.patch(claims, claim.metadata, { spec }),
      'stalled',
    );
  });
  await together(writes);
}

/** Patches a volume at its cached resourceVersion, in case it has passed to someone else since. */
async function patchSeen(op: Operator, name: string, metadata: object, spec?: object): Promise<void> {
  const resourceVersion = op.cluster.volumes.get({ name })?.metadata.resourceVersion;
  if (resourceVersion) await op.kube.patch(volumes, { name }, { metadata: { ...metadata, resourceVersion }, spec });
}

/**
 * A patch that gives `claimRef` a UID. A volume reserved by name alone would go to any claim of that name, and is never
 * reclaimed.
 */
const unreserved = (view: View, name: string) => ({
  claimRef: { uid: view.cluster.volumes.get({ name })?.spec?.claimRef?.uid ?? randomUUID() },
});

export function release(op: Operator, app: ApplicationLedger, name: string, foreign: boolean): Promise<void> {
  return patchSeen(
    op,
    name,
    releasedMetadata(app),
    foreign ? undefined : { ...unreserved(op, name), persistentVolumeReclaimPolicy: 'Retain' },
  );
}

/**
 * Sets the reclaim policy to Delete, so that Kubernetes deletes the disk too. Deleting the object would leave the disk
 * behind.
 */
export const destroy = (op: Operator, name: string): Promise<void> =>
  patchSeen(op, name, {}, { ...unreserved(op, name), persistentVolumeReclaimPolicy: 'Delete' });

/** What a person should know of a claim or a volume that is being deleted under a unit. Nothing is wrong yet. */
export function deletionWarning(view: View, app: ApplicationLedger): string | undefined {
  const warnings = claimsOf(view, app).flatMap((claim) => {
    const { metadata, spec } = claim;
    const slot = slotOfClaim(claim);
    const name = recordOf(app, slot)?.name;
    if (app.removal || !app.roster[slot.unit] || !name || name !== spec?.volumeName) return [];
    if (view.cluster.volumes.get({ name })?.metadata.deletionTimestamp)
      return `volume ${name} is being deleted; it stays while claim ${metadata.name} does, so keep that claim`;
    return metadata.deletionTimestamp
      ? `claim ${metadata.name} is being deleted; when its pod is next replaced, volume ${name} is bound again`
      : [];
  });
  return warnings[0] && `${warnings[0]}${warnings.length > 1 ? ` (and ${warnings.length - 1} more)` : ''}`;
}
