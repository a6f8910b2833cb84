// What is stored for an uploaded file. The application has no units; `commands.test.ts` reads such a file in a pod.
import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { sha256 } from '../../../src/api/digest.ts';
import { labels, uploadLabel } from '../../../src/api/names.ts';
import { applications, secrets } from '../../../src/kube/resources.ts';
import { folderOf, objectsIn, printed } from '../../cli/hookline.ts';
import { until } from '../../support/cluster.ts';
import { test } from '../../support/model.ts';

test('an earlier file is in the backup, and its spec can be put back with no upload', async ({ model }) => {
  const ok = (...words: string[]) => printed('-n', model.name, ...words);
  const charm = folderOf(model.files('web', { metadata: { resources: { page: { type: 'file' } } } }))();
  const first = randomBytes(1_000_000);
  const path = folderOf({ first, second: 'second' });
  for (const name of ['first', 'second'])
    await ok('deploy', charm, '--scale=0', '--wait', `--resource=page=${path(name)}`);
  expect(await model.list(secrets)).toHaveLength(2);
  const saved: string[] = objectsIn(await ok('backup', '-')).map(({ metadata }) => metadata.name);
  expect(saved.filter((name) => name.includes(sha256(first).slice(0, 32)))).toHaveLength(2);

  const { spec } = await model.get(applications, 'web');
  const back = model.application('web', {}, { ...spec, resources: { page: { upload: sha256(first) } } });
  expect(await ok('plan', '-f', folderOf({ 'web.json': JSON.stringify(back) })('web.json'))).not.toContain('at hand');
  await model.change('web', back.spec);
  await model.reaches(applications, 'web', { kind: 'ready' });

  await model.change('web', { resources: { page: { upload: sha256('never stored') } } });
  await model.reaches(applications, 'web', { reason: 'CharmUnavailable', message: 'resource page: no whole upload' });
});

test('an upload of many parts stays while any application uses it, and goes whole with the last', async ({ model }) => {
  const ok = (...words: string[]) => printed('-n', model.name, ...words);
  const charm = folderOf(model.files('web', { metadata: { resources: { page: { type: 'file' } } } }))();
  const page = randomBytes(5_000_000);
  const deploy = (name: string) =>
    ok('deploy', charm, name, '--scale=0', `--resource=page=${folderOf({ page })('page')}`);
  const parts = async () =>
    (await model.list(secrets)).filter(
      ({ metadata }) => metadata.labels?.[labels.upload] === uploadLabel(sha256(page)),
    );

  await deploy('one');
  await ok('remove', 'one');
  await until(async () => expect(await parts()).toHaveLength(0));

  for (const name of ['two', 'three']) await deploy(name);
  await ok('remove', 'two');
  await until(async () => {
    const owners = (await parts()).map(({ metadata }) => metadata.ownerReferences?.map(({ name }) => name));
    expect(owners).toEqual(Array(6).fill(['three']));
  });
  await ok('remove', 'three');
  await until(async () => expect(await parts()).toHaveLength(0));
});
