import { expect, test } from 'vitest';
import { isLeftover } from '../../../src/cli/adopt/leftovers.ts';
import { staleUnits } from '../../../src/cli/adopt/translation/juju-model.ts';
import { checkFrozen, checkSameModel, obstaclesTo } from '../../../src/cli/adopt/translation/obstacles.ts';
import { summaryOf } from '../../../src/cli/adopt/translation/summary.ts';
import { failing, modelUuid, secretIds, uniterState } from '../../support/juju-model.ts';
import { type Edit, type Found, found, resource } from './fixtures.ts';

const running: Edit = ({ db1 }) => {
  db1['agent-status'].status.value = 'executing';
  db1['uniter-state'] = uniterState(false, failing('config-changed'));
};

test.each<[string, Edit]>([
  ['as it is, with a unit in error', () => {}],
  [
    'while a failed hook is retried',
    ({ web0 }) => {
      web0['agent-status'].status.value = 'executing';
      web0['agent-status-history'].history = [{ value: 'executing' }, { value: 'error' }];
    },
  ],
  [
    "with a secret in the controller's database",
    ({ key }) => (key.revisions[0] = { ...key.revisions[0], 'value-ref': undefined, content: { a: 'Yg==' } }),
  ],
  [
    'with a file that was never attached',
    ({ web }) => web.resources.resources.push(resource('theme', 'file', { fingerprint: '' })),
  ],
])('a model can be adopted %s', (_, edit) => {
  expect(obstaclesTo(found(edit))).toEqual([]);
});

test.each<[string, Edit]>([
  ['db/1 was running its config-changed hook', running],
  ['db/1 was running a task', ({ db1 }) => (db1['agent-status'].status.value = 'executing')],
  ['db/1 is being refreshed', ({ db1 }) => (db1['uniter-state'] = uniterState(false, 'op: upgrade'))],
  [
    'web/0 is in a removal, at its relation-broken hook: resolve its error',
    ({ web0 }) => (web0['uniter-state'] = uniterState(true, failing('relation-broken'))),
  ],
  ['db was changing its leader', ({ db1 }) => (db1['uniter-state'] = uniterState(true))],
  ['db was changing its leader', ({ db0 }) => (db0['uniter-state'] = uniterState(false))],
  ["user secrets are in Juju's database", ({ login }) => (login.revisions[0].content = { a: 'Yg==' })],
  ['db is being scaled', ({ db }) => (db['desired-scale'] = 3)],
  ['db is being scaled', ({ db1 }) => (db1.name = 'db/2')],
  ['db is offered as sql', ({ db }) => (db.offers = { offers: [{ 'offer-name': 'sql' }] })],
  ['loki is in another model', ({ dump }) => dump['remote-applications']['remote-applications'].push({ name: 'loki' })],
  ['task 2, juju-exec, has not finished', ({ dump }) => (dump.actions.actions[0].status = 'pending')],
  [`in another back end (${secretIds.key})`, ({ key }) => (key.revisions[0]['value-ref']['backend-id'] = 'vault')],
  ['juju exec -u web/0 resource-get theme', ({ web }) => web.resources.resources.push(resource('theme', 'file'))],
  [`revision in Secret ${secretIds.login}-2: dump again`, ({ login }) => login.revisions.pop()],
  ['juju model-config --reset juju-https-proxy', ({ dump }) => (dump.config['juju-https-proxy'] = 'http://squid:3128')],
  ['db cannot be carried: unknown option "colour"', ({ db }) => (db.settings.colour = 'red')],
])('from the dump: %s', (message, edit) => {
  expect(obstaclesTo(found(edit))).toEqual([expect.stringContaining(message)]);
});

test.each<[string, (model: Found) => unknown]>([
  ['db has no StatefulSet of a sidecar charm', ({ applications: [db] }) => (db.set = undefined)],
  ['db is being scaled', ({ applications: [db] }) => (db.set.spec.replicas = 1)],
  ['db is being refreshed', ({ applications: [db] }) => (db.set.status.updateRevision = 'next')],
  ['no pod of db has its charm', ({ applications: [db] }) => (db.charm = undefined)],
  ['the pod of db/1 is not running', ({ applications: [db] }) => db.pods.pop()],
  [
    'db has the claim template more',
    ({ applications: [db] }) => db.set.spec.volumeClaimTemplates.push({ metadata: { name: 'more' } }),
  ],
  ['db/1 lacks a bound claim', ({ volumes }) => volumes.pop()],
  ['store data differ in size or class', ({ claims }) => (claims[0].spec.resources.requests.storage = '1Gi')],
  [`lacks revisions of secrets that the dump lists (${secretIds.key})`, ({ secrets }) => secrets.pop()],
  ['run this as another administrator', ({ jujuUsers }) => jujuUsers.push('me')],
  ['name it with --juju-user', ({ jujuUsers }) => jujuUsers.pop()],
])('from the namespace: %s', (message, edit) => {
  const model = found();
  edit(model);
  expect(obstaclesTo(model)).toEqual([expect.stringContaining(message)]);
});

