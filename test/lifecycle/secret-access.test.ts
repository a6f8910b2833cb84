import { expect, test } from 'vitest';
import { nothingTold } from '../../src/lifecycle/hooks/told.ts';
import { readSecret } from '../../src/lifecycle/secrets/access.ts';
import { application, indexOf, model, related, secret, unit } from './ledgers.ts';

const granted = secret({ grants: [{ relation: 0 }] });
const onFirst = { s: { revision: 1, announced: 1 } };

/** `secret-get` in unit 0 of `reader`, for a secret `s` of `sql`. */
function get({ s = granted, others = {}, reader = 'web', relations = [related], fields = {}, request = {} }) {
  const [sql, web] = [application('sql', { secrets: { s, ...others } }), application('web')];
  const caller = unit(reader, 0, fields);
  const ledgers = indexOf(model('m', relations), sql, web, caller);
  return readSecret(ledgers, reader === 'sql' ? sql : web, caller, { id: 's', ...request });
}
const answer = (reading: ReturnType<typeof get>) => ('error' in reading ? reading.error : reading.content.text);

const dying = [{ ...related, dying: { since: 0 } }];
const denied = 'permission denied';

test.for([
  ["its application's secret", { reader: 'sql', s: secret() }, '2'],
  ['its own secret', { reader: 'sql', s: secret({ owner: 0 }) }, '2'],
  ["a user's secret for its application", { reader: 'sql', s: secret({ owner: 'user' }) }, '2'],
  ["a fellow unit's secret", { reader: 'sql', s: secret({ owner: 1 }) }, denied],
  ['a secret granted to its application', {}, '2'],
  ['a secret granted to itself', { s: secret({ grants: [{ relation: 0, unit: 0 }] }) }, '2'],
  ['a secret granted to another unit', { s: secret({ grants: [{ relation: 0, unit: 1 }] }) }, denied],
  ['a secret granted over another relation', { s: secret({ grants: [{ relation: 1 }] }) }, denied],
  ['a secret whose relation is gone', { relations: [] }, denied],
  ['a secret whose relation it has left', { relations: dying }, denied],
  [
    'a secret whose relation it is still leaving',
    { relations: dying, fields: { told: { ...nothingTold, relations: { 0: { members: {} } } } } },
    '2',
  ],
  ['a secret that does not exist', { request: { id: 'x' } }, 'secret "secret:x" not found'],
  ['an unknown label', { request: { id: undefined, label: 'db' } }, 'consumer label "db" not found'],
  ["an owner's label", { reader: 'sql', s: secret({ label: 'db' }), request: { id: undefined, label: 'db' } }, '2'],
  [
    'a secret under a label that it gave to another',
    {
      others: { t: granted },
      fields: { tracking: { t: { revision: 2, announced: 2, label: 'db' } } },
      request: { label: 'db' },
    },
    'secret label "db" already exists',
  ],
] as const)('a unit asks for %s', ([, given, expected]) => {
  expect(answer(get(given))).toBe(expected);
});

test.for([
  [undefined, '1', 1],
  ['peek', '2', 1],
  ['refresh', '2', 2],
] as const)('from revision 1, mode %s reads %s and then tracks %i', ([mode, content, revision]) => {
  expect(get({ fields: { tracking: onFirst }, request: { mode } })).toMatchObject({
    content: { text: content },
    unit: { tracking: { s: { revision } } },
  });
});

test("while the owner's ledger is lost, its secret is said to be neither removed nor revoked", () => {
  const [web, caller] = [application('web'), unit('web', 0)];
  const reading = readSecret(indexOf(model('m', [related]), web, caller), web, caller, { id: 's' });
  expect(reading).toEqual({ error: 'cannot read secret s while a ledger is lost' });
});

test('once another model has ended the relation, a reader keeps its revision and gets no newer one', () => {
  const foreign = { application: 'far.sql.0', endpoint: 'db', modelUuid: 'far-uuid', alias: 'remote', id: 0 };
  const home = model('m', [{ ...related, ends: related.ends.slice(1), foreign }]);
  const [sql, web] = [application('sql', { model: 'far', secrets: { s: granted } }), application('web')];
  const refresh = (tracking: object) =>
    answer(
      readSecret(indexOf(home, model('far'), sql, web), web, unit('web', 0, { tracking }), {
        id: 's',
        mode: 'refresh',
      }),
    );
  expect([refresh(onFirst), refresh({})]).toEqual(['1', denied]);

  // That model's ledger may only be lost, and then the old revision must not pass for the latest.
  const whileLost = (mode: string) =>
    answer(readSecret(indexOf(home, sql, web), web, unit('web', 0, { tracking: onFirst }), { id: 's', mode }));
  const refused = 'cannot read secret s while a ledger is lost';
  expect(['tracked', 'peek', 'refresh'].map(whileLost)).toEqual(['1', refused, refused]);
});
