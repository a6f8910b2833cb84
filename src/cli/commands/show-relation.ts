import { unitName } from '../../api/names.ts';
import { suggest } from '../../charm/suggest.ts';
import type { Books } from '../../lifecycle/books.ts';
import { type ApplicationKey, type Bag, type RelationRecord, splitKey } from '../../lifecycle/ledger.ts';
import { own } from '../../lifecycle/records.ts';
import { loadBooks, noLedgers, type StateOptions, textOf } from '../ledgers.ts';
import { printData } from '../output.ts';
import { type Options, openSession, requireModel } from '../session.ts';

type Read = (owner: ApplicationKey, bag: Bag | undefined) => Promise<Record<string, string>>;

/** A peer relation has no object, and goes by its endpoint. */
const nameOf = ({ object, ends: [end] }: RelationRecord): string =>
  object?.name ?? `${splitKey(end?.application ?? '').name}:${end?.endpoint}`;

async function sideOf(books: Books, key: ApplicationKey, id: number | undefined, home: string, read: Read) {
  const link = books.links(key).find((one) => one.id === id);
  if (!link) return [];
  const { model, name } = splitKey(key);
  const members = books.units(key).filter(({ told }) => told.relations[link.id]);
  const units = members
    .sort((a, b) => a.number - b.number)
    .map(async ({ number, bags }) => [unitName(name, number), await read(key, own(bags, link.bagKey))]);
  return {
    application: model === home ? name : `${model}/${name}`,
    endpoint: link.endpoint,
    data: await read(key, own(books.application(key)?.bags ?? {}, link.bagKey)),
    units: Object.fromEntries(await Promise.all(units)),
  };
}

export async function showRelation(options: Options & StateOptions, name: string): Promise<void> {
  const session = await openSession(options);
  const { kube, namespace } = session;
  await requireModel(session);
  const books = await loadBooks(kube, [namespace], options);
  const records = books.model(namespace)?.relations;
  if (!records) throw noLedgers(namespace, options);
  const record = records.find((one) => nameOf(one) === name) ?? records.find(({ id }) => String(id) === name);
  if (!record) {
    const hint = suggest(name, records.map(nameOf));
    throw new Error(`model ${namespace} has no established relation ${JSON.stringify(name)}; ${hint}`);
  }

  const read: Read = async (owner, bag) => (bag ? JSON.parse(await textOf(kube, owner, bag.value, options)) : {});
  const { id, ends, foreign, external } = record;
  const sides = await Promise.all([
    ...ends.map(({ application }) => sideOf(books, application, id, namespace, read)),
    foreign ? sideOf(books, foreign.application, foreign.id, namespace, read) : [],
    external ? { application: external.name, external: true, data: await read('', external.bag) } : [],
  ]);
  const shown = { name: nameOf(record), id, interface: record.interface, dying: record.dying && true };
  printData({ ...shown, ends: sides.flat() }, options.output ?? 'yaml');
}
