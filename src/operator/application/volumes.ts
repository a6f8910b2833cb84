/** An application's claims and volumes: retaining, growing, releasing and destroying them. */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { annotations, labels, manager, splitUnit } from '../../api/names.ts';
import { formatSize } from '../../api/quantities.ts';
import { claims, volumes } from '../../kube/resources.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger.ts';
import { own } from '../../lifecycle/records.ts';
import { countVolumes, type Remains } from '../../lifecycle/removal.ts';
import { claimName, marksOf } from '../../workload/marks.ts';
import { requestedBytes } from '../../workload/statefulset.ts';
import { ledgerOfVolume } from '../cluster.ts';
import type { Operator } from '../context.ts';
import { refusable } from './child.ts';
import { childrenIn, together } from './children.ts';

const placeOf = ({ metadata }: Claim) => ({
  store: metadata.labels?.[labels.store] ?? '',
  unit: splitUnit(metadata.name)?.number ?? 0,
});

/** Of this instance: an earlier application of the same name may have left some behind. */
export const claimsOf = (op: Operator, app: ApplicationLedger): Claim[] =>
  childrenIn(op.cluster.claims, app).filter((claim) => {
    const { store, unit } = placeOf(claim);
    return claim.metadata.name === claimName(app, store, unit);
  });

export const isReleased = ({ metadata }: Volume): boolean => metadata.labels?.[labels.releasedFrom] !== undefined;
export const isRetained = ({ spec }: Volume): boolean => spec?.persistentVolumeReclaimPolicy === 'Retain';

export function storageOf(op: Operator, app: ApplicationLedger): Pick<Remains, 'claims' | 'volumes'> {
  return {
    claims: claimsOf(op, app).map(({ metadata, spec }) => ({
      name: metadata.name,
      terminating: metadata.deletionTimestamp !== undefined,
      volume: spec?.volumeName,
    })),
    volumes: op.cluster.volumes
      .by('ledger', applicationKey(app))
      .filter((volume) => !isReleased(volume))
      .map((volume) => ({ name: volume.metadata.name, retained: isRetained(volume) })),
  };
}

export function volumeCount(op: Operator, app: ApplicationLedger): { total: number; detached: number } {
  const total = countVolumes(storageOf(op, app));
  const attached = claimsOf(op, app)
    .map(placeOf)
    .filter(({ store, unit }) => app.roster[unit] && own(app.accepted.storage, store));
  return { total, detached: total - attached.length };
}

/** The metadata that makes a volume this application's. */
export const volumeMarks = (app: ApplicationLedger, store: string, unit: number) => ({
  labels: { ...marksOf(app), [labels.managedBy]: manager, [labels.store]: store, [labels.releasedFrom]: null },
  annotations: { [annotations.ledger]: applicationKey(app), [annotations.unit]: String(unit) },
});

/** Anyone in the namespace can write a claim that names a volume, so only the volume's own word counts. */
export async function retain(op: Operator, app: ApplicationLedger, claim: Claim): Promise<void> {
  const name = claim.spec?.volumeName;
  const known = name ? op.cluster.volumes.get({ name }) : undefined;
  if (!name || (known && isRetained(known) && ledgerOfVolume(known) === applicationKey(app))) return;
  const volume = await op.kube.get(volumes, { name });
  const bound = volume?.spec?.claimRef;
  if (!volume || bound?.namespace !== app.model || bound.name !== claim.metadata.name) return;
  const { store, unit } = placeOf(claim);
  const metadata = { ...volumeMarks(app, store, unit), resourceVersion: volume.metadata.resourceVersion };
  await refusable(`retain volume ${name}`, () =>
    op.kube.patch(volumes, { name }, { metadata, spec: { persistentVolumeReclaimPolicy: 'Retain' } }),
  );
}

export const retainVolumes = (op: Operator, app: ApplicationLedger): Promise<void> =>
  together(claimsOf(op, app).map((claim) => retain(op, app, claim)));

/** Detached claims too. A smaller size or another class is sent all the same, for the API server to refuse. */
export async function resizeClaims(op: Operator, app: ApplicationLedger): Promise<void> {
  const writes = claimsOf(op, app).flatMap((claim) => {
    const request = own(app.accepted.storage, placeOf(claim).store);
    if (!request || claim.metadata.deletionTimestamp) return [];
    // An imported volume may well be larger, or of another class, than new ones would be.
    const isImported = request.volumes?.includes(claim.spec?.volumeName ?? '');
    const has = requestedBytes(claim);
    const resize = request.exact
      ? has < request.bytes || (has > request.bytes && !isImported)
      : has < request.bytes && !isImported;
    const reclass = request.class !== undefined && request.class !== claim.spec?.storageClassName && !isImported;
    if (!resize && !reclass) return [];
    const spec = {
      ...(resize && { resources: { requests: { storage: formatSize(request.bytes) } } }),
      ...(reclass && { storageClassName: request.class }),
    };
    // An unbound claim cannot be resized yet, and binding brings us back.
    if (claim.status?.phase !== 'Bound' && !reclass) return [];
    return refusable(
      `change claim ${claim.metadata.name}`,
      () => op.kube.patch(claims, claim.metadata, { spec }),
      'stalled',
    );
  });
  await together(writes);
}

/** Guarded, in case the volume has passed to someone else since we saw it. */
async function letGo(op: Operator, name: string, policy: 'Retain' | 'Delete', marks?: object): Promise<void> {
  const resourceVersion = op.cluster.volumes.get({ name })?.metadata.resourceVersion;
  if (!resourceVersion) return;
  const patch = { metadata: { resourceVersion, labels: marks }, spec: { persistentVolumeReclaimPolicy: policy } };
  await op.kube.patch(volumes, { name }, patch);
}

/** It keeps the name of its ledger, which holds the secrets and peer data that go with it. */
export const release = (op: Operator, app: ApplicationLedger, name: string): Promise<void> =>
  letGo(op, name, 'Retain', { [labels.releasedFrom]: app.model, [labels.model]: null, [labels.modelUuid]: null });

/** Deleting the object would leave the disk. With this policy, Kubernetes deletes both. */
export const destroy = (op: Operator, name: string): Promise<void> => letGo(op, name, 'Delete');
