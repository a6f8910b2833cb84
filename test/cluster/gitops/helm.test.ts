import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { kinds } from '../../../src/api/kinds.ts';
import { verdictOf } from '../../../src/api/verdict.ts';
import { actions, applications, models, namespaces, relations } from '../../../src/kube/resources.ts';
import { kube, kubectl, run } from '../../support/cluster.ts';
import { TestModel, test } from '../../support/model.ts';
import { exampleChart, helm, scratchCopy } from './fixtures.ts';

test.concurrent('helm --wait returns once a chart of charms is Ready, and fails at once on a bad spec', async ({
  onTestFinished,
}) => {
  // The chart brings the Model.
  const model = new TestModel();
  onTestFinished(() => model.destroy());
  const release = ['shop', exampleChart, '--namespace', model.name, '--wait'];
  const expectReady = async (greeting: string) => {
    const [api, db] = await model.list(applications);
    for (const object of [api, db, await model.get(relations, 'api-db'), await model.get(models, model.name)])
      expect(verdictOf(object), object.metadata.name).toMatchObject({ kind: 'ready' });
    expect(api.status?.workload?.message).toBe(`${greeting}; the database is at db.${model.name}.svc`);
  };

  await helm('install', ...release, '--create-namespace', '--timeout=200s');
  await expectReady('Hello');
  await helm('upgrade', ...release, '--set=greeting=Welcome', '--timeout=200s');
  await expectReady('Welcome');

  // Waiting out this timeout would outlast the test.
  const bad = await run('helm', ['upgrade', ...release, '--set=config.colour=red', '--timeout=1h']);
  expect(bad.code).toBe(1);
  expect(bad.stderr).toMatch(/api.*Failed/);
  await model.reaches(applications, 'api', { kind: 'stalled', message: '"colour"' });

  await helm('rollback', 'shop', '1', '--namespace', model.name, '--wait', '--timeout=200s');
  await expectReady('Hello');

  await helm('uninstall', 'shop', '--namespace', model.name, '--wait', '--timeout=200s');
  expect([...(await model.list(applications)), ...(await model.list(relations))]).toEqual([]);
  expect(await model.find(models, model.name)).toBeUndefined();
});

test.concurrent('helm install --wait fails at once on a bad charm, with all that waits for it, and the fix succeeds', async ({
  onTestFinished,
}) => {
  const model = new TestModel();
  onTestFinished(() => model.destroy());
  using broken = scratchCopy('examples/gitops/chart');
  writeFileSync(join(broken.path, 'charms/db/metadata.yaml'), 'name: [');
  const options = ['--namespace', model.name, '--create-namespace', '--wait', '--timeout=1h'];
  const { code, stderr } = await run('helm', ['install', 'shop', broken.path, ...options]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/db.*Failed/);
  const derived = { kind: 'stalled', reason: 'DependencyStalled' };
  await model.reaches(relations, 'api-db', { ...derived, message: /Application db is stalled: .*metadata.yaml/ });
  await model.reaches(applications, 'api', { ...derived, message: /needs a database; Application db is stalled/ });
  await model.apply(model.action('early', { unit: 'db/leader', name: 'migrate' }));
  await model.reaches(actions, 'early', { ...derived, message: 'Application db is stalled' });

  await helm('upgrade', 'shop', exampleChart, ...options);
  expect(await model.verdict(models, model.name)).toMatchObject({ kind: 'ready' });
});

test.concurrent('helm upgrade --wait does not fail the new charm that rescues a stalled hook', async ({
  onTestFinished,
}) => {
  const model = new TestModel();
  onTestFinished(() => model.destroy());
  using chart = scratchCopy('examples/gitops/chart');
  const settings = join(chart.path, 'templates/model.yaml');
  writeFileSync(settings, readFileSync(settings, 'utf8').replace(/^spec:$/m, 'spec:\n  retryHooks: false'));
  const dispatch = join(chart.path, 'charms/db/dispatch');
  const working = readFileSync(dispatch);
  const release = ['shop', chart.path, '--namespace', model.name, '--create-namespace', '--wait', '--timeout=1h'];

  writeFileSync(dispatch, '#!/bin/sh\nexit 1\n');
  expect((await run('helm', ['install', ...release])).code).toBe(1);
  await model.reaches(applications, 'db', { kind: 'stalled', reason: 'HookFailed' });
  writeFileSync(dispatch, working);
  await helm('upgrade', ...release);
  expect(await model.verdict(models, model.name)).toMatchObject({ kind: 'ready' });
});

test.concurrent("the installed release holds every kind's CRD", async () => {
  const manifest = await helm('get', 'manifest', 'hookline', '--namespace', 'hookline-system');
  const crds = parseAllDocuments(manifest)
    .map((document) => document.toJS())
    .filter((object) => object?.kind === 'CustomResourceDefinition');
  expect(crds.map(({ spec }) => spec.names.kind).sort()).toEqual(
    [...kinds.map(({ kind }) => kind), 'Inspection'].sort(),
  );
});

// The real CRDs are shared by every test, so the chart's own templates carry one of another group here.
test.concurrent('helm upgrade upgrades the CRDs, uninstall keeps them, and an install takes them back', async ({
  onTestFinished,
}) => {
  const namespace = `t${randomBytes(4).toString('hex')}`;
  const name = `widgets.${namespace}.example.org`;
  onTestFinished(async () => {
    await kubectl('delete', 'crd', name, '--ignore-not-found', '--wait=false');
    await kube.remove(namespaces, { name: namespace });
  });
  using chart = scratchCopy('charts/hookline');
  for (const file of readdirSync(join(chart.path, 'templates')))
    if (!['crds.yaml', '_helpers.tpl'].includes(file)) rmSync(join(chart.path, 'templates', file));
  for (const file of readdirSync(join(chart.path, 'files/crds'))) rmSync(join(chart.path, 'files/crds', file));

  const install = async (field: string) => {
    const schema = { openAPIV3Schema: { type: 'object', properties: { [field]: { type: 'string' } } } };
    const spec = {
      group: `${namespace}.example.org`,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name }, spec };
    writeFileSync(join(chart.path, 'files/crds/widgets.yaml'), JSON.stringify(crd));
    await helm('upgrade', '--install', 'crds', chart.path, '--namespace', namespace, '--create-namespace');
  };
  const fields = async () => {
    const { metadata, spec } = JSON.parse(await kubectl('get', 'crd', name, '-o=json'));
    expect(metadata.deletionTimestamp).toBeUndefined();
    return Object.keys(spec.versions[0].schema.openAPIV3Schema.properties);
  };

  await install('first');
  await install('second');
  expect(await fields()).toEqual(['second']);
  await helm('uninstall', 'crds', '--namespace', namespace);
  expect(await fields()).toEqual(['second']);
  await install('third');
  expect(await fields()).toEqual(['third']);
});
