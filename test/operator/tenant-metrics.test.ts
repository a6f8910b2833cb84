import { expect, test } from 'vitest';
import { Metrics } from '../../src/operator/runtime/metrics.ts';
import { addTenantMetrics } from '../../src/operator/runtime/tenant-metrics.ts';

const object = (namespace: string, name: string, year = 2020, status?: object) => ({
  metadata: { namespace, name, creationTimestamp: `${year}-01-01T00:00:00Z` },
  status,
});

async function seriesOf(most: number, applications: object[], units: object[] = []): Promise<string[]> {
  const metrics = new Metrics();
  const models = ['big', 'small'].map((name) => ({ metadata: { name } }));
  addTenantMetrics(metrics, () => ({ models, applications, relations: [], units, now: 0 }) as never, most);
  return (await metrics.scrape(true)).split('\n').filter((line) => line.includes('model="'));
}

const applicationsIn = (series: string[]) => [
  ...new Set(series.flatMap((line) => /model="(\w+)",application="(\w+)"/.exec(line)?.slice(1).join('/') ?? [])),
];

const flood = Array.from({ length: 500 }, (_, number) => object('big', `a${number}`, 2021 + number));

test('a model with very many applications crowds out no other, and adds no series past the bound', async () => {
  const series = await seriesOf(4, [...flood, object('small', 'late', 3000), object('no-model', 'stray')]);
  expect(applicationsIn(series)).toEqual(['big/a0', 'big/a1', 'big/a2', 'big/_other', 'small/late']);
  expect(series).toHaveLength(4 * 13 + 2 * 8 + 10);
  expect(series).toContain('hookline_application_state{model="big",application="_other",state="waiting"} 497');
});

test('a fault past the limit still shows under its model', async () => {
  const failed = object('big', 'a400-0', 2020, { agent: { state: 'error' } });
  expect(await seriesOf(0, flood, [failed])).toContain(
    'hookline_application_units{model="big",application="_other",state="error"} 1',
  );
});
