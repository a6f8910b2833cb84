import { afterAll, beforeAll, describe, expect } from 'vitest';
import type { KubeObject } from '../../../src/api/kubernetes.ts';
import { annotations, labels } from '../../../src/api/names.ts';
import {
  actions,
  applications,
  configMaps,
  models,
  pods,
  type Resource,
  relations,
  roleBindings,
  roles,
  serviceAccounts,
  services,
  statefulSets,
  units,
} from '../../../src/kube/resources.ts';
import { kubectl, until } from '../../support/cluster.ts';
import { sql, TestModel, test, web } from '../../support/model.ts';
import { inTurn, remakeAsOlderVersion, replacedSince } from './fixtures.ts';

async function deleteAndAwaitReturn<T extends KubeObject>(model: TestModel, resource: Resource<T>, name: string) {
  const { uid } = (await model.get(resource, name)).metadata;
  await model.remove(resource, name, { propagation: 'Orphan' });
  await until(async () => expect((await model.get(resource, name)).metadata.uid).not.toBe(uid));
}

describe.concurrent('one running application', () => {
  const charm = { ...web, actions: { backup: {} } };
  let model: TestModel;
  beforeAll(async () => {
    model = await TestModel.create({ allowTrust: 'Cluster' });
    await model.apply(model.application('web', charm), model.application('sql', sql, { scale: 0 }));
    await model.ready();
  });
  afterAll(() => model.destroy());

  test('deleted and hand-edited children are repaired, and what others add stays', inTurn, async () => {
    const before = await model.podUids();
    model.forget();

    await deleteAndAwaitReturn(model, services, 'web-endpoints');
    await deleteAndAwaitReturn(model, roles, 'web');
    await deleteAndAwaitReturn(model, roleBindings, 'web');
    await deleteAndAwaitReturn(model, units, 'web-0');
    await deleteAndAwaitReturn(model, configMaps, 'web-hookline');
    await deleteAndAwaitReturn(model, statefulSets, 'web');

    const [role, binding] = [await model.get(roles, 'web'), await model.get(roleBindings, 'web')];
    const stranger = { kind: 'ServiceAccount', name: 'default', namespace: model.name };
    await model.patch(roles, 'web', { rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }] });
    await model.patch(roleBindings, 'web', { subjects: [...(binding.subjects ?? []), stranger] });
    await model.patch(services, 'web-endpoints', {
      metadata: { labels: { [labels.modelUuid]: null, team: 'blue' } },
      spec: { publishNotReadyAddresses: false, selector: { [labels.name]: 'other' } },
    });
    await model.patch(statefulSets, 'web', { spec: { revisionHistoryLimit: 5, minReadySeconds: 1 } });
    await until(async () => {
      expect((await model.get(roles, 'web')).rules).toEqual(role.rules);
      expect((await model.get(roleBindings, 'web')).subjects).toEqual(binding.subjects);
      expect(await model.get(services, 'web-endpoints')).toMatchObject({
        metadata: { labels: { [labels.modelUuid]: expect.any(String), team: 'blue' } },
        spec: { publishNotReadyAddresses: true, selector: { [labels.name]: 'web' } },
      });
      expect((await model.get(statefulSets, 'web')).spec).toMatchObject({
        revisionHistoryLimit: 0,
        minReadySeconds: 1,
      });
    });
    await model.ready();
    expect(await model.podUids()).toEqual(before);
    expect(model.hooks('web/0')).toEqual([]);

    // Charms are told of their Service's address.
    await deleteAndAwaitReturn(model, services, 'web');
    await model.ran('web/0', 'config-changed');

    // The pod's tokens died with the account, so the pod has to go too.
    await deleteAndAwaitReturn(model, serviceAccounts, 'web');
    await model.ran('web/0', 'upgrade-charm');
    await model.ready();
    expect(await replacedSince(model, before)).toEqual(['web-0']);
    expect(model.hooks('web/0')).not.toContain('install');
  });

  test('config, scale, relations and trust restart no pod that stays', inTurn, async () => {
    const before = await model.podUids();
    const { updateRevision } = (await model.get(statefulSets, 'web')).status ?? {};

    const changes = [
      () => model.change('web', { config: { title: 'Another' } }),
      () => model.change('web', { scale: 2 }),
      () => model.apply(model.relation('web-db', ['web', 'sql'])),
      () => model.change('web', { trust: 'Namespace' }),
      () => model.change('web', { trust: 'Cluster', scale: 1 }),
      () => model.change('web', { trust: 'None', offers: { db: { models: ['edge'] } }, removal: { force: false } }),
    ];
    for (const change of changes) {
      await change();
      await model.ready();
    }
    expect(await model.podUids()).toEqual(before);
    expect((await model.get(statefulSets, 'web')).status?.updateRevision).toBe(updateRevision);
    expect((await model.get(pods, 'web-0')).status?.containerStatuses).toMatchObject([{ restartCount: 0 }]);
  });

  test('a pause holds hooks and repairs, by field or annotation, on an Application or its Model', inTurn, async () => {
    const annotate = (object: string, change: string) => kubectl('annotate', object, change, '-n', model.name);
    const ways = [
      (on: boolean) => model.change('web', { paused: on }),
      (on: boolean) => annotate('capp/web', on ? `${annotations.paused}=true` : `${annotations.paused}-`),
      (on: boolean) => model.patch(models, model.name, { spec: { paused: on } }),
      (on: boolean) => annotate(`model/${model.name}`, on ? `${annotations.paused}=true` : `${annotations.paused}-`),
    ];
    for (const [index, pause] of ways.entries()) {
      model.forget();
      await pause(true);
      await model.reaches(applications, 'web', { kind: 'waiting', reason: 'Paused' });
      await model.remove(roles, 'web');
      // A sync: it applies the whole manifest again, with a change.
      await model.apply(model.application('web', charm, { config: { port: index } }));
      await model.apply(model.action(`backup-${index}`, { unit: 'web/0', name: 'backup' }));

      await model.reaches(applications, 'web', { kind: 'waiting', reason: 'Paused' });
      await model.reaches(relations, 'web-db', { kind: 'waiting', reason: 'Paused' });
      await model.reaches(actions, `backup-${index}`, { kind: 'waiting', reason: 'Paused' });
      await model.reaches(models, model.name, { kind: 'waiting', reason: 'Paused' });
      expect((await model.get(applications, 'web')).status?.paused).toBe(true);
      expect(await model.find(roles, 'web')).toBeUndefined();
      expect(model.hooks('web/0')).toEqual([]);

      await pause(false);
      await model.reaches(actions, `backup-${index}`, { kind: 'ready' });
      await model.ready();
      expect(model.hooks('web/0').sort()).toEqual(['backup', 'config-changed']);
      await model.get(roles, 'web');
    }
  });

  test('a paused application hears nothing of its relations, while the other side goes on', inTurn, async () => {
    await model.change('sql', { scale: 1 });
    await model.ready();
    await model.change('web', { paused: true });
    await model.reaches(applications, 'web', { reason: 'Paused' });
    model.forget();
    await model.exec('sql/0', 'relation-set -r "$(relation-ids db)" host=new');
    expect((await model.reaches(units, 'web-0', { kind: 'waiting', reason: 'Paused' })).message).toBe(
      'paused, with hooks to run',
    );
    await model.reaches(units, 'sql-0', { kind: 'ready' });
    expect(model.hooks('web/0')).toEqual([]);
    await model.change('web', { paused: null });
    await model.ready();
    expect(model.hooks('web/0')).toEqual(['db-relation-changed sql/0']);
  });
});

