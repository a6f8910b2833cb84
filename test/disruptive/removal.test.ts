// What needs the whole cluster: no admission policy, and no API server.
import { join } from 'node:path';
import { expect } from 'vitest';
import { applications, models } from '../../src/kube/resources.ts';
import { kubectl, operatorWrites, run, succeed, until } from '../support/cluster.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { sql, test, web, withStore } from '../support/model.ts';
import { inventory } from '../support/storage.ts';

const binding = 'validatingadmissionpolicybinding/hookline-storage-decision';

async function withoutPolicy(work: () => Promise<unknown>): Promise<void> {
  const { metadata, ...saved } = JSON.parse(await kubectl('get', binding, '-o', 'json'));
  await kubectl('delete', binding);
  try {
    await work();
  } finally {
    const { name, labels, annotations } = metadata;
    const restored = JSON.stringify({ ...saved, metadata: { name, labels, annotations } });
    await succeed('kubectl', ['apply', '--server-side', '--field-manager=helm', '-f', '-'], restored);
  }
}

test('with no admission policy the finalizer asks for a decision, and tears nothing down until it has one', async ({
  newModel,
}) => {
  const model = await newModel({ updateStatusInterval: '1s' });
  await model.apply(model.application('sql', withStore(sql), { scale: 2 }));
  await model.ready();
  await model.change('sql', { scale: 1 });
  await model.ready();
  const pods = await model.podUids();
  model.forget();

  // The API server takes a moment to forget the policy.
  await withoutPolicy(() =>
    until(() => kubectl('delete', '--wait=false', `model/${model.name}`, 'capp/sql', '-n', model.name)),
  );
  const refusal = {
    kind: 'stalled',
    reason: 'StorageDecisionRequired',
    message: /has 2 volumes.* Release .* Destroy .*kubectl patch/,
  };
  const ticks = (count: number) => {
    const before = model.callsOf('sql/0', 'update-status').length;
    return until(() => expect(model.callsOf('sql/0', 'update-status').length).toBeGreaterThanOrEqual(before + count));
  };
  for (const removal of [{ force: false }, { force: true, timeout: '0s' }]) {
    await model.patch(models, model.name, { spec: { removal } });
    await model.reaches(models, model.name, refusal);
    await model.reaches(applications, 'sql', refusal);
  }
  // Status is written a little late, and these ticks outlast that.
  await ticks(4);
  const writes = operatorWrites(model.name);
  await ticks(2);
  expect(operatorWrites(model.name)).toEqual(writes);
  expect([model.hooks('sql/0'), await model.podUids()]).toEqual([[], pods]);

  await model.patch(models, model.name, { spec: { removal: { storage: 'Destroy', force: false } } });
  await model.gone(models, model.name);
  expect(model.hooks('sql/0')).toEqual(['data-storage-detaching', 'stop', 'remove']);
  expect(await inventory(model)).toEqual([]);
});

test('the operator recovers from a restart of the API server, and charms see only what was due', async ({ model }) => {
  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const [pods, setUp] = [await model.podUids(), model.calls.length];
  const hook = model.hold('web', 'config-changed');
  await model.change('web', { config: { title: 'Before' } });
  await hook.reached;

  const restarted = succeed('node', [join(import.meta.dirname, '../../scripts/cluster/main.ts'), 'restart-api']);
  await until(async () => expect((await run('kubectl', ['get', '--raw', '/readyz'])).code).toBe(1));
  hook.release('relation-set -r "$(relation-ids db)" written=meanwhile');
  await restarted;
  await until(() => expect(model.calls.length).toBeGreaterThanOrEqual(setUp + 2));
  await model.change('web', { config: { title: 'After' } });
  await model.ready();

  expect(model.calls.slice(setUp).map(({ unit, label }) => `${unit} ${label}`)).toEqual([
    'web/0 config-changed',
    'sql/0 db-relation-changed web/0',
    'web/0 config-changed',
  ]);
  expect(await model.podUids()).toEqual(pods);
  checkHookOrder(model.calls, { committed: true });
});
