import { expect } from 'vitest';
import { applications, models, pods, statefulSets } from '../../../src/kube/resources.ts';
import { operatorWrites, until } from '../../support/cluster.ts';
import { type TestModel, test } from '../../support/model.ts';
import { patchAsCharm, remakeAsOlderVersion, replacedSince, setPartition } from './fixtures.ts';

const revisionOf = (model: TestModel, unit: string) => model.callsOf(unit).at(-1)?.env.REVISION;

test.concurrent('a new charm rolls from the highest unit down, one at a time, as far as the partition', async ({
  model,
}) => {
  await model.apply(model.application('web', {}, { scale: 3 }));
  await model.ready();
  const before = await model.podUids();
  await setPartition(model, 'web', 1);

  model.forget();
  const first = model.hold('web', 'upgrade-charm');
  await model.apply(model.application('web', { revision: 2 }, { scale: 3 }));
  expect(await first.reached).toMatchObject({ unit: 'web/2', env: { REVISION: '2' } });
  expect(await replacedSince(model, before)).toEqual(['web-2']);
  first.release();

  await model.reaches(applications, 'web', {
    reason: 'RolloutPaused',
    message: 'paused at 1 by its partition: 2 of 3',
  });
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'RolloutPaused' });
  await model.reaches(models, model.name, { kind: 'waiting', reason: 'RolloutPaused' });
  expect(await replacedSince(model, before)).toEqual(['web-1', 'web-2']);
  const steps = model.calls
    .filter(({ hook }) => /^(stop|start)$/.test(hook))
    .map(({ unit, hook }) => `${hook} ${unit}`);
  expect(steps).toEqual(['stop web/2', 'start web/2', 'stop web/1', 'start web/1']);

  // Below the partition even a new pod runs the old charm.
  await model.remove(pods, 'web-0');
  expect((await model.ran('web/0', 'start')).env.REVISION).toBe('1');

  await setPartition(model, 'web', 0);
  await until(() => expect(revisionOf(model, 'web/0')).toBe('2'));
  await model.ready();
});

test.concurrent('a missing image shows its pull error, and the stuck pod is replaced unless the partition holds it', async ({
  model,
}) => {
  const withImage = (baseImage: string | null) => model.change('web', { charm: { baseImage } });
  // With this policy the controller never gets past a pod that is not ready, as with Parallel on some versions.
  await model.apply(model.application('web', {}, { scale: 0 }));
  await model.ready();
  await remakeAsOlderVersion(model, 'web', (spec) => ({ ...spec, podManagementPolicy: 'OrderedReady' }));
  await model.change('web', { paused: null, scale: 2 });
  await model.ready();
  const good = await model.podUids();

  await withImage('localhost/absent:1');
  const pullError = {
    kind: 'waiting',
    reason: 'ImagePull',
    message: 'pod web-1 cannot pull the image localhost/absent:1',
  };
  await model.reaches(applications, 'web', pullError);
  const stuck = await model.podUids();
  expect(await replacedSince(model, good)).toEqual(['web-1']);

  await setPartition(model, 'web', 2);
  await withImage(null);
  await until(async () => {
    const { metadata, spec, status } = await model.get(statefulSets, 'web');
    expect(spec?.template.spec?.containers[0].image).not.toContain('absent');
    expect(status?.observedGeneration).toBe(metadata.generation);
  });
  // A further generation, so that the operator has had a whole pass since.
  await model.change('web', { removal: { force: false } });
  await model.reaches(applications, 'web', pullError);
  expect(await model.podUids()).toEqual(stuck);

  await setPartition(model, 'web', 0);
  await model.ready();
  expect(await replacedSince(model, stuck)).toEqual(['web-1']);
  await until(async () =>
    expect(await model.events('PodReplaced')).toEqual(['deleted pod web-1: it is stuck on an outdated revision']),
  );
});

test.concurrent("a hand-edited image is put back, and a charm's patches are not", async ({ model }) => {
  const pod = { containers: { 'charm-init': { resources: { requests: { cpu: 0.001 } } } } };
  await model.apply(model.application('web', {}, { scale: 0, pod }));
  await model.ready();
  const { image } = (await model.get(statefulSets, 'web')).spec?.template.spec?.containers[0] ?? {};
  const patches = { readinessProbe: { periodSeconds: 7 }, env: [{ name: 'EXTRA', value: '1' }] };
  const containers = [{ name: 'charm', image: 'localhost/busybox:1', ...patches }];
  await patchAsCharm(model, 'web', { template: { spec: { terminationGracePeriodSeconds: 600, containers } } });
  await until(async () =>
    expect((await model.get(statefulSets, 'web')).spec?.template.spec).toMatchObject({
      terminationGracePeriodSeconds: 600,
      containers: [{ image, readinessProbe: { periodSeconds: 7 }, env: expect.arrayContaining(patches.env) }],
    }),
  );

  await model.ready();
  const writes = () => operatorWrites(model.name).filter((write) => write.includes('statefulsets'));
  const settled = writes();
  await model.change('web', { removal: { force: false } });
  await model.ready();
  expect(writes()).toEqual(settled);
});
