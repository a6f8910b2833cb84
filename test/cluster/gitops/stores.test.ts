import { expect } from 'vitest';
import { applications, claims, services, statefulSets } from '../../../src/kube/resources.ts';
import { kube, kubectl, succeed, until } from '../../support/cluster.ts';
import type { CharmParts } from '../../support/director.ts';
import { type TestModel, test, withStore } from '../../support/model.ts';
import { Shard } from '../../support/operator.ts';
import { patchAsCharm, replacedSince, setPartition } from './fixtures.ts';

const store = (location: string, rest: object = {}) => ({ type: 'filesystem', location, ...rest });
const storing = (storage: object): CharmParts => ({ metadata: { storage } });

const sizesOf = (list: { spec?: { resources?: { requests?: Record<string, string> } } }[] = []) =>
  list.map(({ spec }) => spec?.resources?.requests?.storage);

/** A Service of the charm's own, which is to go when the StatefulSet does. */
async function hangServiceOn(model: TestModel, name: string): Promise<void> {
  const { uid = '' } = (await model.get(statefulSets, name)).metadata;
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'StatefulSet', name, uid }];
  const metadata = { name: 'primary', namespace: model.name, ownerReferences };
  await kube.create(services, { metadata, spec: { clusterIP: 'None' } });
}

/** Like the standard one, but nothing grows its volumes. */
async function storageClass(name: string, allowVolumeExpansion: boolean): Promise<{ name: string } & AsyncDisposable> {
  const { apiVersion, kind, provisioner } = JSON.parse(await kubectl('get', 'storageclass/standard', '-o=json'));
  const object = { apiVersion, kind, metadata: { name }, provisioner, allowVolumeExpansion };
  await succeed('kubectl', ['create', '-f', '-'], JSON.stringify(object));
  return { name, [Symbol.asyncDispose]: async () => void (await kubectl('delete', `storageclass/${name}`)) };
}

const resources = { requests: { memory: '1Mi' } };
const patchResources = (model: TestModel, name: string) =>
  patchAsCharm(model, name, { template: { spec: { containers: [{ name: 'charm', resources }] } } });

async function expectCharmsWorkKept(model: TestModel, name: string): Promise<void> {
  const { metadata, spec } = await model.get(statefulSets, name);
  expect(spec?.template.spec?.containers[0].resources).toEqual(resources);
  const managers = metadata.managedFields?.filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes('f:memory'));
  expect(managers?.map(({ manager }) => manager)).toEqual(['charm']);
  expect((await model.get(services, 'primary')).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]);
}

test.concurrent('a larger size grows every claim with no restart, and an added store rolls the pods with their data', async ({
  model,
}) => {
  await model.apply(model.application('db', withStore(), { scale: 0, storage: { data: { size: '10Mi' } } }));
  await model.ready();
  await patchResources(model, 'db');
  await hangServiceOn(model, 'db');
  model.on('db', 'install', 'echo "$JUJU_UNIT_NAME" >/data/mine');
  await model.change('db', { scale: 3 });
  await model.ready();
  await model.change('db', { scale: 2 });
  await model.ready();
  const before = await model.podUids();

  model.forget();
  await model.change('db', { storage: { data: { size: '20Mi' } } });
  await model.ready();
  expect(sizesOf(await model.list(claims))).toEqual(['20Mi', '20Mi', '20Mi']);
  expect(sizesOf((await model.get(statefulSets, 'db')).spec?.volumeClaimTemplates)).toEqual(['20Mi']);
  expect(await model.podUids()).toEqual(before);
  expect([...model.hooks('db/0'), ...model.hooks('db/1')]).toEqual([]);
  await expectCharmsWorkKept(model, 'db');

  // The controller could not stop half way, so at a partition nothing begins.
  await setPartition(model, 'db', 1);
  const files = model.files('db', storing({ data: store('/data'), logs: store('/logs') }));
  await model.change('db', { charm: { files } });
  await model.reaches(applications, 'db', { reason: 'RolloutPaused', message: /paused at 1: .*other stores/ });
  expect(await model.podUids()).toEqual(before);

  const first = model.hold('db', 'upgrade-charm');
  await setPartition(model, 'db', 0);
  await first.reached;
  expect(await replacedSince(model, before)).toEqual(['db-0']);
  first.release();
  await model.ready();
  expect(await replacedSince(model, before)).toEqual(['db-0', 'db-1']);
  for (const unit of ['db/0', 'db/1']) {
    expect(await model.exec(unit, 'cat /data/mine; mountpoint -q /logs')).toBe(unit);
    expect(model.hooks(unit).filter((hook) => /upgrade|storage|install/.test(hook))).toEqual([
      'upgrade-charm',
      'logs-storage-attached',
    ]);
  }
  await expectCharmsWorkKept(model, 'db');
});

test.concurrent('a reworded store or a lower minimum is no change of storage, and a removed store goes', async ({
  model,
}) => {
  const deploy = async (storage: object) => {
    await model.apply(model.application('db', storing(storage), { scale: 0 }));
    await model.ready();
    return model.get(statefulSets, 'db');
  };
  const logs = store('/logs');
  const before = await deploy({ data: store('/data', { 'minimum-size': '20M', description: 'Tables' }), logs });
  const after = await deploy({ data: store('/data', { 'minimum-size': '10M', description: 'The tables' }), logs });
  expect(after.metadata.uid).toBe(before.metadata.uid);
  expect(after.spec?.volumeClaimTemplates).toEqual(before.spec?.volumeClaimTemplates);

  const without = await deploy({ data: store('/data', { 'minimum-size': '10M' }) });
  expect(sizesOf(without.spec?.volumeClaimTemplates)).toEqual(['20Mi']);
  expect(JSON.stringify(without.spec?.template)).not.toContain('/logs');
});

