// What a person gets wrong in a spec, and then takes back.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, expect, test } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { packFiles } from '../../src/charm/archive.ts';
import { applications, relations, volumes } from '../../src/kube/resources.ts';
import { nodeIp, until } from '../support/cluster.ts';
import { sql, TestModel, web, withStore } from '../support/model.ts';
import { discard, volumesOf } from '../support/storage.ts';

// The tests take turns in one model. Each has applications of its own, and leaves the model Ready.
const model = await TestModel.create();
afterAll(() => model.destroy());

test('a charm of another name is refused until the spec asks for the switch, and going back is not', async () => {
  const running = (name: string, more = {}) =>
    model.apply(model.application('db', {}, { charm: { files: model.files(name), ...more }, scale: 0 }));
  const charmName = async () => (await model.get(applications, 'db')).status?.charm?.name;
  await running('postgres');
  await model.ready();

  for (const more of [{}, { switchFrom: 'redis' }]) {
    await running('mysql', more);
    await model.reaches(applications, 'db', { kind: 'stalled', reason: 'DifferentCharm', message: 'switchFrom' });
    expect(await charmName()).toBe('postgres');
  }
  await running('mysql', { switchFrom: 'postgres' });
  await model.ready();
  expect(await charmName()).toBe('mysql');
  await running('postgres');
  await model.ready();
  expect(await charmName()).toBe('postgres');
});

test('a Relation to an endpoint of a charm that is still downloading waits for it', async ({ onTestFinished }) => {
  const archive = await packFiles(model.files('web', web));
  const [asked, allowed] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const server = createServer((_, response) => {
    asked.resolve();
    void allowed.promise.then(() => response.end(archive));
  });
  await once(server.listen(0, nodeIp), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  await model.apply(model.application('web', {}, { scale: 0 }), model.application('maria', sql, { scale: 0 }));
  await model.ready();

  const charm = { url: `http://${nodeIp}:${(server.address() as AddressInfo).port}/web`, sha256: sha256(archive) };
  await model.apply(
    model.application('web', {}, { charm, scale: 0 }),
    model.relation('web-db', ['web:db', 'maria:db']),
  );
  await asked.promise;
  await model.reaches(relations, 'web-db', { kind: 'waiting', reason: 'ApplicationLoading' });
  allowed.resolve();
  await model.ready();
});

test('units that were scaled away are forgotten once all have seen them depart, and come back as new', async () => {
  const unitLedgers = async () => (await model.state()).filter((name) => name.startsWith('unit.'));
  model.on('sql', 'replicas-relation-created', 'relation-set name="$JUJU_UNIT_NAME"');
  model.on('sql', 'replicas-relation-departed', 'note name "$(relation-get name)"');
  await model.apply(model.application('sql', sql, { scale: 2 }));
  await model.ready();
  await model.change('sql', { scale: 1 });
  expect((await model.ran('sql/0', 'replicas-relation-departed')).notes.name).toBe('sql/1');
  await until(async () => expect(await unitLedgers()).toHaveLength(1));

  model.forget();
  await model.change('sql', { scale: 2 });
  await model.ready();
  expect(model.hooks('sql/0')).toContain('replicas-relation-joined sql/1');
});

test('Destroy that is taken back while stop runs is undecided again, and destroys nothing', async () => {
  await model.apply(model.application('files', withStore(), { removal: { storage: 'Destroy' } }));
  await model.ready();
  const names = await volumesOf(model, 'files');
  await using _ = discard(names);
  const stop = model.hold('files', 'stop');
  await model.remove(applications, 'files');
  await stop.reached;
  await model.change('files', { removal: null });
  stop.release();
  await model.ran('files/0', 'remove');
  await model.reaches(applications, 'files', { kind: 'stalled', reason: 'StorageDecisionRequired' });

  await model.change('files', { removal: { storage: 'Release' } });
  await model.gone(applications, 'files');
  expect((await model.get(volumes, names[0])).spec?.persistentVolumeReclaimPolicy).toBe('Retain');
});
