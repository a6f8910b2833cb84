import { afterAll, expect } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import * as resources from '../../src/kube/resources.ts';
import { kube, until } from '../support/cluster.ts';
import { type Deletion, expectHooksDespite } from '../support/deletion-order.ts';
import { sql, TestModel, test, web } from '../support/model.ts';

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
const theirs = (application: string) => ({ 'app.kubernetes.io/name': application });
const service = { spec: { ports: [{ port: 80 }] } };

/** The cases share a model, so each has an application of its own, which needs the name that is taken. */
const taken: { application: string; resource: resources.Resource<KubeObject>; name: string; body?: object }[] = [
  { application: 'blog', resource: services, name: 'blog', body: service },
  { application: 'chat', resource: services, name: 'chat-endpoints', body: service },
  { application: 'docs', resource: serviceAccounts, name: 'docs' },
  { application: 'feed', resource: configMaps, name: 'feed-hookline', body: { data: { theirs: 'yes' } } },
  { application: 'mail', resource: roles, name: 'mail' },
  {
    application: 'news',
    resource: roleBindings,
    name: 'news',
    body: { roleRef: { kind: 'ClusterRole', name: 'view' } },
  },
  { application: 'shop', resource: pods, name: 'shop-0', body: { spec: idlePod } },
  {
    application: 'wiki',
    resource: statefulSets,
    name: 'wiki',
    body: {
      spec: {
        replicas: 0,
        selector: { matchLabels: theirs('wiki') },
        template: { metadata: { labels: theirs('wiki') }, spec: idlePod },
      },
    },
  },
];
const shared = await TestModel.create();
afterAll(() => shared.destroy());

test.concurrent.for(taken)(
  "somebody else's $resource.kind named $name is reported, and neither changed nor removed",
  async ({ application, resource, name, body }) => {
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
      kube.create(resource, { metadata: { ...shared.ref(resource, name), labels: theirs(application) }, ...body }),
    );
    await shared.apply(shared.application(application, web));
    const message = `${resource.kind} ${name} already exists`;
    await shared.reaches(applications, application, { kind: 'stalled', reason: 'Conflict', message });
    const itsPods = Object.keys(await shared.podUids()).filter((pod) => pod.startsWith(application));
    expect(itsPods).toEqual(resource === pods ? [name] : []);

    await shared.remove(applications, application);
    await shared.gone(applications, application);
    expect(essence(await shared.get(resource, name))).toEqual(essence(made));
  },
);

test.concurrent('a conflict clears by itself when the name is free', async ({ model }) => {
  await kube.create(serviceAccounts, { metadata: model.ref(serviceAccounts, 'web') });
  await model.apply(model.application('web', web, { scale: 0 }));
  await model.reaches(applications, 'web', { reason: 'Conflict' });
  await model.remove(serviceAccounts, 'web');
  await model.ready();
});
