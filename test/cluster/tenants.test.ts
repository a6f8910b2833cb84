// A model's name can pass to a new tenant, who gets nothing that was meant for the old one.

import { expect } from 'vitest';
import { annotations, labels } from '../../src/api/names.ts';
import { applications, models, relations, secrets, statefulSets, volumes } from '../../src/kube/resources.ts';
import { readLedger } from '../../src/lifecycle/ledger/format.ts';
import { kube, until } from '../support/cluster.ts';
import { actAsDatabase, dataOf } from '../support/database.ts';
import { sql, test, web, withStore } from '../support/model.ts';
import { Shard } from '../support/operator.ts';
import { discard, volumesOf } from '../support/storage.ts';

test.concurrent("a new tenant has the old one's volumes only with the new Model's consent, and older consent is not for its own", async ({
  model,
  newModel,
}) => {
  const neighbour = await newModel({ allowVolumesFrom: [model.name] });
  actAsDatabase(model, 'db');
  await model.apply(model.application('db', withStore(sql)));
  await Promise.all([model.ready(), neighbour.ready()]);
  const [names, data] = [await volumesOf(model, 'db'), await dataOf(model, 'db/0')];
  await using _ = discard(names);
  await model.passToNewTenant();

  await model.apply(model.application('db', withStore(sql), { scale: 0 }));
  await model.ready();
  expect((await model.get(applications, 'db')).status?.volumes?.total).toBe(0);
  const spec = { storage: { data: { volumes: names } }, removal: { storage: 'Release' } };
  await model.apply(model.application('heir', withStore(), spec));
  await model.reaches(applications, 'heir', { kind: 'stalled', reason: 'ImportNotAllowed', message: 'earlier model' });
  expect(await model.podUids()).toEqual({});
  await model.patch(models, model.name, { spec: { allowVolumesFrom: [model.name] } });
  await model.ready();
  expect(await dataOf(model, 'heir/0')).toEqual(data);

  await model.remove(applications, 'heir');
  await model.gone(applications, 'heir');
  const exactly = `${model.name}@${(await model.get(models, model.name)).status?.uuid}`;
  await neighbour.apply(neighbour.application('heir', withStore(), spec));
  await neighbour.reaches(applications, 'heir', { reason: 'ImportNotAllowed', message: exactly });
  await neighbour.patch(models, neighbour.name, { spec: { allowVolumesFrom: [exactly] } });
  await neighbour.ready();
  expect(await dataOf(neighbour, 'heir/0')).toEqual(data);
}, 600_000);

test.concurrent('neither an offer nor a Relation passes to a new tenant of the other model', async ({ newModel }) => {
  const [home, away] = [await newModel(), await newModel()];
  const offer = (to: string) =>
    home.apply(home.application('sql', sql, { scale: 0, offers: { db: { models: [to] } } }));
  const relation = away.relation('db', ['web', `${home.name}/sql`]);
  const consume = () => away.apply(away.application('web', web, { scale: 0 }), relation);
  await offer(away.name);
  await consume();
  await away.ready();

  await away.passToNewTenant();
  await consume();
  const { message } = await away.reaches(relations, 'db', { reason: 'NotOffered', message: 'earlier model' });
  const exactly = `${away.name}@${(await away.get(models, away.name)).status?.uuid}`;
  expect(message).toContain(exactly);
  await offer(exactly);
  await away.ready();

  await home.passToNewTenant();
  await offer(away.name);
  await away.reaches(relations, 'db', { kind: 'stalled', reason: 'ModelReplaced' });
  await away.remove(relations, 'db');
  await away.gone(relations, 'db');
  await away.apply(relation);
  await away.ready();
}, 600_000);

test.concurrent('a Model that is deleted without its finalizer leaves nothing to a new tenant unasked', async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const model = await shard.newModel();
  const uuid = async () => (await model.get(models, model.name)).status?.uuid;
  const letGo = { metadata: { finalizers: null } };
  const deploy = () => model.apply(model.application('db', sql, { scale: 0 }));
  await deploy();
  await model.ready();
  const first = await uuid();

  // With no operator, nothing is removed, and every finalizer has to be taken off.
  await operator.stop();
  await model.patch(applications, 'db', letGo);
  await model.patch(models, model.name, letGo);
  await model.passToNewTenant();
  await deploy();
  const successor = shard.start();
  await model.reaches(models, model.name, { kind: 'stalled', reason: 'EarlierModel', message: `continues=${first}` });
  await model.reaches(applications, 'db', { reason: 'ModelNotReady' });
  expect([await uuid(), await model.list(statefulSets)]).toEqual([undefined, []]);
  await model.patch(models, model.name, { metadata: { annotations: { [annotations.continues]: first } } });
  await model.ready();
  expect(await uuid()).toBe(first);

  // With its applications removed, nothing is left to ask about.
  await model.remove(applications, 'db');
  await model.gone(applications, 'db');
  await successor.stop();
  await model.patch(models, model.name, letGo);
  await model.passToNewTenant();
  shard.start();
  await model.ready();
  expect(await uuid()).toEqual(expect.not.stringContaining(first));
  expect(await uuid()).toBeDefined();
});

test.concurrent('a released volume whose PersistentVolume is deleted and made again still brings its password', async ({
  model,
}) => {
  actAsDatabase(model, 'db');
  const db = model.application('db', withStore(sql), { removal: { storage: 'Release' } });
  await model.apply(db);
  await model.ready();
  const [[name], data] = [await volumesOf(model, 'db'), await dataOf(model, 'db/0')];
  await using _ = discard([name]);
  await model.remove(applications, 'db');
  await model.gone(applications, 'db');

  const { metadata, spec } = await model.get(volumes, name);
  await model.remove(volumes, name);
  await until(async () => {
    const stored = await kube.list(secrets, {
      namespace: 'hookline-state',
      labelSelector: `${labels.model}=${model.name},${labels.state}=ledger`,
    });
    expect(stored.map(readLedger)).toContainEqual(expect.objectContaining({ volumesMissingSince: expect.any(Number) }));
  });
  await kube.create(volumes, { metadata: { name, labels: metadata.labels, annotations: metadata.annotations }, spec });
  await model.apply(db);
  await model.ready();
  expect(await dataOf(model, 'db/0')).toEqual(data);
});
