/** Reads and builds the labels, annotations and `claimRef` that say whose a PersistentVolume is, and who holds it. */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { annotations, labels, manager, splitUnit } from '../../api/names.ts';
import { type ApplicationKey, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { claimName, type Identity, ownerLabels } from '../objects/names.ts';

/** One store of one unit, which has one claim and one volume. */
export interface Slot {
  store: string;
  unit: number;
}

export const ledgerOfVolume = ({ metadata }: Volume): ApplicationKey | undefined =>
  metadata.annotations?.[annotations.ledger];

export const slotOfVolume = ({ metadata }: Volume): Slot => ({
  store: metadata.labels?.[labels.store] ?? '',
  unit: Number(metadata.annotations?.[annotations.unit]),
});

export const slotOfClaim = ({ metadata }: Claim): Slot => ({
  store: metadata.labels?.[labels.store] ?? '',
  unit: splitUnit(metadata.name)?.number ?? 0,
});

export const isReleased = ({ metadata }: Volume): boolean => metadata.labels?.[labels.releasedFrom] !== undefined;
export const isRetained = ({ spec }: Volume): boolean => spec?.persistentVolumeReclaimPolicy === 'Retain';

export const isSetAside = ({ metadata }: Volume): boolean => metadata.annotations?.[annotations.setAside] !== undefined;

export const ownerId = ({ modelUuid, name }: Pick<Identity, 'modelUuid' | 'name'>): string => `${modelUuid}.${name}`;

export const formerOwnersOf = ({ metadata }: Volume): string[] =>
  metadata.annotations?.[annotations.formerOwners]?.split(',') ?? [];

/** The metadata that makes a volume this application's, as a merge patch. */
export const volumeOwnership = (
  app: Identity,
  { store, unit }: Slot,
): Record<'labels' | 'annotations', Record<string, string | null>> => ({
  labels: { ...ownerLabels(app), [labels.managedBy]: manager, [labels.store]: store, [labels.releasedFrom]: null },
  annotations: { [annotations.ledger]: applicationKey(app), [annotations.unit]: String(unit) },
});

/** The metadata of a released volume, as a merge patch. It keeps the name of the ledger that holds its secrets. */
export const releasedMetadata = (app: Identity): Record<'labels' | 'annotations', Record<string, string | null>> => ({
  labels: { [labels.releasedFrom]: app.model, [labels.model]: null, [labels.modelUuid]: null },
  annotations: { [annotations.releasedFromUuid]: app.modelUuid },
});

/** Whether its `claimRef` names the claim of this slot. That claim may have been deleted since. */
export function pointsTo(app: Identity, { store, unit }: Slot, { spec }: Volume): boolean {
  return spec?.claimRef?.namespace === app.model && spec.claimRef.name === claimName(app, store, unit);
}

/** Whether it is bound to this very claim, or kept free for the next one of that name. */
export const isReservedFor = (app: Identity, slot: Slot, claim: Claim | undefined, volume: Volume): boolean =>
  pointsTo(app, slot, volume) && [undefined, claim?.metadata.uid].includes(volume.spec?.claimRef?.uid);

/** The claim that it is bound to or reserved for, as `NAMESPACE/NAME`. A deleted claim holds nothing. */
export function holderOf({ spec, status }: Volume): string | undefined {
  const claim = spec?.claimRef;
  const isLeft = claim?.uid !== undefined && (status?.phase === 'Released' || status?.phase === 'Failed');
  return claim && !isLeft ? `${claim.namespace}/${claim.name}` : undefined;
}

/** A claim that looks like what a StatefulSet makes: it asks for neither a certain volume nor a copy of one. */
export const isFromTemplate = ({ metadata, spec }: Claim): boolean =>
  !spec?.dataSource &&
  !spec?.dataSourceRef &&
  (!spec?.volumeName || metadata.annotations?.['pv.kubernetes.io/bound-by-controller'] !== undefined);
