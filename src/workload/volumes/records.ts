/**
 * Which volume holds each unit's data. The ledger records it, because a claim cannot: a StatefulSet replaces a deleted
 * claim with one of the same name, on a blank volume.
 */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { byText, keepOnly, mapValues, own } from '../../api/records.ts';
import {
  type ApplicationLedger,
  applicationKey,
  type SecretRecord,
  type VolumeRecord,
} from '../../lifecycle/ledger/ledger.ts';
import { unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { claimName } from '../objects/names.ts';
import {
  holderOf,
  isFromTemplate,
  isRetained,
  isSetAside,
  ledgerOfVolume,
  pointsTo,
  type Slot,
  slotOfVolume,
} from './ownership.ts';

export const slotKey = ({ store, unit }: Slot): string => `${store}/${unit}`;

export const recordOf = (app: ApplicationLedger, slot: Slot): VolumeRecord | undefined =>
  own(app.volumes ?? {}, slotKey(slot));

export const recordsOf = (app: ApplicationLedger): (Slot & VolumeRecord)[] =>
  Object.entries(app.volumes ?? {}).map(([key, record]) => {
    const [store = '', unit] = key.split('/');
    return { store, unit: Number(unit), ...record };
  });

/** The slots that a pod may mount. In a rollout, that includes the stores of the old charm. */
export function slotsInUse(app: ApplicationLedger, units = unitNumbers(app)): Slot[] {
  const stores = new Set(Object.values(app.revisions).flatMap(({ charm }) => Object.keys(charm.storage)));
  return units.flatMap((unit) => [...stores].map((store) => ({ store, unit })));
}

/**
 * Whether this is the recorded volume: its name matches, and so does its ledger annotation or, without one, its UID. A
 * provisioner may reuse a name for a new disk, and a restore changes the UID.
 */
export function isRecorded(app: ApplicationLedger, record: VolumeRecord | undefined, volume: Volume): boolean {
  const owner = ledgerOfVolume(volume);
  if (record?.name !== volume.metadata.name) return false;
  return owner === undefined ? record.uid === volume.metadata.uid : owner === applicationKey(app);
}

export function withRecord(app: ApplicationLedger, slot: Slot, { metadata }: Volume): ApplicationLedger {
  const others = keepOnly(app.volumes ?? {}, ({ name }) => name !== metadata.name);
  return { ...app, volumes: { ...others, [slotKey(slot)]: { name: metadata.name, uid: metadata.uid ?? '' } } };
}

/** Records a slot's new volume. The unit's secrets belonged to the old one, so the charm may reuse their labels. */
export function withReplacement(app: ApplicationLedger, slot: Slot, volume: Volume): ApplicationLedger {
  const secrets = mapValues(
    app.secrets,
    (secret): SecretRecord => (secret.owner === slot.unit ? { ...secret, inherited: true } : secret),
  );
  return withRecord({ ...app, secrets }, slot, volume);
}

/**
 * Records a volume for each slot that has none, from those annotated for it: the bound one, or else the newest. A slot
 * is skipped if a person has made its claim for another volume. In a restored ledger, which may be out of date, the
 * bound volume also replaces an existing record.
 */
export function withFirstRecords(app: ApplicationLedger, owned: Volume[], claims: Claim[] = []): ApplicationLedger {
  const isBound = (volume: Volume) => pointsTo(app, slotOfVolume(volume), volume) && holderOf(volume) !== undefined;
  const isDue = (volume: Volume) => {
    const slot = slotOfVolume(volume);
    const record = recordOf(app, slot);
    if (record) return app.restored && isBound(volume) && record.name !== volume.metadata.name;
    const claim = claims.find(({ metadata }) => metadata.name === claimName(app, slot.store, slot.unit));
    return !claim || isFromTemplate(claim) || isBound(volume);
  };
  const rank = (volume: Volume) => `${Number(isBound(volume))} ${volume.metadata.creationTimestamp}`;
  return owned
    .filter((volume) => isRetained(volume) && !isSetAside(volume) && isDue(volume))
    .sort((a, b) => byText(rank(a), rank(b)))
    .reduce((after, volume) => withRecord(after, slotOfVolume(volume), volume), app);
}

/** Forgets detached volumes that a person has had destroyed. A removed unit's secrets go with its last volume. */
export function withoutRecords(app: ApplicationLedger, slots: Slot[]): ApplicationLedger {
  if (slots.length === 0) return app;
  const after = { ...app, volumes: keepOnly(app.volumes ?? {}, (_, key) => !slots.map(slotKey).includes(key)) };
  const isKept = (number: number) =>
    app.roster[number] !== undefined ||
    !slots.some(({ unit }) => unit === number) ||
    recordsOf(after).some(({ unit }) => unit === number);
  return { ...after, secrets: keepOnly(app.secrets, ({ owner }) => typeof owner !== 'number' || isKept(owner)) };
}
