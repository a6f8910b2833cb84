import {
  type ApplicationKey,
  type ModelLedger,
  type RelationEnd,
  type RelationRecord,
  splitKey,
} from '../ledger/ledger.ts';

/** A relation as one of its applications sees it. */
export interface Link {
  record: RelationRecord;
  id: number;
  application: ApplicationKey;
  endpoint: string;
  /** The key under which this side's ledgers store their databags. */
  bagKey: string;
  remote: {
    /** The remote application's name, as this side's charm knows it. */
    name: string;
    endpoint: string;
    modelUuid: string;
    /** Absent for an external end. */
    application?: ApplicationKey;
    /**
     * The relation's id and databag key on the remote side. Across models, both are absent until that model has
     * recorded it.
     */
    id?: number;
    bagKey?: string;
  };
}

function linkAt(record: RelationRecord, end: RelationEnd, modelUuid: string): Link {
  const { id, foreign, external } = record;
  const bagKey = record.peer ? end.endpoint : String(id);
  const near = { record, id, bagKey, ...end };
  if (external) return { ...near, remote: { name: external.name, endpoint: end.endpoint, modelUuid } };
  if (foreign) {
    const { alias, ...far } = foreign;
    return { ...near, remote: { ...far, name: alias, bagKey: far.id?.toString() } };
  }
  const far = record.ends.find((other) => other !== end) ?? end;
  return { ...near, remote: { ...far, name: splitKey(far.application).name, modelUuid, id, bagKey } };
}

export const linksOf = (model: ModelLedger): Link[] =>
  model.relations.flatMap((record) => record.ends.map((end) => linkAt(record, end, model.uuid)));

export const isPeerBag = (bagKey: string): boolean => !/^\d/.test(bagKey);
