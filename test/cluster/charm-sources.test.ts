import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, type TestContext } from 'vitest';
import { sha256 } from '../../src/api/digest.ts';
import { packFiles } from '../../src/charm/archive.ts';
import { writeZip } from '../../src/charm/zip-writer.ts';
import { applications, pods, statefulSets } from '../../src/kube/resources.ts';
import { architecture } from '../../src/operator/runtime/settings.ts';
import { file, link } from '../charm/fixtures.ts';
import { startCharmhub } from '../support/charmhub.ts';
import { nodeIp, until } from '../support/cluster.ts';
import type { CharmParts } from '../support/director.ts';
import { type TestModel, test } from '../support/model.ts';
import { Shard } from '../support/operator.ts';
import { registryLogin, startRegistry } from '../support/registry.ts';
import { upload } from '../support/workloads.ts';

async function serve(onTestFinished: TestContext['onTestFinished'], listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, nodeIp), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://${nodeIp}:${(server.address() as AddressInfo).port}`;
}

const from = (model: TestModel, name: string, charm: object, spec: object = { scale: 0 }) =>
  model.application(name, {}, { charm, ...spec });

const charmOf = async (model: TestModel, name: string) => (await model.get(applications, name)).status?.charm;

test.concurrent('a channel is resolved once, downloaded once, and moves only with the spec', async ({
  onTestFinished,
}) => {
  const hub = await startCharmhub({ host: nodeIp });
  onTestFinished(hub.close);
  const images = { 'ubuntu@22.04': 'base.example/hookline-base:1', 'ubuntu@24.04': 'base.example/other:1' };
  await using shard = await Shard.create({
    sources: { charmhubUrl: hub.url },
    charmBases: { images, holdingNode: [images['ubuntu@22.04']] },
    registryMirrors: { 'base.example': 'localhost', 'images.example': 'mirror.example/hub' },
    charmPullSecrets: ['site-login'],
  });
  const operator = shard.start();
  const model = await shard.newModel();
  const theme = Buffer.from('body { color: teal }');
  const publish = async (revision: number, parts: CharmParts, name = 'web') => {
    const archive = await packFiles(model.files(name, { ...parts, revision }));
    const image = { revision: 1, image: 'images.example/charm/web@sha256:'.padEnd(96, 'a'), ...registryLogin };
    hub.publish({
      name,
      revision,
      archive,
      base: 'ubuntu@22.04',
      resources: { theme: { revision: 3, file: theme }, image },
    });
    return archive;
  };
  const metadata = { resources: { theme: { type: 'file', filename: 'theme.css' }, image: { type: 'oci-image' } } };
  const seventh = await publish(7, { metadata });

  const charm = { charmhub: { name: 'web', channel: 'latest/stable' } };
  await Promise.all([model.apply(from(model, 'one', charm, {})), model.apply(from(model, 'two', charm))]);
  await model.ready();
  expect(hub.downloadsOf(seventh)).toBe(1);
  expect(await charmOf(model, 'two')).toEqual({
    name: 'web',
    url: `ch:${architecture}/web-7`,
    base: 'ubuntu@22.04',
    revision: 7,
    channel: 'latest/stable',
    sha256: sha256(seventh),
  });
  expect((await model.get(pods, 'one-0')).spec?.containers[0].image).toBe('localhost/hookline-base:1');
  const fetched = 'cat revision; echo; cat .juju-charm; path=$(resource-get theme); basename $path; cat $path';
  expect((await model.exec('one/0', fetched)).split(/\n+/)).toEqual([
    '7',
    `ch:${architecture}/web-7`,
    'theme.css',
    String(theme),
  ]);
  expect((await model.exec('one/0', 'cat $(resource-get image)')).split('\n')).toEqual([
    expect.stringMatching(/^registrypath: mirror.example\/hub\/charm\/web@sha256:a+$/),
    `username: ${registryLogin.username}`,
    `password: ${registryLogin.password}`,
  ]);

  // Neither a new operator, with an empty cache, nor a first pod makes it move.
  await publish(8, { metadata });
  await operator.stop();
  shard.start();
  await model.change('two', { scale: 1 });
  expect((await model.ran('two/0', 'install')).env.REVISION).toBe('7');
  await model.change('two', { charm: { charmhub: { channel: '9/stable' } } });
  await model.reaches(applications, 'two', { kind: 'stalled', message: /channel 9\/stable not found.*latest\/stable/ });
  await model.change('two', { charm: { charmhub: { channel: 'latest/stable', revision: 8 } } });
  expect((await model.ran('two/0', 'upgrade-charm')).env.REVISION).toBe('8');
  expect((await charmOf(model, 'one'))?.revision).toBe(7);

  // A new application takes the newest base, and a running one keeps its own.
  hub.publish({ name: 'web', revision: 9, archive: await packFiles(model.files('web', { revision: 9 })) });
  await model.apply(from(model, 'new', charm));
  await model.change('two', { charm: { charmhub: { channel: 'stable', revision: null } } });
  for (const name of ['new', 'two']) await model.reaches(applications, name, { kind: 'ready' });
  expect(await charmOf(model, 'new')).toMatchObject({ revision: 9, base: 'ubuntu@24.04' });
  expect(await charmOf(model, 'two')).toMatchObject({ revision: 8, base: 'ubuntu@22.04' });

  // An image's login becomes a pull Secret for the mirror.
  await publish(1, { metadata: { ...metadata, containers: { app: { resource: 'image' } } } }, 'sidecar');
  await model.apply(from(model, 'three', { charmhub: { name: 'sidecar' } }));
  await model.reaches(applications, 'three', { kind: 'ready' });
  const { containers, imagePullSecrets = [] } = (await model.get(statefulSets, 'three')).spec?.template.spec ?? {};
  expect(containers?.[1].image).toMatch(/^mirror.example\/hub\/charm\/web@/);
  const [site, own] = imagePullSecrets.map(({ name }) => name ?? '');
  expect([site, JSON.parse((await model.secretData(own))['.dockerconfigjson'])]).toEqual([
    'site-login',
    { auths: { 'mirror.example': registryLogin } },
  ]);
});

