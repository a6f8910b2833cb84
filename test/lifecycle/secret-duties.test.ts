import { expect, test } from 'vitest';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import { reminderMs, secretDuties } from '../../src/lifecycle/secrets/duties.ts';
import { application, indexOf, model, related, secret, unit } from './ledgers.ts';

const now = 10 * reminderMs;
const content = inline('');
const single = (revision: object = {}) => ({ latest: 1, revisions: { 1: { content, ...revision } } });
const tracks = (revision: number, announced = revision) => ({ tracking: { s: { revision, announced } } });

/** `sql`, led by its unit 0, has granted the secret `s` to `web`. */
function dutiesOf(who: string, { s = {}, reader = {}, isReaderLost = false }) {
  const secrets = { s: secret({ grants: [{ relation: 0 }], ...s }) };
  const sql = application('sql', { secrets, leader: { unit: 0, incarnation: 1 } });
  const web = application('web');
  const units = { leader: unit('sql', 0), follower: unit('sql', 1), reader: unit('web', 0, reader) };
  const ledgers = indexOf(model('m', [related]), sql, ...(isReaderLost ? [] : [web]), ...Object.values(units));
  return secretDuties(ledgers, who === 'reader' ? web : sql, units[who], now);
}

test.for([
  ['leader', 'a rotation is due', { s: { ...single(), rotatesAt: now } }, ['secret-rotate']],
  ['leader', 'a rotation is ahead', { s: { ...single(), rotatesAt: now + 1 } }, []],
  ['follower', "its application's rotation is due", { s: { rotatesAt: now } }, []],
  ['follower', 'its own rotation is due', { s: { ...single(), owner: 1, rotatesAt: now } }, ['secret-rotate']],
  ['leader', 'a revision has expired', { s: single({ expiresAt: now }) }, ['secret-expired']],
  ['leader', 'it was just told of an expiry', { s: single({ expiresAt: 0, remindedAt: now - 1 }) }, []],
  ['leader', 'it ignored an expiry', { s: single({ expiresAt: 0, remindedAt: now - reminderMs }) }, ['secret-expired']],
  ['leader', 'nobody tracks an old revision', { reader: tracks(2) }, ['secret-remove']],
  ['leader', 'a reader tracks an old revision', { reader: tracks(1) }, []],
  ['leader', 'only a dead unit tracks it', { reader: { ...tracks(1), dead: true } }, ['secret-remove']],
  ['leader', 'its reader lost the grant', { s: { grants: [] }, reader: tracks(1) }, ['secret-remove']],
  ['leader', "a reader's ledger is lost", { isReaderLost: true }, []],
  ['leader', 'it was told of an old revision', { s: { revisions: { 1: { content, obsolete: true } } } }, []],
  ['reader', 'there is a new revision', { reader: tracks(1) }, ['secret-changed']],
  ['reader', 'it was told of the new revision', { reader: tracks(1, 2) }, []],
  ['reader', 'it lost the grant', { s: { grants: [] }, reader: tracks(1) }, []],
] as const)("the %s's hooks when %s", ([who, , given, hooks]) => {
  expect(dutiesOf(who, given).due.map(({ kind }) => kind)).toEqual(hooks);
});

test('the next duty is the earliest of the expiries and the rotation', () => {
  expect(dutiesOf('leader', { s: { ...single({ expiresAt: now + 5 }), rotatesAt: now + 9 } }).nextAt).toBe(now + 5);
});

test('a hook for a revision or a secret that was deleted is no longer owed', () => {
  const { exists } = dutiesOf('leader', {});
  expect([1, 3].map((revision) => exists({ kind: 'secret-remove', secret: 's', revision }))).toEqual([true, false]);
  expect(['s', 'x'].map((id) => exists({ kind: 'secret-rotate', secret: id }))).toEqual([true, false]);
});
