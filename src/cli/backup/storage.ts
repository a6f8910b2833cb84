/** Restores a backup's claims and volumes. A claim that exists is used as it is, wherever its files came from. */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { without } from '../../api/records.ts';
import type { Kube } from '../../kube/client.ts';
import { claims, volumes } from '../../kube/resources.ts';
import type { Ledger } from '../../lifecycle/ledger/ledger.ts';
import { claimName } from '../../workload/objects/names.ts';
import { slotOfClaim } from '../../workload/volumes/ownership.ts';
import { slotKey, withRecord } from '../../workload/volumes/records.ts';
import type { Backup } from './contents.ts';

const claimOf = ({ spec }: Volume): string => `${spec?.claimRef?.namespace}/${spec?.claimRef?.name}`;

export interface StoragePlan {
  /** `bound` is the volume of the live claim. */
  claims: { wanted: Claim; live?: Claim; bound?: Volume }[];
  volumes: { wanted: Volume; live?: Volume }[];
}

const isBeingDestroyed = ({ metadata, spec }: Volume): boolean =>
  metadata.deletionTimestamp !== undefined || spec?.persistentVolumeReclaimPolicy === 'Delete';

/**
 * Writes nothing, and throws if a volume is gone, or another claim's by now. With `disksRemain`, a volume that this
 * cluster lacks is made again for the disk that it named.
 */
export async function planStorage(kube: Kube, backup: Backup, disksRemain: boolean): Promise<StoragePlan> {
  const plan: StoragePlan = { claims: [], volumes: [] };
  for (const wanted of backup.claims) {
    const live = await kube.get(claims, wanted.metadata);
    const name = live?.spec?.volumeName;
    plan.claims.push({ wanted, live, bound: name ? await kube.get(volumes, { name }) : undefined });
  }
  const superseded = plan.claims.filter(({ live }) => live).map(({ wanted }) => wanted.spec?.volumeName);
  for (const wanted of backup.volumes.filter(({ metadata }) => !superseded.includes(metadata.name))) {
    const live = await kube.get(volumes, wanted.metadata);
    const isReleased = wanted.metadata.labels?.[labels.releasedFrom] !== undefined;
    if (isReleased && (live || !disksRemain)) continue;
    if (live ? isBeingDestroyed(live) : !disksRemain) {
      const fix = `create claim ${claimOf(wanted)} from a snapshot of it, and restore again`;
      const otherwise = live ? '' : '; or, if this cluster can still reach its disk, add --allow-missing-volumes';
      const state = live ? 'being deleted' : 'gone';
      throw new Error(`cannot restore volume ${wanted.metadata.name}: it is ${state}; ${fix}${otherwise}`);
    }
    if (live?.spec?.claimRef && claimOf(live) !== claimOf(wanted)) {
      const fix = `create claim ${claimOf(wanted)} from a copy of it, and restore again`;
      throw new Error(
        `cannot restore volume ${wanted.metadata.name}: it now belongs to claim ${claimOf(live)}; ${fix}`,
      );
    }
    plan.volumes.push({ wanted, live });
  }
  return plan;
}

/** Makes a ledger record the volumes of the claims that already exist, instead of the backup's. */
export function withLiveClaims(ledger: Ledger, plan: StoragePlan): Ledger {
  if (ledger.kind !== 'application') return ledger;
  let app = ledger;
  for (const { wanted, live, bound } of plan.claims) {
    const slot = slotOfClaim(wanted);
    if (!live || wanted.metadata.name !== claimName(app, slot.store, slot.unit)) continue;
    app = bound ? withRecord(app, slot, bound) : { ...app, volumes: without(app.volumes ?? {}, slotKey(slot)) };
  }
  return app;
}

export async function restoreStorage(kube: Kube, plan: StoragePlan): Promise<void> {
  for (const { wanted, live } of plan.volumes) {
    if (!live) {
      await kube.create(volumes, wanted);
      continue;
    }
    // The volume was released when its model was removed from this cluster, so reserve it for its claim again.
    await kube.patch(volumes, live.metadata, {
      metadata: {
        ...wanted.metadata,
        labels: { ...wanted.metadata.labels, [labels.releasedFrom]: null },
        resourceVersion: live.metadata.resourceVersion,
      },
      spec: { claimRef: { ...wanted.spec?.claimRef, uid: null, resourceVersion: null } },
    });
  }
  for (const { wanted, live } of plan.claims) {
    if (live) await kube.patch(claims, live.metadata, { metadata: { labels: wanted.metadata.labels } });
    else await kube.create(claims, wanted);
  }
}
