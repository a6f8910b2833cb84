import { expect } from 'vitest';
import { applications, pods, statefulSets } from '../../src/kube/resources.ts';
import { kubectl, operatorWrites, run, until } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';
import { enforceLimits, enforceQuota } from '../support/quotas.ts';

const metadata = { containers: { app: { resource: 'image' } }, resources: { image: { type: 'oci-image' } } };
const web = (model: TestModel, spec: object) =>
  model.application('web', { metadata }, { resources: { image: { image: 'localhost/busybox:1' } }, ...spec });

const requests = { 'requests.cpu': 4, 'requests.memory': '4Gi' };
const everything = { ...requests, 'limits.cpu': 4, 'limits.memory': '4Gi' };
const limited = { containers: { app: { resources: { limits: { cpu: '100m', memory: '128Mi' } } } } };

/** What the API server says to a pod of the StatefulSet's template. */
async function refusalIn(model: TestModel): Promise<string> {
  const spec = (await model.get(statefulSets, 'web')).spec?.template.spec;
  const pod = JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'trial' }, spec });
  return (await run('kubectl', ['create', '--dry-run=server', '-n', model.name, '-f', '-'], pod)).stderr;
}

test.concurrent.for<[string, object | undefined, object[], object?]>([
  ['a quota on requests', requests, []],
  ['a quota, with a small maximum', everything, [{ type: 'Container', max: { cpu: '200m', memory: '256Mi' } }]],
  [
    'a quota, with a large minimum',
    everything,
    [{ type: 'Container', min: { cpu: '100m', memory: '128Mi' } }],
    limited,
  ],
  ['a ratio', undefined, [{ type: 'Container', maxLimitRequestRatio: { cpu: 3, memory: '1.5' } }], limited],
  [
    'bounds on the pod',
    everything,
    [{ type: 'Pod', min: { cpu: '200m' }, max: { cpu: '400m', memory: '512Mi' } }],
    limited,
  ],
])('a pod is admitted under %s', async ([, hard, limits, pod], { model }) => {
  if (limits.length > 0) await enforceLimits(model.name, ...limits);
  if (hard) await enforceQuota(model.name, hard);
  await model.apply(web(model, { scale: 0, pod }));
  await until(async () => expect(await refusalIn(model)).toBe(''));
});

test.concurrent('a LimitRange that is added for a refused pod takes the place of the limits that were filled in', async ({
  model,
}) => {
  await enforceQuota(model.name, everything);
  await model.apply(web(model, { scale: 0 }));
  await until(async () => expect(await refusalIn(model)).toContain('must specify'));
  await enforceLimits(model.name, { type: 'Container', max: { cpu: '200m', memory: '256Mi' } });
  await until(async () => expect(await refusalIn(model)).toBe(''));
});

test.concurrent('a quota restarts no pod, and a later one is fitted to it or says what it lacks', async ({ model }) => {
  await model.apply(web(model, {}));
  await model.ready();
  const before = await model.podUids();
  await enforceQuota(model.name, everything);
  await model.change('web', { service: { annotations: { after: 'the quota' } } });
  await model.ready();
  expect(await model.podUids()).toEqual(before);
  expect(operatorWrites(model.name).filter((write) => write === 'patch statefulsets web')).toHaveLength(1);

  await kubectl('delete', 'pod/web-0', '-n', model.name);
  const message = 'must specify limits.cpu for: app; limits.memory for: app; set those';
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'QuotaExceeded', message });
  await model.change('web', { pod: limited });
  await model.ready();
  expect((await model.get(pods, 'web-0')).spec?.containers[0]?.resources).toEqual({
    requests: { cpu: '10m', memory: '64Mi' },
    limits: { cpu: '500m', memory: '1Gi' },
  });
});
