// The first half of `npm run test:backup`: the cluster that is going to be lost.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { asRoot, output } from '../../../scripts/process.ts';
import { claims, volumes } from '../../../src/kube/resources.ts';
import { kube, kubectl, run, succeed, until } from '../../support/cluster.ts';
import {
  ageBin,
  backUpNow,
  backupAge,
  backupsIn,
  createBucketSecret,
  disks,
  inDatabase,
  inSystem,
  location,
  readAll,
  s3,
  scheduleBackups,
  shared,
  startS3,
  sync,
} from './site.ts';

const notOurs = `${location}/blog/20200101T000000Z.yaml.age`;
let recipient = '';

afterAll(startS3());
beforeAll(async () => {
  await succeed(ageBin('age-keygen'), ['-o', shared('key.txt')]);
  recipient = (await succeed(ageBin('age-keygen'), ['-y', shared('key.txt')])).trim();
  await Promise.all([sync(), createBucketSecret()]);
  await kubectl('wait', 'model/blog', 'model/shop', '--for=condition=Ready', '--timeout=3m');
  await kubectl('wait', 'capp/db', '-n=blog', '--for=condition=Ready', '--timeout=3m');
  await inDatabase('echo rows >/data/table');
  writeFileSync(shared('before'), await inDatabase(readAll));
  await until(() => s3('PUT', 's3://backups'));
  await until(() => s3('PUT', notOurs, "somebody else's"));
});

test('the chart saves to a volume, and a model that was never saved is as late as it is old', async () => {
  const metadata = { namespace: 'hookline-system', name: 'backups' };
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  await kube.create(claims, { metadata, spec });
  await scheduleBackups({ s3: { url: '' }, claimName: 'backups', models: ['shop'], schedule: '0 0 29 2 *' });
  const made = Date.parse(await kubectl('get', 'model/shop', '-o=jsonpath={.metadata.creationTimestamp}'));
  const isAsLateAsOld = async () => {
    const ageNow = (Date.now() - made) / 1000;
    return (await backupAge('shop')) >= ageNow;
  };
  await until(async () => expect(await isAsLateAsOld()).toBe(true));
  expect(await backupAge('blog')).toBeUndefined();

  await backUpNow('to-the-volume');
  await until(async () => expect(await isAsLateAsOld()).toBe(false));
  const volume = await kube.get(volumes, { name: (await kube.get(claims, metadata))?.spec?.volumeName ?? '' });
  const saved = await backupsIn(join(disks, volume?.spec?.hostPath?.path.split('/').at(-1) ?? ''));
  expect(saved.map(({ model }) => model)).toEqual(['shop']);
  expect(await succeed(ageBin('age'), ['-d', '-i', shared('key.txt'), saved[0].file])).toContain('kind: Model');
});

test('the schedule saves every model to the bucket, and deletes only the backup that has expired', async () => {
  await succeed('hookline', ['backup', location, '-n', 'blog', '-r', recipient]);
  const [byHand] = await backupsIn();
  await scheduleBackups({ claimName: '', schedule: '* * * * *' });

  for (const [variable, url, fault] of [
    ['AWS_SECRET_ACCESS_KEY=wrong', location, /403 SignatureDoesNotMatch .*check AWS_SECRET_ACCESS_KEY/],
    ['AWS_ACCESS_KEY_ID=wrong', location, /403 InvalidAccessKeyId .*check AWS_ACCESS_KEY_ID/],
    ['AWS_REGION=us-east-1', 's3://bakcups', /404 NoSuchBucket .*create the bucket/],
  ] as const) {
    const ran = await run('env', [variable, 'hookline', 'backups', url]);
    expect(ran).toMatchObject({ code: 1, stderr: expect.stringMatching(fault) });
  }

  await until(async () => {
    const saved = await backupsIn();
    expect(saved.map(({ model }) => model)).toEqual(['blog', 'shop']);
    expect(saved[0].file).not.toBe(byHand.file);
  });
  await inSystem('patch', 'cronjob/hookline-backup', '-p={"spec":{"suspend":true}}');
  await until(async () => expect(await inSystem('get', 'jobs', '-o=jsonpath={.items[*].status.active}')).toBe(''));
  const [blog] = await backupsIn();
  expect(String(await s3('GET', notOurs))).toBe("somebody else's");
  const ageNow = () => (Date.now() - Date.parse(blog.time)) / 1000;
  await until(async () => expect(await backupAge('blog')).toBeLessThanOrEqual(ageNow()));

  writeFileSync(shared('blog.age'), await s3('GET', blog.file));
  expect(readFileSync(shared('blog.age'), 'latin1')).not.toContain('kind:');
  expect(await succeed(ageBin('age'), ['-d', '-i', shared('key.txt'), shared('blog.age')])).toContain(
    'name: model.blog',
  );
  writeFileSync(shared('disks.tar'), '');
  output(asRoot(['tar', '-C', disks, '-cf', shared('disks.tar'), '.']));
});