test('an attached image that no container runs is refused beside another such image', () => {
  const model = found(({ web }) =>
    web.resources.resources.push(resource('job', 'oci-image'), resource('tool', 'oci-image', { origin: 'store' })),
  );
  model.applications[1].files.job = { bytes: Buffer.from('registrypath: job') };
  expect(obstaclesTo(model)).toEqual([expect.stringContaining('several images that no container runs')]);
});

test("an attached image's login is not dropped", () => {
  const model = found(({ web }) => web.resources.resources.push(resource('job', 'oci-image')));
  model.applications[1].files.job = { bytes: Buffer.from('registrypath: job\npassword: hush\n') };
  expect(obstaclesTo(model)).toEqual([expect.stringContaining('image job has a login')]);
});

test('the summary names what was patched into a pod', () => {
  const model = found();
  model.applications[1].set.spec.template.spec.volumes = [{ name: 'charm-data' }, { name: 'certs' }];
  expect(summaryOf(model).left).toContain("containers and volumes that were patched into web's pods: certs");
});

test('an application with no units is refused', () => {
  const model = found(({ web }) => Object.assign(web, { 'desired-scale': undefined, units: { units: [] } }));
  model.applications[1].set.spec.replicas = 0;
  expect(obstaclesTo(model)).toEqual([expect.stringContaining('web has no pod to read its charm from')]);
});

test('the hook of a stopped agent is no obstacle, as it would never finish', () => {
  expect(obstaclesTo({ ...found(running), marks: { 'db/1': 'mark' } })).toEqual([]);
});

test('a dump is final only for a unit whose stopped agent committed the mark that it has', () => {
  const model = found(({ db0, db1, web0 }) => {
    for (const unit of [db0, db1, web0]) unit['charm-state']['hookline-adoption'] = 'one';
  });
  expect(staleUnits({ ...model, marks: { 'db/0': 'one', 'db/1': 'two' } }).map(({ name }) => name)).toEqual([
    'db/1',
    'web/0',
  ]);
  expect(staleUnits(found())).toHaveLength(3);
});

test('a dump of an earlier model of the same name is refused, and so is a namespace with no model', () => {
  const model = found(({ dump }) => (dump.config.uuid = modelUuid.replace('7', '8')));
  expect(() => checkSameModel(model)).toThrow('the dump is of another model shop');
  expect(() => checkSameModel({ ...model, namespace: { metadata: { name: 'shop' } } })).toThrow(
    "is not a Juju model's",
  );
});

test("a model that Juju's users can still change is refused", () => {
  expect(() => checkFrozen(found().dump)).not.toThrow();
  const { dump } = found(({ dump }) => (dump.blocks = { 'destroy-model': '' }));
  expect(() => checkFrozen(dump)).toThrow('juju disable-command -m shop all');
});

test('the summary names the failed hook, and has the leader restart first', () => {
  const { carried, restarted } = summaryOf(found());
  expect(carried).toContain('application db: local:db-3, 2 units led by db/0, 2 volumes, 3 options');
  expect(carried).toContain(
    'the failed relation-changed hook of web/0, which runs again; if it fails before `start`, the pod stays out of its Service',
  );
  expect(restarted).toEqual(['db-0', 'db-1', 'web-0']);
});

test.each([
  ['Deployment', 'modeloperator', {}, true],
  ['Role', 'unit-db-12', {}, true],
  ['Secret', 'db-application-config', {}, true],
  ['Secret', `${secretIds.key}-1`, {}, true],
  ['ClusterRole', 'shop-db', { 'model.juju.is/id': modelUuid }, true],
  ['ClusterRole', 'shop-db', { 'model.juju.is/id': 'another' }, false],
  ['ClusterRole', 'blog-modeloperator', {}, false],
  ['Service', 'db-primary', {}, false],
  ['Secret', 'db-app-secret', {}, false],
])("whether %s %s %j is Juju's leftover: %s", (kind, name, annotations, expected) => {
  const model = { name: 'shop', uuid: modelUuid, applications: ['db', 'web'] };
  expect(isLeftover(model, { kind, metadata: { name, annotations } })).toBe(expected);
});
