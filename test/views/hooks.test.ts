import { expect, test } from 'vitest';
import { stalled, waiting } from '../../src/api/verdict.ts';
import { failedHookOf, historyOf } from '../../src/views/history.ts';
import { mayHang, reportsOldFailure, runsSince } from '../../src/views/resolution.ts';
import { application, history, later, since, unit, well } from './objects.ts';

const retrying = waiting('HookFailed', '');
const givenUp = stalled('HookFailed', '');
const running = { hook: 'start', startedAt: since };

test('a history ends with the running hook, whose duration is never negative', () => {
  const web = unit('web-0', well, { history: history('install'), running });
  expect(historyOf(web, later(2))).toEqual([
    ...history('install'),
    { ...running, durationMs: 2000, outcome: 'running' },
  ]);
  expect(historyOf(web, later(-2)).at(-1)?.durationMs).toBe(0);
});

test.for([
  [['install', 'start:failed'], 'start'],
  [['start:failed', 'action backup:failed', 'action list'], 'start'],
  [['start:failed', 'app-pebble-ready:failed'], 'start'],
  [['app-pebble-ready:failed', 'start:failed', 'start:skipped'], 'app-pebble-ready'],
  [['app-pebble-ready:failed', 'app-pebble-custom-notice:failed'], 'app-pebble-ready'],
  [['action list'], undefined],
] as const)('after %j, a unit in error is held by %s', ([runs, hook]) => {
  expect(failedHookOf(unit('web-0', retrying, { agent: { state: 'error' }, history: history(...runs) }))).toBe(hook);
});

test('a unit that is not in error has no failed hook, whatever its history', () => {
  const status = { agent: { state: 'idle' }, history: history('stop:failed') };
  expect(failedHookOf(unit('web-0', well, status))).toBeUndefined();
});

test('the runs since a resolution are the new ones of its hook, or of any hook if it has no name', () => {
  const runs = history('start:failed', 'action list', 'start', 'update-status:failed');
  const [before, after] = [runs.slice(0, 1), runs].map((part) => unit('web-0', well, { history: part }));
  expect(runsSince(before, after, 'start')).toEqual([runs[2]]);
  expect(runsSince(before, after, undefined)).toEqual(runs.slice(2));
});

test.for([
  [retrying, { running }, 10, true],
  [retrying, { running }, 9, false],
  [retrying, {}, 60, false],
  [waiting('HookRunning', ''), { running }, 0, true],
  [waiting('ResourceUnavailable', ''), { running }, 60, false],
  [well, { running }, 60, false],
] as const)('a unit that is %j with %j after %i s may hang: %s', ([verdict, status, seconds, expected]) => {
  expect(mayHang(unit('web-0', verdict, status), later(seconds))).toBe(expected);
});

test.for([
  [well, well, false],
  [retrying, well, true],
  [retrying, retrying, false],
  [givenUp, retrying, true],
  [givenUp, givenUp, false],
] as const)('an Application that is %j over a unit that is %j lags: %s', ([ofApplication, ofUnit, expected]) => {
  expect(reportsOldFailure(application('web', ofApplication), [unit('web-1', ofUnit)])).toBe(expected);
});
