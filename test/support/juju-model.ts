// One Juju model, `db` and `web`, as its dump and as the objects that Juju would have made for it. Both are plain data
// that a test may edit. db/0 leads db, and web/0 has failed `db-relation-changed`.
import type { CharmParts } from './director.ts';

export const modelUuid = '7d1c6f0e-52b8-4a3d-9c47-0e6b1f2a8d35';
export const controllerUuid = 'c3a9e1b4-6f27-4d80-b5e2-91d74c0a6f18';
export const token = 'eyJhbGciOi.the-token-of-the-cluster.c2lnbmF0dXJl';
export const secretIds = { login: 'cq1user0000000000001', client: 'cq2app00000000000002', key: 'cq3unit0000000000003' };
export const instances = { db: '0a1b2c3d', web: '4e5f6a7b' };

export type Name = keyof typeof instances;

export const charms: Record<Name, CharmParts> = {
  db: {
    metadata: {
      peers: { replicas: 'sql-peers' },
      provides: { db: 'sql' },
      storage: { data: { type: 'filesystem', location: '/data' } },
    },
    options: { size: { type: 'int', default: 1 }, mode: { type: 'string' }, 'admin-password': { type: 'string' } },
  },
  web: {
    metadata: { requires: { db: 'sql' }, resources: { theme: { type: 'file', filename: 'theme.txt' } } },
    options: { login: { type: 'secret' } },
  },
};

/** By the name of its Secret, each revision's content. */
export const secretContents = {
  [`${secretIds.login}-1`]: { password: 'first-login' },
  [`${secretIds.login}-2`]: { password: 'second-login' },
  [`${secretIds.client}-1`]: { password: 'first-client' },
  [`${secretIds.client}-2`]: { password: 'second-client' },
  [`${secretIds.key}-1`]: { key: 'key-of-one' },
};

const then = '2026-03-04T05:06:07.123456789Z';
const status = (value: string, message?: string) => ({ status: { value, message, updated: then }, version: 2 });

export const uniterState = (leader: boolean, rest = 'op: continue') =>
  `leader: ${leader}\nstarted: true\ninstalled: true\nstatus-set: true\n${rest}\nopstep: pending\n`;

export const failing = (kind: string) => `op: run-hook\nhook:\n  kind: ${kind}\n  relation-id: 4\n  remote-unit: db/0`;

const toldOf = (id: number, members: string[], application: string) =>
  `id: ${id}\nmembers:\n${members.map((name) => `  ${name}: 3\n`).join('')}application-members:\n  ${application}: 2\n`;

const unit = (name: string, leader: boolean, rest: object) => ({
  name,
  'agent-status': status('idle'),
  'agent-status-history': { history: [{ value: 'idle' }], version: 2 },
  'workload-status': status('active', 'serving'),
  'uniter-state': uniterState(leader),
  'password-hash': 'hash',
  ...rest,
});

const application = (name: Name, units: object[], rest: object) => ({
  name,
  type: 'caas',
  'charm-url': `local:${name}-3`,
  'charm-origin': { source: 'local', channel: '', platform: 'amd64/ubuntu/22.04' },
  'desired-scale': units.length,
  'application-config': { trust: false },
  'leadership-settings': {},
  status: status('unset'),
  resources: { resources: [], version: 1 },
  units: { units, version: 3 },
  ...rest,
});

const end = (application: Name, name: string, own: object, units: object) => ({
  'application-name': application,
  name,
  interface: name === 'db' ? 'sql' : 'sql-peers',
  'application-settings': own,
  'unit-settings': units,
});

const secret = (id: string, owner: string, numbers: number[], rest: object) => ({
  id,
  owner,
  'create-time': then,
  'update-time': then,
  'rotate-policy': 'never',
  revisions: numbers.map((number) => ({
    number,
    'create-time': then,
    'value-ref': { 'backend-id': modelUuid, 'revision-id': `${id}-${number}` },
  })),
  ...rest,
});

