// Three nodes, which are drained, cut off and switched off under running charms.
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { changeNode } from '../../scripts/cluster/workers.ts';
import { Cache } from '../../src/kube/cache.ts';
import { applications, claims, pods, services, units, volumes } from '../../src/kube/resources.ts';
import { isPodReady } from '../../src/workload/readiness/pods.ts';
import { kube, kubectl, succeed, until } from '../support/cluster.ts';
import { actAsDatabase, dataOf } from '../support/database.ts';
import { sql, type TestModel, test, withStore } from '../support/model.ts';
import {
  avoiding,
  drain,
  mayEvict,
  mendNodesAfterwards,
  nodeOfActiveOperator,
  nodes,
  nodesOf,
} from '../support/nodes.ts';
import { clientExample, redisExample } from '../support/redis-example.ts';
import { readingDuring, readKey } from '../support/redis-reader.ts';
import { volumesOf } from '../support/storage.ts';

const database = withStore({ ...sql, options: { title: { type: 'string' } } });

/** Kubernetes takes 50 s to give up on a node, and as long again to delete the pods of a Node that is gone. */
const slowly = <T>(check: () => Promise<T>) => until(check, 400_000);

const says = (model: TestModel, message: string) =>
  slowly(async () => expect((await model.verdict(applications, 'db')).message).toContain(message));

const isReady = (model: TestModel, application: string) =>
  slowly(async () => expect(await model.verdict(applications, application)).toMatchObject({ kind: 'ready' }));

test('a client reads from Redis all through a drain of each node in turn', async ({ model, newModel, annotate }) => {
  mendNodesAfterwards();
  await model.apply(
    await redisExample(model, { scale: 3 }),
    await clientExample(model),
    model.relation('client-redis', ['client', 'redis']),
  );
  await isReady(model, 'redis');
  await model.ready();
  expect((await nodesOf(model, 'redis')).sort()).toEqual(nodes);
  const put = await model.runAction('client/0', 'put', { params: { key: 'greeting', value: 'hello', replicas: 2 } });
  expect(put.phase, put.message).toBe('Succeeded');

  // Its budget is spent from the start, and it must hold up no drain.
  const other = await newModel();
  other.on('broken', 'install', 'exit 1');
  await other.apply(other.application('broken', {}, { scale: 2 }));
  for (const unit of ['broken-0', 'broken-1']) await other.reaches(units, unit, { reason: 'HookFailed' });
  expect((await other.get(applications, 'broken')).status?.disruptionBudgets).toEqual(['broken-hookline']);

  const { password } = JSON.parse(await model.exec('redis/0', 'secret-get --label client --peek --format json'));
  const address = (await model.get(services, 'redis')).spec?.clusterIP ?? '';
  const before = await model.podUids();
  let [mostOnOneNode, fewestReady] = [0, 3];
  const labelSelector = 'hookline.dev/application=redis';
  const redisPods = new Cache(kube, pods, { log: pino({ level: 'warn' }), namespace: model.name, labelSelector });
  onTestFinished(() => redisPods.stop());
  await redisPods.start();
  redisPods.onChange(() => {
    fewestReady = Math.min(fewestReady, redisPods.list().filter(isPodReady).length);
  });
  const read = () => readKey(address, password, 'greeting');
  const { answers, repeated } = await readingDuring(read, async () => {
    for (const left = new Set(nodes); left.size > 0; ) {
      // The fullest first: a node with two units is where a drain would take both.
      const placed = await until(async () => {
        const found = await nodesOf(model, 'redis');
        expect(found.filter(Boolean)).toHaveLength(3);
        return found;
      });
      const load = (node: string) => placed.filter((one) => one === node).length;
      const [node] = [...left].sort((a, b) => load(b) - load(a));
      mostOnOneNode = Math.max(mostOnOneNode, load(node));
      await drain(node);
      await until(async () => expect((await nodesOf(model, 'redis')).filter(Boolean)).toHaveLength(3));
      await kubectl('uncordon', node);
      left.delete(node);
    }
    await isReady(model, 'redis');
  });

  await annotate(JSON.stringify({ answers, repeated }));
  expect(Object.keys(answers), JSON.stringify(answers)).toEqual(['hello']);
  expect({ mostOnOneNode, fewestReady }).toEqual({ mostOnOneNode: 2, fewestReady: 2 });
  const after = await model.podUids();
  expect(Object.keys(before).filter((name) => before[name] === after[name])).toEqual([]);
  await model.ready();
  expect((await model.runAction('client/0', 'get', { params: { key: 'greeting' } })).results.value).toBe('hello');
});

