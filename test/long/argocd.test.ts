// The real Argo CD, with the files in examples/gitops/argocd. It installs Hookline, upgrades it, and removes it at the end.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { charmBase } from '../../scripts/image/images.ts';
import { lastRelease } from '../../scripts/last-release.ts';
import { checkout } from '../../scripts/tools.ts';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { apiVersion } from '../../src/api/names.ts';
import type { Reason } from '../../src/api/reasons.ts';
import { conditionsFor, type Verdict } from '../../src/api/verdict.ts';
import * as resources from '../../src/kube/resources.ts';
import { ArgoApplication } from '../support/argocd/application.ts';
import { apply, healthOf, startArgoCd, stopArgoCd } from '../support/argocd/installation.ts';
import { kube, kubectl, run, succeed, until } from '../support/cluster.ts';
import { TestModel, web, withStore } from '../support/model.ts';
import { inventory, volumesOf } from '../support/storage.ts';

const { actions, applications, models, namespaces, pods, relations, secrets, services, statefulSets, units, volumes } =
  resources;

const chart = 'examples/gitops/chart';
const shortDeadline = { 'hookline.dev/progress-deadline-seconds': '5' };
const wave = (number: number) => ({ 'argocd.argoproj.io/sync-wave': String(number) });

const annotated = <T extends KubeObject>(object: T, annotations: object) => ({
  ...object,
  metadata: { ...object.metadata, annotations },
});

const modelOf = ({ name }: TestModel, spec: object = {}) => ({ apiVersion, kind: 'Model', metadata: { name }, spec });

/** A model that has yet to be made, and the Argo CD Application that is to make it. */
async function newTenant(): Promise<[TestModel, ArgoApplication]> {
  const model = new TestModel();
  await model.start();
  return [model, new ArgoApplication(model.name)];
}

/** The example's chart. The director hears of each hook, and then the example's own script runs. */
async function newShop(): Promise<[TestModel, ArgoApplication]> {
  const [model, argo] = await newTenant();
  argo.git.copy(checkout, chart);
  for (const charm of ['api', 'db']) {
    argo.git.write(`${chart}/charms/${charm}/hooks/example`, argo.git.read(`${chart}/charms/${charm}/dispatch`));
    argo.git.write(`${chart}/charms/${charm}/dispatch`, model.files(charm).dispatch);
  }
  model.on('*', /./, 'hooks/example');
  return [model, argo];
}

/** Deletes the Argo CD Application, and checks that nothing of the model is left. */
async function deleteWhole(model: TestModel, argo: ArgoApplication): Promise<void> {
  await argo.delete();
  await argo.gone();
  expect(await model.find(models, model.name)).toBeUndefined();
  await until(async () => expect(await inventory(model)).toEqual([]));
  expect(model.calls.filter(({ ended }) => !ended)).toEqual([]);
  model.stop();
}

const hookline = new ArgoApplication('hookline');

/** Commits the chart of a source tree, with the image of its build. Gives that image. */
async function commitHookline(tree: string, ...build: string[]): Promise<string> {
  const load = [join(checkout, 'scripts/cluster/main.ts'), 'hookline-image', '--source', tree, ...build];
  const image = (await succeed('node', load)).trim();
  const [repository, tag] = image.split(':');
  hookline.git.copy(tree, 'charts/hookline');
  hookline.git.write('charts/hookline/local.yaml', {
    image: { repository, tag, pullPolicy: 'Never' },
    charmBases: { default: `${charmBase}:1`, images: null, holdingNode: [`${charmBase}:1`] },
  });
  hookline.git.commit();
  return image;
}

const operatorImages = async () =>
  (await kube.list(pods, { namespace: 'hookline-system' })).map(({ spec }) => spec?.containers[0].image);

const [shop, shopInArgo] = await newShop();
const schemaOf = async (model: TestModel) =>
  (await model.secretData((await model.get(actions, 'migrate')).status?.resultsSecret ?? '')).schema;

beforeAll(startArgoCd);
afterAll(stopArgoCd);

