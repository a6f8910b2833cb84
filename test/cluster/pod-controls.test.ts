import { expect } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import {
  applications,
  configMaps,
  models,
  pods,
  type Resource,
  secrets,
  serviceAccounts,
  services,
} from '../../src/kube/resources.ts';
import { kubectl, operatorWrites, until } from '../support/cluster.ts';
import { test } from '../support/model.ts';

const metadata = { containers: { app: { resource: 'image' } }, resources: { image: { type: 'oci-image' } } };
const resources = { image: { image: 'localhost/busybox:1' } };

test.concurrent('variables and volumes reach hooks and workloads, from readable objects alone', async ({ model }) => {
  const fromLogin = { name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } };
  const shared = { name: 'scratch', mountPath: '/scratch' };
  const pod = {
    terminationGracePeriodSeconds: 45,
    enableServiceLinks: false,
    volumes: [
      { name: 'scratch', emptyDir: { sizeLimit: '0.5Gi' } },
      { name: 'theme', configMap: { name: 'theme' } },
      { name: 'private', secret: { secretName: 'private', optional: true } },
    ],
    containers: {
      charm: { env: [fromLogin], volumeMounts: [shared] },
      app: {
        env: [{ name: 'GREETING', value: 'hello $(THEME_colour)' }],
        envFrom: [{ prefix: 'THEME_', configMapRef: { name: 'theme' } }],
        volumeMounts: [shared, { name: 'theme', mountPath: '/theme' }, { name: 'private', mountPath: '/private' }],
      },
    },
  };
  const web = (spec: object) => model.application('web', { metadata }, { resources, ...spec });
  const label = (...args: string[]) => kubectl('label', '-n', model.name, ...args);
  await kubectl('create', 'secret', 'generic', 'private', '--from-literal=key=not-yours', '-n', model.name);
  await kubectl('create', 'configmap', 'theme', '--from-literal=colour=red', '-n', model.name);
  await model.apply(model.readableSecret('login', { password: 'first' }), web({ pod }));
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'ConfigMapNotFound', message: 'theme' });
  await label('configmap/theme', `${labels.readable}=true`);
  await model.ran('web/0', 'app-pebble-ready');
  await model.ready();

  const inWorkload = 'PEBBLE_SOCKET=/charm/containers/app/pebble.socket /charm/bin/pebble exec -- sh -c';
  const look = 'echo $GREETING $(cat /scratch/note /theme/colour) $(ls /private) $WEB_SERVICE_HOST';
  expect(await model.exec('web/0', `echo $PASSWORD >/scratch/note; ${inWorkload} '${look}' </dev/null`)).toBe(
    'hello red first red',
  );
  expect((await model.get(pods, 'web-0')).spec?.terminationGracePeriodSeconds).toBe(45);
  const before = await model.podUids();

  // A copy follows its Secret only while that is readable.
  await model.apply(model.readableSecret('login', { password: 'second' }));
  await until(async () => expect(await model.secretData('web-copy.login')).toEqual({ password: 'second' }));
  await model.patch(secrets, 'login', { metadata: { labels: null }, stringData: { password: 'not-yours' } });
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'SecretNotFound', message: 'login' });
  expect(await model.secretData('web-copy.login')).toEqual({ password: 'second' });
  await label('secret/login', `${labels.readable}=true`);

  const faults = [
    [{ name: 'node', hostPath: { path: '/srv' } }, 'VolumeNotAllowed'],
    [{ name: 'theirs', persistentVolumeClaim: { claimName: 'sql-data' } }, 'VolumeNotAllowed'],
    [{ name: 'charm-data', emptyDir: {} }, 'InvalidPod'],
  ] as const;
  for (const [volume, reason] of faults) {
    await model.apply(web({ pod: { ...pod, volumes: [...pod.volumes, volume] } }));
    await model.reaches(applications, 'web', { kind: 'stalled', reason, message: volume.name });
  }
  await model.apply(web({ pod }));
  await model.ready();
  expect(await model.podUids()).toEqual(before);
  // What the API server fills in or respells is not taken for drift.
  expect(operatorWrites(model.name).filter((write) => write === 'patch statefulsets web')).toHaveLength(1);

  // Only a node can tell that this one is wrong.
  await model.patch(models, model.name, { spec: { allowVolumeTypes: ['hostPath'] } });
  const absent = { name: 'scratch', hostPath: { path: `/absent-${model.name}`, type: 'Directory' } };
  await model.apply(web({ pod: { volumes: [absent], containers: { app: { volumeMounts: [shared] } } } }));
  await model.reaches(applications, 'web', { reason: 'MountFailed', message: `${absent.hostPath.path} is not a dir` });

  await model.apply(web({}));
  await model.ready();
  await model.gone(secrets, 'web-copy.login');
  await model.gone(configMaps, 'web-copy.theme');
  expect(await model.secretData('login')).toEqual({ password: 'not-yours' });
});

test.concurrent('annotations for the Service and the ServiceAccount come and go, beside those of others', async ({
  model,
}) => {
  const role = 'eks.amazonaws.com/role-arn';
  const allow = (entries: string[]) =>
    model.patch(models, model.name, { spec: { allowServiceAccountAnnotations: entries } });
  const web = (spec: object) => model.application('web', {}, { scale: 0, ...spec });
  const has = (resource: Resource<KubeObject>, expected: object) =>
    until(async () => {
      const { annotations = {} } = (await model.get(resource, 'web')).metadata;
      const others = Object.entries(annotations).filter(([key]) => !/juju\.is|hookline\.dev/.test(key));
      expect(Object.fromEntries(others)).toEqual(expected);
    });
  const serviceAccount = { annotations: { [role]: 'role/blog' } };

  await model.apply(web({ service: { annotations: { a: '1', b: '2' } }, serviceAccount }));
  await model.reaches(applications, 'web', { kind: 'stalled', reason: 'AnnotationNotAllowed', message: role });
  await allow([`${role}=role/*`]);
  await has(services, { a: '1', b: '2' });
  await has(serviceAccounts, serviceAccount.annotations);
  await kubectl('annotate', 'service/web', 'serviceaccount/web', 'theirs=kept', '-n', model.name);

  await model.apply(web({ service: { annotations: { 'not a key': '1' } }, serviceAccount }));
  await model.reaches(applications, 'web', { kind: 'stalled', reason: 'InvalidService', message: '"not a key"' });
  await model.apply(web({ service: { annotations: { a: '3' } } }));
  await has(services, { a: '3', theirs: 'kept' });
  await has(serviceAccounts, { theirs: 'kept' });
  await model.apply(web({ serviceAccount }));
  await has(services, { theirs: 'kept' });
  await has(serviceAccounts, { ...serviceAccount.annotations, theirs: 'kept' });

  // Pausing does not keep what the Model has taken back.
  await model.change('web', { paused: true });
  await model.reaches(applications, 'web', { reason: 'Paused' });
  await allow([]);
  await has(serviceAccounts, { theirs: 'kept' });
});
