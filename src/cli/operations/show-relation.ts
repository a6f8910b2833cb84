/** Reads a relation's databags from the ledgers. */
import { unitName } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import { suggest } from '../../charm/suggest.ts';
import { type ApplicationKey, type Bag, type RelationRecord, splitKey } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { loadLedgers, noLedgers, type StateOptions, textOf } from '../cluster/ledgers.ts';
import { requireModel, type Session } from '../cluster/session.ts';

export interface RelationEnd {
  /** `MODEL/NAME` if it is in another model. */
  application: string;
  endpoint?: string;
  external?: boolean;
  /** The application's databag. */
  data: Record<string, string>;
  /** Each unit's databag. */
  units?: Record<string, Record<string, string>>;
}

export interface RelationData {
  name: string;
  id: number;
  interface: string;
  dying?: boolean;
  ends: RelationEnd[];
}

type Read = (owner: ApplicationKey, bag: Bag | undefined) => Promise<Record<string, string>>;

/** A peer relation has no Relation object, so it is named after its endpoint. */
const nameOf = ({ object, ends: [end] }: RelationRecord): string =>
  object?.name ?? `${splitKey(end?.application ?? '').name}:${end?.endpoint}`;

async function sideOf(ledgers: LedgerIndex, key: ApplicationKey, id: number | undefined, home: string, read: Read) {
  const link = ledgers.links(key).find((one) => one.id === id);
  if (!link) return [];
  const { model, name } = splitKey(key);
  const members = ledgers.units(key).filter(({ told }) => told.relations[link.id]);
  const units = members
    .sort((a, b) => a.number - b.number)
    .map(async ({ number, bags }) => [unitName(name, number), await read(key, own(bags, link.bagKey))]);
  return {
    application: model === home ? name : `${model}/${name}`,
    endpoint: link.endpoint,
    data: await read(key, own(ledgers.application(key)?.bags ?? {}, link.bagKey)),
    units: Object.fromEntries(await Promise.all(units)),
  };
}

/** `name` is a Relation's name, a relation id, or `APP:ENDPOINT` for a peer relation. */
export async function readRelation(session: Session, name: string, options: StateOptions): Promise<RelationData> {
  const { kube, namespace } = session;
  await requireModel(session);
  const ledgers = await loadLedgers(kube, [namespace], { ...options, values: true });
  const records = ledgers.model(namespace)?.relations;
  if (!records) throw noLedgers(namespace, options);
  const record = records.find((one) => nameOf(one) === name) ?? records.find(({ id }) => String(id) === name);
  if (!record) {
    const hint = suggest(name, records.map(nameOf));
    throw new Error(`model ${namespace} has no established relation ${JSON.stringify(name)}; ${hint}`);
  }

  const read: Read = async (owner, bag) => (bag ? JSON.parse(await textOf(session, owner, bag.value, options)) : {});
  const { id, ends, foreign, external } = record;
  const sides = await Promise.all([
    ...ends.map(({ application }) => sideOf(ledgers, application, id, namespace, read)),
    foreign ? sideOf(ledgers, foreign.application, foreign.id, namespace, read) : [],
    external ? { application: external.name, external: true, data: await read('', external.bag) } : [],
  ]);
  return { name: nameOf(record), id, interface: record.interface, dying: record.dying && true, ends: sides.flat() };
}