/** Its keys are in Juju's order. */
// biome-ignore lint/suspicious/noExplicitAny: tests edit any part of it
export function jujuDump(name: string): any {
  const overRelation = { role: 'view', scope: 'relation-web.db#db.db' };
  const bag = (rest = {}) => ({ 'ingress-address': '10.0.0.1', ...rest });
  const dbUnit = (number: number) =>
    unit(`db/${number}`, number === 0, {
      'charm-state': { 'stored.count': `4${number}` },
      'workload-version': '14.2',
      'storage-state': `data/${2 + 3 * number}: true\n`,
      'relation-state': { 1: toldOf(1, [`db/${1 - number}`], 'db'), 4: toldOf(4, ['web/0'], 'web') },
    });
  const webUnit = unit('web/0', true, {
    'agent-status': status('error', 'hook failed: "db-relation-changed"'),
    'uniter-state': uniterState(true, failing('relation-changed')),
    'charm-state': {},
    'relation-state': { 4: toldOf(4, ['db/0', 'db/1'], 'db') },
  });
  const port = { 'unit-port-ranges': { '': [{ 'from-port': 5432, 'to-port': 5432, protocol: 'tcp' }] } };
  return {
    actions: { actions: [{ id: '2', name: 'juju-exec', status: 'completed' }], version: 4 },
    applications: {
      applications: [
        application('db', [dbUnit(0), dbUnit(1)], {
          settings: { size: 7, mode: 'no', 'admin-password': 'in-config' },
          'leadership-settings': { primary: 'db/0' },
          status: status('active', 'two replicas'),
          'opened-port-ranges': { 'machine-port-ranges': { 'db/0': port }, version: 1 },
        }),
        application('web', [webUnit], {
          settings: { login: `secret:${secretIds.login}` },
          'application-config': { trust: true },
        }),
      ],
      version: 13,
    },
    blocks: { 'all-changes': '' },
    'cloud-credential': { attributes: { Token: token, 'rbac-id': name }, 'auth-type': 'oauth2', version: 2 },
    config: {
      name,
      uuid: modelUuid,
      'agent-version': '3.6.0',
      'automatically-retry-hooks': true,
      'update-status-hook-interval': '60m',
    },
    filesystems: { filesystems: [{ 'volume-id': '0' }, { 'volume-id': '1' }], version: 1 },
    relations: {
      relations: [
        {
          id: 1,
          key: 'db:replicas',
          endpoints: { endpoints: [end('db', 'replicas', { cluster: '1e3' }, { 'db/0': bag(), 'db/1': bag() })] },
        },
        {
          id: 4,
          key: 'web:db db:db',
          endpoints: {
            endpoints: [
              end('db', 'db', { ca: 'line\n'.repeat(600) }, { 'db/0': bag({ role: 'primary' }), 'db/1': bag() }),
              end('web', 'db', { database: 'shop' }, { 'web/0': bag() }),
            ],
          },
        },
      ],
      version: 3,
    },
    'remote-applications': { 'remote-applications': [], version: 3 },
    secrets: {
      secrets: [
        secret(secretIds.login, `model-${modelUuid}`, [1, 2], {
          label: 'Admin_Login',
          acl: { 'application-web': { role: 'view', scope: `model-${modelUuid}` } },
          consumers: [{ consumer: 'unit-web-0', label: '', 'current-revision': 1 }],
        }),
        secret(secretIds.client, 'application-db', [1, 2], {
          label: 'client',
          'rotate-policy': 'yearly',
          'next-rotate-time': '2099-01-01T00:00:00Z',
          acl: { 'application-db': { role: 'manage', scope: 'application-db' }, 'application-web': overRelation },
          consumers: [{ consumer: 'unit-web-0', label: 'db-login', 'current-revision': 1 }],
        }),
        secret(secretIds.key, 'unit-db-1', [1], { label: 'key', acl: { 'unit-web-0': overRelation } }),
      ],
      version: 2,
    },
    sequences: { relation: 6 },
    storages: {
      storages: [0, 1].map((number) => ({ id: `data/${2 + 3 * number}`, name: 'data', attachments: [`db/${number}`] })),
      version: 3,
    },
    type: 'caas',
    version: 11,
    volumes: { version: 1, volumes: ['0', '1'].map((id) => ({ id, 'volume-id': `pvc-${id}` })) },
  };
}

export const jujuLabel = { 'app.kubernetes.io/managed-by': 'juju' };
const jujuIds = { 'controller.juju.is/id': controllerUuid, 'model.juju.is/id': modelUuid };

export const jujuNamespace = (name: string) => ({
  metadata: { name, labels: { ...jujuLabel, 'model.juju.is/name': name }, annotations: jujuIds },
});

export const jujuMetadata = (namespace: string | undefined, name: string, application = name) => ({
  name,
  namespace,
  labels: { ...jujuLabel, 'app.kubernetes.io/name': application },
  annotations: jujuIds,
});

export const jujuSecrets = (namespace: string) =>
  Object.entries(secretContents).map(([name, content]) => ({
    metadata: {
      name,
      namespace,
      labels: { ...jujuLabel, 'app.juju.is/created-by': name.startsWith(secretIds.login) ? modelUuid : 'db' },
    },
    data: Object.fromEntries(Object.entries(content).map(([key, value]) => [key, btoa(value)])),
  }));

export const claimTemplate = {
  metadata: { name: `db-data-${instances.db}`, labels: { ...jujuLabel, 'storage.juju.is/name': 'data' } },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '20Mi' } }, storageClassName: 'standard' },
};

export function jujuStatefulSet(namespace: string, name: Name, pod: object) {
  const selector = { 'app.kubernetes.io/name': name };
  return {
    metadata: { ...jujuMetadata(namespace, name), annotations: { ...jujuIds, 'app.juju.is/uuid': instances[name] } },
    spec: {
      replicas: name === 'db' ? 2 : 1,
      podManagementPolicy: 'Parallel',
      serviceName: `${name}-endpoints`,
      selector: { matchLabels: selector },
      template: { metadata: { labels: selector, annotations: jujuIds }, spec: pod },
      volumeClaimTemplates: name === 'db' ? [claimTemplate] : [],
    },
  };
}
