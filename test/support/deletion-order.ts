// Deleting a Model, its Applications and their Relation in one order or another.
import { expect } from 'vitest';
import { applications, models, relations } from '../../src/kube/resources.ts';
import { kube, until } from './cluster.ts';
import { checkHookOrder } from './hook-order.ts';
import { sql, TestModel, web } from './model.ts';
import { Shard } from './operator.ts';
import { inventory } from './storage.ts';

const kinds = ['Model', 'Applications', 'Relation'] as const;

export interface Deletion {
  order: (typeof kinds)[number][];
  propagation: 'Foreground' | 'Background';
  operator: 'running' | 'stopped';
}

const orders = kinds.flatMap((first) => {
  const rest = kinds.filter((kind) => kind !== first);
  return [rest, rest.toReversed()].map((others) => [first, ...others]);
});

export const everyDeletion: Deletion[] = orders.flatMap((order) =>
  (['Foreground', 'Background'] as const).flatMap((propagation) =>
    (['running', 'stopped'] as const).map((operator) => ({ order, propagation, operator })),
  ),
);

async function deleteInOrder(model: TestModel, { order, propagation }: Deletion): Promise<void> {
  for (const kind of order) {
    if (kind === 'Model') await model.remove(models, model.name, { propagation });
    else if (kind === 'Relation') await model.remove(relations, 'web-db', { propagation });
    else for (const name of ['web', 'sql']) await model.remove(applications, name, { propagation });
  }
}

/** Kubernetes takes its own finalizer off once it has dealt with the children. */
async function expectCollectorDone(model: TestModel): Promise<void> {
  const finalizers = (await kube.list(applications, { namespace: model.name })).map(
    ({ metadata }) => metadata.finalizers,
  );
  expect(finalizers.flat()).not.toContain('foregroundDeletion');
}

export async function expectHooksDespite(deletion: Deletion): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const shard = deletion.operator === 'stopped' ? stack.use(await Shard.create()) : undefined;
  const operator = shard?.start();
  const model = shard ? await shard.newModel() : stack.adopt(await TestModel.create(), (made) => made.destroy());
  model.on(
    '*',
    'db-relation-created',
    'relation-set --app from="$(dirname $JUJU_UNIT_NAME)"; relation-set from="$JUJU_UNIT_NAME"',
  );
  model.on('*', 'db-relation-departed', 'note from "$(relation-get from)"');
  model.on('*', 'db-relation-broken', 'note from "$(relation-get --app from "$JUJU_REMOTE_APP")"');
  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const setUp = model.calls.length;

  await operator?.stop();
  await deleteInOrder(model, deletion);
  if (shard) await until(() => expectCollectorDone(model));
  shard?.start();
  await model.gone(models, model.name);

  for (const [unit, remote] of [
    ['web/0', 'sql'],
    ['sql/0', 'web'],
  ]) {
    const calls = model.calls.slice(setUp).filter((call) => call.unit === unit);
    expect(calls.map(({ hook, env, notes }) => [hook, env.JUJU_REMOTE_APP, notes.from])).toEqual([
      ['db-relation-departed', remote, `${remote}/0`],
      ['db-relation-broken', remote, remote],
      ['stop', undefined, undefined],
      ['remove', undefined, undefined],
    ]);
  }
  checkHookOrder(model.calls, { committed: true });
  await until(async () => expect(await inventory(model, shard?.stateNamespace)).toEqual([]));
}
