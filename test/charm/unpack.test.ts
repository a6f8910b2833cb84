import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { build } from 'esbuild';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { charmLimits } from '../../src/charm/limits.ts';
import { readCharm } from '../../src/charm/read.ts';
import { unpackCharm } from '../../src/charm/unpack.ts';
import { writeZip, type ZipItem } from '../../src/charm/zip-writer.ts';
import { file, link, refusal, saved, scratch, transientFailure } from './fixtures.ts';

const metadata = file('metadata.yaml', 'name: web');
const dispatch = file('dispatch');
const MiB = 1024 * 1024;
const run = (dir: string, path: string) => execFileSync(join(dir, path), { encoding: 'utf8' });
const deflated = (item: ZipItem): ZipItem => ({ ...item, deflated: deflateRawSync(item.data) });

async function unpacked(archive: Buffer | ZipItem[], dir = scratch()): Promise<string> {
  const path = saved(Array.isArray(archive) ? writeZip(archive) : archive);
  expect((await readCharm(path)).name).toBe('web');
  await unpackCharm(path, dir);
  return dir;
}

describe('charms as people save them', () => {
  test('a wrapping folder is dropped, with what macOS adds beside it', async () => {
    const dir = await unpacked([
      file('web/', '', 0o040755),
      file('web/metadata.yaml', 'name: web'),
      file('web/dispatch'),
      file('web/tests/metadata.yaml', 'name: other'),
      file('__MACOSX/web/._metadata.yaml'),
      file('.DS_Store'),
    ]);
    expect(readdirSync(dir).sort()).toEqual(['dispatch', 'metadata.yaml', 'tests']);
  });

  test('a zip made on Windows, with backslashes, no modes, CRLF and a byte-order mark, runs', async () => {
    const script = Buffer.from('\uFEFF#!/bin/sh\r\nif true; then\r\necho ran\r\nfi\r\n');
    const entryPoints = ['dispatch', 'hooks/install', 'actions/backup', 'src/charm.py'];
    const dir = await unpacked(
      Buffer.from(
        zipSync({
          'web\\metadata.yaml': Buffer.from('\uFEFFname: web\r\n'),
          'web\\template.txt': script,
          ...Object.fromEntries(entryPoints.map((path) => [`web/${path}`.replaceAll('/', '\\'), script])),
        }),
      ),
    );
    for (const path of entryPoints) expect(run(dir, path)).toBe('ran\n');
    expect(readFileSync(join(dir, 'template.txt'))).toEqual(script);
  });

  test('a script that already runs keeps its carriage returns', async () => {
    const script = '#!/bin/sh\ncat <<E\nGET /\r\nE\n';
    expect(run(await unpacked([metadata, file('dispatch', script)]), 'dispatch')).toBe('GET /\r\n');
  });

  test('a linked hook runs under its own name, even if its target lost the exec bit', async () => {
    const dir = await unpacked([
      metadata,
      link('hooks/start', 'install'),
      link('hooks/install', '../lib/all'),
      file('lib/all', '#!/bin/sh\r\nbasename $0\r\n'),
    ]);
    expect(run(dir, 'hooks/start')).toBe('start\n');
  });

  test('hooks may be a link to a folder, and metadata.yaml a link to a file', async () => {
    const dir = await unpacked([
      link('metadata.yaml', 'meta/real'),
      file('meta/real', 'name: web'),
      link('hooks', 'bin'),
      file('bin/start', '#!/bin/sh\necho ran'),
    ]);
    expect(run(dir, 'hooks/start')).toBe('ran\n');
  });

  test("a virtual environment's links to the system Python are kept", async () => {
    const dir = await unpacked([
      metadata,
      dispatch,
      link('venv/bin/python', '/usr/bin/python3'),
      link('venv/bin/python3', 'python'),
      link('venv/lib64', 'lib'),
    ]);
    expect(readlinkSync(join(dir, 'venv/bin/python'))).toBe('/usr/bin/python3');
  });

  test('large and empty files, and thousands of small ones, arrive whole', async () => {
    const large = randomBytes(3 * MiB);
    const small = Array.from({ length: 5000 }, (_, n) => file(`venv/${n % 50}/${n}.py`, `n = ${n}`));
    const dir = await unpacked([
      metadata,
      dispatch,
      file('stored', large),
      deflated(file('packed', large)),
      deflated(file('empty')),
      ...small,
    ]);
    for (const name of ['stored', 'packed']) expect(readFileSync(join(dir, name)).equals(large)).toBe(true);
    expect(statSync(join(dir, 'empty')).size).toBe(0);
    expect(small.filter(({ path, data }) => !readFileSync(join(dir, path)).equals(data))).toEqual([]);
  });
});

test('set-uid bits are dropped', async () => {
  const dir = await unpacked([metadata, dispatch, file('tool', 'x', 0o106777)]);
  expect(statSync(join(dir, 'tool')).mode & 0o7122).toBe(0o100);
});