test('it installs the last release, and upgrades that to this checkout under a running model', async () => {
  const release = await lastRelease();
  await commitHookline(release, '--dist', join(release, 'dist'));
  const application = hookline.example('hookline.yaml');
  application.spec.source.helm = { valueFiles: ['local.yaml'] };
  await apply(application);
  await hookline.synced();
  shopInArgo.git.replace(`${chart}/charms/api/config.yaml`, 'options:\n', '$&  motto: {type: string}\n');
  shopInArgo.git.replace(`${chart}/templates/model.yaml`, 'spec:\n', '$&  allowTrust: Namespace\n');
  shopInArgo.git.replace(`${chart}/templates/shop.yaml`, 'spec:\n', '$&  trust: Namespace\n');
  await shopInArgo.create();
  await shopInArgo.synced();
  expect(await schemaOf(shop)).toBe('1');
  expect((await shop.get(applications, 'api')).status?.workload?.message).toContain('Hello from Argo CD');

  const before = await shop.podUids();
  shop.forget();
  const image = await commitHookline(checkout);
  await hookline.refresh();
  await hookline.synced();
  await until(async () => expect(new Set(await operatorImages())).toEqual(new Set([image])));
  // This field needs the new CRD as well as the new operator.
  await until(async () => expect((await shop.get(models, shop.name)).status?.operational).toBe(true));
  await shop.ready();
  expect(await shop.podUids()).toEqual(before);
  expect([...shop.hooks('api/0'), ...shop.hooks('db/0')]).toEqual([]);
});

