import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packFiles } from '../../src/charm/archive.ts';
import { readManifests } from '../../src/cli/manifests/manifests.ts';
import { startCharmhub } from '../support/charmhub.ts';
import { startRegistry } from '../support/registry.ts';
import { manifest, manifestForms, sqlCharm } from './fixtures.ts';
import { folderOf, hookline, printed, refusal } from './hookline.ts';

const [hub, registry] = await Promise.all([startCharmhub(), startRegistry()]);
const sources = ['--charmhub-url', hub.url, '--insecure-registry', registry.address];
const image = `${registry.address}/shop/web:6`;
let digest: string;

beforeAll(async () => {
  digest = await registry.pushFiles('shop/web:6', { page: Buffer.from('six') });
  const archive = await packFiles(sqlCharm);
  hub.publish({ name: 'sql', revision: 7, archive, resources: { server: { revision: 3, image } } });
  hub.publish({ name: 'web', revision: 12, archive, channel: '2/edge' });
});
afterAll(() => Promise.all([hub.close(), registry.close()]));

const sql = (name = 'sql') => manifest('Application', name, `charm:\n  charmhub:\n    name: sql # The database.`);
const web = manifest(
  'Application',
  'web',
  `# Why 2/edge: the theme.\ncharm: {charmhub: {name: web, channel: 2/edge, revision: 9}}\nresources:\n  page: {image: '${image}'}`,
);
const clean = `${sql()}---\n${web}`;

async function pinned(content: string | Buffer): Promise<string> {
  const path = folderOf({ 'shop.yaml': content })('shop.yaml');
  await printed('pin', '-f', path, ...sources);
  return path;
}

test('revisions and digests are written in, and every other byte stays', async () => {
  const path = await pinned(clean);
  const added = '      channel: latest/stable\n      revision: 7\n  resources:\n    server:\n      revision: 3\n';
  const expected = clean
    .replace('# The database.\n', `$&${added}`)
    .replace('revision: 9', 'revision: 12')
    .replace(image, `${image}@${digest}`);
  expect(readFileSync(path, 'utf8')).toBe(expected);
  expect(await printed('pin', '-f', path, ...sources)).toBe('nothing to pin: all is current\n');
});

test.for(Object.entries(manifestForms))('a file saved with %s gets the same pins', async ([, save]) => {
  const objects = async (path: string) => (await readManifests([path])).map(({ object }) => object);
  expect(await objects(await pinned(save(clean)))).toEqual(await objects(await pinned(clean)));
});

test('a file keeps its line breaks and its encoding, and JSON stays JSON', async () => {
  const expected = readFileSync(await pinned(clean), 'utf8');
  for (const save of [manifestForms.CRLF, manifestForms['UTF-16'], manifestForms['a byte-order mark']]) {
    expect(readFileSync(await pinned(save(clean)))).toEqual(Buffer.from(save(expected)));
  }
  const list = JSON.parse(readFileSync(await pinned(manifestForms['a List in JSON'](clean)), 'utf8'));
  expect(list.items[0].spec.resources).toEqual({ server: { revision: 3 } });
});

test('a revision with no channel, and a digest with no tag, have nothing to follow', async () => {
  const spec = `charm: {charmhub: {name: web, revision: 12}}\nresources: {page: {image: "${registry.address}/shop/web@${digest}"}}`;
  const fixed = manifest('Application', 'web', spec);
  expect(readFileSync(await pinned(fixed), 'utf8')).toBe(fixed);
});

test('a dry run prints one stream, with no byte-order mark inside it, and changes no file', async () => {
  const at = folderOf({ 'a.yaml': web, 'b.yaml': `\uFEFF${sql()}` });
  const { stdout, stderr } = await hookline('pin', '--dry-run', '-f', at(), ...sources);
  expect(stdout).toMatch(/revision: 12[^\uFEFF]*---\napiVersion[^\uFEFF]*revision: 7/);
  expect(stderr).toContain('application/web: charm.charmhub.revision: 9 -> 12');
  expect(readFileSync(at('a.yaml'), 'utf8')).toBe(web);
});

test('no file changes unless every one can', async () => {
  const at = folderOf({ 'a.yaml': web, 'b.yaml': sql().replace('name: sql #', 'name: nosql #') });
  expect(await refusal('pin', '-f', at(), ...sources)).toMatch(/b\.yaml:1: application\/sql: cannot fetch charm nosql/);
  expect(readFileSync(at('a.yaml'), 'utf8')).toBe(web);
});

test('an anchor is not pinned if that would change what else uses it', async () => {
  const spec = `charm: {charmhub: {name: web, revision: 12}}\nconfig: {note: &it "${image}"}\nresources: {page: {image: *it}}`;
  const at = folderOf({ 'a.yaml': manifest('Application', 'web', spec) });
  expect(await refusal('pin', '-f', at(), ...sources)).toMatch(/shares its anchors/);
});

test('a new pin keeps the base of the old one', async () => {
  const archive = await packFiles(sqlCharm);
  const bases = { 1: 'ubuntu@22.04', 2: 'ubuntu@22.04', 3: 'ubuntu@24.04' };
  for (const [revision, base] of Object.entries(bases))
    hub.publish({ name: 'two', revision: Number(revision), archive, base });
  const at = (revision: number) =>
    manifest('Application', 'two', `charm: {charmhub: {name: two, channel: stable, revision: ${revision}}}`);
  expect(readFileSync(await pinned(at(1)), 'utf8')).toBe(at(2));
});
