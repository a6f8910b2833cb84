import { expect } from 'vitest';
import { applications, relations } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { sql, test, web } from '../support/model.ts';

test.concurrent('an offer relates two models, with secrets, until it is withdrawn', async ({ newModel }) => {
  const [data, shop] = [await newModel(), await newModel()];
  const offerTo = (...models: string[]) => data.change('sql', { offers: { db: { models } } });
  data.on(
    'sql',
    'db-relation-created',
    `uri=$(secret-add --label $JUJU_RELATION_ID password=one); secret-grant $uri; relation-set --app secret=$uri
     note model "$(relation-model-get --format json)"`,
  );
  shop.on('web', 'db-relation-joined', 'relation-set wants=orders');
  // The other side has the same name in its own model, and more relations.
  await data.apply(data.application('sql', sql), data.application('web', web, { scale: 0 }));
  await shop.apply(shop.application('web', web), shop.relation('web-db', ['web:db', `${data.name}/sql:db`]));
  await shop.reaches(relations, 'web-db', { kind: 'waiting', reason: 'NotOffered', message: 'spec.offers' });
  await data.ready();

  await offerTo(shop.name);
  await shop.ready();
  await data.ready();
  const near = (await shop.ran('web/0', 'db-relation-joined')).env;
  const far = (await data.ran('sql/0', 'db-relation-joined')).env;
  expect([near.JUJU_RELATION_ID, far.JUJU_RELATION_ID]).toEqual(['db:1', 'db:2']);
  expect(far.JUJU_REMOTE_UNIT).toMatch(/^remote-[0-9a-f]{32}\/0$/);
  const { notes } = await data.ran('sql/0', 'db-relation-created');
  expect(JSON.parse(notes.model)).toEqual({ uuid: near.JUJU_MODEL_UUID });
  expect(await data.exec('sql/0', `relation-get -r db:2 wants ${far.JUJU_REMOTE_UNIT}`)).toBe('orders');

  const uri = await shop.exec('web/0', `relation-get -r db:1 --app secret ${near.JUJU_REMOTE_APP}`);
  const password = () => shop.exec('web/0', `secret-get ${uri} password --refresh`);
  expect(await password()).toBe('one');
  await data.exec('sql/0', `secret-set ${uri} password=two`);
  expect((await shop.ran('web/0', 'secret-changed')).env.JUJU_SECRET_ID).toBe(uri);
  expect(await password()).toBe('two');
  expect((await data.ran('sql/0', 'secret-remove')).env.JUJU_SECRET_REVISION).toBe('1');

  // A consumer that drags out its hooks holds up nobody, and learns nothing new.
  const mend = shop.on('web', 'db-relation-broken', 'exit 1');
  await data.ready();
  data.forget();
  shop.forget();
  await offerTo();
  await data.ran('sql/0', 'db-relation-broken');
  await data.ready();
  expect(data.hooks('sql/0')).toEqual([`db-relation-departed ${far.JUJU_REMOTE_UNIT}`, 'db-relation-broken']);
  await shop.reaches(applications, 'web', { reason: 'HookFailed' });
  await until(async () => expect(await data.exec('sql/0', `secret-info-get ${uri}`)).not.toContain('access'));
  await data.exec('sql/0', `secret-set ${uri} password=three`);
  expect(await password()).toBe('two');

  mend();
  await shop.reaches(relations, 'web-db', { kind: 'waiting', reason: 'NotOffered' });
  expect([...new Set(shop.hooks('web/0'))]).toEqual([
    `db-relation-departed ${near.JUJU_REMOTE_UNIT}`,
    'db-relation-broken',
  ]);
  await expect(password()).rejects.toThrow(/permission denied|not found/);

  // Offered again it is a new relation, which ends when the consumer goes.
  await offerTo(shop.name);
  await shop.ready();
  expect((await shop.get(relations, 'web-db')).status?.id).toBe(2);
  data.forget();
  await shop.remove(applications, 'web');
  await data.ran('sql/0', 'db-relation-broken');
  await shop.gone(applications, 'web');
  await data.ready();
});

test.concurrent('a model learns nothing of what it is not offered, and an endpoint’s limit counts every model', async ({
  newModel,
}) => {
  const [data, first, second] = [await newModel(), await newModel(), await newModel()];
  const provides = { db: { interface: 'sql', limit: 1 }, admin: 'sql' };
  const offers = { db: { models: [first.name, second.name] } };
  await data.apply(data.application('sql', { metadata: { provides } }, { scale: 0, offers }));
  for (const model of [first, second]) await model.apply(model.application('web', web, { scale: 0 }));

  // `admin` would fit too, and make this ambiguous, if it could be seen.
  await first.apply(first.relation('db', ['web', `${data.name}/sql`]));
  await first.ready();
  for (const [name, far] of Object.entries({ hidden: 'sql:admin', unknown: 'sql:nothing', absent: 'nobody' })) {
    await second.apply(second.relation(name, ['web', `${data.name}/${far}`]));
    await second.reaches(relations, name, { kind: 'waiting', reason: 'NotOffered' });
  }
  await second.apply(second.relation('db', ['web', `${data.name}/sql`]));
  await second.reaches(relations, 'db', { reason: 'RelationLimit' });
  await first.remove(relations, 'db');
  await second.reaches(relations, 'db', { kind: 'ready' });

  await data.change('sql', { offers: { bd: { models: [] } } });
  await data.reaches(applications, 'sql', { kind: 'stalled', message: /spec.offers names "bd".*db/ });
});
