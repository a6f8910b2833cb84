import { expect } from 'vitest';
import { applications, namespaces, pods } from '../../src/kube/resources.ts';
import { kubectl, run } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';

const busybox = { image: 'localhost/busybox:1' };
const level = 'pod-security.kubernetes.io/enforce';

const enforce = (model: TestModel, name: string) =>
  model.patch(namespaces, model.name, { metadata: { labels: { [level]: name } } });

const idsIn = async (model: TestModel, unit: string, container: string) =>
  (await model.inPod(unit, ['sh', '-c', 'echo $(id -u):$(id -g)'], container)).stdout.trim();

const pebbleHooks = (model: TestModel) => model.hooks('web/0').filter((hook) => hook.includes('pebble'));

test.concurrent('the first hooks do not wait for a workload, and each start of one is announced for it alone', async ({
  model,
}) => {
  const metadata = {
    containers: { early: { resource: 'early' }, late: { resource: 'late' } },
    resources: { early: { type: 'oci-image' }, late: { type: 'oci-image' } },
  };
  await enforce(model, 'baseline');
  await model.apply(model.application('web', { metadata }));
  await model.reaches(applications, 'web', { kind: 'stalled', message: 'set spec.resources.early.image' });

  await model.change('web', { resources: { early: busybox, late: { image: 'localhost/not-there-yet:1' } } });
  await model.ran('web/0', 'start');
  expect((await model.ran('web/0', 'early-pebble-ready')).env.JUJU_WORKLOAD_NAME).toBe('early');
  await model.reaches(applications, 'web', { kind: 'waiting', message: 'not-there-yet' });
  expect(pebbleHooks(model)).toEqual(['early-pebble-ready']);

  // The image turns up, in the same pod.
  await kubectl('set', 'image', 'pod/web-0', `late=${busybox.image}`, '-n', model.name);
  await model.ran('web/0', 'late-pebble-ready');
  await model.ready();
  expect([await idsIn(model, 'web/0', 'charm'), await idsIn(model, 'web/0', 'late')]).toEqual(['0:0', '0:0']);

  model.forget();
  await model.inPod('web/0', ['kill', '1'], 'early');
  await model.ran('web/0', 'early-pebble-ready');
  await model.ready();
  expect(model.hooks('web/0')).toEqual(['early-pebble-ready']);

  // A charm's own check decides whether its pod gets traffic.
  const inEarly = (script: string) => model.inPod('web/0', ['sh', '-c', script], 'early');
  const check = { override: 'replace', level: 'ready', period: '1s', timeout: '900ms', threshold: 1 };
  const layer = { checks: { up: { ...check, exec: { command: 'test -e /tmp/up' } } } };
  await inEarly(`echo '${JSON.stringify(layer)}' >/tmp/layer; /charm/bin/pebble add checks /tmp/layer`);
  expect((await model.ran('web/0', 'early-pebble-check-failed')).env.JUJU_PEBBLE_CHECK_NAME).toBe('up');
  await model.reaches(applications, 'web', { kind: 'waiting', message: 'web-0' });
  await inEarly('touch /tmp/up');
  await model.ran('web/0', 'early-pebble-check-recovered');
  await model.ready();
});

test.concurrent('a non-root charm runs under restricted, with what spec.pod sets', async ({ model }) => {
  const metadata = {
    'charm-user': 'non-root',
    containers: {
      app: { resource: 'image', uid: 584792, gid: 584793, mounts: [{ storage: 'data', location: '/srv' }] },
    },
    resources: { image: { type: 'oci-image' } },
    storage: { data: { type: 'filesystem', location: '/data' } },
  };
  const placement = {
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { tier: 'back' } } },
        ],
      },
    },
    topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
    imagePullSecrets: [{ name: 'login' }],
  };
  const toleration = { key: 'dedicated', operator: 'Exists' };
  const resources = { requests: { cpu: '10m' }, limits: { memory: '128Mi' } };
  const pod = {
    ...placement,
    labels: { tier: 'front', 'app.kubernetes.io/name': 'not-yours-to-set' },
    annotations: { note: 'hello' },
    tolerations: [toleration],
    containers: { app: { resources, securityContext: { readOnlyRootFilesystem: true } } },
  };
  await enforce(model, 'restricted');
  await model.apply(model.application('web', { metadata }, { resources: { image: busybox }, pod }));
  await model.ran('web/0', 'app-pebble-ready');
  await model.ready();

  expect(await model.get(pods, 'web-0')).toMatchObject({
    metadata: { labels: { tier: 'front', 'app.kubernetes.io/name': 'web' }, annotations: pod.annotations },
    spec: {
      ...placement,
      tolerations: expect.arrayContaining([toleration]),
      containers: [{ name: 'charm' }, { name: 'app', ...pod.containers.app }],
    },
  });
  expect([await idsIn(model, 'web/0', 'charm'), await idsIn(model, 'web/0', 'app')]).toEqual([
    '170:170',
    '584792:584793',
  ]);

  // Pebble takes orders from the charm, though it is neither root nor Pebble's own user.
  const pebble = 'PEBBLE_SOCKET=/charm/containers/app/pebble.socket /charm/bin/pebble';
  expect(await model.exec('web/0', `echo shared >/data/note; ${pebble} exec -- cat /srv/note </dev/null`)).toBe(
    'shared',
  );

  const before = await model.podUids();
  const faults = [
    [{ containers: { ap: {} } }, /spec.pod.containers names "ap".*app/],
    [{ tolerations: [{ operator: 'Sometimes' }] }, /Sometimes/],
    [{ containers: { app: { resources: { limit: { cpu: 1 } } } } }, /limit/],
    [{ containers: { app: { resources: { limits: { memory: '1 gig' } } } } }, /quantit/],
  ] as const;
  for (const [fault, message] of faults) {
    await model.apply(model.application('web', { metadata }, { resources: { image: busybox }, pod: fault }));
    await model.reaches(applications, 'web', { kind: 'stalled', message });
  }
  await model.apply(model.application('web', { metadata }, { resources: { image: busybox }, pod }));
  await model.ready();
  expect(await model.podUids()).toEqual(before);
});

test.concurrent('under restricted a root charm’s status shows the refusal, and spec.pod can make it fit', async ({
  model,
}) => {
  await enforce(model, 'restricted');
  await model.apply(model.application('web'));
  await model.reaches(applications, 'web', { message: /violates PodSecurity "restricted/ });
  await model.change('web', { pod: { securityContext: { runAsUser: 4242, runAsGroup: 4242 } } });
  await model.ready();
  expect(await idsIn(model, 'web/0', 'charm')).toBe('4242:4242');
});

test.concurrent('a sudoer charm can use sudo, under baseline', async ({ model }) => {
  await enforce(model, 'baseline');
  await model.apply(model.application('web', { metadata: { 'charm-user': 'sudoer' } }));
  await model.ready();
  expect(await model.exec('web/0', 'id -u; sudo -n id -u')).toBe('171\n0');
});

test.concurrent('the operator’s own pod is admitted under restricted', async ({ model }) => {
  await enforce(model, 'restricted');
  const template = '-o=jsonpath={.spec.template.spec}';
  const spec = JSON.parse(await kubectl('get', 'deployment/hookline', template, '-n', 'hookline-system'));
  await kubectl('create', 'serviceaccount', spec.serviceAccountName, '-n', model.name);
  const pod = JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'operator' }, spec });
  const created = await run('kubectl', ['create', '--dry-run=server', '-n', model.name, '-f', '-'], pod);
  expect(created).toMatchObject({ code: 0, stderr: '' });
});
