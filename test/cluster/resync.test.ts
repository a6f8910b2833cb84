import { expect, test } from 'vitest';
import { operatorWrites, until } from '../support/cluster.ts';
import { sql, web } from '../support/model.ts';
import { Shard } from '../support/operator.ts';

const queues = ['models', 'relationPlans', 'applications', 'relations', 'units', 'actions', 'sweeps'];

test('every controller resyncs, and a settled model still writes nothing', async () => {
  await using shard = await Shard.create({ resyncSeconds: 0.5, logLevel: 'debug' });
  const operator = shard.start();
  const model = await shard.newModel();
  model.on('sql', 'backup', 'action-set file=dump.sql');
  await model.apply(
    model.application('web', web),
    model.application('sql', { ...sql, actions: { backup: {} } }),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  expect((await model.runAction('sql/0', 'backup')).phase).toBe('Succeeded');

  const resyncs = async (count: number) => {
    const from = operator.log.length;
    await until(() => {
      const rounds = operator.log.slice(from).filter(({ msg, keys }) => msg === 'resynced' && keys !== 0);
      for (const name of queues)
        expect(rounds.filter(({ queue }) => queue === name).length, name).toBeGreaterThanOrEqual(count);
    });
  };
  // Status is written a little after the hooks, and these rounds outlast that.
  await resyncs(10);
  const before = operatorWrites(model.name);
  expect(before.length).toBeGreaterThan(20);
  await resyncs(4);
  expect(operatorWrites(model.name).slice(before.length)).toEqual([]);
});
