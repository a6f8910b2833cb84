import { expect, test } from 'vitest';
import { planRelations } from '../../src/lifecycle/relations/plan.ts';
import { application, indexOf, model, related } from './ledgers.ts';

test.for([
  ['there, with no units', [application('web')], 0],
  ['lost', [], 1],
])('a dying relation whose application has its ledger %s', ([, web, remaining]) => {
  const ledger = model('m', [{ ...related, dying: { since: 0 } }]);
  const ledgers = indexOf(ledger, application('sql'), ...web);
  expect(planRelations({ ledgers, ledger, objects: [], now: 0 }).ledger.relations).toHaveLength(remaining);
});
