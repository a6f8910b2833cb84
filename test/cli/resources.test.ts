import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { folderOf, hookline, objectsIn, printed, refusal } from './hookline.ts';

const inFolder = () =>
  folderOf({
    'web/metadata.yaml': 'name: web\nresources: {page: {type: file, filename: a.html}, image: {type: oci-image}}\n',
    'web/dispatch': '#!/bin/sh\n',
    'page.html': '<p>',
    empty: '',
    'image.yaml': 'registrypath: example.org/web:1\n',
    'private.json': '{"ImageName": "example.org/web:1", "Username": "me", "Password": "hunter2"}',
  });

const deploy = (charm: string, resource: string) => [
  'deploy',
  charm,
  '-n',
  'shop',
  '--dry-run',
  '--resource',
  resource,
];

test.for<[string, string, string, object]>([
  ['web', 'page', 'page.html', { upload: sha256('<p>') }],
  ['web', 'page', 'empty', { upload: sha256('') }],
  ['web', 'page', 'image.yaml', { upload: sha256('registrypath: example.org/web:1\n') }],
  ['web', 'image', 'image.yaml', { image: 'example.org/web:1' }],
  ['ch:web', 'page', 'page.html', { upload: sha256('<p>') }],
  ['ch:web', 'image', 'image.yaml', { image: 'example.org/web:1' }],
])('for the charm %s, resource %s takes the file %s', async ([charm, name, file, expected]) => {
  const path = inFolder();
  const manifests = await printed(...deploy(charm === 'web' ? path(charm) : charm, `${name}=${path(file)}`));
  expect(objectsIn(manifests).at(-1).spec.resources).toEqual({ [name]: expected });
});

test.for<[string, string, RegExp]>([
  ['page', 'absent', /as resource page: there is no such file$/],
  ['page', 'web', /it is a folder/],
  ['pgae', 'page.html', /no resource "pgae"; did you mean "page"/],
  ['image', 'page.html', /it is an image, so name one/],
  ['image', 'private.json', /holds no password; .*imagePullSecrets$/],
])('resource %s cannot be %s', async ([name, file, expected]) => {
  const path = inFolder();
  expect(await refusal(...deploy(path('web'), `${name}=${path(file)}`))).toMatch(expected);
});

test('a file over the limit is refused without being read', async () => {
  const path = inFolder();
  // Node cannot read a file this large at once, so reading it would give another error.
  truncateSync(path('empty'), 3 * 1024 ** 3);
  expect(await refusal(...deploy(path('web'), `page=${path('empty')}`))).toMatch(/limit of 128 MiB; serve it by url/);
});

test('check takes the Secrets of a dry run, and says when a file is missing or goes to an image', async () => {
  const path = inFolder();
  const [charm, file, application] = objectsIn(await printed(...deploy(path('web'), `page=${path('page.html')}`)));
  const check = async (...items: object[]) => {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    const { stdout, stderr } = await hookline('check', '-f', folderOf({ 'all.json': list })('all.json'));
    return stdout + stderr;
  };
  expect(await check(charm, file, application)).toContain('0 errors, 0 warnings');
  expect(await check(charm, application)).toMatch(/warning: .*uploaded resource page is not at hand/);
  application.spec.resources = { image: application.spec.resources.page };
  expect(await check(charm, file, application)).toMatch(/error: .*resource image is of type oci-image/);
});
