import { expect, test } from 'vitest';
import { answersOf } from '../../src/lifecycle/relations/external.ts';
import { application, bag, indexOf, related, secret, unit } from './ledgers.ts';

const id = 'a'.repeat(20);
const uri = `secret:${id}`;
const fullUri = `"secret://${'0'.repeat(36)}/${id}"`;
const revisions = {
  1: { content: bag({ password: btoa('old') }).value },
  2: { content: bag({ password: btoa('new') }).value },
};

/** The Secret's keys when the application's databag is `data`. Unit 1 is leaving. */
async function answers({ data = {}, unitData = {}, grants = [{ relation: 0 }] }) {
  const roster = { 0: { incarnation: 1 }, 1: { incarnation: 1, dying: { since: 0 } } };
  const app = application('sql', { roster, bags: { 0: bag(data) }, secrets: { [id]: secret({ revisions, grants }) } });
  const units = [0, 1].map((number) => unit('sql', number, { bags: { 0: bag(unitData) } }));
  const keys = await answersOf(indexOf(app, ...units), app, related, async ({ text = '' }) => text);
  return Object.fromEntries([...keys].map(([key, bytes]) => [key, String(bytes)]));
}

test.for([
  ['plain data', { data: { host: 'a' }, unitData: { host: 'b' } }, { host: 'a', 'sql-0.host': 'b' }],
  ['keys that a Secret cannot have', { data: { 'a/b c': '1', '..up': '2' } }, { a_b_c: '1', _up: '2' }],
  ['a granted secret', { data: { user: uri } }, { user: uri, 'user.password': 'new', password: 'new' }],
  ['a full URI in quotes', { data: { user: fullUri } }, { user: fullUri, 'user.password': 'new', password: 'new' }],
  ["a secret under its field's name", { data: { password: uri } }, { password: 'new', 'password.password': 'new' }],
  [
    'a secret whose field is also a plain key',
    { data: { user: uri, password: 'plain' } },
    { user: uri, 'user.password': 'new', password: 'plain' },
  ],
  ['a secret granted over another relation', { data: { user: uri }, grants: [{ relation: 1 }] }, { user: uri }],
  ['a secret granted to one unit', { data: { user: uri }, grants: [{ relation: 0, unit: 0 }] }, { user: uri }],
] as const)("an external end's Secret, when the charm answers with %s", async ([, given, expected]) => {
  expect(await answers(given)).toEqual(expected);
});
