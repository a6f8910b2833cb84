import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { labels } from '../../../src/api/names.ts';
import { imageSettings, parseSettings } from '../../../src/operator/runtime/settings.ts';
import { run, succeed } from '../../support/cluster.ts';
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

test('the values of a closed site reach the operator, its own image and its rights', async () => {
  const site = {
    registryMirrors: { 'docker.io': 'mirror.example/hub' },
    caBundle: 'PEM',
    acceptUnenforcedRbac: true,
    proxy: { https: 'http://proxy.example:3128', noProxy: '.svc' },
    charmPullSecrets: ['login'],
    sources: { allow: ['oci://mirror.example/charms'] },
  };
  const values = JSON.stringify({ ...site, image: { tag: '1' }, bindableClusterRoles: ['node-reader'] });
  const objects = parseAllDocuments(await succeed('helm', [...template, '--values', '-'], values)).map((one) =>
    one.toJS(),
  );
  const containers = objects.flatMap((object) => object?.spec?.template?.spec.containers ?? []);
  expect(containers.map(({ image }) => image)).toEqual(Array(2).fill('mirror.example/hub/library/hookline:1'));

  const settings = parseSettings(containers[0].env[0].value);
  expect(settings).toMatchObject(site);
  expect(imageSettings(settings).agentImage).toBe(containers[0].image);
  const binding = objects
    .flatMap((object) => object?.rules ?? [])
    .filter(({ verbs, resources }) => verbs.includes('bind') && resources.includes('clusterroles'));
  expect(binding).toMatchObject([{ resourceNames: ['hookline-trusted', 'node-reader'] }]);
});

test("the operator's NetworkPolicy opens each port to those who need it, or is refused", async () => {
  const ingressWith = async (networkPolicy: object, more = {}) => {
    const values = JSON.stringify({ networkPolicy: { enabled: true, ...networkPolicy }, ...more });
    const only = '--show-only=templates/network-policy.yaml';
    const policy = await succeed('helm', [...template, only, '--values', '-'], values);
    return JSON.parse(await succeed('kubectl', ['create', '--dry-run=server', '-o=json', '-f', '-'], policy)).spec
      .ingress;
  };
  const port = (port: number) => ({ ports: [{ port, protocol: 'TCP' }] });
  const [apiServer, prometheus] = [{ ipBlock: { cidr: '192.0.2.0/24' } }, { podSelector: { matchLabels: { a: 'b' } } }];
  const replicas = { podSelector: { matchLabels: expect.objectContaining({ 'app.kubernetes.io/name': 'hookline' }) } };
  const charms = {
    namespaceSelector: {},
    podSelector: { matchExpressions: [{ key: labels.application, operator: 'Exists' }] },
  };
  expect(await ingressWith({})).toEqual([port(8443)]);
  expect(await ingressWith({ apiServerFrom: [apiServer], metricsFrom: [prometheus] })).toEqual([
    { ...port(8443), from: [replicas, charms, apiServer] },
    { ...port(8080), from: [prometheus] },
  ]);
  await expect(ingressWith({}, { metrics: { serviceMonitor: { enabled: true } } })).rejects.toThrow('metricsFrom');
});
