import { expect, test } from 'vitest';
import { applications, pods, services, statefulSets } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { withStore } from '../support/model.ts';
import { Shard } from '../support/operator.ts';

/** Bash that patches as charms do: with the pod's own token, under a manager name of its own. */
const patch = (path: string, type: string, body: object) => `
  account=/var/run/secrets/kubernetes.io/serviceaccount
  curl -sS --fail-with-body --cacert $account/ca.crt -H "Authorization: Bearer $(<$account/token)" -X PATCH \\
    -H 'Content-Type: application/${type}' -d '${JSON.stringify(body)}' \\
    "https://$KUBERNETES_SERVICE_HOST/${path}?fieldManager=charm" >/dev/null`;

test('what a charm patches in its first hooks outlives reconciles, restarts and a resize', async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const model = await shard.newModel({ allowTrust: 'Namespace' });
  const charm = withStore({ options: { title: { type: 'string' } } });
  const resources = { limits: { memory: '512Mi' }, requests: { cpu: '10m', memory: '64Mi' } };
  const patched = {
    updateStrategy: { rollingUpdate: { partition: 0 } },
    template: { metadata: { labels: { role: 'primary' } }, spec: { containers: [{ name: 'charm', resources }] } },
  };
  const port = { name: 'metrics', port: 9100 };
  model.on('db', 'install', () => {
    const set = { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db' }, spec: patched };
    return [
      patch(`api/v1/namespaces/${model.name}/services/db`, 'merge-patch+json', { spec: { ports: [port] } }),
      patch(`apis/apps/v1/namespaces/${model.name}/statefulsets/db`, 'apply-patch+yaml', set),
    ].join('\n');
  });
  const expectPatched = async () => {
    expect((await model.get(statefulSets, 'db')).spec).toMatchObject(patched);
    expect((await model.get(services, 'db')).spec?.ports).toContainEqual(expect.objectContaining(port));
    expect(await model.get(pods, 'db-0')).toMatchObject(patched.template);
  };

  await model.apply(model.application('db', charm, { trust: 'Namespace', storage: { data: { size: '1Gi' } } }));
  await until(expectPatched);
  await model.ready();
  const settled = await model.podUids();
  expect(model.hooks('db/0')).not.toContain('remove');

  await operator.stop();
  shard.start();
  await model.exec('db/0', 'open-port 5432');
  await model.change('db', { config: { title: 'new' }, storage: { data: { size: '2Gi' } } });
  await until(async () => {
    const [claim] = (await model.get(statefulSets, 'db')).spec?.volumeClaimTemplates ?? [];
    expect(claim?.spec?.resources?.requests?.storage).toBe('2Gi');
  });
  await model.reaches(applications, 'db', { kind: 'ready' });
  await expectPatched();
  expect(await model.podUids()).toEqual(settled);

  await model.change('db', { charm: { files: model.files('db', { ...charm, revision: 2 }) } });
  await until(() => expect(model.callsOf('db/0', 'start').at(-1)?.env.REVISION).toBe('2'));
  expect(await model.exec('db/0', 'echo $(cat .juju-charm revision)')).toBe('local:db-1 1');
  await expectPatched();
});
