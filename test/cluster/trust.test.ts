import { Agent, request } from 'undici';
import { expect } from 'vitest';
import { applications, clusterRoleBindings, configMaps, models } from '../../src/kube/resources.ts';
import { kube, kubectl, until } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';
import { accountDir } from '../support/probe.ts';

/** Bash that asks the API server, with the pod's own token, for each of these, and prints the ones that it gets. */
const probe = (model: TestModel) => `
  account=/var/run/secrets/kubernetes.io/serviceaccount
  for ask in own-pod=namespaces/${model.name}/pods/web-0 secrets=namespaces/${model.name}/secrets nodes=nodes volumes=persistentvolumes; do
    if curl -sf -o /dev/null --cacert $account/ca.crt -H "Authorization: Bearer $(<$account/token)" \\
      "https://$KUBERNETES_SERVICE_HOST/api/v1/\${ask#*=}?limit=1"; then printf '%s ' \${ask%=*}; fi
  done`;

test.concurrent('a charm has the rights that it asks for and its Model allows, by the time that it is told', async ({
  model,
  onTestFinished,
}) => {
  const nodeReader = `${model.name}-nodes`;
  await kubectl('create', 'clusterrole', nodeReader, '--verb=list', '--resource=nodes');
  onTestFinished(async () => void (await kubectl('delete', 'clusterrole', nodeReader)));
  const allow = (spec: object) => model.patch(models, model.name, { spec });
  const rights = async () => (await model.inPod('web/0', ['bash', '-c', probe(model)])).stdout.trim();
  const rightsAtNextHook = async (change: () => Promise<unknown>) => {
    model.forget();
    await change();
    return (await model.ran('web/0', 'config-changed')).notes.rights.trim();
  };
  model.on('web', 'config-changed', `probe() {${probe(model)}\n}; note rights "$(probe)"`);

  expect(await rightsAtNextHook(() => model.apply(model.application('web')))).toBe('own-pod');
  await model.ready();
  const pods = await model.podUids();
  // `KubernetesServicePatch` lists Services by label in `upgrade-charm`, trusted or not.
  const asCharm = [`--as=system:serviceaccount:${model.name}:web`, '--namespace', model.name];
  const listed = await kubectl(...asCharm, 'get', 'services', '--selector=app.kubernetes.io/name=web', '--output=name');
  expect(listed.trim().split('\n')).toEqual(['service/web', 'service/web-endpoints']);
  await expect(kubectl(...asCharm, 'annotate', 'service', 'web-endpoints', 'a=b')).rejects.toThrow('orbidden');
  expect((await model.tryExec('web/0', 'credential-get')).stderr).toContain('permission denied');

  await model.change('web', { trust: 'Namespace' });
  await model.reaches(applications, 'web', { kind: 'stalled', message: /trust Namespace.*allowTrust, None/ });
  expect(await rights()).toBe('own-pod');
  const stopCreating = model.on(
    'web',
    'config-changed',
    `cd ${accountDir}; curl -sf --cacert ca.crt -H "Authorization: Bearer $(<token)" --json '{"metadata":{"name":"made"}}' \\
      https://$KUBERNETES_SERVICE_HOST/api/v1/namespaces/${model.name}/configmaps`,
  );
  expect(await rightsAtNextHook(() => allow({ allowTrust: 'Namespace' }))).toBe('own-pod secrets');
  stopCreating();
  expect((await model.get(configMaps, 'made')).metadata.labels).toMatchObject({ 'app.juju.is/created-by': 'web' });
  const cloud = JSON.parse(await model.exec('web/0', 'credential-get --format json'));
  const headers = { authorization: `Bearer ${cloud.credential.attrs.Token}` };
  const dispatcher = new Agent({ connect: { ca: cloud.cacertificates } });
  const listing = `${cloud.endpoint}/api/v1/namespaces/${model.name}/secrets`;
  expect(await (await request(listing, { headers, dispatcher })).body.json()).toMatchObject({ kind: 'SecretList' });

  await model.change('web', { clusterRoles: [nodeReader] });
  await model.reaches(applications, 'web', { kind: 'stalled', message: `"${nodeReader}" is not in the Model's` });
  expect(await rightsAtNextHook(() => allow({ allowClusterRoles: [nodeReader] }))).toBe('own-pod secrets nodes');

  await allow({ allowTrust: 'Cluster' });
  expect(await rightsAtNextHook(() => model.change('web', { trust: 'Cluster' }))).toBe('own-pod secrets nodes volumes');

  // An administrator's limit holds at once, though the spec still asks for more, and though the tenant has paused it.
  expect(await rightsAtNextHook(() => allow({ allowTrust: 'Namespace' }))).toBe('own-pod secrets nodes');
  await model.reaches(applications, 'web', { kind: 'stalled', reason: 'TrustNotAllowed' });
  await model.change('web', { paused: true });
  await model.reaches(applications, 'web', { reason: 'Paused' });
  await allow({ allowTrust: 'None', allowClusterRoles: null });
  await until(async () => expect(await rights()).toBe('own-pod'));
  expect(await model.podUids()).toEqual(pods);

  // Nothing owns a ClusterRoleBinding, so the operator must remove it itself.
  const bindings = async () =>
    (await kube.list(clusterRoleBindings)).filter(({ subjects }) => subjects?.[0]?.namespace === model.name);
  await allow({ allowTrust: 'Cluster', allowClusterRoles: [nodeReader] });
  await model.change('web', { paused: null });
  await until(async () => expect(await bindings()).toHaveLength(2));

  // Nor can the tenant keep rights by deleting the object without its finalizer.
  const { spec } = await model.get(applications, 'web');
  await model.change('web', { paused: true });
  await model.reaches(applications, 'web', { reason: 'Paused' });
  await model.patch(applications, 'web', { metadata: { finalizers: null } });
  await model.remove(applications, 'web');
  await model.reaches(models, model.name, { reason: 'ApplicationNotFound', message: 'web runs on' });
  await allow({ allowClusterRoles: null });
  await until(async () => expect(await bindings()).toHaveLength(1));

  await model.apply(model.application('web', {}, { ...spec, clusterRoles: [] }));
  await model.ready();
  await model.remove(applications, 'web');
  await model.gone(applications, 'web');
  expect(await bindings()).toEqual([]);
});
