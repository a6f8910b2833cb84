import { expect } from 'vitest';
import { Recorder } from '../../../src/kube/events.ts';
import { configMaps, events } from '../../../src/kube/resources.ts';
import { configMap, eventually, log, test } from './fixtures.ts';

test('repeats are counted on one Event, in few writes', async ({ kube, other, proxy, namespace }) => {
  const recorder = new Recorder(kube, log);
  const object = await other.create(configMaps, configMap(namespace, 'a'));
  recorder.record(object, 'Warning', 'Failed', 'it broke');
  await eventually(() => other.list(events, { namespace })).toHaveLength(1);
  for (let n = 0; n < 99; n++) recorder.record(object, 'Warning', 'Failed', 'it broke');
  await recorder.flush();
  expect(await other.list(events, { namespace })).toMatchObject([
    {
      count: 100,
      type: 'Warning',
      reason: 'Failed',
      message: 'it broke',
      involvedObject: { kind: 'ConfigMap', uid: object.metadata.uid },
    },
  ]);
  expect(proxy.count({ resource: 'events' })).toBe(2);
});

test("one object's flood is cut short and silences no other", async ({ kube, other, namespace }) => {
  const recorder = new Recorder(kube, log);
  const noisy = await other.create(configMaps, configMap(namespace, 'noisy'));
  const quiet = await other.create(configMaps, configMap(namespace, 'q'.repeat(253)));
  for (let n = 0; n < 500; n++) recorder.record(noisy, 'Normal', 'Said', `thing ${n}`);
  recorder.record(quiet, 'Normal', 'Said', '🪝'.repeat(2_000));
  await recorder.flush();
  const messages = (await other.list(events, { namespace })).map((event) => event.message);
  expect(messages).toHaveLength(26);
  expect(messages).toContain(`${'🪝'.repeat(255)}…`);
});

test('nothing is sent to a namespace that is being deleted', async ({ kube, other, proxy, namespace }) => {
  const recorder = new Recorder(kube, log, (name) => name === namespace);
  recorder.record(await other.create(configMaps, configMap(namespace, 'a')), 'Warning', 'Abandoned', 'no hooks ran');
  await recorder.flush();
  expect(proxy.count({ resource: 'events' })).toBe(0);
});

test("a cluster-scoped object's Events go to default, and a failed one returns with its repeat", async ({
  kube,
  other,
  proxy,
  namespace,
}) => {
  const recorder = new Recorder(kube, log);
  const model = { apiVersion: 'hookline.dev/v1alpha1', kind: 'Model', metadata: { name: namespace } };
  proxy.answer(500, {}, { times: 1 });
  for (let n = 0; n < 2; n++) {
    recorder.record(model, 'Normal', 'Seen', 'here');
    await recorder.flush();
  }
  const found = await other.list(events, { fieldSelector: `involvedObject.name=${namespace}` });
  expect(found).toMatchObject([{ count: 2, metadata: { namespace: 'default' } }]);
});
