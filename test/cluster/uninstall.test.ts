import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiVersion, labels } from '../../src/api/names.ts';
import { applications, models, mutatingWebhooks, namespaces, volumes } from '../../src/kube/resources.ts';
import { kube, kubectl, run, succeed } from '../support/cluster.ts';
import { sql, web, withStore } from '../support/model.ts';
import { Shard } from '../support/operator.ts';
import { enforceLimits, enforceQuota } from '../support/quotas.ts';
import { discard, inventory, volumesOf } from '../support/storage.ts';

const checkout = join(import.meta.dirname, '../..');

test.concurrent('helm uninstall refuses while a Model exists, says why, can still be upgraded, and keeps the state', async ({
  onTestFinished,
}) => {
  const shard = `u${randomBytes(4).toString('hex')}`;
  const [release, stateNamespace] = [[shard, '--namespace', shard], `${shard}-state`];
  onTestFinished(async () => {
    await run('helm', ['uninstall', ...release, '--no-hooks']);
    await kubectl(
      'delete',
      '--ignore-not-found',
      '--wait=false',
      `model/${shard}`,
      `ns/${shard}`,
      `ns/${stateNamespace}`,
    );
  });
  const installed = JSON.parse(
    await succeed('helm', ['get', 'values', 'hookline', '-n', 'hookline-system', '-o', 'json']),
  );
  const chart = join(checkout, 'charts/hookline');
  const values = JSON.stringify({ ...installed, shard, stateNamespace });
  // Its pods and the check's must all pass these. The LimitRange has no defaults to fill in for them.
  await kubectl('create', 'namespace', shard);
  await enforceQuota(shard, { 'requests.cpu': 1, 'requests.memory': '1Gi', 'limits.cpu': 3, 'limits.memory': '3Gi' });
  await enforceLimits(shard, { type: 'Pod', min: { cpu: '50m', memory: '64Mi' }, max: { cpu: 2, memory: '2Gi' } });
  await succeed('helm', ['install', ...release, chart, '--values', '-'], values);
  const metadata = { name: shard, labels: { [labels.operator]: shard } };
  await succeed('kubectl', ['create', '-f', '-'], JSON.stringify({ apiVersion, kind: 'Model', metadata }));
  await kubectl('wait', '--for=condition=Ready', '--timeout=150s', `model/${shard}`);

  const refused = await run('helm', ['uninstall', ...release]);
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain(`cannot uninstall Hookline while it serves 1 Model (${shard})`);
  expect(JSON.parse(await succeed('helm', ['status', ...release, '-o=json'])).info.status).toBe('deployed');
  await succeed('helm', ['upgrade', ...release, chart, '--reset-then-reuse-values']);

  // The manual's way on, for a check that could not even start.
  await kubectl('create', 'quota', 'none', '--hard=pods=0', '-n', shard);
  expect((await run('helm', ['uninstall', ...release, '--timeout=1s'])).code).toBe(1);
  await kubectl('delete', 'jobs', '--all', '-n', shard);
  await kubectl('delete', 'quota/none', '-n', shard);
  const stuck = JSON.parse(await succeed('helm', ['status', ...release, '-o=json']));
  expect(stuck.info.status).toBe('uninstalling');
  await succeed('helm', ['rollback', ...release, String(stuck.version)]);
  await succeed('helm', ['upgrade', ...release, chart, '--reset-then-reuse-values']);

  // The operator is still there to let go of it.
  await kubectl('delete', `model/${shard}`);
  const webhook = () => kube.get(mutatingWebhooks, { name: `hookline-${shard}` });
  expect(await webhook()).toBeDefined();
  await succeed('helm', ['uninstall', ...release]);
  expect(await webhook()).toBeUndefined();
  expect(await kubectl('get', 'deployments', '-n', shard, '-o', 'name')).toBe('');
  expect((await kube.get(namespaces, { name: stateNamespace }))?.status?.phase).toBe('Active');
}, 400_000);

test.concurrent("the manual's way out with no operator removes a model and keeps its volumes", async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const model = await shard.newModel({ allowTrust: 'Cluster' });
  await model.apply(
    model.application('web', web, { scale: 0, trust: 'Cluster' }),
    model.application('sql', withStore(sql)),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const names = await volumesOf(model, 'sql');
  await using _ = discard(names);
  await operator.stop();
  await model.remove(applications, 'web');

  const [, script] =
    /^MODEL=blog STATE=\S+$(.*?)^```/ms.exec(readFileSync(join(checkout, 'docs/removal.md'), 'utf8')) ?? [];
  await succeed('sh', ['-ec', `MODEL=${model.name} STATE=${shard.stateNamespace}${script}`]);
  expect([await model.find(models, model.name), await model.find(namespaces, model.name)]).toEqual([
    undefined,
    undefined,
  ]);
  expect(await inventory(model, shard.stateNamespace)).toEqual([expect.stringMatching(/^Volume .* Retain$/)]);
  expect((await model.get(volumes, names[0])).metadata.labels?.[labels.releasedFrom]).toBe(model.name);
}, 400_000);
