// What trusted charms create. These have no pods: the test writes as their ServiceAccounts. trust.test.ts has a real hook.
import { expect, onTestFinished } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import * as resources from '../../src/kube/resources.ts';
import { hookline, printed } from '../cli/hookline.ts';
import { kube, kubectl, run, succeed, until } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';
import { Shard } from '../support/operator.ts';

const { applications, configMaps, mutatingWebhooks, services } = resources;
const rbac = 'rbac.authorization.k8s.io';

const object = (apiVersion: string, kind: string, name: string, fields: object = {}, metadata: object = {}) => ({
  ...{ apiVersion, kind, metadata: { name, ...metadata } },
  ...fields,
});
const service = (name: string, metadata?: object) =>
  object('v1', 'Service', name, { spec: { clusterIP: 'None' } }, metadata);
const configMap = (name: string, metadata?: object) => object('v1', 'ConfigMap', name, {}, metadata);
const clusterRole = (name: string, rules: object[] = []) => object(`${rbac}/v1`, 'ClusterRole', name, { rules });
const binding = (name: string, role: string, namespace: string, account = 'helper') =>
  object(`${rbac}/v1`, 'ClusterRoleBinding', name, {
    roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  });

/** It fails closed and nothing answers it, so no StatefulSet of that namespace can be deleted while it is there. */
const webhook = (name: string, namespace: string) =>
  object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
    webhooks: [
      {
        ...{ name: 'check.example.org', sideEffects: 'None', admissionReviewVersions: ['v1'] },
        clientConfig: { service: { name: 'made', namespace } },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], resources: ['statefulsets'], operations: ['DELETE'] }],
      },
    ],
  });

const list = (items: object[]) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** Writes as this ServiceAccount, or with none as an administrator. Gives the labels that the objects then have. */
function write(model: TestModel, account: string | undefined, verb: string, ...items: object[]): Promise<string> {
  const as = account ? [`--as=system:serviceaccount:${model.name}:${account}`] : [];
  const args = [verb, '-f-', '-o=jsonpath={.metadata.labels}', '--validate=false', ...as];
  return succeed('kubectl', args, list(items.map((item) => within(model, item))));
}

const within = (model: TestModel, item: object) => ({
  ...item,
  metadata: { namespace: model.name, ...(item as KubeObject).metadata },
});

/** The names of those that exist. */
async function existing(model: TestModel, items: object[]): Promise<string[]> {
  const args = ['get', '-f-', '--ignore-not-found', '-o=jsonpath={..metadata.name}'];
  return (await succeed('kubectl', args, list(items.map((item) => within(model, item))))).split(' ').filter(Boolean);
}

const discardLater = (...items: object[]) =>
  onTestFinished(
    async () => void (await run('kubectl', ['delete', '-f-', '--ignore-not-found', '--wait=false'], list(items))),
  );

async function deploy(model: TestModel, spec: object, name = 'web'): Promise<void> {
  await model.apply(model.application(name, {}, { scale: 0, ...spec }));
  await model.ready();
}