test.concurrent.for<[string, (marks: Record<string, string>) => Record<string, string>]>([
  ['more', (marks) => ({ ...marks, 'example.org/version': '0.0.1' })],
  ['other', (marks) => ({ [labels.application]: marks[labels.application] })],
])(
  "another version's StatefulSet, with %s selector labels, is taken over as it runs",
  async ([, selectorFrom], { model }) => {
    await model.apply(model.application('web', web, { scale: 0 }));
    await model.ready();
    const marks = (await model.get(statefulSets, 'web')).spec?.template.metadata?.labels ?? {};
    const matchLabels = selectorFrom(marks);
    await remakeAsOlderVersion(model, 'web', (spec) => ({
      ...spec,
      replicas: 1,
      selector: { matchLabels },
      serviceName: 'older',
      template: { ...spec.template, metadata: { ...spec.template.metadata, labels: { ...marks, ...matchLabels } } },
    }));
    await until(() => model.get(pods, 'web-0'));
    const before = await model.podUids();
    const { uid } = (await model.get(statefulSets, 'web')).metadata;

    await model.change('web', { paused: null, scale: 1, config: { title: 'Taken over' } });
    await model.ready();
    expect(await model.podUids()).toEqual(before);
    expect((await model.get(statefulSets, 'web')).metadata.ownerReferences).toHaveLength(2);

    await model.apply(model.application('web', { ...web, revision: 2 }, { scale: 1 }));
    expect((await model.ran('web/0', 'upgrade-charm')).env.REVISION).toBe('2');
    await model.ready();
    expect(await model.get(statefulSets, 'web')).toMatchObject({
      metadata: { uid },
      spec: { selector: { matchLabels }, serviceName: 'older' },
    });
  },
);
