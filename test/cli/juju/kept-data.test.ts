import { expect, test } from 'vitest';
import type { Application } from '../../../src/api/application.ts';
import type { StorageDecision } from '../../../src/api/fields.ts';
import type { Model } from '../../../src/api/model.ts';
import { type Kept, keptIn, mayDeleteNamespace, recordOf } from '../../../src/cli/juju/kept-data.ts';

const going = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const model = (metadata = {}, storage?: StorageDecision) =>
  ({ metadata: { name: 'shop', ...metadata }, spec: { removal: { storage } } }) as Model;
const app = (name: string, storage?: StorageDecision, metadata = {}) =>
  ({ metadata: { name, ...metadata }, spec: { removal: { storage } } }) as Application;

test('a second run keeps what the first did, although the applications are gone', () => {
  const kept = keptIn(model(), [app('db', 'Release'), app('logs', 'Release', going), app('web'), app('c', 'Destroy')]);
  expect(kept).toEqual(['db', 'logs']);
  expect(keptIn(model({ ...going, annotations: recordOf(kept) }), [])).toEqual(kept);
  expect(keptIn(model({ ...going, annotations: recordOf([]) }), [])).toEqual([]);
});

test('the record of a removal that never began does not count', () => {
  expect(keptIn(model({ annotations: recordOf(['db']) }), [app('db', 'Destroy')])).toEqual([]);
});

test('a removal that something else began keeps all, on every run', () => {
  expect(keptIn(model(going), [])).toBe('all');
  expect(keptIn(model({ ...going, annotations: recordOf('all') }), [])).toBe('all');
});

test.each<[StorageDecision | undefined, StorageDecision | undefined, Kept, number, boolean]>([
  ['Destroy', 'Release', [], 1, true],
  [undefined, 'Destroy', [], 0, true],
  [undefined, 'Destroy', [], 1, false],
  [undefined, undefined, [], 0, false],
  [undefined, 'Release', [], 0, false],
  ['Release', 'Destroy', [], 0, false],
  ['Destroy', undefined, ['db'], 0, false],
  ['Destroy', undefined, 'all', 0, false],
])('flag %s, spec %s, kept %j, %i claims: the namespace may go is %s', (flag, spec, kept, claims, goes) => {
  expect(mayDeleteNamespace(model({}, spec), flag, kept, claims)).toBe(goes);
});
