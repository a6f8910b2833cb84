// Many backups in a folder, and a sync that comes before the restore. No unit is needed; `npm run test:backup` has one.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, expect } from 'vitest';
import { annotations, apiVersion, labels, manager } from '../../../src/api/names.ts';
import * as resources from '../../../src/kube/resources.ts';
import { kube, run, succeed } from '../../support/cluster.ts';
import { loseState } from '../../support/lost-state.ts';
import { sql, type TestModel, test, web } from '../../support/model.ts';
import { Shard } from '../../support/operator.ts';

const { applications, claims, models, relations, secrets, statefulSets, volumes } = resources;
const folder = mkdtempSync(join(tmpdir(), 'hookline-backups-'));
afterAll(() => rmSync(folder, { recursive: true }));

const size = { accessModes: ['ReadWriteOnce'], storageClassName: '' };

/** As a person makes it from a snapshot: with its old name, and no label. */
const claimFromSnapshot = (model: TestModel) =>
  kube.create(claims, {
    metadata: { namespace: model.name, name: 'sql-data-0a1b2c3d-sql-0' },
    spec: { ...size, resources: { requests: { storage: '1Gi' } } },
  });

test.concurrent('a new Model does not start beside its old claims or volumes, until it is told to', async ({
  newModel,
}) => {
  const model = await newModel({ paused: true });
  const marks = { [labels.managedBy]: manager, [labels.model]: model.name, [labels.modelUuid]: 'earlier' };
  const volume = await kube.create(volumes, {
    metadata: { name: model.name, labels: marks, annotations: { [annotations.ledger]: `${model.name}.sql.0a1b2c3d` } },
    spec: { ...size, storageClassName: 'none', capacity: { storage: '1Gi' }, hostPath: { path: '/tmp/never-mounted' } },
  });
  await claimFromSnapshot(model);
  await model.apply(model.application('sql', sql, { scale: 0 }));
  // As Git would have it, from a cluster before.
  const metadata = { annotations: { [annotations.startAfresh]: 'true' } };
  await model.patch(models, model.name, { metadata, spec: { paused: false } });
  const { message } = await model.reaches(models, model.name, {
    kind: 'stalled',
    reason: 'AwaitingRestore',
    message: `(claim sql-data-0a1b2c3d-sql-0, volume ${model.name})`,
  });
  await model.reaches(applications, 'sql', { reason: 'ModelNotReady' });
  expect([await model.state(), await model.list(statefulSets)]).toEqual([[], []]);

  await succeed('kubectl', /`kubectl (.*)`/.exec(message)?.[1].split(' ') ?? []);
  await model.ready();
  // The old storage is not the new model's to destroy.
  await succeed('hookline', ['destroy-model', model.name, '--destroy-storage']);
  expect((await model.get(volumes, model.name)).metadata).toEqual(expect.objectContaining({ labels: marks }));
  expect((await model.list(claims)).map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);
  await kube.remove(volumes, volume.metadata);
});

test.concurrent('nothing is restored into a Model that a sync has made and a prune is deleting', async ({ model }) => {
  const file = join(folder, 'pruned.yaml');
  await model.ready();
  await succeed('hookline', ['backup', '-n', model.name, file]);
  await model.remove(models, model.name);
  await model.gone(models, model.name);
  await model.apply({ apiVersion, kind: 'Model', metadata: { name: model.name }, spec: { paused: true } });
  await model.reaches(models, model.name, { reason: 'Paused' });
  await model.remove(models, model.name);
  const refusal = { code: 1, stderr: expect.stringContaining('is being deleted') };
  expect(await run('hookline', ['restore', file])).toMatchObject(refusal);
  expect(await model.state()).toEqual([]);
  await model.patch(models, model.name, { spec: { paused: false } });
});

