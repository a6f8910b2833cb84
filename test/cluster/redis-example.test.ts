import { expect } from 'vitest';
import { applications, namespaces, pods } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';
import { clientExample, redisExample } from '../support/redis-example.ts';

const replicas = ['redis/0', 'redis/1', 'redis/2'];

/** Waits until one unit is the primary, and the others and the client follow it. */
function primaryOf(model: TestModel, isExpected = (_unit: string) => true): Promise<string> {
  return until(async () => {
    const says = async (unit: string) => (await model.unit(unit))?.workload?.message;
    const roles = await Promise.all(replicas.map(says));
    const primary = replicas[roles.indexOf('primary')] ?? 'none';
    expect(roles.toSorted()).toEqual(['primary', `replica of ${primary}`, `replica of ${primary}`]);
    expect(primary).toSatisfy(isExpected);
    expect(await says('client/0')).toContain(primary.replace('/', '-'));
    return primary;
  });
}

const password = (model: TestModel) => model.exec('redis/0', 'secret-get --label client --peek --format json');

async function redisCli(model: TestModel, unit: string, secret: string, ...command: string[]) {
  const login = ['--no-auth-warning', '-a', JSON.parse(secret).password];
  return (await model.inPod(unit, ['redis-cli', ...login, ...command], 'redis')).stdout.trim();
}

test('a key written before a failover and a password rotation is read after them', async ({ model }) => {
  const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await model.patch(namespaces, model.name, { metadata: { labels: restricted } });
  await model.apply(
    await redisExample(model, { scale: 3 }),
    await clientExample(model),
    model.relation('client-redis', ['client', 'redis']),
  );
  await model.ready();
  const first = await primaryOf(model);
  expect((await model.get(applications, 'redis')).status?.version).toMatch(/^7\./);
  const put = await model.runAction('client/0', 'put', { params: { key: 'greeting', value: 'héllo', replicas: 2 } });
  expect(put.phase, put.message).toBe('Succeeded');

  await model.remove(pods, first.replace('/', '-'));
  await primaryOf(model, (unit) => unit !== first);
  await model.ready();

  const old = await password(model);
  expect((await model.runAction('redis/leader', 'rotate-password')).phase).toBe('Succeeded');
  await model.ready();
  const current = await password(model);
  expect(current).not.toBe(old);

  const get = await model.runAction('client/0', 'get', { params: { key: 'greeting' } });
  expect(get.results, get.message).toMatchObject({ value: 'héllo' });
  for (const unit of replicas) {
    await until(async () => expect(await redisCli(model, unit, current, 'GET', 'greeting')).toBe('héllo'));
    expect(await redisCli(model, unit, old, 'GET', 'greeting')).toContain('NOAUTH');
  }
}, 400_000);
