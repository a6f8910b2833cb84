import { expect, test } from 'vitest';
import type { KubeObject, RoleBinding } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import { labelPatch, webhooksFor } from '../../src/workload/creations/labelling.ts';
import {
  type CreationInputs,
  describeLeft,
  existsSince,
  formerTrust,
  isCreatedBy,
  isServedBy,
  ownersAbove,
  planCreations,
  reachesOf,
} from '../../src/workload/creations/plan.ts';
import { labelsOf } from '../../src/workload/objects/names.ts';

const app = { model: 'blog', modelUuid: 'uuid', name: 'web', instance: '0' };
const marks = { [labels.createdBy]: 'web', [labels.createdIn]: 'blog' };
const rbac = 'rbac.authorization.k8s.io/v1';

const deployedAt = '2026-06-01T12:00:00Z';

const made = (apiVersion: string, kind: string, namespace?: string, metadata: object = {}): KubeObject => ({
  apiVersion,
  kind,
  metadata: { name: 'thing', uid: kind, namespace, labels: marks, creationTimestamp: deployedAt, ...metadata },
});

const plan = (created: KubeObject[], inputs: Partial<CreationInputs> = {}) =>
  planCreations({
    ...{ app, created, storage: undefined, namespaceTerminating: false, hasNamesake: false },
    ...{ bystanders: [], since: Date.parse(deployedAt) },
    ...{ children: new Set(), bindings: [], models: ['blog', 'shop'], ...inputs },
  });

function fate(object: KubeObject, inputs?: Partial<CreationInputs>): string {
  const { doomed, left } = plan([object], inputs);
  return doomed.length > 0 ? 'deleted' : (left[0]?.why ?? 'passed over');
}

test.for([
  ['v1', 'Service', 'blog', 'deleted', 'deleted'],
  [rbac, 'RoleBinding', 'blog', 'deleted', 'deleted'],
  [rbac, 'ClusterRole', undefined, 'deleted', 'deleted'],
  ['v1', 'Secret', 'blog', 'data', 'deleted'],
  ['v1', 'PersistentVolumeClaim', 'blog', 'data', 'deleted'],
  ['serving.knative.dev/v1', 'Service', 'blog', 'data', 'deleted'],
  ['hookline.dev/v1alpha1', 'Application', 'blog', 'declared', 'declared'],
  ['v1', 'Service', 'shop', 'elsewhere', 'elsewhere'],
  ['v1', 'Namespace', undefined, 'clusterWide', 'clusterWide'],
  ['v1', 'PersistentVolume', undefined, 'clusterWide', 'clusterWide'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, 'clusterWide', 'clusterWide'],
] as const)('%s %s in %s: %s, and under Destroy %s', ([apiVersion, kind, namespace, kept, destroyed]) => {
  const fates = ([undefined, 'Release', 'Destroy'] as const).map((storage) =>
    fate(made(apiVersion, kind, namespace), { storage }),
  );
  expect(fates).toEqual([kept, kept, destroyed]);
});

test("no label hands over Hookline's own objects, and what goes anyway is not named", () => {
  const neighbours = made('v1', 'Service', 'blog', { labels: { ...labelsOf({ ...app, name: 'sql' }), ...marks } });
  const hung = made('v1', 'Secret', 'blog', { ownerReferences: [{ kind: 'StatefulSet', name: 'web', uid: 'gone' }] });
  expect([
    fate(neighbours),
    fate(made(rbac, 'RoleBinding', 'blog'), { children: new Set(['RoleBinding']) }),
    fate(hung),
    fate(made('v1', 'Secret', 'blog'), { namespaceTerminating: true }),
  ]).toEqual(Array(4).fill('passed over'));
});

/** An object in the model, whose UID is its kind. */
function under(owner: KubeObject | undefined, type: string, metadata: object = {}, controller = true): KubeObject {
  const [kind = '', apiVersion = 'v1'] = type.split(' ');
  const ownerReferences = owner && [{ apiVersion: owner.apiVersion, kind: owner.kind, uid: owner.kind, controller }];
  return made(apiVersion, kind, 'blog', { ownerReferences, ...metadata });
}

function summary(created: KubeObject[], inputs?: Partial<CreationInputs>) {
  const { doomed, rescued, left } = plan(created, inputs);
  return {
    doomed: doomed.map(({ kind }) => kind),
    rescued: rescued.map(({ object }) => object.kind),
    left: left.map(({ object, why }) => `${object.kind} ${why}`),
  };
}

const unlabelled = { labels: {} };
const older = { creationTimestamp: '2026-06-01T11:59:59Z' };
const service = under(undefined, 'Service');
const deployment = under(undefined, 'Deployment apps/v1');
const table = under(undefined, 'Table example.org/v1');

