import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { applications, relations, secrets } from '../../../src/kube/resources.ts';
import { kube, kubectl, succeed, until } from '../../support/cluster.ts';
import { sql, test } from '../../support/model.ts';
import { redisExample } from '../../support/redis-example.ts';
import { checkout } from './fixtures.ts';

test.concurrent("an external end gets the charm's answers and granted secrets, and nothing else", async ({ model }) => {
  const answer = `
    database=$(relation-get --app database "$JUJU_REMOTE_APP")
    [ -n "$database" ] || exit 0
    if ! secret-info-get --label user >/dev/null 2>&1; then
      user=$(secret-add --label user password=first)
      secret-grant -r "$JUJU_RELATION_ID" "$user"
      relation-set --app secret-user="$user" secret-root="$(secret-add root-password=private)"
    fi
    relation-set --app database="$database"
    relation-set "read only=yes"`;
  model.on('sql', 'db-relation-changed', answer);
  const external = { name: 'shop', data: { database: 'orders' }, secretName: 'shop-db' };
  await kube.create(secrets, { metadata: model.ref(secrets, 'shop-db'), stringData: { mine: 'yes' } });
  await model.apply(model.application('sql', sql), model.relation('shop-db', ['sql'], { external }));
  const holds = (expected: object) =>
    until(async () => expect(await model.secretData('shop-db')).toMatchObject(expected));

  await model.reaches(relations, 'shop-db', { kind: 'stalled', reason: 'Conflict', message: 'Secret shop-db' });
  expect(await model.secretData('shop-db')).toEqual({ mine: 'yes' });
  await model.remove(secrets, 'shop-db');
  await model.ready();
  const { address } = (await model.get(applications, 'sql')).status ?? {};
  expect(await model.secretData('shop-db')).toEqual({
    database: 'orders',
    password: 'first',
    'secret-user': expect.stringMatching(/^secret:/),
    'secret-user.password': 'first',
    'secret-root': expect.stringMatching(/^secret:/),
    'sql-0.read_only': 'yes',
    'sql-0.ingress-address': address,
    'sql-0.private-address': address,
    'sql-0.egress-subnets': `${address}/32`,
  });
  expect(model.callsOf('sql/0', 'db-relation-created')[0].env.JUJU_REMOTE_APP).toBe('shop');

  await model.exec(
    'sql/0',
    'secret-set "$(relation-get -r "$(relation-ids db)" --app secret-user sql)" password=second',
  );
  await holds({ password: 'second' });
  await model.patch(relations, 'shop-db', { spec: { external: { data: { database: 'carts' } } } });
  await holds({ database: 'carts' });
  await model.remove(secrets, 'shop-db');
  await holds({ database: 'carts', password: 'second' });
  await model.patch(secrets, 'shop-db', { stringData: { password: 'edited' } });
  await holds({ password: 'second' });

  await model.patch(relations, 'shop-db', { spec: { external: { secretName: 'renamed' } } });
  await until(async () => expect((await model.secretData('renamed')).password).toBe('second'));
  await model.gone(secrets, 'shop-db');

  await model.remove(relations, 'shop-db');
  await model.gone(secrets, 'renamed');
  expect(model.hooks('sql/0').at(-1)).toBe('db-relation-broken');
});

test.concurrent("a plain Deployment queries the example's Redis, before and after a rotation", async ({ model }) => {
  const example = readFileSync(join(checkout, 'examples/external/counter.yaml'), 'utf8');
  await model.apply(await redisExample(model));
  await succeed(
    'kubectl',
    ['apply', '-n', model.name, '-f', '-'],
    example.replace('docker.io/library/redis:7', 'localhost/redis:7'),
  );
  await model.ready();
  const counter = ['deployment/counter', '-n', model.name];
  await until(async () => expect(await kubectl('logs', ...counter)).toContain('starts: 1'));

  const { password } = await model.secretData('counter-redis');
  expect((await model.runAction('redis/leader', 'rotate-password')).phase).toBe('Succeeded');
  await until(async () => expect((await model.secretData('counter-redis')).password).not.toBe(password));
  await model.ready();
  // A variable is read when its container starts.
  await kubectl('rollout', 'restart', ...counter);
  await until(async () => expect(await kubectl('logs', '-l', 'app=counter', '-n', model.name)).toContain('starts: 2'));
});
