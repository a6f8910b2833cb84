// The secret commands, on applications with no units: a grant is in force once it is in the ledger.
import { afterAll, expect, test } from 'vitest';
import { labels } from '../../../src/api/names.ts';
import { grantSecret } from '../../../src/cli/operations/grant-secret.ts';
import { applications, secrets } from '../../../src/kube/resources.ts';
import { readLedger } from '../../../src/lifecycle/ledger/format.ts';
import type { ApplicationLedger } from '../../../src/lifecycle/ledger/ledger.ts';
import { folderOf, hookline, objectsIn, printed, refusal } from '../../cli/hookline.ts';
import { kube, until } from '../../support/cluster.ts';
import { TestModel, web } from '../../support/model.ts';

const model = await TestModel.create();
afterAll(() => model.destroy());

const stateNamespace = 'hookline-state';
const words = (line: string) => ['-n', model.name, ...line.split(' ')];
const ok = async (line: string) => (await printed(...words(line))).trimEnd();
const refused = (line: string) => refusal(...words(line));
const data = async (line: string) => JSON.parse(await ok(`${line} -o json`));
const revisionsOf = async (name: string) =>
  (await data(`show-secret ${name}`)).revisions.map(({ revision }) => revision);
const listedBy = async (name: string) => (await model.get(applications, name)).spec.secrets;
const copies = () => kube.list(secrets, { namespace: model.name, labelSelector: labels.revisionOf });

/** By Secret, the digest of the latest content that the application's charm may read. */
async function held(name: string): Promise<Record<string, string>> {
  const ledger = (await model.state()).find((one) => one.startsWith(`application.${model.name}.${name}.`));
  const app = readLedger(await kube.get(secrets, { namespace: stateNamespace, name: ledger })) as ApplicationLedger;
  const granted = Object.values(app.secrets).filter(({ revoked }) => !revoked);
  return Object.fromEntries(granted.map((one) => [one.secretName, one.revisions[one.latest].content.digest]));
}

