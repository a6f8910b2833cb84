import { expect, test } from 'vitest';
import { inheritApplication, inheritUnit, returningUnits, revived } from '../../src/lifecycle/removal/inheritance.ts';
import { application, bag, indexOf, secret, unit } from './ledgers.ts';

/** Unit 0 of a new application imports the volume of unit 3 of a removed one. */
const afterImport = (released: object, importer: object = {}) =>
  inheritApplication(application('new', importer), 0, { app: application('old', released), unit: 3 });
const [theirs, ours] = [bag({ from: 'old' }), bag({ from: 'new' })];

test.for([
  ['application', secret()],
  [3, secret({ owner: 0, inherited: true })],
  [0, undefined],
  ['user', undefined],
] as const)('what an import takes, without grants, of a secret whose owner was %s', ([owner, expected]) => {
  expect(afterImport({ secrets: { s: secret({ owner, grants: [{ relation: 1 }] }) } }).secrets.s).toEqual(expected);
});

test.for([
  ['application', 'application', ['db.old', 'db']],
  [3, 'application', ['db.old', 'db']],
  [3, 0, ['db', 'db.new']],
  ['application', 0, ['db', 'db.new']],
  [3, 1, ['db', 'db']],
] as const)('an imported secret of %s meets one of %s with its label, and they end as %j', ([from, to, labels]) => {
  const { secrets } = afterImport(
    { secrets: { old: secret({ owner: from, label: 'db' }) } },
    { secrets: { new: secret({ owner: to, label: 'db' }) } },
  );
  expect([secrets.old.label, secrets.new.label]).toEqual(labels);
});

test('a second import leaves a secret as the charm has since changed it', () => {
  const changed = secret({ latest: 7 });
  expect(afterImport({ secrets: { s: secret() } }, { secrets: { s: changed } }).secrets).toEqual({ s: changed });
});

test('peer databags and leader settings fill only what the importer lacks, and other databags stay behind', () => {
  const released = { bags: { cluster: theirs, restart: theirs, 4: theirs }, leaderSettings: theirs };
  const importer = { bags: { restart: ours }, leaderSettings: ours };
  const bags = { cluster: theirs, restart: ours };
  expect(afterImport(released, importer).bags).toEqual(bags);
  expect(inheritUnit(unit('new', 0, importer), unit('old', 3, released)).bags).toEqual(bags);
  expect([importer, {}].map((one) => afterImport(released, one).leaderSettings)).toEqual([ours, theirs]);
});

test('a revived application has its old secrets under its new spec, and only the units that its scale needs', () => {
  const secrets = { s: secret({ owner: 0, grants: [{ relation: 1 }] }) };
  const former = application('sql', { gone: true, removal: {}, ticketKey: 'old', secrets });
  const fresh = application('sql', { ticketKey: 'new', accepted: { scale: 1 } });
  const app = revived(former, fresh);
  expect(app).toEqual({ ...fresh, forgottenIncarnation: 0, secrets: { s: secret({ owner: 0, inherited: true }) } });

  const dead = [0, 1].map((number) => unit('sql', number, { dead: true, bags: { cluster: theirs, 4: theirs } }));
  const units = returningUnits(indexOf(app, ...dead), app, 0);
  expect(units.map(({ number, incarnation, dead, bags }) => [number, incarnation, dead, bags])).toEqual([
    [0, 2, undefined, { cluster: theirs }],
  ]);
});
