import { expect, test } from 'vitest';
import { offerTo, withPinnedOffers } from '../../src/lifecycle/relations/consent.ts';
import { planRelations } from '../../src/lifecycle/relations/plan.ts';
import { charmOf } from '../charm/fixtures.ts';
import { application, indexOf, model } from './ledgers.ts';

const running = (metadata: string, offers = {}) => ({
  accepted: { revision: 'r', offers },
  revisions: { r: { charm: charmOf({ 'metadata.yaml': `name: charm\n${metadata}` }) } },
});
/** `far/sql`, which offers its endpoint `db` to these models. */
const offering = (entries: readonly string[], pins?: object) =>
  application('sql', {
    ...running('provides: {db: sql}', { db: entries }),
    ...{ model: 'far', modelUuid: 'far-uuid', offeredTo: pins && { db: pins } },
  });

/** Plans the model `m`, whose `web` asks for `far/sql:db`. Gives whether they are related, or else why not. */
function outcome(far: object[], absence = 'missing', partners?: object) {
  const ledger = { ...model('m'), partners };
  const ledgers = indexOf(ledger, model('far'), application('web', running('requires: {db: sql}')), ...far);
  const objects = [{ metadata: { namespace: 'm', name: 'db', uid: 'u' }, spec: { endpoints: ['web', 'far/sql:db'] } }];
  const plan = planRelations({ ledgers, ledger, objects, absence: () => absence, now: 0 });
  const unmet = plan.unmet.get('db');
  expect(plan.ledger.relations).toHaveLength(unmet ? 0 : 1);
  return unmet ? [unmet.reason, unmet.awaitsCharm] : 'related';
}

test.for([
  [['m'], { m: ['m-uuid'] }, 'open', 'related'],
  [['m@m-uuid'], undefined, 'open', 'related'],
  [['m', 'm@m-uuid'], { m: ['former'] }, 'open', 'related'],
  [['m'], undefined, 'unpinned', ['ApplicationLoading', true]],
  [['m'], { m: ['former'] }, 'earlier', ['NotOffered', false]],
  [['m@former'], undefined, 'none', ['NotOffered', false]],
  [['other'], { m: ['m-uuid'] }, 'none', ['NotOffered', false]],
] as const)('an offer to %j, pinned as %j, is %s to the model m', ([entries, pins, offer, expected]) => {
  expect(offerTo(offering(entries, pins), 'db', model('m'))).toBe(offer);
  expect(outcome([offering(entries, pins)])).toEqual(expected);
});

test.for([
  ['missing', ['NotOffered', false]],
  ['failed', ['NotOffered', false]],
  ['loading', ['ApplicationLoading', true]],
] as const)('an application of another model that is %s gives %j', ([absence, expected]) => {
  expect(outcome([], absence)).toEqual(expected);
});

test("a Relation does not pass to a new model that has its partner's name", () => {
  expect(outcome([offering(['m@m-uuid'])], 'missing', { u: 'former' })).toEqual(['ModelReplaced', false]);
});

test.for([
  ['is pinned to the model that has the name', ['m'], undefined, { db: { m: ['m-uuid'] } }],
  ['keeps its pin when the name changes hands', ['m'], { m: ['former'] }, { db: { m: ['former'] } }],
  ['has no pin while no model has the name', ['later'], undefined, undefined],
  ['loses its pin when it is withdrawn', [], { m: ['m-uuid'] }, undefined],
] as const)('an offer %s', ([, entries, pins, expected]) => {
  const ledgers = indexOf(model('m'));
  const pinned = withPinnedOffers(ledgers, offering(entries, pins));
  expect(pinned.offeredTo).toEqual(expected);
  expect(withPinnedOffers(ledgers, pinned)).toBe(pinned);
});