test.concurrent("a refused resize gives the API server's words, and harms nothing", async ({ model }) => {
  await using fixed = await storageClass(`${model.name}-fixed`, false);
  const resize = (size: string) => model.change('db', { storage: { data: { size } } });
  await model.apply(model.application('db', withStore(), { storage: { data: { size: '10Mi', class: fixed.name } } }));
  await model.ready();
  const [before, set] = [await model.podUids(), await model.get(statefulSets, 'db')];

  await resize('20Mi');
  const refused = { kind: 'stalled', reason: 'Refused' };
  await model.reaches(applications, 'db', { ...refused, message: /cannot change claim db-data-.*must support resize/ });
  await resize('5Mi');
  await model.reaches(applications, 'db', {
    ...refused,
    message: /cannot change claim db-data-.*can not be less than/,
  });

  // A new store cannot come meanwhile, and no pod may be made to mount it.
  const { files } = (await model.get(applications, 'db')).spec.charm;
  const larger = model.files('db', storing({ data: store('/data'), logs: store('/logs') }));
  await model.change('db', { charm: { files: larger } });
  await model.reaches(applications, 'db', { ...refused, message: 'can not be less than' });
  expect((await model.get(statefulSets, 'db')).spec).toEqual(set.spec);

  await model.change('db', { charm: { files }, storage: { data: { size: '10Mi' } } });
  await model.ready();
  expect(await model.podUids()).toEqual(before);
  expect((await model.get(statefulSets, 'db')).metadata.uid).toBe(set.metadata.uid);
});

test.concurrent('an application is not Ready until its disk has grown', async ({ model }) => {
  await using slow = await storageClass(`${model.name}-slow`, true);
  await model.apply(model.application('db', withStore(), { storage: { data: { size: '10Mi', class: slow.name } } }));
  await model.ready();
  const [{ metadata }] = await model.list(claims);
  const report = (status: object) =>
    kubectl(
      'patch',
      `pvc/${metadata.name}`,
      '-n',
      model.name,
      '--subresource=status',
      '-p',
      JSON.stringify({ status }),
    );

  await model.change('db', { storage: { data: { size: '20Mi' } } });
  await model.reaches(applications, 'db', { kind: 'waiting', reason: 'Resizing', message: 'from 10Mi to 20Mi' });
  await report({ conditions: [{ type: 'FileSystemResizePending', status: 'True' }] });
  await model.reaches(applications, 'db', { reason: 'Resizing', message: 'file system' });
  await report({ conditions: null, capacity: { storage: '20Mi' } });
  await model.ready();
});

test.concurrent('making the StatefulSet again resumes after a kill at each of its steps', async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  let operator = shard.start({ kubeconfig: proxy.kubeconfig });
  const model = await shard.newModel();
  await model.apply(model.application('db', withStore(), { scale: 0, storage: { data: { size: '10Mi' } } }));
  await model.ready();
  await patchResources(model, 'db');
  await hangServiceOn(model, 'db');
  await model.change('db', { scale: 1 });
  await model.ready();
  const before = await model.podUids();
  model.forget();

  // One resize, and each operator dies one step further into it, with the step done and its reply not heard.
  const steps = [
    { verb: 'delete', resource: 'statefulsets' },
    { verb: 'create', resource: 'statefulsets' },
    { verb: 'patch', resource: 'services', name: 'primary' },
  ] as const;
  const releases = steps.map((step) => proxy.holdReply(step));
  await model.change('db', { storage: { data: { size: '20Mi' } } });
  for (const step of steps) {
    await until(() => expect(proxy.count(step)).toBeGreaterThan(0));
    await until(() =>
      expect(
        proxy.requests.findLast((one) => one.verb === step.verb && one.resource === step.resource)?.code,
      ).toBeLessThan(300),
    );
    await operator.stop();
    if (step.verb === 'delete') await model.gone(statefulSets, 'db');
    operator = shard.start({ kubeconfig: proxy.kubeconfig });
  }
  for (const release of releases) release();

  await model.ready();
  expect(sizesOf((await model.get(statefulSets, 'db')).spec?.volumeClaimTemplates)).toEqual(['20Mi']);
  expect((await model.get(applications, 'db')).status?.operation).toBeUndefined();
  expect(await model.podUids()).toEqual(before);
  expect(model.hooks('db/0')).toEqual([]);
  await expectCharmsWorkKept(model, 'db');
});

test.concurrent('status shows that the StatefulSet is being made again, for as long as that takes', async ({
  model,
}) => {
  await model.apply(model.application('db', withStore(), { scale: 0 }));
  await model.ready();
  const operation = async () => (await model.get(applications, 'db')).status?.operation?.kind;
  await model.patch(statefulSets, 'db', { metadata: { finalizers: ['example.org/hold'] } });
  await model.change('db', { storage: { data: { size: '2Gi' } } });
  await until(async () => expect(await operation()).toBe('RecreateStatefulSet'));
  await until(async () => expect((await model.get(statefulSets, 'db')).metadata.deletionTimestamp).toBeDefined());
  await model.patch(statefulSets, 'db', { metadata: { finalizers: null } });
  await model.ready();
  expect(await operation()).toBeUndefined();
});
