import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { packFiles } from '../../src/charm/archive.ts';
import { applyEdits, type Touched } from '../../src/charm/edits.ts';
import { unpackCharm } from '../../src/charm/unpack.ts';
import { readLocalCharm, readPacked } from '../../src/cli/cluster/upload.ts';
import { WorkingCopy } from '../../src/cli/edits/working-copy.ts';
import { folderOf } from './hookline.ts';

const charm = {
  'metadata.yaml': 'name: web\n',
  'config.yaml': 'options: {port: {type: int}}\n',
  dispatch: '#!/bin/sh\n',
  'src/charm.py': 'one',
  'lib/a/b.py': 'one',
};

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function editing(files: Record<string, string> = charm) {
  const path = folderOf(files);
  return { path, copy: await WorkingCopy.open(path(), await readLocalCharm(path())) };
}

/** A pod's charm folder, which takes one reading after another. */
async function podOf(copy: WorkingCopy, home: string) {
  const [dir, archive, zip] = [join(home, 'charm'), join(home, 'charm.zip'), join(home, 'edits.zip')];
  write(archive, '');
  writeFileSync(archive, copy.base.bytes);
  await unpackCharm(archive, dir);
  let before: Touched = { paths: [], folders: [] };
  async function take({ discard = false, cutShort = false } = {}) {
    const reading = copy.read();
    if (reading.kind !== 'edits') throw new Error(reading.why);
    const upload = discard ? undefined : reading.upload;
    if (upload) writeFileSync(zip, upload.bytes);
    let intended = before;
    const intend = (touched: Touched) => (intended = touched);
    const done = await applyEdits({ dir, edits: upload && zip, before, intend, fetchCharm: async () => archive });
    before = cutShort ? intended : done;
  }
  return { dir, take };
}

type Tree = { [name: string]: Tree | string };

/** A link is `-> TARGET`, and an executable file starts with `#!`. */
function plant(dir: string, tree: Tree): void {
  mkdirSync(dir, { recursive: true });
  for (const [name, node] of Object.entries(tree)) {
    if (typeof node !== 'string') plant(join(dir, name), node);
    else if (node.startsWith('-> ')) symlinkSync(node.slice(3), join(dir, name));
    else writeFileSync(join(dir, name), node, { mode: node.startsWith('#!') ? 0o755 : 0o644 });
  }
}

function treeIn(path: string): Tree | string {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
  if (stats.isFile()) return `${readFileSync(path)} ${stats.mode & 0o100}`;
  return Object.fromEntries(readdirSync(path).map((name) => [name, treeIn(join(path, name))]));
}

test('after any run of edits a pod holds what the folder does, and then its charm again', async () => {
  const leaf = fc.constantFrom('one', 'two', '#!one', '-> nowhere', '-> .');
  const folder = (node: fc.Arbitrary<Tree | string>) => fc.dictionary(fc.constantFrom('a', 'b'), node, { maxKeys: 2 });
  const tree = folder(fc.oneof(leaf, folder(fc.oneof(leaf, folder(leaf)))));
  const scratch = folderOf({});
  const property = fc.asyncProperty(
    tree,
    fc.array(fc.tuple(tree, fc.boolean()), { maxLength: 4 }),
    async (first, saves) => {
      const save = (files: Tree) => {
        rmSync(scratch('folder'), { recursive: true, force: true });
        plant(scratch('folder'), { 'metadata.yaml': 'name: web', dispatch: '#!/bin/sh', ...files });
      };
      rmSync(scratch('pod'), { recursive: true, force: true });
      save(first);
      const deployed = treeIn(scratch('folder'));
      const pod = await podOf(
        await WorkingCopy.open(scratch('folder'), await readLocalCharm(scratch('folder'))),
        scratch('pod'),
      );
      for (const [files, cutShort] of saves) {
        save(files);
        await pod.take({ cutShort });
        expect(treeIn(pod.dir)).toEqual(treeIn(scratch('folder')));
      }
      await pod.take({ discard: true });
      expect(treeIn(pod.dir)).toEqual(deployed);
    },
  );
  await fc.assert(property, { numRuns: 40 });
});

test("an edit drops Python's compiled files, and leaves what the charm wrote", async () => {
  const { path, copy } = await editing();
  const pod = await podOf(copy, folderOf({})());
  const inPod = ['.unit-state.db', 'lib/a/notes', 'lib/a/__pycache__/b.cpython-311.pyc'].map((name) =>
    join(pod.dir, name),
  );
  for (const discard of [false, true]) {
    for (const file of inPod) write(file, '');
    write(path('lib/a/b.py'), 'two');
    await pod.take({ discard });
    expect(inPod.map(existsSync)).toEqual([true, true, false]);
  }
});

test("editors' files are no edit", async () => {
  const { path, copy } = await editing({ ...charm, 'src/.old.py.swp': '' });
  rmSync(path('src/.old.py.swp'));
  const names = ['.charm.py.swp', '4913', 'charm.py~', '#charm.py#', 'charm.py___jb_tmp___', '__pycache__/charm.pyc'];
  for (const name of names) write(path(`src/${name}`), '');
  symlinkSync('me@host.1', path('src/.#charm.py'));
  expect(copy.read()).toEqual({ kind: 'edits', upload: undefined, paths: [] });
});

test.for<[string, string, string, object]>([
  [
    'a new option',
    'config.yaml',
    'options: {tls: {type: boolean}}',
    { kind: 'refresh', why: 'config.yaml has changed' },
  ],
  ['a new action', 'actions.yaml', 'backup: {}', { kind: 'refresh', why: 'actions.yaml has changed' }],
  ['a new summary', 'metadata.yaml', 'name: web\nsummary: A site', { kind: 'edits', paths: ['metadata.yaml'] }],
  ['broken YAML', 'config.yaml', 'options: {', { kind: 'unreadable', why: expect.stringContaining('config.yaml') }],
  ['a large file', 'data', 'x'.repeat(9 * 1024 ** 2), { kind: 'refresh', why: 'the edits are over 8 MiB' }],
])('what %s calls for', async ([, name, text, expected]) => {
  const { path, copy } = await editing();
  write(path(name), text);
  expect(copy.read()).toMatchObject(expected);
});

test('a folder that loses its dispatch, or links out of itself, is not sent', async () => {
  const { path, copy } = await editing();
  symlinkSync('../../elsewhere', path('src/out'));
  expect(copy.read()).toMatchObject({ kind: 'unreadable', why: expect.stringContaining('escapes') });
  for (const name of ['src/out', 'dispatch']) lstatSync(path(name)) && rmSync(path(name), { force: true });
  expect(copy.read()).toMatchObject({ kind: 'unreadable' });
});

test('of a source tree, the folders that the packed charm has too are followed', async () => {
  const packed = await readPacked(await packFiles({ ...charm, 'venv/ops.py': '' }));
  const source = {
    'charmcraft.yaml': 'name: web',
    'src/charm.py': 'one',
    'lib/a/c.py': '',
    'tests/a.py': '',
    'venv/x': '',
  };
  const copy = await WorkingCopy.open(folderOf(source)(), packed);
  expect(copy.read()).toMatchObject({ kind: 'edits', paths: ['lib/a/c.py', 'lib/a/b.py'] });
});
