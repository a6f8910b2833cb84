// Every way in which a removal can get stuck: status names the cause, and force ends it.
import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { applications, claims, models, pods, type Resource, relations, volumes } from '../../src/kube/resources.ts';
import { kube, succeed, until } from '../support/cluster.ts';
import { sql, type TestModel, test, web, withStore } from '../support/model.ts';
import { inventory, volumesOf } from '../support/storage.ts';

const nodes: Resource<KubeObject & { spec: object }> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  namespaced: false,
};
const destroy = { removal: { storage: 'Destroy' } };
const force = { removal: { force: true, timeout: '2s' } };

const expectAbandoned = (model: TestModel, what: string) =>
  until(async () => expect((await model.events('Abandoned')).join('\n')).toContain(what));

async function expectStuckUntilForced(model: TestModel, cause: string | RegExp) {
  await model.remove(applications, 'web');
  await model.reaches(applications, 'web', { kind: 'waiting', message: cause });
  await model.change('web', force);
  await model.gone(applications, 'web');
  expect(await model.podUids()).toEqual({});
}

/** Leaves the installed unit with a pod that waits for a node. */
async function strand(model: TestModel) {
  await model.apply(model.application('web', web));
  await model.ready();
  await model.change('web', { pod: { nodeSelector: { nowhere: 'true' } } });
  await model.reaches(applications, 'web', { reason: 'Unschedulable' });
}

test.concurrent('a hook that always fails stops the removal of a Relation, or of a Model, until force is set', async ({
  model,
}) => {
  model.on('web', 'db-relation-broken', 'exit 1');
  const relation = model.relation('web-db', ['web', 'sql']);
  await model.apply(model.application('web', web), model.application('sql', sql, { scale: 0 }), relation);
  await model.ready();
  const failure = { reason: 'HookFailed', message: /web\/0: hook failed: "db-relation-broken".*spec.removal.force/ };

  await model.remove(relations, 'web-db');
  await model.reaches(relations, 'web-db', failure);
  await model.patch(relations, 'web-db', { spec: { removal: { force: true } } });
  await model.gone(relations, 'web-db');
  await model.apply(relation);
  await model.ready();

  await model.remove(models, model.name);
  await model.reaches(applications, 'web', failure);
  await model.reaches(models, model.name, { message: failure.message });
  expect(model.hooks('web/0')).not.toContain('stop');
  // A timeout beyond the test's own: force does not wait for a hook that has failed.
  await model.patch(models, model.name, { spec: { removal: { force: true, timeout: '1h' } } });
  await model.gone(models, model.name);
  expect(model.hooks('web/0').slice(-2)).toEqual(['stop', 'remove']);
  expect(await model.events('HookSkipped')).toContain('passed over the failed hook db-relation-broken');
  expect(await inventory(model)).toEqual([]);
});

test.concurrent('force ends a hook that hangs, in a scale-down as in a removal', async ({ model }) => {
  model.on('web', 'stop', 'sleep infinity');
  await model.apply(model.application('web', web, { scale: 2 }));
  await model.ready();
  await model.change('web', { scale: 1, ...force });
  await expectAbandoned(model, 'web/1');
  await model.gone(pods, 'web-1');

  await model.change('web', { removal: null });
  await expectStuckUntilForced(model, 'web/0 is running stop');
  await expectAbandoned(model, 'web/0');
});

test.concurrent('force ends the wait for a pod that cannot be scheduled', async ({ model }) => {
  await strand(model);
  await expectStuckUntilForced(model, /web\/0: .*schedul.*spec.removal.force/);
});

test.concurrent('force ends the wait for a pod on a dead node', async ({ model, onTestFinished }) => {
  // A node with no kubelet. Nothing is scheduled there, so the pod is bound by hand.
  const node = { name: `x-dead-${model.name}` };
  await kube.create(nodes, { metadata: node, spec: { unschedulable: true } });
  onTestFinished(() => kube.remove(nodes, node));
  await strand(model);
  const binding = {
    apiVersion: 'v1',
    kind: 'Binding',
    metadata: model.ref(pods, 'web-0'),
    target: { kind: 'Node', ...node },
  };
  await succeed('kubectl', ['create', '-f', '-'], JSON.stringify(binding));
  await expectStuckUntilForced(model, /web\/0: .*spec.removal.force/);
});

test.concurrent('force ends the wait for a unit whose volume has vanished', async ({ model }) => {
  await model.apply(model.application('web', withStore(web), destroy));
  await model.ready();
  const [name] = await volumesOf(model, 'web');
  await model.remove(volumes, name);
  await model.patch(volumes, name, { metadata: { finalizers: null } });
  await model.gone(volumes, name);
  await model.remove(pods, 'web-0');
  // While the old pod is there, it can still run the last hooks.
  await model.reaches(applications, 'web', { message: /claim web-data-/i });
  await expectStuckUntilForced(model, /web\/0: .*claim web-data-.*spec.removal.force/i);
  await until(async () => expect(await model.list(claims)).toEqual([]));
});

test.concurrent.for([volumes, claims] as Resource<KubeObject>[])(
  "force leaves behind a $kind that a stranger's finalizer holds, and says so",
  async (resource, { model }) => {
    await model.apply(model.application('web', withStore(web), destroy));
    await model.ready();
    const [[volume], [claim]] = [await volumesOf(model, 'web'), await model.list(claims)];
    const name = resource === volumes ? volume : claim.metadata.name;
    const setFinalizers = (finalizers: string[]) => model.patch(resource, name, { metadata: { finalizers } });
    await setFinalizers(['example.org/backup']);
    try {
      await expectStuckUntilForced(
        model,
        `${name} is held by the finalizer example.org/backup; set spec.removal.force`,
      );
      await expectAbandoned(model, name);
    } finally {
      await setFinalizers([]);
    }
    await model.gone(volumes, volume);
  },
);

test.concurrent('a timeout of 0s runs no hook', async ({ newModel }) => {
  const model = await newModel({ removal: { storage: 'Destroy', force: true, timeout: '0s' } });
  await model.apply(
    model.application('web', withStore(web)),
    model.application('sql', sql, { scale: 0 }),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  model.forget();
  await model.remove(models, model.name);
  await model.gone(models, model.name);
  expect(await model.podUids()).toEqual({});
  await until(async () => expect(await inventory(model)).toEqual([]));
  expect(model.calls).toEqual([]);
});
