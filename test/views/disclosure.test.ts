// What is told of a model whose name has had other tenants. `test/cluster/cli/roles.test.ts` has the rest.
import { expect, test } from 'vitest';
import type { Accepted, ApplicationLedger, ModelLedger } from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { disclose } from '../../src/views/disclosure/disclosure.ts';
import { emptyLedger } from '../../src/workload/spec/plan.ts';
import { model } from './objects.ts';

const modelLedger = (name: string, uuid: string): ModelLedger => ({
  kind: 'model',
  name,
  uuid,
  nextRelationId: 0,
  relations: [],
});

function applicationLedger(model: string, modelUuid: string, name: string, offers = {}): ApplicationLedger {
  const accepted = { revision: '', config: {}, offers, template: { pod: {} } } as Accepted;
  return emptyLedger({ model, modelUuid, name, instance: '00000000' }, accepted, 'key');
}

/** The applications that the tenant of `shop`, whose UUID is `new`, is told of. */
function toldOf(...apps: ApplicationLedger[]): string[] {
  const [ledgers, ledger] = [new LedgerIndex(), modelLedger('shop', 'new')];
  for (const one of [ledger, modelLedger('data', 'theirs'), ...apps]) ledgers.put(one);
  const told = disclose({ model: model(), ledger, ledgers, applications: [], secrets: [], volumes: [] }, undefined);
  return [...(told.ledgers ?? []), ...(told.standIns ?? [])].flatMap((one) =>
    one.kind === 'application' ? `${one.model}/${one.name}` : [],
  );
}

test('a ledger that an earlier model of the name has left is not told', () => {
  const left: ApplicationLedger = { ...applicationLedger('shop', 'old', 'payroll'), gone: true };
  expect(toldOf(left, applicationLedger('shop', 'new', 'web'))).toEqual(['shop/web']);
});

test.for<[string, string | undefined, string[]]>([
  ['shop', 'new', ['data/sql']],
  ['shop@new', undefined, ['data/sql']],
  ['shop', 'old', []],
  ['shop@old', undefined, []],
  ['other', 'new', []],
])('an offer to %s, pinned to %s, tells of %j', ([entry, pin, told]) => {
  const offeredTo = pin ? { db: { [entry]: [pin] } } : undefined;
  expect(toldOf({ ...applicationLedger('data', 'theirs', 'sql', { db: [entry] }), offeredTo })).toEqual(told);
});