test('data that is to stay loses only the owners that go', () => {
  const secret = under(undefined, 'Secret', { ownerReferences: [{ uid: 'Service' }, { uid: 'other' }] });
  expect(plan([service, secret])).toEqual({
    doomed: [service],
    rescued: [{ object: secret, owners: [{ uid: 'other' }] }],
    left: [{ object: secret, why: 'data' }],
  });
  expect(plan([service, secret], { storage: 'Destroy' })).toEqual({ doomed: [service, secret], rescued: [], left: [] });
});

test.for([undefined, 'Release', 'Destroy'] as const)(
  'under %s, data with no label outlives a Deployment, and its pods do not',
  (storage) => {
    const replicaSet = under(deployment, 'ReplicaSet apps/v1', unlabelled);
    const pod = under(replicaSet, 'Pod', unlabelled);
    const secret = under(replicaSet, 'Secret', unlabelled);
    const bystanders = [
      ...[replicaSet, pod, secret, under(pod, 'Scratch example.org/v1', unlabelled)],
      under(deployment, 'PersistentVolumeClaim', unlabelled),
      under(deployment, 'ConfigMap', unlabelled, false),
    ];
    expect(summary([deployment], { bystanders, storage })).toEqual({
      doomed: ['Deployment'],
      rescued: ['Secret', 'PersistentVolumeClaim', 'ConfigMap'],
      left: [],
    });
    expect([...ownersAbove(secret, [deployment, ...bystanders])]).toEqual(['ReplicaSet', 'Deployment']);
  },
);

test('a destroyed custom resource takes what it controls, but not what it only owns', () => {
  const bystanders = [under(table, 'StatefulSet apps/v1', unlabelled), under(table, 'Secret', unlabelled, false)];
  expect(summary([table], { bystanders, storage: 'Destroy' })).toEqual({
    doomed: ['Table'],
    rescued: ['Secret'],
    left: [],
  });
});

test('Destroy spares the data of an earlier application of that name, and all data if its own age is unknown', () => {
  const created = [under(undefined, 'Service', older), under(service, 'Secret', older), under(undefined, 'ConfigMap')];
  expect(summary(created, { storage: 'Destroy' })).toEqual({
    doomed: ['Service', 'ConfigMap'],
    rescued: ['Secret'],
    left: ['Secret older'],
  });
  const application = made('hookline.dev/v1alpha1', 'Application', 'blog');
  const [inherited, restored] = [0, Date.parse(deployedAt) + 1000];
  const destroy = (object: KubeObject, since: number) => fate(object, { storage: 'Destroy', since });
  expect(destroy(table, existsSince(application, inherited))).toBe('deleted');
  expect(destroy(under(undefined, 'Secret', older), existsSince(application, inherited))).toBe('older');
  expect(destroy(table, existsSince(application, restored))).toBe('older');
  expect(destroy(table, existsSince(undefined, inherited))).toBe('older');
});

test('what a controller would make again is not deleted', () => {
  const copies = [under(undefined, 'Endpoints'), under(service, 'EndpointSlice discovery.k8s.io/v1')];
  const nothing = { doomed: [], rescued: [], left: [] };
  const children = new Set(['Service']);
  const bystanders = [under(undefined, 'Service', unlabelled)];
  expect(summary([service, ...copies], { children })).toEqual(nothing);
  expect(summary(copies, { children, bystanders })).toEqual(nothing);
  expect(summary(copies, { bystanders })).toEqual({
    ...nothing,
    left: ['Endpoints controlled', 'EndpointSlice controlled'],
  });
  expect(summary([service, ...copies])).toEqual({ ...nothing, doomed: ['Service'] });
  expect(summary(copies)).toEqual({ ...nothing, doomed: ['Endpoints'] });
  expect(summary([table, under(table, 'Deployment apps/v1'), under(deployment, 'ReplicaSet apps/v1')])).toEqual({
    ...nothing,
    left: ['Table data', 'Deployment controlled', 'ReplicaSet controlled'],
  });
});

test("data outlives a creation that counts as the application's child", () => {
  expect(summary([service, under(service, 'Secret')], { children: new Set(['Service']) })).toEqual({
    doomed: [],
    rescued: ['Secret'],
    left: ['Secret data'],
  });
});

test('what another model uses stays, whoever created it', () => {
  const role = made(rbac, 'ClusterRole');
  const binding = (namespace: string, metadata?: object): RoleBinding => ({
    ...made(rbac, 'ClusterRoleBinding', undefined, metadata),
    roleRef: { apiGroup: '', kind: 'ClusterRole', name: 'thing' },
    subjects: [{ kind: 'ServiceAccount', name: 'web', namespace }],
  });
  const [own, takenOver, theirs] = [binding('blog'), binding('shop'), binding('shop', { uid: 'other', labels: {} })];
  expect(fate(role, { bindings: [own], hasNamesake: true })).toBe('deleted');
  expect(fate(role, { bindings: [own, theirs] })).toBe('shared');
  expect([role, takenOver].map((object) => fate(object, { bindings: [takenOver] }))).toEqual(['shared', 'shared']);
  expect(fate(role, { hasNamesake: true })).toBe('shared');
  expect(fate(made(rbac, 'ClusterRole', undefined, { name: 'blog-web' }), { hasNamesake: true })).toBe('deleted');
});

