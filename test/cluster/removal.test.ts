import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import * as resources from '../../src/kube/resources.ts';
import { kube, until } from '../support/cluster.ts';
import { type Deletion, expectHooksDespite } from '../support/deletion-order.ts';
import { sql, test, web } from '../support/model.ts';

const { applications, configMaps, pods, relations, roleBindings, roles, serviceAccounts, services, statefulSets } =
  resources;

// test/long/deletion-order.test.ts tries all 24.
test.concurrent.for<Deletion>([
  { order: ['Model', 'Relation', 'Applications'], propagation: 'Foreground', operator: 'running' },
  { order: ['Relation', 'Applications', 'Model'], propagation: 'Background', operator: 'running' },
  { order: ['Applications', 'Model', 'Relation'], propagation: 'Foreground', operator: 'stopped' },
])('the hooks run when $order are deleted in the $propagation with the operator $operator', expectHooksDespite);

test.concurrent('the other side reads the name and data of an application that is already gone, through broken', async ({
  model,
}) => {
  model.on('web', 'db-relation-created', 'relation-set --app last=words; relation-set mine=too');
  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  model.on('sql', 'db-relation-broken', 'note app "$JUJU_REMOTE_APP $(relation-get --app last web)"');
  const departed = model.hold('sql', 'db-relation-departed');
  await model.remove(applications, 'web', { propagation: 'Foreground' });
  await model.gone(applications, 'web');
  departed.release('note unit "$(relation-get mine)"');

  expect((await model.ran('sql/0', 'db-relation-broken')).notes.app).toBe('web words');
  expect((await departed.reached).notes.unit).toBe('too');
  await model.reaches(relations, 'web-db', { reason: 'ApplicationNotFound' });
  await until(async () => expect((await model.state()).filter((name) => name.includes('.web.'))).toEqual([]));
});

const idlePod = { nodeSelector: { nowhere: 'true' }, containers: [{ name: 'main', image: 'localhost/busybox:1' }] };
const theirs = { 'app.kubernetes.io/name': 'web' };
const strangers: { resource: resources.Resource<KubeObject>; name: string; body?: object }[] = [
  { resource: services, name: 'web', body: { spec: { ports: [{ port: 80 }] } } },
  { resource: services, name: 'web-endpoints', body: { spec: { ports: [{ port: 80 }] } } },
  { resource: serviceAccounts, name: 'web' },
  { resource: configMaps, name: 'web-hookline', body: { data: { theirs: 'yes' } } },
  { resource: roles, name: 'web' },
  { resource: roleBindings, name: 'web', body: { roleRef: { kind: 'ClusterRole', name: 'view' } } },
  { resource: pods, name: 'web-0', body: { spec: idlePod } },
  {
    resource: statefulSets,
    name: 'web',
    body: {
      spec: {
        replicas: 0,
        selector: { matchLabels: theirs },
        template: { metadata: { labels: theirs }, spec: idlePod },
      },
    },
  },
];

test.concurrent.for(strangers)(
  "somebody else's $resource.kind named $name is reported, and neither changed nor removed",
  async ({ resource, name, body }, { model }) => {
    const essence = ({
      metadata: { uid, labels, annotations, ownerReferences, deletionTimestamp },
      ...rest
    }: KubeObject) => ({
      ...rest,
      status: undefined,
      metadata: { uid, labels, annotations, ownerReferences, deletionTimestamp },
    });
    // A pod needs its namespace's ServiceAccount, which comes a moment later.
    const made = await until(() =>
      kube.create(resource, { metadata: { ...model.ref(resource, name), labels: theirs }, ...body }),
    );
    await model.apply(model.application('web', web));
    const message = `${resource.kind} ${name} already exists`;
    await model.reaches(applications, 'web', { kind: 'stalled', reason: 'Conflict', message });
    expect(Object.keys(await model.podUids())).toEqual(resource === pods ? [name] : []);

    await model.remove(applications, 'web');
    await model.gone(applications, 'web');
    expect(essence(await model.get(resource, name))).toEqual(essence(made));
  },
);

test.concurrent('a conflict clears by itself when the name is free', async ({ model }) => {
  await kube.create(serviceAccounts, { metadata: model.ref(serviceAccounts, 'web') });
  await model.apply(model.application('web', web, { scale: 0 }));
  await model.reaches(applications, 'web', { reason: 'Conflict' });
  await model.remove(serviceAccounts, 'web');
  await model.ready();
});
