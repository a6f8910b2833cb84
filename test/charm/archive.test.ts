import { execFileSync } from 'node:child_process';
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { packFiles, packFolder } from '../../src/charm/archive.ts';
import { unpackCharm } from '../../src/charm/unpack.ts';
import { refusal, saved, scratch } from './fixtures.ts';

const isExecutable = (path: string) => (statSync(path).mode & 0o100) !== 0;

test('inline files give the same bytes in any order, and in every release', async () => {
  const files = { 'metadata.yaml': 'name: web\n', dispatch: '#!/bin/sh\n', 'src/é.txt': 'ü' };
  const archive = await packFiles(files);
  expect(await packFiles(Object.fromEntries(Object.entries(files).reverse()))).toEqual(archive);
  // A change here would restart every application with an inline charm when the operator is upgraded.
  expect(sha256(archive)).toBe('8e1f6ef42e8ef23bb2420f2f4a317716d7a29993e56f4cdaaba3726d9f91a308');
});

test('another zip reader reads what is packed', async () => {
  const unzipped = unzipSync(await packFiles({ './src//é.txt': 'ü', empty: '' }));
  expect(Object.entries(unzipped).map(([path, data]) => [path, Buffer.from(data).toString()])).toEqual([
    ['empty', ''],
    ['src/é.txt', 'ü'],
  ]);
});

test('entry points and scripts among inline files can be run', async () => {
  const dir = scratch();
  const files = {
    dispatch: 'x',
    'hooks/install': 'x',
    'actions/backup': 'x',
    'bin/tool': '\uFEFF#!/bin/sh\r\necho hi\r\n',
    'notes.txt': 'x',
  };
  await unpackCharm(saved(await packFiles(files)), dir);
  expect(Object.keys(files).filter((path) => !isExecutable(join(dir, path)))).toEqual(['notes.txt']);
  expect(execFileSync(join(dir, 'bin/tool'), { encoding: 'utf8' })).toBe('hi\n');
});

test.each([
  [{ '../x': '' }, 'escapes'],
  [{ '/etc/x': '' }, 'escapes'],
  [{ 'a\\..\\..\\x': '' }, 'escapes'],
  [{ a: '', './a': '' }, 'given twice'],
  [{ a: '', 'a/b': '' }, 'both a file and a folder'],
  [{ 'a/': '' }, 'does not name a file'],
  [{ 'a\0b': '' }, 'NUL'],
  [{ ['x'.repeat(256)]: '' }, 'too long'],
])('inline files %j are refused', async (files, cause) => {
  expect(await refusal(() => packFiles(files))).toContain(cause);
});

function folder(fileMode: number): string {
  const dir = scratch();
  for (const name of ['.git', 'hooks', 'empty']) mkdirSync(join(dir, name));
  writeFileSync(join(dir, '.git/HEAD'), 'ref');
  writeFileSync(join(dir, 'metadata.yaml'), 'name: web\n', { mode: fileMode });
  writeFileSync(join(dir, 'tool'), 'x'.repeat(10_000), { mode: 0o755 });
  symlinkSync('../tool', join(dir, 'hooks/install'));
  return dir;
}

test('a folder keeps its executables and links, and leaves .git behind', async () => {
  const dir = scratch();
  await unpackCharm(saved(await packFolder(folder(0o644))), dir);
  expect(readdirSync(dir).sort()).toEqual(['empty', 'hooks', 'metadata.yaml', 'tool']);
  expect(readlinkSync(join(dir, 'hooks/install'))).toBe('../tool');
  expect(readFileSync(join(dir, 'tool'), 'utf8')).toBe('x'.repeat(10_000));
  expect([isExecutable(join(dir, 'tool')), isExecutable(join(dir, 'metadata.yaml'))]).toEqual([true, false]);
});

test('a folder packs the same whatever its times and umask', async () => {
  const other = folder(0o600);
  utimesSync(join(other, 'tool'), 1, 1);
  expect(await packFolder(other)).toEqual(await packFolder(folder(0o644)));
});

test('a folder that is missing, unpacked source or linked to the outside is refused', async () => {
  const source = scratch();
  writeFileSync(join(source, 'charmcraft.yaml'), 'name: web');
  expect(await refusal(() => packFolder(source))).toContain('pack it first');
  expect(await refusal(() => packFolder(join(source, 'nope')))).toContain('no such folder');
  const linked = folder(0o644);
  symlinkSync('../shared', join(linked, 'lib'));
  expect(await refusal(() => packFolder(linked))).toContain('the link "lib" escapes');
});