test('a removal deletes what would wedge the next deploy, names the rest, and takes nothing from a namesake', async ({
  newModel,
}) => {
  const [blog, shop] = [await newModel({ allowTrust: 'Cluster' }), await newModel({ allowTrust: 'Cluster' })];
  await Promise.all([blog, shop].map((model) => deploy(model, { trust: 'Cluster' })));
  const ownOf = ({ name }: TestModel) => [clusterRole(name), binding(name, name, name), webhook(name, name)];
  const shared = clusterRole(`shared-${blog.name.slice(1)}`);
  const usesShared = binding(`${shop.name}-shared`, shared.metadata.name, shop.name);
  const group = `${blog.name}.example.org`;
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const spec = { group, scope: 'Namespaced', names: { kind: 'Table', plural: 'tables' }, versions };
  const definition = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `tables.${group}`, { spec });
  const table = object(`${group}/v1`, 'Table', 'rows');
  const kept = [shared, definition, configMap('notes'), service('abroad', { namespace: shop.name })];
  discardLater(...ownOf(blog), ...ownOf(shop), shared, usesShared, definition);

  await write(blog, 'web', 'create', service('made'), ...ownOf(blog), ...kept);
  const ours = { labels: (await blog.get(services, 'web')).metadata.labels };
  const copies = [configMap('copy', ours), object('v1', 'Secret', 'copy', {}, ours)];
  await write(blog, 'web', 'create', ...copies);
  await until(() => write(blog, 'web', 'create', table));
  await write(shop, 'web', 'create', service('made'), ...ownOf(shop), usesShared, configMap('notes'));
  const marks = { [labels.createdBy]: 'web', [labels.createdIn]: blog.name };
  expect(JSON.parse(await write(blog, 'web', 'replace', configMap('notes')))).toEqual(marks);
  await write(blog, undefined, 'create', configMap('theirs'));
  expect(await write(blog, 'web', 'replace', configMap('theirs'))).toBe('');
  expect(await kubectl('auth', 'can-i', 'get', 'nodes', `--as=system:serviceaccount:${blog.name}:web`)).toBe('yes\n');

  await blog.apply(blog.relation('web-sql', ['web', 'sql']));
  const removed = await hookline('remove', 'web', '-n', blog.name);
  expect(removed.stderr.match(/^left behind.*/gm)).toEqual([
    'left behind, waiting for another web: Relation web-sql',
    `left behind, as it belongs to the whole cluster: CustomResourceDefinition tables.${group}`,
    `left behind, as it is in another namespace: Service ${shop.name}/abroad`,
    'left behind, as it may hold data, and removal.storage is not Destroy: ConfigMap copy, ConfigMap notes, Secret copy, Table rows',
    `left behind, as others may be using it: ClusterRole ${shared.metadata.name}`,
  ]);
  expect(await existing(blog, [service('made'), ...ownOf(blog)])).toEqual([]);
  expect(await existing(blog, [...kept, table, ...copies])).toHaveLength(7);
  await kubectl('delete', 'configmap/copy', 'secret/copy', '-n', blog.name);
  expect(await existing(shop, [service('made'), ...ownOf(shop), usesShared])).toHaveLength(5);

  await blog.remove(resources.relations, 'web-sql');

  // The next application of that name destroys only its own data. Ages are in whole seconds.
  const second = Math.floor(Date.now() / 1000);
  await until(async () => expect(Math.floor(Date.now() / 1000)).toBeGreaterThan(second));
  await deploy(blog, { trust: 'Namespace' });
  await write(blog, 'web', 'create', service('made'), configMap('fresh'));
  const { uid } = (await blog.get(services, 'made')).metadata;
  const hung = configMap('hung', { ownerReferences: [{ apiVersion: 'v1', kind: 'Service', name: 'made', uid }] });
  await write(blog, undefined, 'create', hung);
  expect((await hookline('remove', 'web', '--destroy-storage', '-n', blog.name)).stderr).toContain(
    'is older than this application: ConfigMap notes, Table rows',
  );
  expect(await existing(blog, [service('made'), configMap('fresh')])).toEqual([]);
  expect(await existing(blog, [table, configMap('notes'), configMap('theirs'), hung])).toHaveLength(4);
  expect((await blog.get(configMaps, 'hung')).metadata.ownerReferences).toBeUndefined();

  // Trust that was taken away does not leave its creations behind.
  await printed('trust', 'web', 'none', '-n', shop.name);
  const destroyed = await hookline('destroy-model', shop.name);
  expect(await existing(shop, [service('made'), service('abroad'), ...ownOf(shop), usesShared])).toEqual(['abroad']);
  expect(destroyed.stderr).toMatch(/Namespace t.*\nweb: left behind.*ConfigMap notes\nweb: more may be left behind/);
});

