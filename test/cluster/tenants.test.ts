// A model's name can pass to a new tenant, who gets nothing that was meant for the old one.
import { expect } from 'vitest';
import { applications, models, relations } from '../../src/kube/resources.ts';
import { actAsDatabase, dataOf } from '../support/database.ts';
import { sql, test, web, withStore } from '../support/model.ts';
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
