// Every operation, interrupted at each of its API writes in each way. `CRASH_WRITES=1-20` and `-t` run a piece.
import { afterAll, expect, test } from 'vitest';
import { labels } from '../../src/api/names.ts';
import { clusterRoleBindings, configMaps, services } from '../../src/kube/resources.ts';
import { hookline } from '../cli/hookline.ts';
import { kube } from '../support/cluster.ts';
import { cycles, faults, Lane, type Point, userSecretCycle } from '../support/crash.ts';
import { Shard } from '../support/operator.ts';

const laneCount = 4;
const [first = 1, last = Infinity] = process.env.CRASH_WRITES?.split('-').map(Number) ?? [];
const cases = [...cycles, userSecretCycle].flatMap((cycle) =>
  (Object.keys(faults) as Point['fault'][]).map((fault) => ({ ...cycle, fault })),
);

let total = 0;
afterAll(() => console.log(`Tried ${total} crash points in all.`));

test.for(cases)('$name, $fault', async ({ fault, ...cycle }) => {
  const tried: string[] = [];
  let [next, end] = [first, last];
  const opening = Array.from({ length: laneCount }, () => Lane.open(cycle));
  const undisturbed = opening[0].then((lane) => lane.undisturbed());

  const results = await Promise.allSettled(
    opening.map(async (opened) => {
      await using lane = await opened;
      const baseline = await undisturbed;
      while (next <= end) {
        const write = next++;
        const struck = await lane.disturbed(baseline, () => ({ fault, write }));
        tried.push(...struck);
        // The number of writes varies a little with timing, so the end is where a round outlasts them all.
        if (struck.length === 0) end = Math.min(end, write);
      }
    }),
  );
  total += tried.length;
  const counts = Object.entries(await undisturbed).map(
    ([name, { writes }]) => `${name} ${tried.filter((other) => other === name).length} (undisturbed: ${writes} writes)`,
  );
  console.log(`${fault}: tried ${tried.length} points: ${counts.join(', ')}`);
  const failures = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (failures.length > 0) throw new AggregateError(failures);
  expect(tried).not.toEqual([]);
});

test("a removal clears up after a trusted charm, and says what it left, whichever write is the operator's last", async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  const model = await shard.newModel({ allowTrust: 'Cluster' });
  const marks = { [labels.createdBy]: 'web', [labels.createdIn]: model.name };
  const metadata = { name: model.name, namespace: model.name, labels: marks };
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' };
  await kube.create(configMaps, { metadata });
  let operator = shard.start(proxy);
  let write = 0;
  for (let isStruck = true; isStruck; ) {
    await model.apply(model.application('web', {}, { scale: 0, trust: 'Cluster' }));
    await model.ready();
    await kube.create(services, { metadata, spec: { clusterIP: 'None' } });
    await kube.create(clusterRoleBindings, { metadata: { ...metadata, namespace: undefined }, roleRef });
    isStruck = false;
    proxy.afterWrite(++write, 'lost', async () => {
      isStruck = true;
      await operator.stop();
      operator = shard.start(proxy);
    });
    const { stderr } = await hookline('remove', 'web', '-n', model.name);
    await proxy.disarm();
    expect(stderr, `at write ${write}`).toContain(`is not Destroy: ConfigMap ${model.name}`);
    expect([await model.list(services), await model.find(clusterRoleBindings, model.name)]).toEqual([[], undefined]);
  }
  expect(write).toBeGreaterThan(10);
});
