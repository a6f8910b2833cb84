import { expect, test } from 'vitest';
import type { HistoryEntry } from '../../src/views/history.ts';
import { outputOf, runsIn } from '../../src/views/hook-log.ts';
import { axisOf, burstsOf, costsOf, lanesOf, lanesWithin, runAt } from '../../src/views/timeline.ts';
import { later, since, unit, well } from './objects.ts';

const iso = (seconds: number) => new Date(later(seconds)).toISOString();
const run = (hook: string, start: number, seconds: number, outcome = 'succeeded') =>
  ({ hook, startedAt: iso(start), durationMs: seconds * 1000, outcome }) as HistoryEntry;

function unitWith(name: string, history: HistoryEntry[], status = {}) {
  const made = unit(name, well, { history, ...status });
  return { ...made, metadata: { ...made.metadata, creationTimestamp: since } };
}
const lanes = (...units: ReturnType<typeof unitWith>[]) => lanesOf(units, later(100), () => []);

test('a lane has the wait for the first hook, and the hook that is running', () => {
  const running = { hook: 'start', startedAt: iso(90) };
  expect(lanes(unitWith('web-1', []), unitWith('web-0', [run('install', 7, 1)], { running }))).toMatchObject([
    { unit: 'web/0', startup: { durationMs: 7000 }, runs: [{ hook: 'install' }, run('start', 90, 10, 'running')] },
    { unit: 'web/1', startup: { durationMs: 100_000 }, runs: [] },
  ]);
});

test('a full history is cut, unless the log has its beginning', () => {
  const full = unitWith(
    'web-0',
    Array.from({ length: 30 }, (_, index) => run('config-changed', 50 + index, 0.1)),
  );
  expect(lanes(full)).toMatchObject([{ isCut: true, startup: undefined }]);
  const [lane] = lanesOf([full], later(100), () => [run('install', 5, 40)]);
  expect(lane).toMatchObject({ isCut: false, startup: { durationMs: 5000 }, runs: { length: 31 } });
});

test('the time goes to the slowest unit of each application, and to the longest wait for a first hook', () => {
  const costs = costsOf(
    lanes(
      unitWith('db-0', [run('install', 2, 30), run('changed', 40, 4), run('changed', 50, 5)]),
      unitWith('db-1', [run('install', 3, 20), run('changed', 40, 8)]),
      unitWith('web-0', [run('install', 12, 1)]),
    ),
  );
  expect(costs.map(({ longest, hook, count, totalMs }) => [longest.unit, hook, count, totalMs])).toEqual([
    ['db/0', 'install', 1, 30_000],
    ['web/0', undefined, 1, 12_000],
    ['db/0', 'changed', 2, 9000],
    ['web/0', 'install', 1, 1000],
  ]);
});

test('a quiet day between two changes takes little of the axis, and each can be shown alone', () => {
  const day = 86_400;
  const all = lanes(
    unitWith('db-0', [run('install', 10, 30)]),
    unitWith('web-0', [run('install', 5, 5), run('stop', day, 20)]),
  );
  const bursts = burstsOf(all);
  expect(bursts).toEqual([
    { start: later(0), end: later(40) },
    { start: later(day), end: later(day + 20) },
  ]);
  const { place } = axisOf(bursts);
  const share = (from: number, to: number) => place(later(to)) - place(later(from));
  expect(share(40, day)).toBeLessThan(0.1);
  expect(share(0, 40)).toBeCloseTo(2 * share(day, day + 20));
  expect(place(later(day + 20))).toBeLessThanOrEqual(1);
  expect(lanesWithin(all, bursts[1])).toMatchObject([{ unit: 'web/0', startup: undefined, runs: [{ hook: 'stop' }] }]);
});

test.for<[string, string, number | undefined]>([
  ['exactly', iso(10.1), 0],
  ['by a time from its log', iso(10.601), 1],
  ['by the second that it showed while it ran', '2026-01-01T00:00:10Z', 1],
  ['never as its neighbour', iso(9.5), undefined],
  ['never by what is no time', 'soon', undefined],
])('an address finds its run %s', ([, at, index]) => {
  const runs = [run('changed', 10.1, 0.1), run('changed', 10.6, 30)];
  expect(runAt(runs, 'changed', at)).toBe(index === undefined ? undefined : runs[index]);
});

const line = (seconds: number, text: string) => `${iso(seconds)} INFO ${text}`;
const log = [
  line(1, 'install agent: started'),
  line(1.1, 'install stdout: ended outcome=succeeded exit=0 duration=1ms'),
  line(1.2, 'install agent: ended outcome=failed exit=3 duration=199ms'),
  'not a line of the agent',
  line(1.5, 'install agent: started'),
  line(1.6, 'install juju-log: second try'),
  line(2, 'install agent: ended outcome=succeeded exit=0 duration=500ms'),
  line(3, 'update-status agent: ended outcome=succeeded exit=0 duration=5ms'),
  line(4, 'juju-exec agent: ended outcome=succeeded exit=0 duration=5ms'),
  line(5, 'action/dump agent: started'),
  line(6, 'action/dump agent: ended outcome=failed exit=- duration=1000ms cause=it timed out'),
];
const textsOf = async (...args: Parameters<typeof outputOf>) => (await outputOf(...args)).lines.map(({ text }) => text);

test("a run's output has nothing of the try before or after it", async () => {
  expect(await textsOf(run('install', 1, 0.2, 'failed'), log)).toHaveLength(3);
  expect(await textsOf(run('install', 1.5, 0.5), log)).toEqual([
    'started',
    'second try',
    expect.stringMatching(/^ended/),
  ]);
  expect(await textsOf(run('install', 1, 0, 'running'), log.slice(0, 6))).toEqual(['started', 'second try']);
  expect(await textsOf(run('action dump', 5, 1), log)).toHaveLength(2);
  expect(await textsOf(run('install', 1.4, 0, 'skipped'), log)).toEqual([]);
});

test('of a long output the end is kept, and the rest counted', async () => {
  expect(await outputOf(run('install', 1.5, 0.5), log, 2)).toMatchObject({
    omitted: 1,
    lines: [{ text: 'second try' }, {}],
  });
});

test("a log gives the runs that a history would have had, by the agent's word alone", async () => {
  expect(await runsIn(log, 0, later(60))).toEqual([
    { ...run('install', 1, 0.199, 'failed'), exitCode: 3 },
    run('install', 1.5, 0.5),
    { ...run('action dump', 5, 1, 'failed'), cause: 'it timed out' },
  ]);
  expect(await runsIn(log, later(1.2), later(5))).toEqual([run('install', 1.5, 0.5)]);
});