test('a secret keeps its bytes and its revisions, with no application', async () => {
  const path = folderOf({ key: Buffer.from([255, 0]), 'more.yaml': 'mode: 0755\nflag: no\n' });
  const [manifest] = objectsIn(await ok('add-secret admin password=one --dry-run'));
  const uri = await ok(`add-secret admin password=one tls.key#file=${path('key')} --file ${path('more.yaml')}`);
  expect((await model.get(secrets, 'admin')).metadata.labels).toEqual(manifest.metadata.labels);
  const first = { password: 'one', 'tls.key#base64': '/wA=', mode: '0755', flag: 'no' };
  expect(await data(`show-secret ${uri} --reveal`)).toMatchObject({ uri, name: 'admin', revision: 1, content: first });
  expect(await ok('show-secret admin')).not.toContain('password');

  expect(await ok('update-secret admin password=two')).toBe('secret/admin configured, at revision 2');
  expect(await ok('update-secret admin password=two')).toBe('secret/admin unchanged, at revision 2');
  expect(await ok('update-secret admin --description root')).toBe('secret/admin configured, at revision 2');
  await ok(`update-secret ${uri} password=three`);
  expect((await data('show-secret admin --reveal --revision 1')).content).toEqual(first);
  expect((await data('show-secret admin --reveal')).content).toEqual({ password: 'three' });

  expect(await refused('remove-secret admin --revision 3')).toMatch(/it is the present content/);
  expect(await ok('remove-secret admin --revision 1')).toBe('revision 1 of secret/admin removed');
  expect(await refused('show-secret admin --revision 1')).toMatch(/\/1" not found$/);
  expect(await revisionsOf('admin')).toEqual([2, 3]);
  await ok('update-secret admin password=four --auto-prune');
  expect([await revisionsOf('admin'), await copies()]).toEqual([[4], []]);

  await ok('update-secret admin password=five --no-auto-prune');
  expect(await copies()).toHaveLength(1);
  await model.remove(secrets, 'admin');
  await until(async () => expect(await copies()).toEqual([]));
  expect(await ok('add-secret admin password=again')).toBe(uri);
});

test('a Secret that is not readable is neither shown, granted nor replaced', async () => {
  const secret = model.readableSecret('private', { password: 'hidden' });
  await model.apply({ ...secret, metadata: { ...secret.metadata, labels: {} } });
  for (const line of ['show-secret private --reveal', 'grant-secret private web', 'remove-secret private'])
    expect(await refused(line)).toMatch(/not found.*lacks the label hookline.dev\/readable=true$/);
  expect(await refused('add-secret private password=x')).toMatch(/exists already, and is left alone/);
  expect(await refused('add-secret admin password=x')).toMatch(/already exists$/);
  expect(await refused('update-secret admn password=x')).toMatch(/did you mean "admin"/);
  expect(await model.secretData('private')).toEqual({ password: 'hidden' });
});

test('grants, updates and revocations are in force when their commands return', async () => {
  await model.apply(model.application('web', web, { scale: 0 }), model.application('api', web, { scale: 0 }));
  await model.ready();
  expect(await refused('grant-secret admin web nope')).toMatch(/"nope"/);
  expect(objectsIn(await ok('grant-secret admin web --dry-run'))).toMatchObject([{ spec: { secrets: ['admin'] } }]);
  expect(await listedBy('web')).toBeUndefined();

  expect(await ok('grant-secret admin web api')).toBe('application/web configured\napplication/api configured');
  expect(await ok('grant-secret admin web')).toBe('application/web unchanged');
  expect(await ok('secrets')).toMatch(/^secret:\w{20} +admin +secret\/admin +1 +api, web$/m);
  await ok('update-secret admin password=changed');
  const all = await Promise.all([held('web'), held('api')]);
  const { checksum } = await data('show-secret admin --reveal');
  expect(all).toEqual([{ admin: checksum }, { admin: checksum }]);

  await model.change('api', { paused: true });
  await model.reaches(applications, 'api', { reason: 'Paused' });
  const { stderr } = await hookline(...words('update-secret admin password=later'));
  expect(stderr).toMatch(/^warning: application\/api does not get this yet: paused/m);
  await ok('revoke-secret admin api');
  expect([await held('api'), await listedBy('api')]).toEqual([{}, undefined]);
});

test('grants that are made at once all hold', async () => {
  const names = ['one', 'two', 'three'];
  await model.apply(...names.map((name) => model.readableSecret(name, { name })));
  const session = { kube, namespace: model.name, onProgress() {}, interruptible: (work) => work(undefined) };
  await Promise.all(names.map((secret) => grantSecret(session, { secret, applications: ['web'] }, { stateNamespace })));
  expect(Object.keys(await held('web')).sort()).toEqual(['admin', 'one', 'three', 'two']);
});

test('a grant that is refused is taken back, and one whose Secret has gone can be revoked', async () => {
  await model.apply(model.readableSecret('large', { value: 'x'.repeat(750_001) }));
  expect(await refused('grant-secret large web')).toMatch(/nothing has changed: cannot grant Secret large: .*limit/);
  await model.remove(secrets, 'one');
  await model.reaches(applications, 'web', { reason: 'SecretNotFound' });
  await ok('revoke-secret one web');
  await model.reaches(applications, 'web', { kind: 'ready' });
  expect((await listedBy('web')).sort()).toEqual(['admin', 'three', 'two']);
});

test('remove-secret takes its grants and revisions with it, unless an option needs it', async () => {
  await model.change('web', { configFrom: { title: { secretName: 'admin' } } });
  expect(await refused('revoke-secret admin web')).toMatch(/option "title" takes it by configFrom/);
  expect(await refused('remove-secret admin')).toMatch(/spec.configFrom.title of web names it/);
  await ok('config web --reset title');
  expect(await ok('remove-secret admin')).toBe('secret/admin removed');
  expect([Object.keys(await held('web')).sort(), await copies()]).toEqual([['three', 'two'], []]);
  expect(await model.find(secrets, 'admin')).toBeUndefined();
  await model.reaches(applications, 'web', { kind: 'ready' });
});
