import { expect, test } from 'vitest';
import { legibleContent, secretContent } from '../../src/cli/arguments/secret-content.ts';
import { matching } from '../../src/cli/secrets/finding.ts';
import { userSecretId } from '../../src/lifecycle/secrets/user-secrets.ts';
import { application, secret } from '../lifecycle/ledgers.ts';
import { folderOf, hookline, objectsIn, refusal } from './hookline.ts';

const dryRun = ['add-secret', '-n', 'blog', '--dry-run'];

test('add-secret prints a manifest and its URI with no cluster', async () => {
  const { stdout, stderr } = await hookline(...dryRun, 'admin', 'password=a=b ', 'raw#base64=/w\nA=');
  expect(objectsIn(stdout)).toMatchObject([
    {
      metadata: { name: 'admin', namespace: 'blog', labels: { 'hookline.dev/readable': 'true' } },
      data: { password: btoa('a=b '), raw: '/wA=' },
    },
  ]);
  expect(stderr).toBe('its URI will be secret:dda40090c09d302357f5\n');
});

test.for<[string[], RegExp]>([
  [['admin'], /needs content/],
  [['Admin', 'key=hunter2'], /a Secret's name is .* unlike "Admin"/],
  [['a..b', 'key=hunter2'], /a Secret's name is/],
  [['admin', 'hunter2'], /^key value 1 not valid/],
  [['admin', 'key=x', 'hunter2=='], /^key value 2 not valid/],
  [['admin', 'key='], /with a value$/],
  [['admin', 'a key=hunter2'], /a Secret's key is .* unlike "a key"/],
  [['admin', 'key#base64=hunter2'], /"key" is not base64$/],
  [['admin', 'key#file=/nonexistent'], /no such file$/],
  [['admin', `key=${'x'.repeat(750_001)}`], /1000004 bytes in base64, over the limit/],
])('add-secret refuses case %#, and repeats no value', async ([words, expected]) => {
  const message = await refusal(...dryRun, ...words);
  expect(message).toMatch(expected);
  expect(message).not.toContain('hunter2');
});

test.for<[string, RegExp]>([
  ['key: [hunter2]', /"key" of .* must hold text/],
  ['key:', /"key" of .* must hold text/],
  ['key#file: other.txt', /give #file as an argument/],
  ['- hunter2', /one mapping/],
])('a file of content with %j is refused', async ([text, expected]) => {
  expect(await refusal(...dryRun, 'admin', '--file', folderOf({ file: text })('file'))).toMatch(expected);
});

test('content that is shown reads back as the same bytes', async () => {
  const bytes = ['\ufeffmarked', 'two\nlines\n', '0755', '', 'caf\u00e9'].map((text) => Buffer.from(text));
  const content = Object.fromEntries(
    [...bytes, Buffer.from([255, 0])].map((one, at) => [`key${at}`, one.toString('base64')]),
  );
  const path = folderOf({ file: JSON.stringify(legibleContent(content)) })('file');
  expect(await secretContent([], path)).toEqual(content);
});

const renamed = { metadata: { namespace: 'm', name: 'admin', annotations: { 'hookline.dev/secret-name': 'Root' } } };
const [id, formerId] = [userSecretId(renamed.metadata), 'a'.repeat(20)];

test.for<[string, boolean]>([
  ['Root', true],
  ['admin', false],
  [id, true],
  [`secret:${id}`, true],
  [`secret://${'0'.repeat(36)}/${formerId}`, true],
  [`secret:${'b'.repeat(20)}`, false],
])('whether %s names a secret that was renamed, and that an option has under a former id', ([text, isFound]) => {
  const web = application('web', {
    secrets: { [formerId]: secret({ owner: 'user', option: 'login', secretName: 'admin' }) },
  });
  expect(matching([renamed], text, [web])).toBe(isFound ? renamed : undefined);
});
