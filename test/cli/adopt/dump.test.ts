import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { toYaml } from '../../../src/api/yaml.ts';
import { dumpIn, withoutExcerpt } from '../../../src/cli/adopt/translation/dump.ts';
import { parseYamlFile, readYamlFile } from '../../../src/cli/manifests/yaml-file.ts';
import { jujuDump, token } from '../../support/juju-model.ts';
import { folderOf, refusal } from '../hookline.ts';
import { type Edit, parsed, parts } from './fixtures.ts';

const text = toYaml(jujuDump('shop'), { indentSeq: false });

function edited(edit: Edit): string {
  const raw = parts();
  edit(raw);
  return toYaml(raw.dump);
}

test('what is read of a dump lacks the token', () => {
  expect(text).toContain(token);
  expect(JSON.stringify(parsed(jujuDump('shop')))).not.toContain(token);
});

test.each([
  ['a machine model', edited(({ dump }) => (dump.type = 'iaas')), 'is of a machine model'],
  [
    'a later version',
    edited(({ dump }) => (dump.version = 13)),
    "is a dump of version 13, and only Juju 3.6's versions",
  ],
  ['another model', edited(({ dump }) => (dump.config.name = 'blog')), 'is a dump of model blog, not of shop'],
  ['an empty file', '', 'it is not one YAML mapping'],
  ['two dumps', `${text}---\n${text}`, 'it is not one YAML mapping'],
  ["juju's error", 'ERROR juju: "dump-model" is not a juju command.\n', 'JUJU_DEV_FEATURE_FLAGS=developer-mode'],
  ['a bundle', 'bundle: kubernetes\napplications: {}\n', 'it ends before its type and version'],
  ['the token as its version', edited(({ dump }) => (dump.version = token)), 'an unknown version'],
  ['the token in a number', edited(({ db }) => (db['desired-scale'] = token)), 'applications.0.desired-scale is'],
  ['the token in broken state', edited(({ db0 }) => (db0['uniter-state'] = `a: *${token}`)), 'uniter-state is'],
  ['the token as an alias', text.replace(token, `*${token}`), 'is not valid YAML'],
  ['the token after a quote', text.replace(token, `"" ${token}`), 'is not valid YAML'],
  ['the token in a block header', text.replace(token, `|${token}`), 'is not valid YAML'],
])('%s is refused, and the token is not shown', async (_, content, message) => {
  const path = folderOf({ 'dump.yaml': content })('dump.yaml');
  const said = await refusal('adopt', '-n', 'shop', '--dump', path);
  expect(said).toContain(message);
  expect(said).not.toContain(token.slice(0, 10));
});

test("a parser's error is not kept as the cause", async () => {
  const path = folderOf({ 'dump.yaml': text.replace(token, `*${token}`) })('dump.yaml');
  const error = await readYamlFile(path).catch((thrown: unknown) => thrown);
  expect(inspect(error)).toContain(token);
  expect(inspect(withoutExcerpt(error))).not.toContain(token);
});

test('a dump that is cut short at any of its last lines, or anywhere before, is refused', () => {
  const lines = text.trimEnd().split('\n');
  const cuts = lines.map((_, length) => length).filter((length) => length > lines.length - 15 || length % 97 === 1);
  for (const length of cuts) {
    const cut = parseYamlFile('dump.yaml', lines.slice(0, length).join('\n'));
    expect(() => dumpIn(cut), `after line ${length}`).toThrow('is not a whole dump');
  }
});

test.each([
  ['with CRLF and a BOM', Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`)],
  ['as PowerShell redirects it', Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['as JSON', Buffer.from(JSON.stringify(jujuDump('shop')))],
])('a dump saved %s reads the same', async (_, bytes) => {
  expect(dumpIn(await readYamlFile(folderOf({ dump: bytes })('dump')))).toEqual(parsed(jujuDump('shop')));
});

test("a later 3.6's dump reads the same, without its host keys", () => {
  const keys = { 'virtual-host-keys': [{ id: 'unit-db-0', 'host-key': 'private' }], version: 1 };
  expect(parsed({ ...jujuDump('shop'), version: 12, 'virtual-host-keys': keys })).toEqual(parsed(jujuDump('shop')));
});

test('a databag keeps text that YAML could take for another type', () => {
  const dump = dumpIn(parseYamlFile('dump.yaml', text.replace('role: primary', 'role: 0x10')));
  expect(dump.relations[1].endpoints[0]['unit-settings']['db/0'].role).toBe('0x10');
});