test.concurrent('a closed site takes charms from its own registry and through its proxy, and from nowhere else', async ({
  onTestFinished,
}) => {
  const registry = await startRegistry({ host: nodeIp, auth: 'token', tls: true });
  onTestFinished(registry.close);
  const proxied: unknown[] = [];
  const proxy = await serve(onTestFinished, ({ url }, response) => {
    proxied.push(url);
    response.end(archive);
  });
  await using shard = await Shard.create({
    sources: { allow: ['oci://charms.example/approved', 'http://files.example/approved'] },
    registryMirrors: { 'charms.example': registry.address },
    caBundle: registry.certificate,
    proxy: { http: proxy, noProxy: nodeIp },
  });
  shard.start();
  const model = await shard.newModel();
  const archive = await packFiles(model.files('web', { metadata: { resources: { theme: { type: 'file' } } } }));
  await registry.pushFiles('approved/web:1', { 'web.charm': archive });

  const oci = 'charms.example/approved/web:1';
  await model.apply(from(model, 'web', { oci, secretName: 'login' }, {}));
  await model.reaches(applications, 'web', { kind: 'waiting', message: 'Secret login' });
  await model.apply(model.readableSecret('login', { ...registryLogin, password: 'wrong' }));
  await model.reaches(applications, 'web', { kind: 'stalled', message: /401|denied/ });
  await model.apply(model.readableSecret('login', registryLogin));
  await model.ran('web/0', 'start');
  expect((await charmOf(model, 'web'))?.sha256).toBe(sha256(archive));

  const atUrl = (path: string) => ({ url: `http://files.example/${path}`, sha256: sha256(archive) });
  await model.apply(from(model, 'proxied', atUrl('approved/web.charm')));
  await model.reaches(applications, 'proxied', { kind: 'ready' });

  const refused = [
    [from(model, 'anonymous', { oci }), /401|denied/],
    [from(model, 'other', { oci: 'charms.example/other/web:1' }), /sources.allow/],
    [from(model, 'elsewhere', atUrl('web.charm')), /sources.allow/],
    [model.application('inline'), /"files" is not allowed/],
    [from(model, 'themed', atUrl('approved/web.charm'), { resources: { theme: atUrl('x') } }), /theme.*sources.allow/],
  ] as const;
  for (const [application, message] of refused) {
    await model.apply(application);
    await model.reaches(applications, application.metadata.name, { kind: 'stalled', message });
  }
  expect(proxied).toEqual(['http://files.example/approved/web.charm']);
});