test.for([
  [undefined, marks, true],
  [undefined, { ...marks, [labels.createdIn]: 'shop' }, false],
  [undefined, { [labels.createdBy]: 'web' }, false],
  ['blog', { [labels.createdBy]: 'web' }, true],
  ['blog', { ...marks, [labels.createdIn]: 'shop' }, false],
] as const)('an object in %s with %j is its creation: %s', ([namespace, labels, is]) => {
  expect(isCreatedBy(app, made('v1', 'Any', namespace, { labels }))).toBe(is);
});

test.for([
  [['blog/web'], false, true],
  [['blog/web', 'blog/made'], true, true],
  [['https://made.blog.svc:8443/x'], false, true],
  [['blog/deleted'], false, true],
  [['blog/deleted'], true, false],
  [['blog/web', 'blog/theirs'], false, false],
  [['shop/web'], false, false],
  [['https://example.org'], false, false],
  [[], false, false],
] as const)('a webhook that calls %j, with a trusted neighbour: %s, is its own: %s', ([targets, hasNeighbour, is]) => {
  const services = Object.entries({ web: labelsOf(app), made: marks, theirs: {} }).map(([name, labels]) =>
    made('v1', 'Service', 'blog', { name, labels }),
  );
  const webhooks = targets.map((target) => {
    const [namespace, name] = target.split('/');
    const clientConfig = target.includes(':') ? { url: target } : { service: { namespace, name } };
    return { name: '', sideEffects: '', admissionReviewVersions: [], clientConfig };
  });
  expect(isServedBy(app, { metadata: { name: 'hook' }, webhooks }, services, hasNeighbour)).toBe(is);
});

test('the operator uses its own rights only as far as the charm was once trusted', () => {
  const reaches = (
    trust: 'None' | 'Namespace' | 'Cluster',
    was?: 'Namespace' | 'Cluster',
    clusterRoles: string[] = [],
  ) =>
    reachesOf({ trust, clusterRoles, formerTrust: formerTrust(was && { trust: was, clusterRoles }, trust) }).map(
      ({ as, scope }) => `${as} ${scope}`,
    );
  expect(reaches('None')).toEqual([]);
  expect(reaches('None', undefined, ['reader'])).toEqual(['charm cluster']);
  expect(reaches('Cluster', 'Namespace')).toEqual(['charm cluster']);
  expect(reaches('None', 'Namespace')).toEqual(['operator namespace']);
  expect(reaches('Namespace', 'Cluster')).toEqual(['operator cluster', 'charm namespace']);
  expect(formerTrust({ trust: 'Namespace', formerTrust: 'Cluster', clusterRoles: [] }, 'None')).toBe('Cluster');
});

test('any number of leftovers is told in a few lines that each fit an Event', () => {
  const name = (index: number) => String(index).padEnd(253, 'x');
  const left = Array.from({ length: 500 }, (_, index) => made('v1', 'Secret', 'blog', { name: name(index) }));
  const lines = describeLeft(app, plan(left).left);
  expect(lines).toHaveLength(5);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThan(1024);
  expect(lines.at(-1)).toContain(`${500 - (lines.join().match(/Secret/g)?.length ?? 0)} more with the label`);
});

test('a creation gets its true labels, and an update keeps those that it had', () => {
  const userInfo = { username: 'system:serviceaccount:blog:web' };
  const object = { metadata: { labels: { team: 'a', [labels.createdBy]: 'forged' } } };
  expect(labelPatch({ userInfo, object, oldObject: null })).toMatchObject([{ value: { team: 'a', ...marks } }]);
  const theirs = { ...marks, [labels.createdIn]: 'shop' };
  expect(labelPatch({ userInfo, object: {}, oldObject: { metadata: { labels: theirs } } })).toMatchObject([
    { value: theirs },
  ]);
  expect(labelPatch({ userInfo: { username: 'admin' }, object })).toEqual([]);
});

test('there is no webhook without a trusted charm, and no expression too long with thousands', () => {
  const endpoint = { url: 'https://hookline.hookline-system.svc:443/path', caBundle: 'CA' };
  expect(webhooksFor([], endpoint)).toEqual([]);
  const accounts = Array.from({ length: 1200 }, (_, index) => String(index).padEnd(22 + 63 + 1 + 52, 'x'));
  const webhooks = webhooksFor(accounts, endpoint);
  expect(new Set(webhooks.map(({ name }) => name)).size).toBe(6);
  for (const { matchConditions, clientConfig } of webhooks) {
    expect(matchConditions?.[0].expression.length).toBeLessThan(100_000);
    expect(clientConfig.service).toEqual({ name: 'hookline', namespace: 'hookline-system', port: 443, path: '/path' });
  }
});
