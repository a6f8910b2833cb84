// Lays the model of juju-model.ts out on the cluster. Its pods run the real Pebble, with a script in the place of Juju's
// agent, which notes when it is told to stop, and a `juju-exec` that keeps `state-set` in a file. A hook of db/1
// always slips in after its first mark.
import { hash } from 'node:crypto';
import { packFiles } from '../../src/charm/archive.ts';
import { connect } from '../../src/kube/connect.ts';
import * as resources from '../../src/kube/resources.ts';
import { imageRoot } from '../../src/protocol/layout.ts';
import { isPodReady } from '../../src/workload/readiness/pods.ts';
import { until } from './cluster.ts';
import {
  charms,
  claimTemplate,
  jujuDump,
  jujuMetadata,
  jujuNamespace,
  jujuSecrets,
  jujuStatefulSet,
  type Name,
} from './juju-model.ts';
import type { TestModel } from './model.ts';

export const jujuUnits = ['db/0', 'db/1', 'web/0'];

export const jujuUser = (model: TestModel) => `system:serviceaccount:kube-system:juju-credential-${model.name}`;

const theme = 'dark';

const check = (level: string) => ({
  override: 'replace',
  level,
  period: '3s',
  threshold: 2,
  exec: { command: 'sh -c "kill -0 $(cat /var/lib/juju/pid)"' },
});

const files = {
  containeragent: `#!/bin/bash
    echo $$ >/var/lib/juju/pid
    trap 'touch /var/lib/juju/ran-stop; exit 0' TERM
    sleep infinity & wait`,
  'juju-exec': `#!/bin/bash
    [ "$1" != --no-context ] || exec bash -c "$2"
    echo -n "\${3#state-set }" >/var/lib/juju/state
    echo 'uniter (run commands), held 0s' >>/var/log/juju/machine-lock.log
    [[ $HOSTNAME$3 != db-1*-1 ]] || echo 'uniter (run update-status hook), held 0s' >>/var/log/juju/machine-lock.log`,
  '001-container-agent.yaml': JSON.stringify({
    services: {
      'container-agent': {
        override: 'replace',
        command: '/juju/containeragent unit --data-dir /var/lib/juju',
        startup: 'enabled',
        'on-success': 'ignore',
        'on-failure': 'shutdown',
      },
    },
    checks: { readiness: check('ready'), liveness: check('alive') },
  }),
};

function podSpec(name: Name) {
  const agent = '/var/lib/juju/agents/unit-$HOSTNAME';
  const start = `mkdir -p ${agent}/{state/bundles,resources} /var/log/juju /var/lib/pebble/default/layers
    cp /juju/${name}.charm ${agent}/state/bundles/local_3a_${name}-3
    echo -n ${theme} >${agent}/resources/theme.txt
    cp /juju/001-container-agent.yaml /var/lib/pebble/default/layers
    exec /charm/bin/pebble run --http :38812`;
  const shared = { name: 'charm-data', mountPath: '/charm' };
  return {
    serviceAccountName: name,
    initContainers: [
      {
        name: 'charm-init',
        image: process.env.HOOKLINE_IMAGE,
        command: [`${imageRoot}/bin/install-agent`, 'for-pebble'],
        volumeMounts: [shared],
      },
    ],
    containers: [
      {
        name: 'charm',
        image: 'localhost/hookline-base:1',
        command: ['bash', '-ec', start],
        readinessProbe: { httpGet: { path: '/v1/health?level=ready', port: 38812 }, periodSeconds: 2 },
        volumeMounts: [
          shared,
          { name: 'juju', mountPath: '/juju' },
          { name: 'juju', mountPath: '/usr/bin/juju-exec', subPath: 'juju-exec' },
          ...(name === 'db' ? [{ name: claimTemplate.metadata.name, mountPath: '/data' }] : []),
        ],
      },
    ],
    volumes: [
      { name: 'charm-data', emptyDir: {} },
      { name: 'juju', configMap: { name: 'stand-in', defaultMode: 0o755 } },
    ],
  };
}

