import { join } from 'node:path';
import { expect, test } from 'vitest';
import { manifest, manifestForms, sqlCharm, webCharm } from './fixtures.ts';
import { folderOf, hookline, printed, refusal } from './hookline.ts';

const application = (name: string, files: object, more = '') =>
  manifest('Application', name, `charm: ${JSON.stringify({ files })}\n${more}`.trimEnd());
const web = (more?: string) => application('web', webCharm, more);
const sql = application('sql', sqlCharm);
const model = manifest('Model', 'shop', 'allowTrust: None');
const relation = (ends: string) => manifest('Relation', 'web-db', `endpoints: [${ends}]`);
const hostPath = 'pod: {volumes: [{name: node, hostPath: {path: /srv}}]}';
const mounted = 'pod: {volumes: [{name: theme, configMap: {name: theme, items: [{key: css, path: css}]}}]}';
const configMap = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: theme, namespace: shop}\ndata: {css: x}\n';

async function check(content: string | Buffer, ...flags: string[]) {
  const path = folderOf({ 'shop.yaml': content })('shop.yaml');
  const { code, stdout, stderr } = await hookline('check', '-f', path, ...flags);
  return { code, text: (stdout + stderr).replaceAll(path, 'FILE') };
}

test('the blog example is sound', async () => {
  expect(await printed('check', '-f', join(import.meta.dirname, '../../examples/blog'))).toBe(
    'checked 4 objects: 0 errors, 0 warnings\n',
  );
});

test.for([hostPath, mounted])('%s passes while its Model and its sources are kept elsewhere', async (pod) => {
  expect(await check(web(pod))).toMatchObject({ code: 0, text: expect.stringContaining('0 errors, 0 warnings') });
});

test.for<[string, string[], RegExp]>([
  ['a misspelt field', [web('scael: 2')], /^FILE:6: error: application\/web: .*"scael"; did you mean "scale"/],
  ['an unknown option', [web('config: {titel: x}')], /^FILE:6: error: .*"titel".*did you mean "title"/],
  ['a value of the wrong type', [web('config: {port: high}')], /^FILE:6: error: .*"port" has the type int/],
  ['an unknown store', [web('storage: {logs: {size: 1Gi}}')], /^FILE:6: error: .*"logs"/],
  ['more trust than the Model allows', [web('trust: Cluster'), model], /^FILE:6: error: .*allowTrust/],
  ['a volume that the Model does not allow', [web(hostPath), model], /^FILE:6: error: .*hostPath.*allowVolumeTypes/],
  ['a ConfigMap that is not readable', [web(mounted), configMap], /^FILE:6: error: .*ConfigMap theme.*label/],
  ['an unknown endpoint', [relation('web:cache, sql'), web(), sql], /^FILE:5: error: relation\/web-db: .*cache/],
  ['an application that its model lacks', [relation('web, sql'), web(), model], /^FILE:1: error: .*sql/],
  ['an unknown action', [manifest('Action', 'a', 'unit: web/0\nname: bakup'), web()], /^FILE:1: error: .*"backup"/],
  [
    'source that was not packed',
    [application('web', { 'metadata.yaml': 'name: web', 'src/charm.py': '' })],
    /^FILE:5: error: .*pack it first/,
  ],
  [
    'text that kubectl reads as a number',
    [web('config: {title: 0755}')],
    /^FILE:6: error: .*config.title is text.*quote it/,
  ],
  [
    'text that kubectl reads as a boolean',
    [manifest('Action', 'a', 'unit: web/0\nname: backup\nparams: {n: 1}'), web('config: {title: off}')],
    /^FILE:5: error: .*key n as false: quote it\nFILE:14: error: .*config.title is text/,
  ],
  [
    'an integer that Kubernetes would round',
    [web('config: {title: 18446744073709551615}')],
    /^FILE:6: error: .*more than 64 bits/,
  ],
  [
    'a parameter from both a key and a URI',
    [
      manifest('Action', 'a', 'unit: web/0\nname: backup\nparamsFrom: {target: {secretName: s, key: k, uri: true}}'),
      web(),
    ],
    /^FILE:7: error: .*set key or uri, not both/,
  ],
  ['an object written twice', [web(), web()], /^FILE:7: error: .*also at FILE:1/],
])('%s is an error at its line', async ([, documents, expected]) => {
  expect(await check(documents.join('---\n'))).toEqual({ code: 1, text: expect.stringMatching(expected) });
});

const secret = (labels: string) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: token, namespace: shop, labels: {${labels}}}\n`;

test.for<[string, string[], number, RegExp]>([
  ['is not at hand', [], 0, /^checked 2 objects: 0 errors, 0 warnings/],
  ['is readable', [secret('hookline.dev/readable: "true"')], 0, /0 errors, 0 warnings/],
  ['is not labelled', [secret('')], 1, /error: application\/web: waiting for Secret token/],
])('a Secret that is granted and %s', async ([, documents, code, text]) => {
  const action = manifest(
    'Action',
    'a',
    'unit: web/0\nname: backup\nparamsFrom: {target: {secretName: token, uri: true}}',
  );
  const granting = web('secrets: [token]\nconfigFrom: {title: {secretName: token}}');
  expect(await check([granting, action, ...documents].join('---\n'))).toEqual({
    code,
    text: expect.stringMatching(text),
  });
});

test('values that arrive as they were typed are sound', async () => {
  const config = 'config: {title: 1234567890123456789, port: 0x7fffffffffffffff, tls: yes}';
  expect(await check(web(config))).toEqual({ code: 0, text: 'checked 1 object: 0 errors, 0 warnings\n' });
});

test('without the Model, what is missing may be elsewhere, so it is only a warning', async () => {
  expect(await check([relation('web, sql'), web('trust: Cluster')].join('---\n'))).toEqual({
    code: 0,
    text: expect.stringMatching(/^FILE:1: warning: .*sql.*\nchecked 2 objects: 0 errors, 1 warning\n$/),
  });
});

test.for(Object.entries(manifestForms))('manifests saved with %s give the same result', async ([, save]) => {
  const clean = [web('config: {port: high}'), sql, relation('sql:nope, web'), model].join('---\n');
  const result = async (content: string | Buffer) =>
    JSON.parse((await check(content, '-o', 'json')).text.replace(/FILE:\d+/g, ''));
  const expected = await result(clean);
  expect(expected).toMatchObject({ checked: 4, problems: [{ subject: 'application/web' }] });
  expect(await result(save(clean))).toEqual(expected);
});

test.for<[string | Buffer, RegExp]>([
  ['', /found no object/],
  ['a: [', /:1: invalid YAML/],
  ['- a', /not a Kubernetes object/],
  ['applications: {}', /hookline import-bundle/],
  ['apiVersion: v1\nkind: Namespace\nmetadata: {name: x}', /found no Hookline object/],
  [Buffer.from('kind: caf\xe9', 'latin1'), /save it as UTF-8/],
])('%j is refused in one line', async ([content, expected]) => {
  expect(await refusal('check', '-f', folderOf({ 'a.yaml': content })())).toMatch(expected);
});

test('a manifest cannot drive the terminal', async () => {
  const { text } = await check(manifest('Application', '"\\e[2J\\x9b"', 'scale: 1'));
  expect(text).toContain('application/\ufffd[2J\ufffd');
});
