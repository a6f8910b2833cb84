// Which files in a location expire, and which is restored.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isRecordOf } from '../../src/api/backup-record.ts';
import {
  choose,
  entriesAmong,
  expired,
  keyOf,
  latestOfEach,
  leftByOthers,
  staysRemoved,
} from '../../src/cli/backup/location/catalog.ts';
import { inTurn } from '../../src/cli/operations/back-up-models.ts';

const uuidOf = (letter: string) => `${letter.repeat(8)}-0000-4000-8000-000000000000`;
const source = (uuid = 'a', cluster = '1', model = 'blog') => ({
  model,
  uuid: uuidOf(uuid),
  cluster: cluster.repeat(8),
});
const on = (day: number) => `2030-01-${String(day).padStart(2, '0')}T03:17:00Z`;
const file = (day: number, from = source(), kind: 'backup' | 'removed' = 'backup') => keyOf(from, on(day), kind);
const keys = (entries: { key: string }[]) => entries.map(({ key }) => key);
const halfWritten = (key: string) => `${key}.${uuidOf('f')}.partial`;

test('a name that is stored today is read the same by later releases', () => {
  const key = 'blog/20300102T031700Z.aaaaaaaa-0000-4000-8000-000000000000.11111111.yaml.age';
  expect(file(2)).toBe(key);
  expect(entriesAmong([key])).toEqual([{ key, ...source(), time: on(2), kind: 'backup' }]);
});

test('files of other names are not ours', () => {
  const others = [
    'notes.txt',
    'blog/blog.yaml.age',
    `${file(1)}.keep`,
    `old/${file(1)}`,
    `../${file(1)}`,
    `${file(1)}\n`,
  ];
  expect(entriesAmong(others)).toEqual([]);
});

test('the oldest expire, and a half-written file takes no place among those that are kept', () => {
  const stored = [file(1), file(2), halfWritten(file(3)), file(4, source(), 'removed')];
  const gone = keys(expired(entriesAmong(stored), source(), file(5), 2));
  expect(gone).toEqual([file(1), halfWritten(file(3)), file(4, source(), 'removed')]);
});

test('whatever the clock says, the new backup stays, and so do all of other models and clusters', () => {
  const sources = [source(), source('b'), source('a', '2'), source('a', '1', 'blog-2')];
  const day = fc.integer({ min: 1, max: 9 });
  const files = fc.uniqueArray(fc.tuple(day, fc.constantFrom(...sources)).map(([at, from]) => file(at, from)));
  return fc.assert(
    fc.property(files, day, fc.integer({ min: 1, max: 4 }), (stored, today, keep) => {
      const all = new Set([...stored, file(today)]);
      const own = new Set(Array.from({ length: 9 }, (_, index) => file(index + 1))).intersection(all);
      const gone = new Set(keys(expired(entriesAmong(stored), source(), file(today), keep)));
      expect([gone.has(file(today)), gone.isSubsetOf(own)]).toEqual([false, true]);
      expect(own.size - gone.size).toBe(Math.min(keep, own.size));
    }),
  );
});

test('the last word on a model may be that it was removed', () => {
  const shop = source('b', '1', 'shop');
  const stored = [file(1), halfWritten(file(2)), file(1, shop), file(2, shop, 'removed')];
  expect(keys(latestOfEach(entriesAmong(stored)))).toEqual([file(1), file(2, shop, 'removed')]);
});

test('a new cluster hears of the models that another has saved, removed or not, until it has saved them itself', () => {
  const [shop, wiki] = [source('b', '1', 'shop'), source('c', '1', 'wiki')];
  const stored = [
    file(1),
    file(2, source('a', '2')),
    file(1, shop),
    file(2, shop, 'removed'),
    file(1, wiki),
    file(2, wiki),
  ];
  expect(keys(leftByOthers(entriesAmong(stored), '22222222'))).toEqual([file(1, shop), file(2, wiki)]);
});

const [remade, restored, afresh] = [source('b'), source('a', '2'), source('b', '2')];

test.for<[string, string[], string | undefined, string, string[]]>([
  ['the latest that is whole', [file(1), file(2), halfWritten(file(3))], undefined, file(2), []],
  ['that of a removed model', [file(1), file(2, source(), 'removed')], undefined, file(1), []],
  ['that of the cluster which took over', [file(1), file(2, restored)], undefined, file(2, restored), []],
  ['the later of two models in one cluster', [file(1), file(2, remade)], undefined, file(2, remade), []],
  ['that of the model which runs here', [file(1), file(2, afresh)], 'a', file(1), []],
  ['in doubt after a new cluster started it empty', [file(1), file(2, afresh)], undefined, file(2, afresh), [file(1)]],
  [
    'in doubt if two ran it at once',
    [file(1, restored), file(2), file(3, restored)],
    undefined,
    file(3, restored),
    [file(2)],
  ],
])('the backup to restore is %s', ([, stored, live, latest, rivals]) => {
  const choice = choose(entriesAmong(stored), 'blog', { uuid: live && uuidOf(live) });
  expect([choice?.latest.key, keys(choice?.rivals ?? [])]).toEqual([latest, rivals]);
});

const rehearsed = keyOf(restored, '2030-01-01T03:17:05Z', 'backup');

test("a rehearsal's backup of the same night is not taken for production's", () => {
  const entries = entriesAmong([file(1), rehearsed]);
  expect(choose(entries, 'blog', source())).toMatchObject({ latest: { key: file(1) }, rivals: [] });
  expect(choose(entries, 'blog')).toMatchObject({ latest: { key: rehearsed }, rivals: [{ key: file(1) }] });
});

test('a model that has moved here, and has no backup from here yet, is repaired from the one that it came from', () => {
  const entries = entriesAmong([file(1), file(2, afresh)]);
  expect(choose(entries, 'blog', restored)).toMatchObject({ latest: { key: file(1) }, rivals: [] });
});

const removal = [file(1), file(2, source(), 'removed')];
const goneThere = file(3, restored, 'removed');

test.for<[string, string[], { uuid?: string } | undefined, boolean]>([
  ['passes over a removed model', removal, undefined, true],
  ['passes over one whose name a new model has', removal, remade, true],
  ['passes over one that was removed after a move', [file(1), file(2, restored), goneThere], undefined, true],
  ['passes over one whose backups have been deleted', [goneThere], {}, true],
  ['takes a removed model whose Model waits here', removal, {}, false],
  ['takes one that an earlier run has begun', removal, source(), false],
  ['takes one that only a rehearsal has removed', [file(1), rehearsed, goneThere], undefined, false],
  ['takes one that was saved since the rehearsal', [rehearsed, file(2), goneThere], undefined, false],
])('a restore of all models %s', ([, stored, live, expected]) => {
  const entries = entriesAmong(stored);
  expect(staysRemoved(entries, latestOfEach(entries)[0], live)).toBe(expected);
});

test('models at which a run was killed go last, the most recent at the very end', () => {
  const killed: Record<string, string> = { big: on(2), evicted: on(1) };
  const order = inTurn(['big', 'blog', 'evicted', 'shop'], { since: (model) => killed[model] });
  expect(order).toEqual(['blog', 'shop', 'evicted', 'big']);
});

test('a record counts only for the location that was listed, however its slashes are written', () => {
  const record = { metadata: { name: 'hookline-backups' }, data: { location: 's3://acme/prod' } };
  const locations = ['s3://acme/prod', 's3://acme//prod/', 's3://acme/production', 's3://acme'];
  expect(locations.map((location) => isRecordOf(record, location))).toEqual([true, true, false, false]);
  expect(isRecordOf(undefined, 's3://acme/prod')).toBe(false);
});
