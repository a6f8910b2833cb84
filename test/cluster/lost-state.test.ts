// The tests share two related units. The first leaves them as it found them, and the second removes one.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { labels } from '../../src/api/names.ts';
import { applications, models, relations, services, units, volumes } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { loseState } from '../support/lost-state.ts';
import { sql, TestModel, web, withStore } from '../support/model.ts';
import { discard, inventory, volumesOf } from '../support/storage.ts';

const missing = { kind: 'stalled', reason: 'LedgerMissing' };

const model = await TestModel.create();
afterAll(() => model.destroy());

// `sql` has granted its password to `web`, which has said who it is and opened a port.
beforeAll(async () => {
  model.on('web', 'db-relation-created', 'relation-set user=blog; open-port 80');
  model.on(
    'sql',
    'db-relation-created',
    'id=$(secret-add --label root password=s3cret); secret-grant "$id" -r "$JUJU_RELATION_ID"; relation-set id="$id"',
  );
  await model.apply(
    model.application('web', withStore(web)),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  model.forget();
});

const readPassword = 'secret-get "$(relation-get -r "$(relation-ids db)" id sql/0)" password';
const listClients = 'relation-ids db; relation-list -r "$(relation-ids db)"';

test('a ledger that is deleted or damaged breaks no relation, and all is as before when it is back', async () => {
  const clients = await model.exec('sql/0', listClients);
  const [pods, { status }] = [await model.podUids(), await model.get(models, model.name)];

  for (const [names, damage] of [
    [/^application\.\w+\.web\./, false],
    [/^application\.\w+\.web\./, true],
    [/^unit\.\w+\.web\./, false],
    [/^(application|unit)\.\w+\.web\./, false],
    [/^model\./, false],
  ] as const) {
    const putBack = await loseState(model, names, { damage });
    await model.reaches(applications, 'web', missing);
    await model.reaches(units, 'web-0', missing);
    await model.reaches(relations, 'web-db', { reason: 'LedgerMissing' });
    const refused = await model.tryExec('web/0', 'true');
    expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('ledger')]);
    if (!names.test('model.')) expect(await model.exec('sql/0', listClients)).toBe(clients);
    expect((await model.get(services, 'web')).spec?.ports?.map(({ port }) => port)).toEqual([80]);

    await putBack();
    await model.ready();
    expect(await model.exec('web/0', readPassword)).toBe('s3cret');
    expect(await model.exec('sql/0', `${listClients}; relation-get -r "$(relation-ids db)" user web/0`)).toBe(
      `${clients}\nblog`,
    );
  }
  expect([...model.hooks('web/0'), ...model.hooks('sql/0')]).toEqual([]);
  expect(await model.podUids()).toEqual(pods);
  expect((await model.get(models, model.name)).status?.uuid).toBe(status?.uuid);
}, 400_000);

test('lost values are named, and a forced removal with no ledger keeps the volumes and leaves nothing else', async () => {
  const names = await volumesOf(model, 'web');
  const putBack = await loseState(model, /^value\.\w+\.sql\./);
  await model.reaches(applications, 'sql', { kind: 'stalled', reason: 'ValueMissing', message: 'hookline restore' });
  await model.reaches(units, 'sql-0', { kind: 'stalled', reason: 'ValueMissing' });
  await putBack();
  await model.ready();
  expect(await model.exec('web/0', readPassword)).toBe('s3cret');

  await loseState(model, /^application\.\w+\.web\./);
  await model.reaches(applications, 'web', { ...missing, message: 'removal.force' });
  await model.change('web', { removal: { storage: 'Destroy', force: true, timeout: '0s' } });
  await model.remove(applications, 'web');
  await model.gone(applications, 'web');
  await model.ran('sql/0', 'db-relation-broken');
  {
    await using _ = discard(names);
    expect((await model.get(volumes, names[0])).metadata.labels?.[labels.releasedFrom]).toBe(model.name);
  }
  await until(async () => expect((await inventory(model)).filter((one) => /\bweb\b(?!-db)/.test(one))).toEqual([]));
}, 400_000);