test.concurrent('a download is tried until its server is back, and must match its digest', async ({
  model,
  onTestFinished,
}) => {
  const archive = await packFiles(model.files('web', { metadata: { resources: { theme: { type: 'file' } } } }));
  let isUp = false;
  const origin = await serve(onTestFinished, ({ url, headers }, response) => {
    if (!isUp) response.writeHead(503).end();
    else if (headers.authorization !== 'Bearer open-sesame') response.writeHead(401).end();
    else response.end(url === '/web.charm' ? archive : 'teal');
  });
  const at = (path: string, content: Buffer | string) => ({
    url: `${origin}/${path}`,
    sha256: sha256(content),
    secretName: 'login',
  });
  await model.apply(
    model.readableSecret('login', { token: 'open-sesame\n' }),
    from(model, 'web', at('web.charm', archive), { resources: { theme: at('theme', 'teal') } }),
  );
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'CharmUnavailable', message: '503' });
  isUp = true;
  await model.ready();
  expect(await model.exec('web/0', 'cat $(resource-get theme)')).toBe('teal');

  await model.apply(from(model, 'forged', at('web.charm', 'something else')));
  await model.reaches(applications, 'forged', { kind: 'stalled', message: sha256(archive) });

  // A new resource is a new revision, as in Juju.
  await model.change('web', { resources: { theme: at('theme', 'pink') } });
  await model.ran('web/0', 'upgrade-charm');
  expect((await model.tryExec('web/0', 'resource-get theme')).stderr).toMatch(
    /could not download resource.*digest mismatch/,
  );
});

test.concurrent('a charm works as people save it, or its status names the file and the cause', async ({ model }) => {
  const files = model.files('web', { options: { port: { type: 'int' } } });
  const fromWindows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  // No dispatch and no exec bits, in a wrapping folder, with hooks that are links to one script.
  const saved = writeZip([
    file('web/metadata.yaml', fromWindows(files['metadata.yaml'])),
    file('web/config.yaml', fromWindows(files['config.yaml'])),
    file('web/src/hook', fromWindows(files.dispatch)),
    ...['install', 'config-changed'].map((hook) => link(`web/hooks/${hook}`, '../src/hook')),
    file('__MACOSX/web/._metadata.yaml', 'litter'),
  ]);
  model.on('web', 'config-changed', 'note seen "$(basename $0) $(config-get port --format json)"');

  await model.apply(from(model, 'web', { upload: sha256(saved) }, { config: { port: '80' } }));
  await model.reaches(applications, 'web', { kind: 'waiting', message: 'hookline deploy' });
  await upload(model, saved);
  await model.ready();
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed']);
  expect((await model.ran('web/0', 'config-changed')).notes.seen).toBe('config-changed 80');

  const metadata = file('metadata.yaml', 'name: web');
  const faults = [
    [writeZip([metadata, file('../outside')]), /"\.\.\/outside" escapes/],
    [writeZip([metadata, link('lib', '../..')]), /link "lib" escapes/],
    [writeZip([metadata, file('config.yaml', 'options:\n\tport: {}')]), /config\.yaml.*[Tt]ab/],
    [writeZip([metadata, file('actions.yaml', '#'.repeat(600_000))]), /actions\.yaml.*512 KiB/],
    [writeZip([file('charmcraft.yaml', 'name: web')]), /charmcraft pack/],
    [writeZip([metadata, file('charmcraft.yaml'), file('src/charm.py')]), /no dispatch .*pack it first/],
    [Buffer.from('<html>Please log in</html>'), /not a zip/],
  ] as const;
  for (const [archive, message] of faults) {
    await model.change('web', { charm: await upload(model, archive) });
    await model.reaches(applications, 'web', { kind: 'stalled', reason: 'InvalidCharm', message });
  }
  await until(async () => expect((await charmOf(model, 'web'))?.sha256).toBe(sha256(saved)));
});
