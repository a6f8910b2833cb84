import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { scratchDir } from '../../scripts/image/layer.ts';
import { opsLibrary, opsVersions } from '../../scripts/test-inputs.ts';
import { packFolder } from '../../src/charm/archive.ts';
import { applications, pods, relations } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { type TestModel, test } from '../support/model.ts';
import { upload } from '../support/workloads.ts';

async function probe(model: TestModel, name: string, version: string) {
  using folder = scratchDir();
  cpSync(join(import.meta.dirname, '../support/ops-charm'), folder.path, { recursive: true });
  cpSync(await opsLibrary(version), join(folder.path, 'venv'), { recursive: true });
  return model.application(
    name,
    {},
    {
      charm: await upload(model, await packFolder(folder.path)),
      resources: { 'web-image': { image: 'localhost/busybox:1' } },
      config: { greeting: `I am ${name}` },
      configFrom: { admin: { secretName: 'admin' } },
    },
  );
}

async function reportOf(model: TestModel, app: string) {
  const { phase, message, results } = await model.runAction(`${app}/0`, 'report');
  expect(phase, `${message} ${results.stderr}`).toBe('Succeeded');
  return JSON.parse(results.report);
}

async function expectWorking(model: TestModel, app: string, other: string, ops: string) {
  const inWorkload = (...command: string[]) => model.inPod(`${app}/0`, command, 'web');
  const { address } = (await model.get(applications, app)).status ?? {};
  await until(async () => expect(await (await fetch(`http://${address}:8080`)).text()).toBe(`I am ${app}`));

  await inWorkload('/charm/bin/pebble', 'notify', 'example.com/backup', 'file=dump.sql');
  // The charm mends this when it hears that the check has failed.
  await inWorkload('rm', '/srv/index.html');
  await until(async () => {
    const history = (await model.unit(`${app}/0`))?.history ?? [];
    expect(history.map(({ hook }) => hook)).toContain('web-pebble-check-recovered');
  });

  expect(await reportOf(model, app)).toEqual({
    ops,
    seen: [
      'install, deferred once',
      'storage at /var/lib/juju/storage/data/0',
      'notice example.com/backup dump.sql',
      'web_pebble_check_failed page',
      'web_pebble_check_recovered page',
    ],
    ratio: 0.5,
    admin: 'hunter2',
    theirs: `from ${other}\né`,
    planned: 1,
    address: (await model.get(pods, `${app}-0`)).status?.podIP,
    ports: [8080],
    image: expect.stringContaining('localhost/busybox:1'),
    exec: 'through Pebble',
    shared: `I am ${app}`,
  });
}

test('charms on the current ops and on 2.x drive Pebble, and trade secrets with each other', async ({ model }) => {
  const [current, old] = opsVersions;
  await model.apply(
    model.readableSecret('admin', { password: 'hunter2' }),
    await probe(model, 'new', current),
    await probe(model, 'old', old),
    model.relation('new-old', ['new:need', 'old:offer']),
    model.relation('old-new', ['old:need', 'new:offer']),
  );
  await model.ready();
  await Promise.all([expectWorking(model, 'new', 'old', current), expectWorking(model, 'old', 'new', old)]);
  expect(await model.runAction('old/0', 'report', { params: { fail: true } })).toMatchObject({
    message: 'failed on old/0: as asked',
    action: { status: { log: [{ message: 'reporting' }] } },
  });

  await model.remove(relations, 'new-old');
  await model.gone(relations, 'new-old');
  const { seen, theirs } = await reportOf(model, 'new');
  expect([seen.at(-1), theirs]).toEqual(['broken with old, active: False', 'ERROR permission denied']);
}, 400_000);
