import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { toYaml } from '../../src/api/yaml.ts';
import { Interrupted } from '../../src/cli/cluster/waiting.ts';
import { difference, patched } from '../../src/cli/manifests/merge-patch.ts';
import { parseYamlFile } from '../../src/cli/manifests/yaml-file.ts';
import { reportFailure } from '../../src/cli/terminal/failure.ts';
import { mermaid } from '../../src/cli/terminal/mermaid.ts';
import { printData } from '../../src/cli/terminal/output.ts';
import { harmless, table } from '../../src/cli/terminal/terminal.ts';
import { ApiError, ConnectionError } from '../../src/kube/errors.ts';
import { graphOf } from '../../src/views/graph.ts';
import { lastFailureOutput } from '../../src/views/hook-log.ts';
import type { Summary } from '../../src/views/status.ts';

afterEach(() => void vi.restoreAllMocks());

const obeyed = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/u;
const pieces = ['\x1b[2J', '\x1b]0;x\x07', '\x9b', '\u202e', '\r', '\n', '\b', '\x7f', '\t', ' ', '\\', '"', '#', ': '];
const hostile = fc.string({ unit: fc.constantFrom(...pieces, 'no', '0', '7', '_', '.', 'e', 'x', '~', '-', 'é') });

function written(stream: NodeJS.WriteStream, write: () => unknown) {
  const spy = vi.spyOn(stream, 'write').mockReturnValue(true);
  const result = write();
  const text = spy.mock.calls.map(([chunk]) => chunk).join('');
  spy.mockRestore();
  return { result, text };
}

test('no text reaches the terminal as a control, and data reads back the same', async () => {
  const property = fc.property(hostile, (text) => {
    const data = { [`k${text}`]: [text] };
    const [yaml, json] = [toYaml(data), written(process.stdout, () => printData(data, 'json')).text];
    for (const shown of [harmless(text), table(['A'], [[text]]), yaml, json]) expect(shown).not.toMatch(obeyed);
    expect(JSON.parse(json)).toEqual(data);
    expect(parseYamlFile('data', yaml).documents[0].value).toEqual(data);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 1000 });
});

test('a table has one line a row, and colour moves no column', ({ onTestFinished }) => {
  const rows = [[{ text: 'active', colour: 'green' as const }, 'two\nlines']];
  const plain = 'State   Message\nactive  two lines\n';
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('NO_COLOR', undefined).stubEnv('FORCE_COLOR', '1');
  const coloured = table(['State', 'Message'], rows);
  expect(coloured).toContain('\x1b[32mactive');
  expect(stripVTControlCharacters(coloured)).toBe(plain);
});

test("a charm's name cannot add markup to a graph, and other models' applications are drawn", () => {
  const summary = {
    model: { name: 'shop' },
    applications: [{ name: 'end', scale: 1, ready: true, charm: { name: '"]<b>' } }],
    relations: [{ endpoints: ['end:db', 'data/sql:server'], ready: false }],
  };
  expect(mermaid(graphOf(summary as Summary)).split('\n')).toEqual([
    'flowchart LR',
    '  n0["end<br>#34;#93;#60;b#62;, 1 unit"]',
    '  n1(["data/sql"])',
    '  n0 -.-|"db : server"| n1',
  ]);
});

test("a hook's output is that of its last failure, even while it runs again", () => {
  const run = (text: string) => ['INFO start agent: started', `WARNING start stderr: ${text}`];
  const failed = 'ERROR start agent: ended outcome=failed exit=1';
  const log = [...run('first'), failed, ...run('second'), 'DEBUG start juju-log: noise', failed, ...run('third')];
  expect(lastFailureOutput(log.map((line) => `TIME ${line}`).join('\n'), 'start')).toEqual(['second']);
});

test.for<[Error, number, RegExp]>([
  [new ConnectionError('cannot reach it', false), 1, /^error: cannot reach it; .*--context\n$/],
  [new ApiError(401, '', 'Unauthorized'), 1, /log in again\n$/],
  [new ApiError(403, '', 'User "a" cannot list resource "units"'), 1, /ask an administrator/],
  [new ApiError(404, '', '404 page not found'), 1, /install its Helm chart/],
  [new Interrupted('cancelled'), 130, /^cancelled\n$/],
])('%s comes with its fix and its exit code', ([error, code, text]) => {
  expect(written(process.stderr, () => reportFailure(error))).toEqual({
    result: code,
    text: expect.stringMatching(text),
  });
});

test('the difference of two specs, as a merge patch, turns one into the other', async () => {
  const { spec } = fc.letrec((tie) => ({
    spec: fc.dictionary(
      fc.constantFrom('a', 'b', 'constructor'),
      fc.oneof({ maxDepth: 2 }, fc.integer(), fc.array(fc.boolean()), tie('spec')),
    ),
  }));
  const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));
  await fc.assert(
    fc.property(spec, spec, (from, to) => void expect(patched(from, difference(from, to))).toEqual(asJson(to))),
  );
});