/** Makes the model's namespace too, and returns once its pods are ready. */
export async function layOutAsJuju(model: TestModel): Promise<void> {
  const juju = await connect({ userAgent: 'juju', fieldManager: 'juju' });
  const namespace = model.name;
  const bind = (metadata: { name: string }, kind: string, name: string, subject: object) =>
    juju.create(resources.roleBindings, {
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name },
      subjects: [subject],
    });
  const bundle = async (name: Name) => (await packFiles(model.files(name, charms[name]))).toString('base64');

  await juju.create(resources.namespaces, jujuNamespace(namespace));
  await bind({ name: 'controller', namespace }, 'ClusterRole', 'cluster-admin', {
    kind: 'User',
    name: jujuUser(model),
  });
  await juju.create(resources.configMaps, {
    metadata: { name: 'stand-in', namespace },
    data: files,
    binaryData: { 'db.charm': await bundle('db'), 'web.charm': await bundle('web') },
  });
  for (const secret of jujuSecrets(namespace)) await juju.create(resources.secrets, secret);
  await juju.create(resources.configMaps, { metadata: jujuMetadata(namespace, 'modeloperator') });
  await juju.create(resources.serviceAccounts, { metadata: jujuMetadata(namespace, 'unit-db-0', 'db') });
  await juju.create(resources.clusterRoles, { metadata: jujuMetadata(undefined, `${namespace}-web`, 'web') });
  for (const name of ['db', 'web'] as const) {
    const metadata = jujuMetadata(namespace, name);
    const selector = { 'app.kubernetes.io/name': name };
    const port = name === 'db' ? { name: 'juju-5432-tcp', port: 5432 } : { name: 'placeholder', port: 65535 };
    await juju.create(resources.secrets, { metadata: jujuMetadata(namespace, `${name}-application-config`, name) });
    await juju.create(resources.serviceAccounts, { metadata });
    await juju.create(resources.roles, { metadata, rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] });
    await bind(metadata, 'Role', name, { kind: 'ServiceAccount', name, namespace });
    await juju.create(resources.services, { metadata, spec: { selector, ports: [port] } });
    await juju.create(resources.services, {
      metadata: jujuMetadata(namespace, `${name}-endpoints`, name),
      spec: { selector, clusterIP: 'None', publishNotReadyAddresses: true },
    });
    await juju.create(resources.statefulSets, jujuStatefulSet(namespace, name, podSpec(name)));
  }
  juju.close();
  await until(async () => {
    const ready = (await model.list(resources.pods)).filter(isPodReady);
    if (ready.length < jujuUnits.length) throw new Error(`only ${ready.length} of Juju's pods are ready`);
  });
}

/** What `juju dump-model` would print now. */
export async function dumpNow(model: TestModel) {
  const dump = jujuDump(model.name);
  const attached = {
    type: 'file',
    origin: 'upload',
    revision: 0,
    path: 'theme.txt',
    fingerprint: hash('sha384', theme),
  };
  dump.applications.applications[1].resources.resources.push({ name: 'theme', 'application-revision': attached });
  for (const unit of dump.applications.applications.flatMap((app) => app.units.units)) {
    const [key, value] = (await model.inPod(unit.name, ['cat', '/var/lib/juju/state'])).stdout.split('=');
    if (key) unit['charm-state'][key] = value;
  }
  // Juju puts the address of the application's Service in each unit's databag.
  for (const end of dump.relations.relations.flatMap(({ endpoints }) => endpoints.endpoints)) {
    const address = (await model.get(resources.services, end['application-name'])).spec?.clusterIP;
    const addresses = { 'ingress-address': address, 'private-address': address, 'egress-subnets': `${address}/32` };
    for (const bag of Object.values(end['unit-settings'])) Object.assign(bag, addresses);
  }
  return dump;
}