test.concurrent('all models are saved and restored, and one that fails holds up only those that are related to it', async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const [home, away, alone, removed] = await Promise.all([1, 2, 3, 4].map(() => shard.newModel()));
  const kept = [home, away, alone];
  const key = join(folder, 'key.txt');
  writeFileSync(key, await generateIdentity());
  const state = `--state-namespace=${shard.stateNamespace}`;
  const recipient = await identityToRecipient(readFileSync(key, 'utf8'));
  const backUp = () => run('hookline', ['backup', folder, '-A', '--keep=1', '-r', recipient, state]);
  const restore = () => run('hookline', ['restore', folder, '-A', '-i', key, '--timeout=2m', state]);
  const files = async (): Promise<string[]> => {
    const saved: { model: string; file: string }[] = JSON.parse(
      await succeed('hookline', ['backups', folder, '--output=json']),
    );
    expect(saved).toHaveLength(4);
    return kept.map(({ name }) => saved.find(({ model }) => model === name)?.file ?? '');
  };
  const sync = async () => {
    await home.apply(home.application('sql', sql, { scale: 0, offers: { db: { models: [away.name] } } }));
    await away.apply(away.application('web', web, { scale: 0 }), away.relation('db', ['web', `${home.name}/sql`]));
    await alone.apply(alone.application('sql', sql, { scale: 0 }));
  };
  const identities = async () => [
    ...(await Promise.all(kept.map(async (model) => (await model.get(models, model.name)).status?.uuid))),
    (await away.get(relations, 'db')).status?.id,
  ];
  await sync();
  await Promise.all([...kept, removed].map((model) => model.ready()));
  const before = await identities();
  expect(before).not.toContain(undefined);
  expect(await backUp()).toMatchObject({ code: 0 });
  const first = await files();

  // A backup that lacks a ledger must not take the place of the last one that has it.
  await removed.remove(models, removed.name);
  await removed.gone(models, removed.name);
  await loseState(alone, /^application\./, { stateNamespace: shard.stateNamespace });
  await alone.reaches(applications, 'sql', { reason: 'LedgerMissing' });
  const failure = `1 of 3 models failed: ${alone.name}`;
  expect(await backUp()).toMatchObject({ code: 1, stderr: expect.stringContaining(failure) });
  const second = await files();
  expect(second.map((file) => first.includes(file))).toEqual([false, false, true]);

  // The cluster is lost. In the next one, the sync has made the objects again, and each model has a claim from a snapshot.
  await operator.stop();
  for (const model of kept) {
    for (const kind of [applications, relations, statefulSets, resources.services] as (typeof statefulSets)[]) {
      for (const { metadata } of await model.list(kind)) {
        await kube.patch(kind, metadata, { metadata: { finalizers: null } });
        await kube.remove(kind, metadata);
      }
    }
    await model.patch(models, model.name, { metadata: { finalizers: null } });
    await model.remove(models, model.name);
    const metadata = { name: model.name, labels: { [labels.operator]: shard.name } };
    await model.apply({ apiVersion, kind: 'Model', metadata, spec: {} });
    await claimFromSnapshot(model);
  }
  for (const { metadata } of await kube.list(secrets, { namespace: shard.stateNamespace }))
    await kube.remove(secrets, metadata);
  await sync();
  shard.start();
  await Promise.all(kept.map((model) => model.reaches(models, model.name, { reason: 'AwaitingRestore' })));

  const whole = readFileSync(second[0]);
  writeFileSync(second[0], whole.subarray(0, -20));
  const { code, stdout, stderr } = await restore();
  expect([code, stdout], stderr).toEqual([1, `model/${alone.name} is restored: 1 application ready\n`]);
  expect(stderr).toContain(`model/${home.name}: cannot decrypt`);
  expect(stderr).toContain(`model/${away.name}: it is related to model ${home.name}, so it stays paused`);
  expect(stderr).toContain(`left out model ${removed.name}`);

  writeFileSync(second[0], whole);
  expect(await restore()).toMatchObject({ code: 0 });
  await Promise.all(kept.map((model) => model.ready()));
  expect(await identities()).toEqual(before);
  expect(await removed.find(models, removed.name)).toBeUndefined();
});