test('a forged label deletes nothing that the charm could not', async ({ newModel }) => {
  const model = await newModel();
  const forged = { labels: { [labels.createdBy]: 'web', [labels.createdIn]: model.name } };
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }];
  const reader = object(`${rbac}/v1`, 'ClusterRole', model.name, { rules }, forged);
  const objects = [reader, configMap('notes', forged), service('theirs', forged)];
  discardLater(reader);
  await write(model, undefined, 'create', ...objects);
  await printed('add-model', model.name, '--allow-trust=Namespace', '--removal-storage=Destroy');
  await model.patch(resources.models, model.name, { spec: { allowClusterRoles: [model.name] } });
  const removing = async (spec: object) => {
    await deploy(model, spec);
    // Data that is older than the application would be left for that reason alone.
    await model.remove(configMaps, 'notes');
    await write(model, undefined, 'create', configMap('notes', forged));
    return (await hookline('remove', 'web', '-n', model.name)).stderr;
  };

  expect(await removing({})).not.toContain('left behind');
  expect(await removing({ clusterRoles: [model.name] })).toContain('as deleting it was not allowed: ConfigMap notes');
  expect(await existing(model, objects)).toHaveLength(3);

  // The webhook drops a removed application's account a moment later.
  await until(async () =>
    expect(JSON.stringify(await kube.get(mutatingWebhooks, { name: 'hookline' }))).not.toContain(model.name),
  );

  // Nor does an application act as somebody else's ServiceAccount of its name.
  const mighty = binding(model.name, 'cluster-admin', model.name, 'web');
  discardLater(mighty);
  await write(model, undefined, 'create', object('v1', 'ServiceAccount', 'web'), mighty);
  await model.apply(model.application('web', {}, { scale: 0, clusterRoles: [model.name] }));
  await model.reaches(applications, 'web', { reason: 'Conflict' });
  expect(await write(model, 'web', 'create', configMap('fresh'))).toBe('');
  await printed('remove', 'web', '-n', model.name);
  expect(await existing(model, objects)).toHaveLength(3);
});

test('with its operator gone no write fails, and a removal goes on afterwards, by force if need be', async () => {
  // A second installation, with a webhook configuration of its own.
  await using shard = await Shard.create();
  const { name } = shard;
  const configuration = object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', name);
  const rule = { apiGroups: ['*'], resources: [mutatingWebhooks.plural], resourceNames: [name], verbs: ['*'] };
  const installed = [configuration, clusterRole(name, [rule]), binding(name, name, 'hookline-system', 'hookline')];
  discardLater(...installed);
  const model = await shard.newModel({ allowTrust: 'Namespace' });
  await write(model, undefined, 'create', ...installed);
  shard.settings.webhook = name;
  const operator = shard.start();
  await deploy(model, { trust: 'Namespace' });
  await write(model, 'web', 'create', service('made'), service('held', { finalizers: ['example.org/hold'] }));

  // As Argo CD would, with the chart's manifest.
  const live = () => model.get(mutatingWebhooks, name);
  const filled = await live();
  await succeed('kubectl', ['apply', '--server-side', '--force-conflicts', '-f-'], JSON.stringify(configuration));
  expect((await live()).webhooks).toEqual(filled.webhooks);
  expect(JSON.stringify(await kube.get(mutatingWebhooks, { name: 'hookline' }))).not.toContain(model.name);

  await model.remove(applications, 'web');
  await model.reaches(applications, 'web', { message: /charm created \(Service held\).*finalizer example.org\/hold/ });
  expect((await model.get(applications, 'web')).status?.operation?.step).toBe('creations');
  await operator.stop();
  expect(await write(model, 'web', 'create', configMap('unseen'))).toBe('');

  // If the webhook failed closed, it would show whose writes it is called for.
  const webhooks = filled.webhooks?.map((one) => ({ ...one, failurePolicy: 'Fail' }));
  await model.patch(mutatingWebhooks, name, { webhooks });
  const trial = ['create', 'configmap', 'trial', '-n', model.name, '--dry-run=server'];
  const asCharm = () => kubectl(...trial, `--as=system:serviceaccount:${model.name}:web`);
  await until(() => expect(asCharm()).rejects.toThrow('failed calling webhook'));
  await kubectl(...trial, '--as=system:serviceaccount:hookline-system:hookline');
  await kubectl(...trial);

  shard.start();
  await until(asCharm);
  const forced = await hookline('remove', 'web', '--force', '--timeout=1s', '-n', model.name);
  expect(forced.stderr).toContain('left behind, as force stopped waiting for it: Service held');
  await model.patch(services, 'held', { metadata: { finalizers: null } });
  expect(await model.list(services)).toEqual([]);
  expect(await model.find(configMaps, 'unseen')).toBeDefined();
  await until(async () => expect((await live()).webhooks).toMatchObject([{ name: 'inspections.hookline.dev' }]));
});
