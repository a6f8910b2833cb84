import { expect, test } from 'vitest';
import { splitUnit } from '../../../src/api/names.ts';
import { toYaml } from '../../../src/api/yaml.ts';
import { missingFrom } from '../../../src/cli/backup/contents.ts';
import { factsFor } from '../../../src/lifecycle/hooks/facts.ts';
import { hookName } from '../../../src/lifecycle/hooks/hook.ts';
import { nextStep, seenBy } from '../../../src/lifecycle/hooks/scheduler.ts';
import { storageId } from '../../../src/lifecycle/hooks/storage-instances.ts';
import { toldAfter } from '../../../src/lifecycle/hooks/told.ts';
import { acceptedRevision, applicationKey } from '../../../src/lifecycle/ledger/ledger.ts';
import { userSecretId } from '../../../src/lifecycle/secrets/user-secrets.ts';
import { failing, secretIds, uniterState } from '../../support/juju-model.ts';
import { type Edit, found, resource, translated } from './fixtures.ts';

/** The hooks that the scheduler gives a unit's new pod. Those for secrets are named once, and not run. */
function hooksOf(name: string, { ledgers }: ReturnType<typeof translated>): string[] {
  const { application, number } = splitUnit(name);
  const app = ledgers.named('shop', application);
  const around = {
    now: 9,
    pod: 'new',
    boot: 'new',
    charm: acceptedRevision(app).charm,
    address: '',
    loading: [],
    removal: {},
  };
  let unit = ledgers.unit(applicationKey(app), number);
  const hooks: string[] = [];
  for (;;) {
    const all = factsFor(ledgers, app, unit, around);
    const facts = { ...all, secrets: { ...all.secrets, due: [] } };
    const step = nextStep(unit, facts);
    if (step.kind !== 'hook') return [...hooks, ...all.secrets.due.map(({ kind }) => kind)];
    hooks.push(`${hookName(step.hook)} ${step.hook.unit ?? ''}`.trim());
    unit = { ...unit, told: toldAfter(unit.told, step.hook, seenBy(step, facts), 9) };
  }
}

const replaced = ['upgrade-charm', 'config-changed', 'start'];

const healthy: Edit = ({ web0 }) => {
  web0['agent-status'].status.value = 'idle';
  web0['uniter-state'] = uniterState(true);
};

const allBags = ['replicas-relation-changed', 'replicas-relation-changed db/1'];
const everything = ['db-relation-changed', 'db-relation-changed web/0', ...allBags];

test.each<[string, string, string[], Edit]>([
  ['nothing', 'db/0', [], () => {}],
  ['nothing', 'db/1', ['leader-settings-changed'], () => {}],
  ['nothing', 'web/0', [], () => {}],
  [
    "a unit's databag",
    'web/0',
    ['db-relation-changed db/1'],
    ({ dbEnd }) => (dbEnd['unit-settings']['db/1'] = { a: 'b' }),
  ],
  [
    "an application's databag",
    'db/0',
    ['db-relation-changed'],
    ({ webEnd }) => (webEnd['application-settings'].a = 'b'),
  ],
  [
    'a databag that was emptied',
    'db/0',
    ['db-relation-changed'],
    ({ webEnd }) => (webEnd['application-settings'] = {}),
  ],
  ['a new revision', 'web/0', ['secret-changed'], ({ client }) => (client.revisions[1].number = 3)],
  ['an obsolete revision', 'db/0', ['secret-remove'], ({ client }) => (client.consumers[0]['current-revision'] = 2)],
  [
    'a unit that has entered',
    'web/0',
    ['db-relation-joined db/1', 'db-relation-changed db/1'],
    ({ web0 }) => (web0['relation-state'][4] = 'members: {db/0: 1}'),
  ],
  [
    'a unit that has joined',
    'web/0',
    ['db-relation-changed db/1'],
    ({ web0 }) => (web0['relation-state'][4] += 'changed-pending: db/1\n'),
  ],
  [
    'a failed leader-elected',
    'db/0',
    ['leader-elected', ...everything],
    ({ db0 }) => (db0['uniter-state'] = uniterState(true, failing('leader-elected'))),
  ],
  [
    'a store that was not announced',
    'db/0',
    ['data-storage-attached'],
    ({ db0 }) => (db0['storage-state'] = undefined),
  ],
])('with %s since the first dump, %s gets the hooks of a replaced pod and %j', (_, unit, more, edit) => {
  const later = found((dump) => [healthy(dump), edit(dump)]);
  expect(hooksOf(unit, translated(later, found(healthy)))).toEqual([...replaced, ...more]);
});

test('a unit in error hears again of all that it may have missed', () => {
  const again = ['db-relation-changed', 'db-relation-changed db/0', 'db-relation-changed db/1'];
  expect(hooksOf('web/0', translated(found()))).toEqual([...replaced, ...again, 'secret-changed', 'secret-changed']);
});

test.each([
  ['install', 'op: run-hook\nhook: {kind: install}', 'install'],
  ['relation-created', uniterState(true, failing('relation-created')), 'db-relation-created'],
])('a failed %s runs again', (_, state, hook) => {
  const model = found(({ web0 }) => Object.assign(web0, { 'uniter-state': state, 'relation-state': { 4: 'id: 4' } }));
  expect(hooksOf('web/0', translated(model))).toContain(hook);
});