describe.concurrent('with Hookline installed', () => {
  test('a second sync changes nothing, a bad commit is reverted, and what Git does not set is shown', async () => {
    const [model, argo] = [shop, shopInArgo];
    const command = (...args: string[]) => run('hookline', [...args, '-n', model.name]);
    const generations = async () =>
      [await model.get(models, model.name), ...(await model.list(applications)), ...(await model.list(relations))].map(
        ({ metadata }) => metadata.generation,
      );
    const before = await generations();
    await argo.syncByHand();
    await argo.synced();
    expect(await generations()).toEqual(before);
    expect([...model.hooks('api/0'), ...model.hooks('db/0')]).toEqual(['migrate']);
    expect(await schemaOf(model)).toBe('2');
    const unit = { kind: 'Unit', name: 'api-0', health: expect.objectContaining({ status: 'Healthy' }) };
    await until(async () => expect(await argo.tree()).toContainEqual(expect.objectContaining(unit)));
    // Argo CD would take a child with its marks for its own, and prune it.
    for (const resource of [statefulSets, services, pods, units, secrets] as resources.Resource<KubeObject>[])
      for (const { metadata } of await model.list(resource))
        expect(Object.keys({ ...metadata.labels, ...metadata.annotations }).join()).not.toMatch(/argocd|\/instance/);

    const values = stringify({ ...argo.example('application.yaml').spec.source.helm.valuesObject });
    const rendered = await succeed('helm', ['template', join(argo.git.folder, chart), '-n', model.name, '-f-'], values);
    const plan = await succeed('hookline', ['plan', '-n', model.name, '-f', '-', '-o', 'json'], rendered);
    expect(JSON.parse(plan)).toMatchObject({ objects: [], units: [], problems: [] });
    const dryRun = parse((await command('config', 'api', 'greeting=Hi', '--dry-run', '-o', 'yaml')).stdout);
    expect(dryRun.metadata).toEqual({ name: 'api', namespace: model.name });

    argo.git.replace(`${chart}/values.yaml`, 'config: {}', 'config: {colour: red}');
    await argo.push();
    await argo.shows('Application', 'api', 'Degraded', '"colour"');
    await model.reaches(models, model.name, { kind: 'stalled' });
    await argo.says('Retrying');
    await argo.shows('Model', model.name, 'Healthy');
    await argo.revert();
    await argo.synced();

    const { id } = (await model.get(relations, 'api-db')).status ?? {};
    expect((await command('config', 'api', 'motto=Hurry')).stderr).toContain('is synced by Argo CD');
    await argo.shows('Application', 'api', 'Healthy', /; set outside Git: config.motto$/);
    argo.git.replace(`${chart}/templates/shop.yaml`, '[api, db]', '["api:db", "db:db"]');
    await argo.push();
    await argo.synced();
    expect((await model.get(relations, 'api-db')).status?.id).toBe(id);
    expect((await command('status')).stdout).toMatch(/Set outside Git\napplication\/api +config.motto\n$/);
  });

  test('a failed migration runs again only when asked, and one for a missing unit holds up no fix', async () => {
    const [model, argo] = await newShop();
    const migration = model.hold('db', 'migrate');
    await argo.create();
    await migration.reached;
    await argo.says('waiting for completion of hook hookline.dev/Action/migrate');
    migration.release('action-fail "the table is locked"');
    await model.reaches(actions, 'migrate', { reason: 'FailedBefore', message: 'the table is locked' });
    await argo.says(/unsuccessfully.*attempt #2/);
    expect(model.callsOf('db/0', 'migrate')).toHaveLength(1);
    await argo.runAction('Application', 'db', 'allow-rerun');
    await argo.synced();
    expect(model.callsOf('db/0', 'migrate')).toHaveLength(2);

    argo.git.replace(`${chart}/templates/migrate.yaml`, 'db/leader', 'db/7');
    argo.git.replace(`${chart}/templates/migrate.yaml`, 'annotations:\n', `$&    ${stringify(shortDeadline)}`);
    await argo.push();
    await argo.until(async () =>
      expect(await model.verdict(actions, 'migrate')).toHaveProperty('reason', 'UnitNotFound'),
    );
    await argo.revert();
    await argo.synced();
    expect(model.callsOf('db/0', 'migrate')).toHaveLength(3);
    await deleteWhole(model, argo);
  });

  test('a prune waits for a storage decision, its revert brings the data back, and a deletion destroys it', async () => {
    const [model, argo] = await newTenant();
    const db = model.application('db', withStore());
    argo.git.write('model/model.yaml', modelOf(model));
    argo.git.write('model/db.yaml', db);
    await argo.createFromFolder('model');
    await argo.synced();
    await model.exec('db/0', 'echo rows >/data/table; secret-add --label root password=first');
    const [volume] = await volumesOf(model, 'db');
    const expectData = async () => {
      expect(await volumesOf(model, 'db')).toEqual([volume]);
      expect(await model.exec('db/0', 'cat /data/table; secret-get --label root')).toBe('rows\npassword: first');
    };

    argo.git.remove('model/db.yaml');
    await argo.push();
    await argo.says('db has 1 volume: set spec.removal.storage');
    argo.git.write('model/model.yaml', annotated(modelOf(model, { removal: { storage: 'Release' } }), wave(-1)));
    await argo.push();
    await argo.synced();
    expect(await model.find(applications, 'db')).toBeUndefined();
    expect(model.hooks('db/0').slice(-3)).toEqual(['data-storage-detaching', 'stop', 'remove']);

    argo.git.write('model/db.yaml', db);
    await argo.push();
    await argo.synced();
    await expectData();

    // This revert is applied to an object that is still going.
    const { uid } = (await model.get(applications, 'db')).metadata;
    const stop = model.hold('db', 'stop');
    argo.git.remove('model/db.yaml');
    await argo.push();
    await stop.reached;
    argo.git.revert();
    // That object matches Git again, so it takes another change to start a sync.
    argo.git.replace('model/model.yaml', 'spec:\n', '$&  updateStatusInterval: 10m\n');
    await argo.push();
    await argo.reaches({ operationState: { phase: 'Succeeded', syncResult: { revision: argo.git.head } } });
    stop.release();
    await argo.until(async () => expect((await model.get(applications, 'db')).metadata.uid).not.toBe(uid));
    await model.ready();
    await expectData();

    argo.git.replace('model/model.yaml', 'Release', 'Destroy');
    await argo.push();
    await argo.synced();
    model.forget();
    await deleteWhole(model, argo);
    expect(model.hooks('db/0')).toEqual(['data-storage-detaching', 'stop', 'remove']);
    expect(await kube.get(volumes, { name: volume })).toBeUndefined();
  });

  test('the on-call role resolves, rolls and pauses, and neither a pause nor a stuck prune holds up a fix', async () => {
    const [model, argo] = await newTenant();
    const commitWeb = (title: string) => {
      argo.git.write('model/web.yaml', annotated(model.application('web', web, { config: { title } }), shortDeadline));
    };
    const titleInSpec = async () => (await model.get(applications, 'web')).spec.config?.title;
    argo.git.write('model/model.yaml', annotated(modelOf(model, { retryHooks: false }), wave(-1)));
    // A sync waits for health only if something comes after.
    argo.git.write(
      'model/last.yaml',
      annotated({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'last' } }, wave(1)),
    );
    argo.git.write('model/web.yaml', model.application('web', web));
    await argo.createFromFolder('model');
    await argo.synced();
    expect(await argo.menu('Model', model.name)).toEqual(['pause']);
    expect(await argo.menu('Application', 'web')).toEqual(['allow-rerun', 'pause', 'roll']);
    expect(await argo.menu('Unit', 'web-0')).toEqual([]);
    await expect(argo.deleteAsOnCall('Application', 'web')).rejects.toThrow('gave 403');

    // Lua has no such integer, so this also shows that an action leaves the spec alone.
    const port = 1234567890123456789n;
    const mend = model.on('web', 'config-changed', 'exit 1');
    await model.change('web', { config: { port } });
    const outcomes = async () =>
      (await model.unit('web/0'))?.history?.map(({ outcome }) => outcome).filter((one) => one !== 'succeeded');
    await argo.shows('Application', 'web', 'Degraded', /config-changed.*; set outside Git: config.port$/);
    await argo.runAction('Unit', 'web-0', 'resolve');
    await until(async () => expect(await outcomes()).toEqual(['failed', 'failed']));
    await argo.runAction('Unit', 'web-0', 'resolve-skip');
    await until(async () => expect(await outcomes()).toEqual(['failed', 'failed', 'skipped']));
    mend();
    await argo.runAction('Application', 'web', 'roll');
    await model.ran('web/0', 'upgrade-charm');
    await model.ready();

    await argo.runAction('Application', 'web', 'pause');
    await argo.shows('Application', 'web', 'Suspended');
    for (const title of ['First', 'Second']) {
      commitWeb(title);
      await argo.push();
      await argo.until(async () => expect(await titleInSpec()).toBe(title));
    }
    await argo.runAction('Application', 'web', 'resume');
    await argo.synced();
    expect(await model.exec('web/0', 'config-get title; config-get port')).toBe(`Second\n${port}`);

    model.on('web', 'stop', 'exit 1');
    argo.git.remove('model/web.yaml');
    await argo.push();
    await model.reaches(applications, 'web', { reason: 'HookFailed' });
    const removal = { force: true, timeout: '0s' };
    argo.git.write('model/model.yaml', annotated(modelOf(model, { removal }), wave(-1)));
    await argo.push();
    await argo.says('waiting for deletion of hookline.dev/Application/web');
    await argo.outlastSyncTimeout();
    await argo.synced();
    await deleteWhole(model, argo);
  });

  test('the blog, applied on the client, shows drift too, and runs its teardown hooks before its Namespace goes', async () => {
    const [model, argo] = await newTenant();
    const blog = join(checkout, 'examples/blog');
    for (const file of readdirSync(blog)) {
      const text = readFileSync(join(blog, file), 'utf8').replaceAll(/(?<=name(space)?: )blog$/gm, model.name);
      for (const [index, document] of parseAllDocuments(text).entries()) {
        const object = document.toJS();
        if (object.spec?.charm) object.spec.charm.files.dispatch = model.files('').dispatch;
        argo.git.write(`blog/${index}-${file}`, object);
      }
    }
    await argo.createFromFolder('blog', { syncPolicy: { automated: { prune: true, selfHeal: true } } });
    await argo.synced();
    const drift = async () => (await model.list(applications)).map(({ status }) => status?.drift);
    expect(await drift()).toEqual([undefined, undefined]);
    await model.change('backend', { scale: 0 });
    await until(async () => expect(await drift()).toEqual([['scale'], undefined]));
    await model.ready();

    model.forget();
    await deleteWhole(model, argo);
    for (const unit of ['web/0', 'web/1']) expect(model.hooks(unit).slice(-2)).toEqual(['stop', 'remove']);
    expect(await model.find(namespaces, model.name)).toBeUndefined();
  });

  test('the AppProject keeps a repository out of other models', async () => {
    const [model, argo] = await newTenant();
    argo.git.write('model/model.yaml', { ...modelOf(model), metadata: { name: 'another' } });
    await argo.createFromFolder('model');
    const refused = expect.objectContaining({ message: expect.stringContaining('Model is not permitted in project') });
    await argo.reaches({ operationState: { syncResult: { resources: expect.arrayContaining([refused]) } } });
    expect(await model.find(models, 'another')).toBeUndefined();
    await argo.patch({ metadata: { finalizers: null } });
    await deleteWhole(model, argo);
  });

  test.for<[string, string, Verdict['kind'], Reason, minutesAgo: number, status: object, health: string]>([
    ['a Ready of an older generation', 'Application', 'ready', 'Ready', 0, { observedGeneration: 1 }, 'Progressing'],
    ['a stall', 'Relation', 'stalled', 'InvalidEndpoints', 0, {}, 'Degraded'],
    ["a Model's own fault", 'Model', 'stalled', 'LedgerMissing', 0, { operational: false }, 'Degraded'],
    ['a rollout within its deadline', 'Application', 'waiting', 'RollingOut', 5, {}, 'Progressing'],
    ['a rollout past its deadline', 'Application', 'waiting', 'RollingOut', 11, {}, 'Degraded'],
    ['a rollout that its partition holds', 'Application', 'waiting', 'RolloutPaused', 5, {}, 'Suspended'],
    ['a short wait that needs a person', 'Action', 'waiting', 'UnitNotFound', 1, {}, 'Degraded'],
    ['an Action that runs for long', 'Action', 'waiting', 'Running', 600, {}, 'Progressing'],
  ])('the health check judges %s', async ([, kind, verdict, reason, minutesAgo, fields, health]) => {
    const conditions = conditionsFor(
      { kind: verdict, reason, message: 'why' },
      2,
      [],
      Date.now() - minutesAgo * 60_000,
    );
    const status = { observedGeneration: 2, conditions, ...fields };
    expect(await healthOf({ apiVersion, kind, metadata: { name: 'one', generation: 2 }, status })).toEqual({
      status: health,
      message: expect.stringMatching(/why$|not been seen/),
    });
  });
});

test('it removes Hookline only once the last model has run its teardown hooks, and keeps the CRDs and the state', async () => {
  // The operator has filled in the webhook for the trusted charm, and Argo CD has not fought it over that.
  expect(JSON.stringify(await kube.get(resources.mutatingWebhooks, { name: 'hookline' }))).toContain(shop.name);
  expect((await hookline.synced())?.status).toMatchObject({ history: [{}, {}] });
  await hookline.delete();
  const refusal = expect.objectContaining({ message: expect.stringContaining('while it serves Model') });
  await hookline.reaches({ conditions: expect.arrayContaining([refusal]) });

  shop.forget();
  await deleteWhole(shop, shopInArgo);
  expect(shop.hooks('api/0')).toEqual(['db-relation-departed db/0', 'db-relation-broken', 'stop', 'remove']);
  expect(shop.hooks('db/0')).toEqual(['db-relation-departed api/0', 'db-relation-broken', 'stop', 'remove']);

  await hookline.gone();
  expect(await kubectl('get', 'deployments', '-n', 'hookline-system', '-o=name')).toBe('');
  expect(await kube.list(models)).toEqual([]);
  expect((await kube.get(namespaces, { name: 'hookline-state' }))?.status?.phase).toBe('Active');
});
