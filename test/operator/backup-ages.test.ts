import { expect, test } from 'vitest';
import type { Model } from '../../src/api/model.ts';
import { backupAges } from '../../src/operator/runtime/backup-ages.ts';
import { Metrics } from '../../src/operator/runtime/metrics.ts';

const now = Date.parse('2030-01-01T01:00:00Z');
const model = (name: string, uuid?: string) =>
  ({ metadata: { name, creationTimestamp: '2030-01-01T00:00:00Z' }, status: { uuid } }) as Model;
const models = [model('saved', 'a'), model('never', 'b'), model('remade', 'c'), model('unstarted')];
const data = { 'saved.saved': 'a 2030-01-01T00:59:00Z', 'saved.remade': 'earlier 2030-01-01T00:59:00Z' };
const ages = (named: string[], record?: object) => backupAges(models, named, record as never, now);

test('a model with no backup of its own has gone without one since it was made', () => {
  const byModel = (record?: object) => Object.fromEntries(ages([], record).map(([{ model }, age]) => [model, age]));
  expect(byModel({ data })).toEqual({ saved: 60, never: 3600, remade: 3600 });
  expect(byModel()).toEqual({ saved: 3600, never: 3600, remade: 3600 });
});

test('of some models, only those are reported, and a mistyped name is infinitely late', async () => {
  const metrics = new Metrics();
  metrics.gauge('age', 'An age.', ['model'], () => ages(['saved', 'svaed'], { data }));
  const lines = (await metrics.scrape(true)).split('\n').filter((line) => line.startsWith('age{'));
  expect(lines).toEqual(['age{model="saved"} 60', 'age{model="svaed"} +Inf']);
});
