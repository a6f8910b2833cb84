// The second half of `npm run test:backup`: a cluster that has the old one's disks, and none of its objects.
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { asRoot, output } from '../../../scripts/process.ts';
import { verdictOf } from '../../../src/api/verdict.ts';
import { models, statefulSets, volumes } from '../../../src/kube/resources.ts';
import { kube, kubectl, run, succeed, until } from '../../support/cluster.ts';
import {
  backUpNow,
  backupsIn,
  createBucketSecret,
  disks,
  inDatabase,
  location,
  readAll,
  scheduleBackups,
  shared,
  startS3,
  sync,
} from './site.ts';

afterAll(startS3());

const verdicts = async () => (await kube.list(models)).map(verdictOf);
let old: Awaited<ReturnType<typeof backupsIn>> = [];

test("a sync that comes before the restore, and even before the bucket's keys, starts nothing", async () => {
  output(asRoot(['tar', '-C', disks, '-xf', shared('disks.tar')]));
  await scheduleBackups({ schedule: '0 0 29 2 *' });
  await sync();
  await until(async () => expect(await verdicts()).toMatchObject(Array(2).fill({ reason: 'BackupsNotRead' })));

  old = await until(backupsIn);
  await createBucketSecret();
  await until(async () => expect(await verdicts()).toMatchObject(Array(2).fill({ reason: 'AwaitingRestore' })));
  expect((await verdicts())[0].message).toContain(`hookline restore ${location} -n blog --identity`);
  expect([await kube.list(statefulSets), await kube.list(volumes)]).toEqual([[], []]);
});

test('a model that is told to start empty pushes out no old backup, and can be restored after all', async () => {
  await kubectl(...(/`kubectl (.*)`/.exec((await verdicts())[1].message)?.[1].split(' ') ?? []));
  await kubectl('wait', 'model/shop', '--for=condition=Ready', '--timeout=3m');
  expect(await backUpNow('before-the-restore')).toContain('left out model blog: it has not started');
  expect((await backupsIn()).slice(0, -1)).toEqual(old);

  const restore = (from: string) => run('hookline', ['restore', from, '-n', 'shop', '-i', shared('key.txt')]);
  const refusal = (words: string) => ({ code: 1, stderr: expect.stringContaining(words) });
  expect(await restore(old[1].file)).toMatchObject(refusal('`hookline destroy-model shop --release-storage`'));
  await succeed('hookline', ['destroy-model', 'shop', '--release-storage']);
  expect(await restore(location)).toMatchObject(refusal(`name the file that you mean, ${old[1].file} or `));
  expect(await restore(old[1].file)).toMatchObject({ code: 0 });
  expect((await kube.get(models, { name: 'shop' }))?.status?.uuid).toBe(old[1].uuid);
});

test('the restore works over what the sync made, and brings back the files and the password', async () => {
  const printed = await succeed('hookline', ['restore', location, '-A', '-i', shared('key.txt'), '--timeout=3m']);
  expect(printed).toMatch(/^model\/shop has lost no .*\nmodel\/blog is restored: 1 application ready/);
  await sync();
  const after = await inDatabase(readAll);
  expect(after).toMatch(/^[0-9a-f-]{36}\nrows\n(p\d+)\npassword: \1\n$/);
  expect(after).toBe(readFileSync(shared('before'), 'utf8'));
  expect((await inDatabase('grep -cx install /data/hooks')).trim()).toBe('1');
});

test('its schedule keeps one backup of each model, and leaves those of the old cluster and the empty model alone', async () => {
  await backUpNow('after-the-restore');
  const now = await backupsIn();
  expect(now.map(({ model }) => model)).toEqual(['blog', 'blog', 'shop', 'shop', 'shop']);
  expect(now).toEqual(expect.arrayContaining(old));
});
