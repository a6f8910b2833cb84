// An application of one unit, while its charm's source or the operator is away.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { packFiles } from '../../src/charm/archive.ts';
import { applications, pods, secrets } from '../../src/kube/resources.ts';
import { isPodReady } from '../../src/workload/readiness/pods.ts';
import { nodeIp, until } from '../support/cluster.ts';
import type { TestModel } from '../support/model.ts';
import { probe } from '../support/probe.ts';
import { type Replica, Replicas } from '../support/replicas.ts';

const files = new Map<string, Buffer>();
/** What the source answers. */
let status = 200;
const source = createServer(({ url = '' }, response) => response.writeHead(status).end(files.get(url)));

let replicas: Replicas;
let active: Replica;
let model: TestModel;
let [charm, theme, neighbour] = ['', '', ''];

function publish(path: string, content: Buffer) {
  files.set(path, content);
  const url = `http://${nodeIp}:${(source.address() as AddressInfo).port}${path}`;
  return { url, sha256: sha256(content), secretName: 'login' };
}

const digestsLogged = ({ process }: Replica, message: string) =>
  process.log.flatMap(({ msg, sha256 }) => (msg === message ? [sha256] : [])).sort();

const stopOperator = () => active.process.stop('SIGTERM');

beforeAll(async () => {
  await once(source.listen(0, nodeIp), 'listening');
  replicas = await Replicas.create();
  active = await replicas.add();
  model = await replicas.shard.newModel();
  const metadata = {
    containers: { app: { resource: 'image' } },
    resources: { image: { type: 'oci-image' }, theme: { type: 'file' }, guess: { type: 'file' } },
  };
  const web = publish('/web.charm', await packFiles(model.files('web', { metadata })));
  const db = publish('/db.charm', await packFiles(model.files('db')));
  const resources = {
    image: { image: 'localhost/busybox:1' },
    theme: publish('/theme', Buffer.from('"teal"')),
    guess: { ...publish('/guess', Buffer.from('a guess')), sha256: db.sha256 },
  };
  [charm, theme, neighbour] = [web.sha256, resources.theme.sha256, db.sha256];
  await model.apply(
    model.readableSecret('login', { token: 'open-sesame' }),
    model.application('web', {}, { charm: web, resources, scale: 0 }),
  );
  await model.ready();

  status = 503;
  await stopOperator();
  active = await replicas.add();
  await model.apply(model.application('db', {}, { charm: db, scale: 0 }));
});

afterAll(async () => {
  source.close().closeAllConnections();
  await replicas?.[Symbol.asyncDispose]();
});

test('a first pod whose charm cannot be fetched says so, and starts when it can', async () => {
  await model.change('web', { scale: 1 });
  await model.reaches(applications, 'web', { reason: 'CharmUnavailable', message: /web\/0: install .*its charm.*503/ });
  await until(async () => expect(await model.logs('web/0')).toMatch(/cannot fetch its charm: .*503.*still trying/));
  status = 200;
  // A new version of its Secret ends the back-off of the other download.
  await model.apply(model.readableSecret('login', { token: 'open-barley' }));
  await model.ready();
});

test("a charm can neither plant bytes in the cache, nor read another's from it by digest", async () => {
  const put = (digest: string, body: string) => ({ method: 'PUT', path: `/v1/copies/${digest}`, body });
  expect(
    await probe(model, 'web/0', {
      forged: put(charm, 'poison'),
      guessed: put(neighbour, 'a guess'),
      unpinned: put(sha256('"litter"'), 'litter'),
      asReplica: { path: `/replica/copies?sha256=${neighbour}` },
      own: put(theme, 'teal'),
    }),
  ).toMatchObject({
    forged: { code: 400 },
    guessed: { code: 400 },
    unpinned: { code: 404 },
    asReplica: { code: 401 },
    own: { code: 200 },
  });
  expect((await model.tryExec('web/0', 'resource-get guess')).stderr).toContain('digest mismatch');
});

test('with no operator, a pod whose workload has restarted is not ready until pebble-ready has run', async () => {
  await model.exec('web/0', 'echo pink >$(resource-get theme); echo "# edited" >>metadata.yaml');
  await stopOperator();
  model.forget();
  await model.inPod('web/0', ['kill', '1'], 'app');
  await until(async () => {
    const app = (await model.get(pods, 'web-0')).status?.containerStatuses?.find(({ name }) => name === 'app');
    expect(app).toMatchObject({ restartCount: 1, started: false, state: { running: {} } });
    const answer = await model.inPod('web/0', ['/charm/bin/pebble', 'health'], 'app');
    expect(answer.stdout).toContain('healthy');
  });
  expect(isPodReady(await model.get(pods, 'web-0'))).toBe(false);

  status = 404;
  await model.remove(secrets, 'login');
  const hook = model.hold('web/0', 'app-pebble-ready');
  active = await replicas.add();
  await hook.reached;
  expect(isPodReady(await model.get(pods, 'web-0'))).toBe(false);
  hook.release();
  await until(async () => expect(isPodReady(await model.get(pods, 'web-0'))).toBe(true));
});

test('with its source and credentials gone, a charm passes from the pod to a new operator, its standby, and a new pod', async () => {
  const both = [charm, theme].sort();
  await until(() => expect(digestsLogged(active, 'copy handed back')).toEqual(both));
  const standby = await replicas.add();
  await until(() => expect(digestsLogged(standby, 'copy taken from the active replica')).toEqual(both));

  await stopOperator();
  await model.remove(pods, 'web-0', { gracePeriodSeconds: 0 });
  await model.ran('web/0', 'upgrade-charm');
  await model.reaches(applications, 'web', { kind: 'ready' });
  expect(await model.exec('web/0', 'cat $(resource-get theme); grep edited metadata.yaml || true')).toBe('"teal"');
  expect(digestsLogged(standby, 'copy handed back')).toEqual([]);
});
