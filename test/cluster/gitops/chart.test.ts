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
  expect(await ingressWith({}, { labelCreatedObjects: false })).toEqual([port(8443)]);
  expect(await ingressWith({ apiServerFrom: [apiServer], metricsFrom: [prometheus] })).toEqual([
    { ...port(8443), from: [replicas, charms, apiServer] },
    { ...port(8080), from: [prometheus] },
  ]);
  await expect(ingressWith({}, { metrics: { serviceMonitor: { enabled: true } } })).rejects.toThrow('metricsFrom');
});

const backup = { enabled: true, recipients: [`age1${'q'.repeat(58)}`], claimName: 'backups' };
const privateKey = `AGE-SECRET-KEY-1${'Q'.repeat(58)}`;

test.for<[object, string]>([
  [{ recipients: [`# created: today\n${privateKey}`], enabled: false }, 'backup.recipients[0] is a private key'],
  [{ recipients: privateKey }, 'want array'],
  [{ schedule: null }, 'use --reset-then-reuse-values'],
  [{ recipients: [] }, 'needs an age public key'],
  [{ s3: { url: 's3://backups' } }, 'one of backup.s3.url and backup.claimName'],
])('a slip in the values for backups is refused, and no key is printed: %#', async ([slip, fault]) => {
  const values = JSON.stringify({ backup: { ...backup, ...slip } });
  const { code, stderr } = await run('helm', [...template, '--values', '-'], values);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(fault) });
  expect(stderr).not.toContain('QQQQ');
});

test("the backup jobs get a closed site's proxy and CA, and the API server accepts them", async () => {
  const s3 = { url: 's3://backups', endpoint: 'https://s3.example', secretName: 'bucket' };
  const site = { caBundle: 'PEM', proxy: { https: 'http://proxy.example:3128' } };
  const values = JSON.stringify({ ...site, backup: { ...backup, claimName: '', s3, keep: null } });
  const rendered = await succeed('helm', [...template, '--show-only=templates/backup.yaml', '--values', '-'], values);
  const accepted = await succeed('kubectl', ['apply', '--dry-run=server', '-o=json', '-f', '-'], rendered);
  const cronJob = JSON.parse(accepted).items.find(({ kind }: { kind: string }) => kind === 'CronJob');
  const { containers, volumes } = cronJob.spec.jobTemplate.spec.template.spec;
  expect(containers[0].args.join(' ')).not.toContain('--keep');
  expect(containers[0].env).toEqual(
    expect.arrayContaining([
      { name: 'HTTPS_PROXY', value: site.proxy.https },
      { name: 'NODE_EXTRA_CA_CERTS', value: `${containers[0].volumeMounts[0].mountPath}/ca.crt` },
    ]),
  );
  expect(volumes).toMatchObject([{ configMap: { name: 'hookline-backup-ca' } }]);
});
