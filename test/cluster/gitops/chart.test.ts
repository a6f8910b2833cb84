import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { kinds } from '../../../src/api/kinds.ts';
import { healthChecks } from '../../support/argocd.ts';
import { run } from '../../support/cluster.ts';
import { checkout, helm } from './fixtures.ts';

const template = ['template', 'hookline', join(checkout, 'charts/hookline'), '--namespace=hookline-system'];
const monitoring = ['--set=metrics.serviceMonitor.enabled=true', '--set=metrics.alerts.enabled=true'];

test('the chart renders the same bytes every time, for an install as for an upgrade', async () => {
  const [first, ...others] = await Promise.all(
    [[], [], ['--is-upgrade']].map((flags) => helm(...template, ...monitoring, ...flags)),
  );
  expect(others).toEqual([first, first]);
  const rendered = parseAllDocuments(first).map((document) => document.toJS()?.kind);
  expect(rendered).toEqual(expect.arrayContaining(['Deployment', 'ServiceMonitor', 'PrometheusRule']));
});

test.for([
  ['replicas=3', 'replicas'],
  ['replicaCount=many', 'replicaCount'],
  ['logLevel=loud', 'logLevel'],
  ['sources.alow={files}', 'alow'],
])('the values schema refuses %s', async ([setting, named]) => {
  const { code, stderr } = await run('helm', [...template, '--set', setting]);
  expect(code).toBe(1);
  expect(stderr).toContain('schema');
  expect(stderr).toContain(named);
});

test('every kind has a health check for Argo CD', () => {
  const wanted = kinds.map(({ kind }) => `resource.customizations.health.hookline.dev_${kind}`);
  expect(Object.keys(healthChecks)).toEqual(expect.arrayContaining(wanted));
});
