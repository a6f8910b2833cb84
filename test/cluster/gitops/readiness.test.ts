import { afterAll, beforeAll, describe, expect } from 'vitest';
import { verdictOf } from '../../../src/api/verdict.ts';
import { applications, models, pods, statefulSets } from '../../../src/kube/resources.ts';
import { surroundingsOf } from '../../../src/kube/surroundings.ts';
import { statefulSetReadiness } from '../../../src/workload/readiness/pods.ts';
import { kube, kubectl, run, until } from '../../support/cluster.ts';
import { TestModel, test, web } from '../../support/model.ts';
import { inTurn, plainStatefulSet, setPartition } from './fixtures.ts';

const says = (model: TestModel, name: string, reason: string, message: string | RegExp = '') =>
  until(async () => {
    const set = await model.get(statefulSets, name);
    const verdict = statefulSetReadiness(set, await surroundingsOf(kube, set));
    expect(verdict.reason, verdict.message).toBe(reason);
    expect(verdict.message).toMatch(message);
    return set;
  });

const newRevision = (model: TestModel, name: string, revision: string) =>
  model.patch(statefulSets, name, { spec: { template: { metadata: { annotations: { revision } } } } });

test.concurrent('a StatefulSet is followed through minReadySeconds, partitions, OnDelete and scaling', async ({
  model,
}) => {
  const change = (spec: object) => model.patch(statefulSets, 'ring', { spec });
  await model.apply(plainStatefulSet(model, 'ring', { spec: { replicas: 2, minReadySeconds: 3600 } }));
  await says(model, 'ring', 'PodsNotAvailable', '0 of 2 pods have been ready for 3600 s');
  await change({ minReadySeconds: 0 });
  await says(model, 'ring', 'Ready', '2 of 2 pods are ready');

  await setPartition(model, 'ring', 5);
  await newRevision(model, 'ring', 'second');
  const held = await says(model, 'ring', 'RolloutPaused', 'paused at 5 by its partition: 0 of 2 pods are updated');
  expect(held.status).not.toHaveProperty('updatedReplicas');
  await setPartition(model, 'ring', 1);
  await says(model, 'ring', 'RolloutPaused', 'paused at 1 by its partition: 1 of 2 pods are updated');
  await change({ updateStrategy: { type: 'OnDelete', rollingUpdate: null } });
  await says(model, 'ring', 'Ready', '1 of 2 pods are updated, the rest when they are deleted');

  await model.patch(pods, 'ring-1', { metadata: { finalizers: ['example.org/hold'] } });
  await change({ replicas: 0 });
  await says(model, 'ring', 'ScalingDown', 'scaling down to 0, with 1 pod still to go');
  await model.patch(pods, 'ring-1', { metadata: { finalizers: null } });
  const empty = await says(model, 'ring', 'Ready', '0 of 0');
  expect(empty.status).not.toHaveProperty('readyReplicas');
});

test.concurrent('whatever keeps a pod from running is named', async ({ model }) => {
  const claim = {
    storageClassName: 'tape',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Mi' } },
  };
  const secretKeyRef = { name: 'absent', key: 'password' };
  await model.apply(
    plainStatefulSet(model, 'picky', { pod: { nodeSelector: { disk: 'none' } } }),
    plainStatefulSet(model, 'unbound', {
      spec: { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] },
    }),
    plainStatefulSet(model, 'lost', { container: { image: 'localhost/absent:1', imagePullPolicy: 'Never' } }),
    plainStatefulSet(model, 'crashing', { container: { command: ['sh', '-c', 'exit 3'] } }),
    plainStatefulSet(model, 'keyless', { container: { env: [{ name: 'PASSWORD', valueFrom: { secretKeyRef } }] } }),
  );
  await says(model, 'picky', 'Unschedulable', /pod picky-0 is unschedulable: .*node affinity\/selector/);
  await says(model, 'unbound', 'UnboundClaim', 'its claim data-unbound-0, of storage class tape');
  await says(model, 'lost', 'ImagePull', 'pod lost-0 cannot pull the image localhost/absent:1');
  await says(model, 'crashing', 'CrashLoop', 'container main of pod crashing-0 keeps crashing (Error, exit code 3)');
  await says(model, 'keyless', 'ContainerError', 'secret "absent" not found');
});

test.concurrent('an Application that a quota keeps from making pods says so', async ({ model }) => {
  await model.forbidNewPods();
  await model.apply(model.application('web', web));
  await model.reaches(applications, 'web', {
    kind: 'waiting',
    reason: 'QuotaExceeded',
    message: 'exceeded quota: none',
  });
});

