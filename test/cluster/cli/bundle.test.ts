import { expect, test } from 'vitest';
import { packFiles } from '../../../src/charm/archive.ts';
import { applications, models } from '../../../src/kube/resources.ts';
import { sqlCharm, webCharm } from '../../cli/fixtures.ts';
import { folderOf, objectsIn, printed } from '../../cli/hookline.ts';
import { startCharmhub } from '../../support/charmhub.ts';
import { kubectl, nodeIp } from '../../support/cluster.ts';
import { TestModel } from '../../support/model.ts';

test('a bundle that is imported, pinned and checked runs as pinned, whatever is published later', async ({
  onTestFinished,
}) => {
  const model = new TestModel();
  const hub = await startCharmhub({ host: nodeIp });
  onTestFinished(hub.close);
  onTestFinished(() => model.destroy());
  const publish = async (revision: number) =>
    hub.publish({ name: 'sql', revision, archive: await packFiles(sqlCharm) });
  await publish(7);
  const bundle = folderOf({
    'web.charm': await packFiles(webCharm),
    'bundle.yaml': `applications:
      web: {charm: ./web.charm, scale: 0, options: {title: "no"}, storage: {data: 2G}}
      sql: {charm: sql, scale: 0}\nrelations: [[web, sql]]`,
  });
  const imported = await printed('import-bundle', bundle(), '-n', model.name);
  expect(objectsIn(imported)).toHaveLength(6);
  const file = folderOf({ 'shop.yaml': imported.replace(/^( +)charmhub:\n/m, `$&$1  url: ${hub.url}\n`) })('shop.yaml');

  await printed('pin', '-f', file);
  await publish(8);
  expect(await printed('check', '-f', file)).toContain('0 errors, 0 warnings');
  await kubectl('apply', '-f', file);
  await printed('wait', '-n', model.name, 'web', 'sql', 'relation/web-sql');
  expect(await model.list(applications)).toMatchObject([
    { status: { charm: { name: 'sql', revision: 7 } } },
    { spec: { config: { title: 'no' } }, status: { charm: { name: 'web' } } },
  ]);
  expect(await printed('plan', '-f', file)).toBe('Nothing would change.\n');

  await printed('destroy-model', model.name, '--force', '--no-wait');
  expect(await model.find(models, model.name)).toBeUndefined();
});
