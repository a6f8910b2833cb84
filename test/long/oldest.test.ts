// What `npm run test:oldest` adds to the scenarios that it borrows from test/cluster.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { verdictOf } from '../../src/api/verdict.ts';
import { applications, models } from '../../src/kube/resources.ts';
import { checkout, exampleChart, helm } from '../cluster/gitops/fixtures.ts';
import { kubectl, run, succeed } from '../support/cluster.ts';
import { TestModel, test } from '../support/model.ts';

test('this is the oldest Kubernetes that the chart allows, with Helm 3', async () => {
  const { kubeVersion } = parse(readFileSync(join(checkout, 'charts/hookline/Chart.yaml'), 'utf8'));
  const { serverVersion } = JSON.parse(await kubectl('version', '-o=json'));
  const kubelet = await kubectl('get', 'nodes', '-o=jsonpath={.items[0].status.nodeInfo.kubeletVersion}');
  for (const version of [serverVersion.gitVersion, kubelet]) {
    expect(version.replace(/^v(\d+\.\d+)\..*/, '>=$1.0-0')).toBe(kubeVersion);
  }
  expect(await helm('version', '--short')).toMatch(/^v?3\./);
});

test('Helm 3, followed by `hookline wait`, installs, fails, rolls back and removes a chart of charms', async ({
  onTestFinished,
}) => {
  // The chart brings the Model.
  const model = new TestModel();
  onTestFinished(() => model.destroy());
  const inModel = ['--namespace', model.name];
  const wait = ['wait', '-n', model.name, 'api', 'db', '--timeout=200s'];
  const expectReady = async (greeting: string) => {
    await succeed('hookline', wait);
    const api = await model.get(applications, 'api');
    expect(verdictOf(api)).toMatchObject({ kind: 'ready' });
    expect(api.status?.workload?.message).toBe(`${greeting}; the database is at db.${model.name}.svc`);
  };

  await helm('install', 'shop', exampleChart, ...inModel, '--create-namespace');
  await expectReady('Hello');
  await helm('upgrade', 'shop', exampleChart, ...inModel, '--set=greeting=Welcome');
  await expectReady('Welcome');

  await helm('upgrade', 'shop', exampleChart, ...inModel, '--set=config.colour=red');
  expect(await run('hookline', wait)).toMatchObject({ code: 1, stderr: expect.stringContaining('"colour"') });
  await helm('rollback', 'shop', '1', ...inModel);
  await expectReady('Hello');

  await helm('uninstall', 'shop', ...inModel, '--wait', '--timeout=200s');
  expect(await model.list(applications)).toEqual([]);
  expect(await model.find(models, model.name)).toBeUndefined();
}, 600_000);