test('a partition takes the leader and the active operator, and the others carry on', async ({ model }) => {
  mendNodesAfterwards();
  const node = await nodeOfActiveOperator();
  await avoiding(
    nodes.filter((one) => one !== node),
    async () => {
      await model.apply(model.application('db', database));
      await model.ready();
    },
  );
  await model.change('db', { scale: 3 });
  await model.ready();
  expect((await nodesOf(model, 'db')).sort()).toEqual(nodes);
  const before = await model.podUids();
  const hook = model.hold('db/0', 'config-changed');
  await model.change('db', { config: { title: 'before' } });
  const call = await hook.reached;

  await changeNode('disconnect', node);
  await says(model, `node ${node} of pod db-0 has stopped reporting`);
  await slowly(async () => expect(await model.leader('db')).not.toBe('db/0'));
  const leader = await model.leader('db');
  await model.exec(leader, 'leader-set primary=new');
  model.on('db', 'config-changed', 'note title "$(config-get title)"');
  await model.change('db', { config: { title: 'during' } });
  const hasHeard = (unit: string) =>
    slowly(async () => expect(model.callsOf(unit, 'config-changed').at(-1)?.notes.title).toBe('during'));
  await Promise.all(['db/1', 'db/2'].map(hasHeard));
  await until(async () => expect(await mayEvict(model, 'db-1')).toBe(false));

  await changeNode('reconnect', node);
  hook.release('note leads "$(is-leader)"; leader-set primary=old || note write refused');
  await hasHeard('db/0');
  expect(call.notes).toEqual({ leads: 'False', write: 'refused' });
  await isReady(model, 'db');
  expect(await model.exec('db/0', 'leader-get primary')).toBe('new');
  expect([await model.leader('db'), await model.podUids()]).toEqual([leader, before]);
});

test('after a power loss, scaling goes on past the lost unit, which comes back with its data', async ({ model }) => {
  mendNodesAfterwards();
  actAsDatabase(model, 'db');
  const node = 'node-3';
  await avoiding([node], async () => {
    await model.apply(model.application('db', database, { scale: 2 }));
    await model.ready();
  });
  await model.change('db', { scale: 3 });
  await model.ready();
  expect((await nodesOf(model, 'db'))[2]).toBe(node);
  const data = await dataOf(model, 'db/2');

  await changeNode('power-off', node);
  await model.change('db', { scale: 2 });
  await says(model, `node ${node} of pod db-2 has stopped reporting`);
  await model.change('db', { scale: 4 });
  await model.reaches(units, 'db-3', { kind: 'ready' });
  await says(model, 'hookline resolve db/2 --abandon');

  model.forget();
  await kubectl('delete', 'node', node);
  await isReady(model, 'db');
  expect(model.hooks('db/2').filter((hook) => /^(remove|install)$/.test(hook))).toEqual(['remove', 'install']);
  expect(await dataOf(model, 'db/2')).toEqual(data);
});

/** A StorageClass with two disks on each node. Each node has its own /run. */
async function localDisks(name: string): Promise<void> {
  const disk = (node: string, number: number) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `${name}-${node}-${number}` },
    spec: {
      storageClassName: name,
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      hostPath: { path: `/run/${name}-${number}`, type: 'DirectoryOrCreate' },
      nodeAffinity: {
        required: {
          nodeSelectorTerms: [
            { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] },
          ],
        },
      },
    },
  });
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
  };
  const items = [storageClass, ...nodes.flatMap((node) => [disk(node, 0), disk(node, 1)])];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await succeed('kubectl', ['create', '-f', '-'], list);
  onTestFinished(async () => void (await succeed('kubectl', ['delete', '--wait=false', '-f', '-'], list)));
}

test('a unit whose volume is bound to one node waits for that node, or goes on without the volume', async ({
  model,
}) => {
  mendNodesAfterwards();
  actAsDatabase(model, 'db');
  await localDisks(model.name);
  await model.apply(model.application('db', database, { scale: 3, storage: { data: { class: model.name } } }));
  await model.ready();
  const placed = await nodesOf(model, 'db');
  expect(placed.toSorted()).toEqual(nodes);
  const node = 'node-2';
  const number = placed.indexOf(node);
  const [unit, neighbour] = [`db/${number}`, `db-${(number + 1) % 3}`];
  const [volume, data] = [(await volumesOf(model, 'db'))[number], await dataOf(model, unit)];
  const isTied = `its volume ${volume} is only where kubernetes.io/hostname is ${node}`;

  await drain(node);
  await says(model, isTied);
  expect(await mayEvict(model, neighbour)).toBe(false);
  await kubectl('uncordon', node);
  await isReady(model, 'db');
  expect(await dataOf(model, unit)).toEqual(data);
  await until(async () => expect(await mayEvict(model, neighbour)).toBe(true));

  await changeNode('power-off', node);
  await kubectl('delete', 'node', node);
  await says(model, isTied);
  const { message } = await model.verdict(applications, 'db');
  const [, claim] = /add it to spec.storage.data.abandon and delete claim ([\w-]+)/.exec(message) ?? [];
  model.forget();
  await model.change('db', { storage: { data: { abandon: [volume] } } });
  await model.remove(claims, claim);
  await isReady(model, 'db');
  expect(model.hooks(unit)).toContain('data-storage-attached');
  expect((await kube.get(volumes, { name: volume }))?.spec?.persistentVolumeReclaimPolicy).toBe('Retain');
  expect(await volumesOf(model, 'db')).not.toContain(volume);
});