test('links already in the folder are replaced, not written through, and other files stay', async () => {
  const [dir, outside] = [scratch(), scratch()];
  writeFileSync(join(outside, 'precious'), 'mine');
  writeFileSync(join(dir, '.unit-state.db'), 'state');
  symlinkSync(outside, join(dir, 'src'));
  symlinkSync(join(outside, 'precious'), join(dir, 'dispatch'));
  symlinkSync(join(outside, 'absent'), join(dir, 'metadata.yaml'));
  await unpacked([metadata, file('dispatch', 'new'), file('src/precious', 'new')], dir);
  expect(readdirSync(outside)).toEqual(['precious']);
  expect(readFileSync(join(outside, 'precious'), 'utf8')).toBe('mine');
  expect(readFileSync(join(dir, 'dispatch'), 'utf8')).toBe('new');
  expect(readFileSync(join(dir, '.unit-state.db'), 'utf8')).toBe('state');
});

describe('refused by reading and by unpacking, with nothing written', () => {
  const many = (count: number, make: (n: number) => ZipItem) => Array.from({ length: count }, (_, n) => make(n));

  test.each<[string, () => ZipItem[], string]>([
    ['a path with ..', () => [file('a/../../x')], 'escapes'],
    ['an absolute path', () => [file('/x')], 'escapes'],
    ['a link upwards', () => [link('a/up', '../../x')], 'the link "a/up" escapes'],
    ['an absolute link', () => [link('token', '/var/run/x')], 'escapes'],
    ['an absolute link that leaves /usr', () => [link('token', '/usr/../var/x')], 'escapes'],
    [
      'links that escape only together',
      () => [link('a/b/top', '../..'), link('out', 'a/b/top/..')],
      'the link "out" escapes',
    ],
    ['a link that goes on from a system link', () => [link('bin', '/usr/bin'), link('out', 'bin/../../x')], 'escapes'],
    ['a file beneath a link', () => [link('lib', '/usr/lib'), file('lib/x')], 'beneath the link "lib"'],
    ['a loop of links', () => [link('a', 'b'), link('b', 'a')], 'loop'],
    ['an empty link', () => [link('a', '')], 'no usable target'],
    ['too many files', () => many(charmLimits.entries, (n) => file(`${n}`)), 'limit of 50000 files'],
    ['too many implied folders', () => many(600, (n) => file(`${n}/${'d/'.repeat(100)}x`)), 'limit of 50000 files'],
    ['too many links', () => many(charmLimits.links + 1, (n) => link(`${n}`, 'x')), 'limit of 5000 links'],
  ])('%s', async (_, items, cause) => {
    const [path, dir] = [saved(writeZip([metadata, ...items()])), scratch()];
    expect(await refusal(() => readCharm(path))).toContain(cause);
    expect(await refusal(() => unpackCharm(path, dir))).toContain(cause);
    expect(readdirSync(dir)).toEqual([]);
  });
});

describe('archives that are damaged or lie', () => {
  const field = { flags: 8, checksum: 16, packedSize: 20, size: 24 };

  function withHeader(item: ZipItem, name: keyof typeof field, value: number): Buffer {
    const archive = writeZip([metadata, deflated(item)]);
    archive.writeUInt32LE(value, archive.lastIndexOf('PK\x01\x02') + field[name]);
    return archive;
  }
  const zeros = file('zeros', Buffer.alloc(8 * MiB));

  test.each<[string, () => Buffer, string]>([
    ['a size past the limit', () => withHeader(file('x'), 'size', charmLimits.unpacked), 'limit of 1024 MiB'],
    [
      'a bomb that claims to be small',
      () => withHeader(zeros, 'size', 10),
      '"zeros" is damaged: it is larger than its header says',
    ],
    ['a bomb that claims to be middling', () => withHeader(zeros, 'size', 2 * MiB), 'larger than its header says'],
    ['a file cut short', () => withHeader(zeros, 'packedSize', 100), '"zeros" is damaged'],
    ['a wrong checksum', () => withHeader(file('x', 'x'), 'checksum', 1), 'checksum is wrong'],
    ['entries that overlap', () => withHeader(file('x'), 'packedSize', MiB), 'overlap'],
    ['encryption', () => withHeader(file('x'), 'flags', 0x80001), 'encrypted'],
    ['a web page', () => Buffer.from('<html>Sign in</html>'), 'not a readable zip'],
    ['an empty file', () => Buffer.alloc(0), 'not a readable zip'],
  ])('%s', async (_, archive, cause) => {
    const path = saved(archive());
    expect(await refusal(() => readCharm(path))).toContain(cause);
    expect(await refusal(() => unpackCharm(path, scratch()))).toContain(cause);
  });

  test('an archive past the size limit is not opened', async () => {
    const path = saved(Buffer.alloc(0));
    truncateSync(path, charmLimits.archive + 1);
    expect(await refusal(() => readCharm(path))).toContain('limit of 512 MiB');
  });

  test('an archive that is not on disk is no fault of the charm', async () => {
    expect(await transientFailure(() => readCharm(join(scratch(), 'gone')))).toContain('ENOENT');
  });
});

test('unpacking brings only the zip library into the agent', async () => {
  const { metafile } = await build({
    entryPoints: ['src/charm/unpack.ts'],
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
  });
  const packages = Object.keys(metafile.inputs).flatMap((path) => /node_modules\/([^/]+)/.exec(path)?.[1] ?? []);
  expect(new Set(packages)).toEqual(new Set(['yauzl', 'pend']));
});