describe.concurrent('an application with waitFor', () => {
  let model: TestModel;
  beforeAll(async () => {
    model = await TestModel.create();
  });
  afterAll(() => model.destroy());

  test('waitFor holds the first hook, and says what is lacking', inTurn, async () => {
    const waitFor = [
      { kind: 'StatefulSet', name: 'cassandra' },
      { kind: 'Application', name: 'cache' },
    ];
    const waits = (message: string | RegExp) =>
      model.reaches(applications, 'web', { kind: 'waiting', reason: 'WaitingFor', message });
    await model.apply(model.application('web', web, { waitFor }));
    await waits('waiting for StatefulSet cassandra: it does not exist');
    await model.apply(
      plainStatefulSet(model, 'cassandra', { pod: { schedulingGates: [{ name: 'example.org/gate' }] } }),
    );
    await waits(/waiting for StatefulSet cassandra: pod cassandra-0 is unschedulable: .*scheduling gates/);
    await model.patch(pods, 'cassandra-0', { spec: { schedulingGates: null } });
    await waits('waiting for Application cache: it does not exist');

    // The controller would put the counter back, so the set is taken as an older Kubernetes would have sent it.
    const { status: { updatedReplicas: _, ...status } = { replicas: 0 }, ...set } = await says(
      model,
      'cassandra',
      'Ready',
    );
    expect(statefulSetReadiness({ ...set, status }, await surroundingsOf(kube, set)).kind).toBe('ready');

    await model.apply(model.application('cache', {}, { scale: 0, config: { size: 1 } }));
    await model.reaches(applications, 'web', {
      kind: 'stalled',
      reason: 'DependencyStalled',
      message: /waiting for Application cache: .*"size"/,
    });
    await until(async () => expect(await model.logs('web/0')).not.toBe(''));
    await until(async () => expect((await model.unit('web/0'))?.agent?.message).toContain('held by spec.waitFor'));
    expect(model.hooks('web/0')).toEqual([]);

    await model.change('cache', { config: null });
    await model.ready();
    expect(model.hooks('web/0')[0]).toBe('install');
  });

  test('no waiter takes the Ready of before a change for the one after', inTurn, async () => {
    const wait = (timeout: string) =>
      run('kubectl', ['wait', 'capp/web', '--for=condition=Ready', `--timeout=${timeout}`, '-n', model.name]);
    await model.reaches(applications, 'web', { kind: 'ready' });

    const hook = model.hold('web', 'config-changed');
    const changed = await model.change('web', { config: { title: 'Another' } });
    const waited = wait('200s').then(({ code }) => ({ code, hookEnded: model.callsOf('web/0').at(-1)?.ended }));
    // This is the object as a waiter sees it before the operator has: the old Ready, and what kstatus compares.
    expect(changed?.status).toMatchObject({ observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] });
    expect(changed?.metadata.generation).toBe(2);

    await hook.reached;
    await model.reaches(applications, 'web', {
      kind: 'waiting',
      message: /^web\/0: (has hooks to run|running config-changed)/,
    });
    expect((await wait('0s')).code).toBe(1);
    hook.release();
    expect(await waited).toEqual({ code: 0, hookEnded: true });

    // No version of the object in between said Ready before the hook had come up.
    const verdicts: string[] = [];
    const { resourceVersion = '' } = changed?.metadata ?? {};
    const signal = AbortSignal.timeout(60_000);
    for await (const event of await kube.watch(applications, {
      namespace: model.name,
      resourceVersion,
      timeoutSeconds: 60,
      signal,
    })) {
      if (event.type !== 'MODIFIED') continue;
      verdicts.push(verdictOf(event.object).reason);
      if (verdicts.at(-1) === 'Ready') break;
    }
    expect(verdicts).toContain('HooksPending');
  });

  test('waitFor is about the first hook only', inTurn, async () => {
    await model.remove(statefulSets, 'cassandra');
    await model.change('web', { config: { title: 'Later' } });
    await model.ready();
  });
});

test.concurrent('a cycle of waitFor is reported on each member, and ends when one lets go', async ({ model }) => {
  const waiting = (name: string, kind: string, other: string) =>
    model.application(name, {}, { scale: 0, waitFor: [{ kind, name: other }] });
  await model.apply(
    waiting('a', 'Application', 'b'),
    waiting('b', 'StatefulSet', 'c'),
    waiting('c', 'Application', 'a'),
  );
  await model.apply(waiting('outside', 'Application', 'a'));
  const cycle = { kind: 'stalled', reason: 'WaitCycle' };
  await model.reaches(applications, 'a', { ...cycle, message: 'a waits for b waits for c waits for a' });
  await model.reaches(applications, 'c', { ...cycle, message: 'c waits for a waits for b waits for c' });
  await model.reaches(applications, 'outside', { reason: 'DependencyStalled', message: /Application a: .*cycle/ });
  await model.reaches(models, model.name, { kind: 'stalled' });
  expect((await model.get(models, model.name)).status?.operational).toBe(true);

  await model.change('c', { waitFor: null });
  await model.ready();
});

test.concurrent('`hookline wait` as an init container holds a pod until a stranger’s StatefulSet is ready', async ({
  model,
}) => {
  const inModel = (...args: string[]) => kubectl(...args, '-n', model.name);
  await inModel('create', 'role', 'waiter', '--verb=get', '--resource=statefulsets');
  await inModel('create', 'rolebinding', 'waiter', '--role=waiter', `--serviceaccount=${model.name}:default`);
  const command = ['hookline', 'wait', 'statefulset/cassandra', '-n', model.name];
  await model.apply(
    plainStatefulSet(model, 'cassandra', { pod: { schedulingGates: [{ name: 'example.org/gate' }] } }),
    plainStatefulSet(model, 'client', {
      pod: { initContainers: [{ name: 'wait', image: process.env.HOOKLINE_IMAGE, command }] },
    }),
  );
  await until(async () =>
    expect(await inModel('logs', 'client-0', '-c', 'wait')).toMatch(/cassandra.*0 of 1 pods are ready/),
  );
  expect((await model.get(pods, 'client-0')).status?.phase).toBe('Pending');
  await model.patch(pods, 'cassandra-0', { spec: { schedulingGates: null } });
  await says(model, 'client', 'Ready');
});
