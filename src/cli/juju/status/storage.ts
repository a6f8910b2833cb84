/** A model's volumes, in the three views that Juju has of each. No I/O. */
import { splitUnit, unitName } from '../../../api/names.ts';
import { own } from '../../../api/records.ts';
import { type ApplicationLedger, acceptedRevision } from '../../../lifecycle/ledger/ledger.ts';
import type { Snapshot } from './snapshot.ts';

export interface Slot {
  /** Such as `data/0`. */
  id: string;
  number: number;
  /** Absent once its unit has been scaled away. */
  unit?: string;
  status: 'attached' | 'detached' | 'pending';
  location: string;
  readOnly: boolean;
  pool: string;
  mebibytes: number;
  volume?: string;
}

function slotsOf(app: ApplicationLedger): (Omit<Slot, 'id' | 'number'> & { store: string })[] {
  return app.storageIds.flatMap((key) => {
    const { application: store = '', number = 0 } = splitUnit(key) ?? {};
    const [declared, request] = [own(acceptedRevision(app).charm.storage, store), own(app.accepted.storage, store)];
    const volume = app.volumes?.[key]?.name;
    const unit = app.roster[number] && !app.gone ? unitName(app.name, number) : undefined;
    if (!declared || !request || !(unit || volume)) return [];
    const status = unit ? (volume ? 'attached' : 'pending') : 'detached';
    const where = { location: declared.location, readOnly: declared.readOnly === true };
    const mebibytes = Math.ceil(request.bytes / 1024 ** 2);
    return { store, unit, status, ...where, pool: request.class ?? 'kubernetes', mebibytes, volume };
  });
}

/** Juju numbers volumes through the whole model, so that no two share an id. Charms see numbers by application. */
export function slotsIn({ applications, ledgers, name }: Snapshot): Slot[] {
  const created = (time = '') => Date.parse(time) || 0;
  const oldestFirst = applications.toSorted(
    (a, b) => created(a.metadata.creationTimestamp) - created(b.metadata.creationTimestamp),
  );
  const apps = oldestFirst.flatMap(({ metadata }) => ledgers.named(name, metadata.name) ?? []);
  return apps.flatMap(slotsOf).map(({ store, ...slot }, number) => ({ id: `${store}/${number}`, number, ...slot }));
}

export function storageReport(slots: Slot[]) {
  const view = (key: (slot: Slot) => string | number, fields: (slot: Slot) => object) =>
    Object.fromEntries(
      slots.map((slot) => [key(slot), { ...fields(slot), life: 'alive', status: { current: slot.status } }]),
    );
  const on = ({ unit }: Slot, fields: object = {}) => (unit ? { [unit]: { ...fields, life: 'alive' } } : {});
  const common = ({ id, pool, mebibytes, volume }: Slot) => ({
    'provider-id': volume,
    storage: id,
    pool,
    size: mebibytes,
  });
  return {
    storage: view(
      ({ id }) => id,
      (slot) => ({ kind: 'filesystem', persistent: false, attachments: slot.unit && { units: on(slot) } }),
    ),
    filesystems: view(
      ({ number }) => number,
      (slot) => ({
        ...common(slot),
        volume: String(slot.number),
        // The capital is Juju's.
        Attachments: {
          containers: on(slot, { 'mount-point': slot.location, 'read-only': slot.readOnly }),
          units: on(slot),
        },
      }),
    ),
    volumes: view(
      ({ number }) => number,
      (slot) => ({
        ...common(slot),
        persistent: true,
        attachments: { containers: on(slot, { 'read-only': slot.readOnly }), units: on(slot) },
      }),
    ),
  };
}
