import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { toJson } from '../../../src/agent/tools/format.ts';
import { counts, limits } from '../../../src/protocol/limits.ts';
import type { Effects } from '../../../src/protocol/requests.ts';
import { relation, snapshot, value } from '../jobs.ts';
import { Hook, inRelationHook } from './hook.ts';

const action = { kind: 'action', name: 'backup', params: {} } as const;

function directory(files: Record<string, string>): string {
  const dir = mkdtempSync(join(tmpdir(), 'tools-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

test.each<[string[], Effects]>([
  [
    ['relation-set url=a=b mine='],
    {
      relations: [
        {
          id: 2,
          unit: [
            ['url', 'a=b'],
            ['mine', null],
          ],
        },
      ],
    },
  ],
  [['relation-set -r 0 --app __proto__=x'], { relations: [{ id: 0, application: [['__proto__', 'x']] }] }],
  [['relation-set mine=a absent='], {}],
  [['relation-set mine=b', 'relation-set mine=a'], {}],
  [
    ['state-set blank=', 'state-delete kept', 'state-delete absent'],
    {
      state: [
        ['blank', ''],
        ['kept', null],
      ],
    },
  ],
  [['state-delete kept', 'state-set kept=yes'], {}],
  [['open-port 80', 'close-port 81', 'open-port --endpoints db 80/TCP'], {}],
  [['open-port 53/udp', 'close-port 53/udp'], {}],
  [['open-port --endpoints website,db 443', 'close-port 80/tcp'], { ports: { '443/tcp': ['db', 'website'] } }],
  [['close-port --endpoints db 80'], { ports: { '80/tcp': ['cluster', 'website'] } }],
])('the effects of %j', async (commands, effects) => {
  const hook = new Hook({ env: inRelationHook });
  for (const command of commands) await hook.out(command);
  expect(hook.effects()).toEqual(effects);
});

test('a hook reads its own pending writes', async () => {
  const hook = new Hook({ env: inRelationHook });
  await hook.out('relation-set __proto__=x mine=');
  await hook.out('open-port 53/udp');
  await hook.out('open-port 443 --endpoints db,website');
  expect(await hook.out('relation-get - web/0 --format=json')).toBe('{"__proto__":"x"}\n');
  expect(await hook.out('opened-ports --endpoints')).toBe('80/tcp (*)\n443/tcp (db, website)\n53/udp (*)\n');
});

test.each([
  ['JSON', '{"a": "1", "b": "\\u00e9\\n"}', { a: '1', b: 'é\n' }],
  ['JSON with other types', '{"a": 1.0, "b": true, "c": null}', { a: '1.0', b: 'true', c: '' }],
  ['YAML scalars as written', 'a: 010\nb: yes\n3: ~\nd:\n', { a: '010', b: 'yes', 3: '', d: '' }],
  ['YAML blocks', '"k": |\n  x: 1\n\n  y\nq: \'null\'\n', { k: 'x: 1\n\ny\n', q: 'null' }],
  ['a file from Windows', '\uFEFFa: b\r\nc: d\r\n', { a: 'b', c: 'd' }],
  ['nothing', '', {}],
])('settings on stdin: %s', async (_, stdin, expected) => {
  const hook = new Hook({ snapshot: { state: value() } });
  await hook.out('state-set --file -', stdin);
  expect(await hook.json('state-get')).toEqual(expected);
});

test.each(['- a', 'a: [1]', 'a: "unclosed'])('settings that are no map of strings are refused: %s', async (stdin) => {
  await expect(new Hook().out('state-set --file -', stdin)).rejects.toThrow('cannot parse the settings');
});

test('YAML output reads back as the same strings, in YAML 1.1 too', async () => {
  const awkward = ['on', 'No', '1:30', '1_000', '0o7', '1e3', '~', ' x', 'a\n b\n\n', '2026-01-01', '\u001b', '# c'];
  const state = Object.fromEntries(awkward.map((text) => [text, text]));
  const printed = await new Hook({ snapshot: { state: value(state) } }).out('state-get');
  expect(parse(printed, { version: '1.1' })).toEqual(state);
  expect(parse(printed, { version: '1.2' })).toEqual(state);
});

test("files are relative to the caller's directory, and arguments override them", async () => {
  const cwd = directory({ 'in.yaml': 'a: file\nb: file\n' });
  const hook = new Hook({ cwd, snapshot: { state: value() } });
  await hook.out('state-set --file in.yaml b=word');
  expect(await hook.out('state-get -o out.yaml')).toBe('');
  expect(readFileSync(join(cwd, 'out.yaml'), 'utf8')).toBe('a: file\nb: word\n');
});

test('only the databags that a hook touches are read', async () => {
  const readValue = vi.fn((stored) => stored.text);
  const hook = new Hook({ env: inRelationHook, services: { readValue } });
  await hook.out('relation-set a=b');
  await hook.out('relation-set c=d');
  hook.effects();
  expect(readValue.mock.calls).toEqual([[value({ mine: 'a' })]]);
});

test('the limit on databags counts all relations together, and shrinking is always allowed', async () => {
  const full = relation({ id: 3, bags: { 'web/0': { digest: 'large', bytes: limits.databags } } });
  const hook = new Hook({ snapshot: { relations: [relation(), full] } });
  await expect(hook.out('relation-set -r 2 a=b')).rejects.toThrow(`over the limit of ${limits.databags}`);
  await hook.out('relation-set -r 2 mine=');
  expect(hook.effects()).toEqual({ relations: [{ id: 2, unit: [['mine', null]] }] });
});

test.each([
  [['state-set', 'ok=1', `${'k'.repeat(limits.stateKey + 1)}=v`], limits.stateKey],
  [['state-set', `k=${'é'.repeat(limits.stateValue / 2 + 1)}`], limits.stateValue],
  [['state-set', ...Array.from({ length: 33 }, (_, n) => `k${n}=${'v'.repeat(limits.stateValue)}`)], limits.state],
  [['leader-set', `k=${'v'.repeat(limits.leaderSettings)}`], limits.leaderSettings],
  [['secret-add', `key=${'v'.repeat(limits.secret * 0.75 + 1)}`], limits.secret],
  [['secret-add', 'key=v', '--label', 'l'.repeat(limits.message + 1)], limits.message],
  [['application-version-set', 'v'.repeat(limits.message + 1)], limits.message],
  [['action-set', `k=${'v'.repeat(limits.actionOutput)}`], limits.actionOutput],
])('a call past a limit is refused and changes nothing (%#)', async (command, limit) => {
  const hook = new Hook({ run: action });
  await expect(hook.out(command)).rejects.toThrow(`over the limit of ${limit}\n`);
  expect([hook.effects(), hook.context.progress.report(), hook.context.actionResults.size]).toEqual([{}, {}, 0]);
});

test('leader-set sends only what changes, and leader-get sees it', async () => {
  const setLeaderSettings = vi.fn(async () => ({}));
  const hook = new Hook({ services: { setLeaderSettings } });
  await hook.out('leader-set key=k absent=');
  await hook.out('leader-set key= new=1');
  expect(setLeaderSettings.mock.calls).toEqual([
    [
      [
        ['key', null],
        ['new', '1'],
      ],
    ],
  ]);
  expect(await hook.json('leader-get')).toEqual({ new: '1' });
});

test('a status equal to the stored one is not reported, unless another has been meanwhile', async () => {
  const hook = new Hook();
  const { progress } = hook.context;
  await hook.out('status-set maintenance');
  await hook.out('status-set --application=False active -- serving');
  await hook.out('status-set --application active serving');
  expect(progress.report()).toEqual({});
  await hook.out('status-set blocked -- -why');
  expect(progress.report()).toEqual({ status: { state: 'blocked', message: '-why' } });
  await hook.out('status-set active serving');
  expect(progress.report()).toEqual({ status: { state: 'active', message: 'serving' } });
});

test('setting an application status that was only derived is reported', async () => {
  const { status } = snapshot();
  const hook = new Hook({ snapshot: { applicationStatus: { ...status, units: {}, derived: true } } });
  await hook.out('status-set --application active serving');
  expect(hook.context.progress.report()).toEqual({ applicationStatus: status });
});

test('long messages are cut at a character, and the action log keeps its latest lines', async () => {
  const hook = new Hook({ run: action });
  await hook.out(['status-set', 'blocked', '😀'.repeat(limits.message)]);
  for (let line = 0; line <= counts.actionLogLines; line++) await hook.out(`action-log line ${line}`);
  const { status, actionLog } = hook.context.progress.report();
  expect(status?.message).toBe(`${'😀'.repeat(limits.message / 4 - 1)}...`);
  expect([actionLog?.length, actionLog?.[0]?.message]).toEqual([counts.actionLogLines, 'line 1']);
});

test('action results nest and merge', async () => {
  const hook = new Hook({ run: action });
  await hook.out('action-set a=1 b.c=2 constructor.name=3');
  await hook.out('action-set a.x=4=5 b.d=');
  expect(toJson(hook.context.actionResults)).toBe('{"a":{"x":"4=5"},"b":{"c":"2","d":""},"constructor":{"name":"3"}}');
});

test.each([
  ['juju-log two words', 'INFO install juju-log: two words'],
  ['juju-log --log-level CRITICAL -- --x', 'CRITICAL install juju-log: --x'],
  ['juju-log -l warn x', 'WARNING install juju-log: x'],
  ['juju-log -l LOUD x', 'INFO install juju-log: x'],
  ['juju-log --debug x', 'DEBUG install juju-log: x'],
  ['storage-add data=1', "WARNING install agent: storage-add data=1 brings no volume: a pod's volumes are fixed"],
])('%s is logged', async (command, line) => {
  const hook = new Hook();
  await hook.out(command);
  expect(hook.logged.replace(/^\S+ /, '')).toBe(`${line}\n`);
});

test('storage-add waits for the commit, and a call with a bad word adds nothing', async () => {
  const hook = new Hook();
  await hook.out('storage-add data logs=2');
  expect(await hook.call('storage-add data logs=0')).toMatchObject({ code: 2 });
  expect(await hook.json('storage-list')).toEqual(['data/3']);
  expect(hook.effects()).toEqual({
    storage: [
      ['data', 1],
      ['logs', 2],
    ],
  });
});

test('added storage is listed after the volume, and has no location', async () => {
  const hook = new Hook({ snapshot: { pendingStorage: ['data/1000003'] } });
  expect(await hook.json('storage-list data')).toEqual(['data/3', 'data/1000003']);
  await expect(hook.out('storage-get -s data/1000003')).rejects.toThrow('storage not provisioned');
});

test("a trusted charm gets its pod's own credentials", async () => {
  const hook = new Hook({ cwd: directory({ token: 'abc\n', 'ca.crt': 'PEM' }), snapshot: { trusted: true } });
  expect(await hook.json('credential-get')).toMatchObject({
    type: 'kubernetes',
    cacertificates: ['PEM'],
    credential: { 'auth-type': 'oauth2', attrs: { Token: 'abc' } },
  });
});
