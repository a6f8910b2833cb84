// The tools in a real pod, for what they do outside it. Their flags, formats and errors are tested in test/agent.
import { expect } from 'vitest';
import { applications, models, namespaces, pods, services } from '../../src/kube/resources.ts';
import { kube, kubectl, until } from '../support/cluster.ts';
import { test } from '../support/model.ts';

test('a charm with only hooks/NAME finds Juju’s layout, and its tools reach the cluster', async ({ model }) => {
  const files = {
    'metadata.yaml': 'name: old\npeers: {cluster: peers}',
    'hooks/install':
      '#!/bin/sh\necho "in $PWD as $JUJU_UNIT_NAME of $JUJU_MODEL_NAME"; juju-log -l WARNING mind the gap',
    'hooks/start': `#!/bin/sh
      open-port 80; open-port 53/udp; application-version-set 1.2
      status-set active serving; status-set --application active "all well"`,
  };
  await model.apply(model.application('web', {}, { charm: { files } }));
  await model.ready();
  const exec = (script: string) => model.exec('web/0', script);
  const json = async (script: string) => JSON.parse(await exec(`${script} --format=json`));
  const exposes = (ports: string[]) =>
    until(async () => expect((await model.get(services, 'web')).spec?.ports?.map(({ name }) => name)).toEqual(ports));

  const logs = await model.logs('web/0');
  expect(logs).toContain(`in /var/lib/juju/agents/unit-web-0/charm as web/0 of ${model.name}`);
  expect(logs).toMatch(/WARNING.*mind the gap/);
  const uuid = (await model.get(models, model.name)).status?.uuid;
  expect(await exec('echo $JUJU_MODEL_UUID')).toBe(uuid);
  const isAnnotated = async () =>
    expect((await kube.get(namespaces, { name: model.name }))?.metadata.annotations?.['model.juju.is/id']).toBe(uuid);
  await isAnnotated();
  await kubectl('annotate', 'namespace', model.name, 'model.juju.is/id-');
  await until(isAnnotated);
  expect(await exec('echo $JUJU_CHARM_NO_PROXY')).toBe('127.0.0.1,localhost,::1');
  expect((await model.get(applications, 'web')).status).toMatchObject({
    version: '1.2',
    workload: { state: 'active', message: 'all well' },
  });
  expect(await json('status-get --include-data')).toMatchObject({ status: 'active', message: 'serving' });
  expect(await json('goal-state')).toMatchObject({ units: { 'web/0': { status: 'active' } } });

  const [service, pod] = [await model.get(services, 'web'), await model.get(pods, 'web-0')];
  expect(await exec('network-get cluster --bind-address')).toBe(pod.status?.podIP);
  expect(await exec('network-get cluster --ingress-address')).toBe(service.spec?.clusterIP);
  expect(await exec('unit-get private-address')).toBe(pod.status?.podIP);

  await exposes(['juju-53-udp', 'juju-80-tcp']);
  await exec('close-port 53/udp; state-set kept=yes dropped=yes; leader-set motto=onward');
  await exposes(['juju-80-tcp']);
  await exec('state-delete dropped');
  expect([await json('state-get'), await json('leader-get')]).toEqual([{ kept: 'yes' }, { motto: 'onward' }]);
});
