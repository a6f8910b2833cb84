import { expect, test } from 'vitest';
import { backlogOf } from '../../../src/cli/juju/commands/debug-log.ts';
import { formatRecord, passes, recordOf } from '../../../src/cli/juju/log-records.ts';
import { parseLogging } from '../../../src/cli/juju/logging-config.ts';

const at = '2026-01-02T03:04:05.678000000Z';
const record = (text: string, unit = 'db/0') => recordOf({ unit, at, text: `${at} ${text}` });

test.each([
  ['INFO install juju-log: hello', 'INFO unit.db/0.juju-log hello'],
  ['WARNING action/backup stderr: oh', 'WARNING unit.db/0.backup oh'],
  [
    'INFO start agent: ended outcome=succeeded exit=0 duration=1ms',
    'INFO juju.worker.uniter.operation ran "start" hook',
  ],
  ['ERROR start agent: ended outcome=failed exit=3 duration=1ms', 'failed: exit status 3'],
])("%s is written in Juju's way", (line, expected) => {
  const text = formatRecord(record(line), {});
  expect(text).toMatch(/^unit-db-0: 03:04:05 /);
  expect(text).toContain(expected);
});

test.each([
  [{}, ['db/0', 'db/1', 'db-proxy/0']],
  [{ include: ['db'] }, ['db/0', 'db/1']],
  [{ include: ['unit-db-*'], exclude: ['db/1'] }, ['db/0', 'db-proxy/0']],
  [{ excludeModule: ['unit.db/0'] }, ['db/1', 'db-proxy/0']],
  [{ level: 'WARNING' }, []],
  [{ logging: parseLogging('<root>=ERROR; unit.db/1=info') }, ['db/1']],
])('the filter %o passes %o', (filter, expected) => {
  const isShown = (unit: string) =>
    passes(record('INFO start juju-log: x', unit), { logging: parseLogging('INFO'), ...filter });
  expect(['db/0', 'db/1', 'db-proxy/0'].filter(isShown)).toEqual(expected);
});

test('the backlog is the last ten lines, or as many as are asked for', () => {
  const lines = [...'abcdefghijkl'];
  const asked = [{}, { lines: 0 }, { limit: 2 }, { limit: 0 }, { replay: true, limit: 2 }];
  expect(asked.map((options) => backlogOf(lines, options).join(''))).toEqual([
    'cdefghijkl',
    '',
    'kl',
    'abcdefghijkl',
    'ab',
  ]);
});
