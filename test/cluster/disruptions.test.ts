// What keeps an application going when its pods are taken away. test/long/nodes.test.ts does it on several nodes.
import { expect } from 'vitest';
import { applications, disruptionBudgets, pods, units } from '../../src/kube/resources.ts';
import { run, until } from '../support/cluster.ts';
import { test, withStore } from '../support/model.ts';

test.concurrent('a budget is kept from two units up, unless it is turned off or another selects the pods', async ({
  model,
}) => {
  const expectBudgets = (...names: string[]) =>
    until(async () => {
      expect((await model.list(disruptionBudgets)).map(({ metadata }) => metadata.name)).toEqual(names);
      expect((await model.get(applications, 'db')).status?.disruptionBudgets ?? []).toEqual(names);
    });
  await model.apply(model.application('db', {}, { scale: 2, pod: { nodeSelector: { nowhere: 'true' } } }));
  await expectBudgets('db-hookline');
  const expectInForce = () =>
    until(async () =>
      expect(await model.get(disruptionBudgets, 'db-hookline')).toMatchObject({
        spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
        status: { expectedPods: 2, desiredHealthy: 1 },
      }),
    );
  await expectInForce();
  await model.patch(disruptionBudgets, 'db-hookline', { spec: { maxUnavailable: null, minAvailable: 0 } });
  await expectInForce();
  const before = await model.podUids();

  const spec = { minAvailable: 1, selector: { matchLabels: { 'app.kubernetes.io/name': 'db' } } };
  await model.apply({ kind: 'PodDisruptionBudget', metadata: model.ref(disruptionBudgets, 'db-pdb'), spec });
  await expectBudgets('db-pdb');
  await model.remove(disruptionBudgets, 'db-pdb');
  await expectBudgets('db-hookline');

  await model.change('db', { disruptionBudget: { enabled: false } });
  await expectBudgets();
  await model.change('db', { disruptionBudget: null });
  await expectBudgets('db-hookline');
  expect(await model.podUids()).toEqual(before);
  await model.change('db', { scale: 1 });
  await expectBudgets();
});

test.concurrent("a force-deleted pod's hook is ended, and a leaver can be abandoned without force", async ({
  model,
}) => {
  const resolve = () => run('hookline', ['resolve', 'db/0', '--abandon', '-n', model.name]);
  // The kubelet would let the hook run for all of this grace period.
  await model.apply(model.application('db', withStore(), { pod: { terminationGracePeriodSeconds: 3600 } }));
  const hook = model.hold('db/0', 'start');
  await hook.reached;
  hook.release('flock /data/lock sh -c "status-set maintenance locked; sleep infinity"');
  await until(async () => expect((await model.unit('db/0'))?.workload?.message).toBe('locked'));
  model.on('db/0', 'start', 'flock /data/lock status-set active');
  await model.remove(pods, 'db-0', { gracePeriodSeconds: 0 });
  await model.ready();

  expect(await resolve()).toMatchObject({ code: 1, stderr: expect.stringContaining('db/0 is not leaving') });
  const teardown = model.hold('db/0', 'data-storage-detaching');
  await model.change('db', { scale: 0 });
  await teardown.reached;
  await until(async () => expect((await model.get(units, 'db-0')).status?.dying).toBe(true));
  expect(await resolve()).toMatchObject({ code: 0, stdout: 'db/0 runs no more hooks\n' });
  await model.gone(pods, 'db-0');
  expect(model.hooks('db/0')).not.toContain('remove');
  expect(await model.events('Abandoned')).toEqual(['skipped the last hooks of db/0, as asked']);
});
