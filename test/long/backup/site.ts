// What the two clusters of `npm run test:backup` have in common: Git, a bucket, a key and the disks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { expect } from 'vitest';
import { stateLink } from '../../../scripts/cluster/processes.ts';
import { checkout, toolBin } from '../../../scripts/tools.ts';
import { apiVersion } from '../../../src/api/names.ts';
import { pods } from '../../../src/kube/resources.ts';
import { kube, kubectl, nodeIp, succeed, until } from '../../support/cluster.ts';
import { scrape } from '../../support/metrics.ts';

if (!process.env.HOOKLINE_BACKUP_FOLDER) throw new Error('this needs two clusters: use `npm run test:backup`');
export const shared = (name: string) => join(process.env.HOOKLINE_BACKUP_FOLDER ?? '', name);
export const disks = join(stateLink, 'root/tmp/hostpath_pv');
export const ageBin = (name: string) => join(toolBin('age'), name);

export const location = 's3://backups/eu+1/hookline';
const endpoint = `http://${nodeIp}:8333`;
const keys = { AWS_ACCESS_KEY_ID: 'hookline', AWS_SECRET_ACCESS_KEY: 'for-tests-only' };
Object.assign(process.env, keys, { AWS_ENDPOINT_URL_S3: endpoint, AWS_SESSION_TOKEN: '' });

const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = keys;
const client = new AwsClient({ accessKeyId, secretAccessKey, service: 's3', region: 'us-east-1', retries: 0 });

export async function s3(method: string, url: string, body?: string): Promise<Buffer> {
  const response = await client.fetch(url.replace('s3:/', endpoint).replace('+', '%2B'), { method, body });
  const bytes = Buffer.from(await response.arrayBuffer());
  expect(response.ok, `${method} ${url}: ${bytes}`).toBe(true);
  return bytes;
}

/** SeaweedFS, in the cluster's network, which has no route out. Gives a function that stops it. */
export function startS3(): () => Promise<unknown> {
  const dir = shared('seaweedfs');
  mkdirSync(dir, { recursive: true });
  const credentials = [{ accessKey: accessKeyId, secretKey: secretAccessKey }];
  const identities = [{ name: 'hookline', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities }));
  const flags = [
    ...['-dir=.', '-ip=127.0.0.1', '-master.telemetry=false', '-master.volumeSizeLimitMB=16', '-volume.max=30'],
    ...['-master.electionTimeout=1s', '-volume.preStopSeconds=0', '-filer.localSocket=filer.sock'],
    ...['-s3', `-s3.ip.bind=${nodeIp}`, '-s3.config=s3.json', '-s3.port.iceberg=0', '-s3.localSocket=s3.sock'],
  ];
  const log = openSync(join(dir, 'log'), 'a');
  const weed = join(toolBin('seaweedfs'), 'weed');
  const server = spawn(weed, ['server', ...flags], { cwd: dir, env: {}, stdio: ['ignore', log, log] });
  const closed = once(server, 'close');
  return () => {
    server.kill();
    return closed;
  };
}

export const inSystem = (...args: string[]) => kubectl('--namespace=hookline-system', ...args);

/** With the newline that a Secret has when it is made from a file. */
export const createBucketSecret = () =>
  inSystem(
    'create',
    'secret',
    'generic',
    'bucket',
    ...Object.entries(keys).map(([key, value]) => `--from-literal=${key}=${value}\n`),
  );

const operators = () =>
  kube.list(pods, { namespace: 'hookline-system', labelSelector: 'app.kubernetes.io/component=operator' });

/** Returns when no operator is left that has not heard of them. */
export async function scheduleBackups(more: object = {}): Promise<void> {
  const recipients = [await succeed(ageBin('age-keygen'), ['-y', shared('key.txt')])];
  const backup = {
    enabled: true,
    recipients,
    keep: 1,
    models: [],
    s3: { url: location, endpoint, secretName: 'bucket' },
    ...more,
  };
  const release = ['hookline', join(checkout, 'charts/hookline'), '--namespace=hookline-system'];
  const values = JSON.stringify({ backup, replicaCount: 1 });
  await succeed('helm', ['upgrade', ...release, '--reuse-values', '--values=-'], values);
  const told = { location: backup.s3.url || '/backups/backups', models: backup.models };
  await until(async () => {
    const settings = (await operators()).map(({ spec }) => spec?.containers[0].env?.[0].value);
    expect(settings).toEqual([expect.stringContaining(`"backup":${JSON.stringify(told)}`)]);
  });
}

/** Runs the CronJob's own Job now, and gives its log. */
export async function backUpNow(job: string): Promise<string> {
  await inSystem('create', 'job', job, '--from=cronjob/hookline-backup');
  const ending = await until(async () => {
    const types = await inSystem('get', 'job', job, '-o=jsonpath={.status.conditions[*].type}');
    expect(types).toMatch(/Complete|Failed/);
    return types;
  });
  const log = await inSystem('logs', `job/${job}`);
  expect(ending, log).toContain('Complete');
  return log;
}

export async function backupAge(model: string): Promise<number> {
  const [operator] = await operators();
  const token = atob(await inSystem('get', 'secret/hookline-metrics', '-o=jsonpath={.data.token}'));
  return (await scrape(8080, operator.status?.podIP, token))[`hookline_backup_age_seconds{model="${model}"}`];
}

export async function backupsIn(where = location): Promise<Record<'model' | 'time' | 'uuid' | 'file', string>[]> {
  return JSON.parse(await succeed('hookline', ['backups', where, '--output=json']));
}

/** Like a database, it locks its files with a password that it makes up, and it would do so again at a second install. */
const dispatch = `#!/bin/bash
set -e
echo "\${JUJU_DISPATCH_PATH#*/}" >>/data/hooks
if [ "$JUJU_DISPATCH_PATH" = hooks/install ]; then
  password=p$RANDOM$RANDOM$RANDOM
  secret-add --owner unit --label root password=$password
  echo $password >/data/lock
fi
status-set active
`;
const metadata =
  'name: db\nsummary: A database\ndescription: For tests.\nstorage: {data: {type: filesystem, location: /data}}\n';

const git = ['blog', 'shop'].flatMap((name) => [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
  { apiVersion, kind: 'Model', metadata: { name }, spec: {} },
  {
    apiVersion,
    kind: 'Application',
    metadata: { namespace: name, name: 'db' },
    spec: { charm: { files: { 'metadata.yaml': metadata, dispatch } }, scale: name === 'blog' ? 1 : 0 },
  },
]);

export const sync = () =>
  succeed(
    'kubectl',
    ['apply', '--server-side', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: git }),
  );

export const inDatabase = (script: string) => kubectl('exec', '-n=blog', 'db-0', '-c=charm', '--', 'juju-exec', script);

export const readAll = 'echo $JUJU_MODEL_UUID; cat /data/table /data/lock; secret-get --label root';