test('secret-remove does not come again for a revision that was obsolete all along', () => {
  const model = found(({ client }) => {
    client.consumers[0]['current-revision'] = 2;
    client.revisions[0].obsolete = true;
  });
  expect(hooksOf('db/0', translated(model))).toEqual(replaced);
});

test('ids, ports and grants are carried, and the mark is not', () => {
  const { ledgers, backup } = translated(
    found(({ db, db0 }) => {
      db0['charm-state']['hookline-adoption'] = 'mark';
      db['opened-port-ranges']['machine-port-ranges']['db/0']['unit-port-ranges'].db = [
        { 'from-port': 5432, protocol: 'tcp' },
        { 'from-port': 53, protocol: 'udp' },
      ];
    }),
  );
  const db = ledgers.named('shop', 'db');
  expect(ledgers.model('shop')).toMatchObject({ nextRelationId: 6, relations: [{ id: 1, peer: true }, { id: 4 }] });
  expect([0, 1].map((unit) => storageId(db, 'data', unit))).toEqual(['data/2', 'data/5']);
  const { ports, state } = ledgers.unit(applicationKey(db), 0);
  expect([ports, state.text]).toEqual([{ '5432/tcp': [], '53/udp': ['db'] }, '{"stored.count":"40"}']);
  expect(db.secrets[secretIds.client]).toMatchObject({
    owner: 'application',
    rotate: 'yearly',
    latest: 2,
    grants: [{ relation: 4 }],
  });
  expect(db.secrets[secretIds.key]).toMatchObject({ owner: 1, grants: [{ relation: 4, unit: 0 }] });
  expect(missingFrom(backup)).toBeUndefined();
});

test('the manifests hold no secret', () => {
  const { backup, specs } = translated(found(({ db }) => (db.settings.mode = 'postgres://me:in-url@host/db')));
  expect(toYaml([backup.model, backup.applications, backup.relations])).not.toMatch(/in-config|in-url|first-|second-/);
  expect(specs.db).toEqual({
    charm: { upload: expect.any(String) },
    scale: 2,
    trust: 'None',
    config: { size: 7 },
    configFrom: {
      'admin-password': { secretName: 'db-options', key: 'admin-password' },
      mode: { secretName: 'db-options', key: 'mode' },
    },
    storage: { data: { size: '20Mi', class: 'standard' } },
  });
  expect(specs.web).toMatchObject({
    trust: 'Cluster',
    config: { login: `secret:${secretIds.login}` },
    secrets: ['admin-login'],
  });
  expect(backup.model.spec).toEqual({ allowTrust: 'Cluster', retryHooks: true, updateStatusInterval: '60m' });
});

test('a Charmhub charm and its resources are pinned to the revisions that run', () => {
  const model = found(({ web }) => {
    web['charm-url'] = 'ch:amd64/jammy/web-k8s-281';
    web['charm-origin'].channel = '14/stable';
    web.resources.resources = [resource('image', 'oci-image', { origin: 'store', revision: 159 })];
  });
  model.applications[1].set.spec.template.spec.imagePullSecrets = [{ name: 'web-app-secret' }];
  const { charm, resources, pod } = translated(model).specs.web;
  expect({ charm, resources, pod }).toEqual({
    charm: { charmhub: { name: 'web-k8s', channel: '14/stable', revision: 281, base: 'ubuntu@22.04' } },
    resources: { image: { revision: 159 } },
  });
});

test("an attached image and file, and the pod's placement and limits, are those that run", () => {
  const model = found(({ web }) => web.resources.resources.push(resource('theme', 'file')));
  const [, web] = model.applications;
  const pod = { nodeSelector: { disk: 'ssd' }, imagePullSecrets: [{ name: 'web-app-secret' }] };
  const limits = { resources: { limits: { memory: '256Mi' } } };
  Object.assign(web.set.spec.template.spec, pod);
  Object.assign(web.set.spec.template.spec.containers[1], limits);
  web.files.theme = { name: 'theme', bytes: Buffer.from('zip'), digest: 'f'.repeat(64) };
  const { specs, backup } = translated(model);
  expect(specs.web.resources).toEqual({ image: { image: 'example.com/web:1' }, theme: { upload: 'f'.repeat(64) } });
  expect(specs.web.pod).toEqual({ ...pod, containers: { app: limits } });
  expect(backup.secrets.map(({ metadata }) => metadata.name)).toContain(`charm-${'f'.repeat(32)}-0`);
});

test.each([
  ['free', [], 'admin-login'],
  ["another's", [{ name: 'admin-login' }], `admin-login-${secretIds.login}`],
  ["an earlier try's", [{ name: 'admin-login', annotations: { 'hookline.dev/adopted': 'uuid' } }], 'admin-login'],
])('a user secret keeps its id and its earlier revisions when its name is %s', (_, others, name) => {
  const model = found();
  model.secrets.push(...others.map((metadata) => ({ metadata })));
  const { backup, specs } = translated(model);
  const [earlier, latest] = backup.secrets;
  expect([specs.web.secrets, latest.metadata.name, userSecretId(latest.metadata)]).toEqual([
    [name],
    name,
    secretIds.login,
  ]);
  expect([earlier, latest].map(({ data }) => atob(data.password))).toEqual(['first-login', 'second-login']);
  expect(earlier.metadata.labels).toEqual({ 'hookline.dev/revision-of': secretIds.login });
});
