// Small ledgers built by hand, for the tables that test one rule at a time.
import { nothingTold } from '../../src/lifecycle/hooks/told.ts';
import type {
  ApplicationLedger,
  Ledger,
  ModelLedger,
  RelationRecord,
  SecretRecord,
  UnitLedger,
} from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { inline, mapText } from '../../src/lifecycle/ledger/values.ts';

export const model = (name: string, relations: RelationRecord[] = [], uuid = `${name}-uuid`): ModelLedger => ({
  kind: 'model',
  name,
  uuid,
  nextRelationId: relations.length,
  relations,
});

/** In the model `m`, under the key `m.NAME.0`. */
export const application = (name: string, fields: object = {}) =>
  ({
    ...{ kind: 'application', model: 'm', modelUuid: 'm-uuid', name, instance: '0', accepted: { offers: {} } },
    ...{ revisions: {}, roster: {}, storageIds: [], term: 1, bags: {}, secrets: {}, actions: {}, rolled: 0 },
    ...fields,
  }) as unknown as ApplicationLedger;

export const unit = (name: string, number: number, fields: Partial<UnitLedger> = {}) =>
  ({
    ...{ kind: 'unit', application: `m.${name}.0`, number, incarnation: 1, told: nothingTold, bags: {}, tracking: {} },
    ...fields,
  }) as UnitLedger;

/** Relation 0, between `sql` and `web`. */
export const related: RelationRecord = {
  id: 0,
  interface: 'sql',
  ends: ['sql', 'web'].map((name) => ({ application: `m.${name}.0`, endpoint: 'db' })),
};

/** The content of each revision is its number. */
export const secret = (fields: Partial<SecretRecord> = {}): SecretRecord => ({
  owner: 'application',
  latest: 2,
  revisions: { 1: { content: inline('1') }, 2: { content: inline('2') } },
  grants: [],
  ...fields,
});

export const bag = (data: Record<string, string>) => ({ version: 1, value: inline(mapText(Object.entries(data))) });

export function indexOf(...ledgers: Ledger[]): LedgerIndex {
  const index = new LedgerIndex();
  for (const ledger of ledgers) index.put(ledger);
  return index;
}
