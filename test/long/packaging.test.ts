// What a user installs: the npm package, a git URL, and the Dockerfile's image. Building them needs npm's, Go's and
// Debian's registries, so this runs outside the cluster's network, and reaches the cluster by its API alone.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { down, isUp, runningCluster, up } from '../../scripts/cluster/cluster.ts';
import { clusterEnvironment } from '../../scripts/cluster/environment.ts';
import { loadArchive } from '../../scripts/cluster/load.ts';
import { writeArchive } from '../../scripts/image/archive.ts';
import { charmBase, stockImages } from '../../scripts/image/images.ts';
import { scratchDir } from '../../scripts/image/layer.ts';
import { asRoot, type Command, output, run } from '../../scripts/process.ts';
import { checkout, installSystemPackages, toolBin } from '../../scripts/tools.ts';
import { labels } from '../../src/api/names.ts';
import { startDashboard } from '../support/dashboard.ts';

const scratch = scratchDir('/var/tmp');
const at = (...path: string[]) => join(scratch.path, ...path);
const name = `p${randomBytes(4).toString('hex')}`;
const wasUp = isUp();

beforeAll(() => (wasUp ? undefined : up()), 1_800_000);
afterAll(async () => {
  run(asRoot(['rm', '-rf', '--one-file-system', scratch.path]));
  if (!wasUp) await down();
});

/** Runs commands outside the checkout, with this installation's `hookline` first on PATH. */
function shellFor(prefix: string) {
  const env = clusterEnvironment();
  const PATH = `${join(prefix, 'bin')}:${env.PATH}`;
  return (command: Command, input?: string) => output(command, { cwd: scratch.path, env: { ...env, PATH }, input });
}

function install(source: string, prefix: string): string {
  // What `npm run` has put in the environment would steer the nested npm back to the checkout.
  const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^npm_|^INIT_CWD$/.test(key)));
  mkdirSync(prefix);
  run(['npm', 'install', '--global', '--prefix', prefix, '--no-audit', '--no-fund', source], { cwd: prefix, env });
  return join(prefix, 'lib/node_modules/hookline');
}

let packed: string | undefined;
function installPacked(): string {
  if (!packed) run(['npm', 'pack', '--silent', '--pack-destination', scratch.path], { cwd: checkout });
  packed ??= install(at(`hookline-${manifest.version}.tgz`), at('packed'));
  return packed;
}

function expectWorking(prefix: string, root: string): void {
  const shell = shellFor(prefix);
  expect(shell(['sh', '-c', 'realpath "$(command -v hookline)"'])).toBe(join(root, manifest.bin.hookline));
  expect(shell(['hookline', '--version'])).toBe(manifest.version);
  expect(shell([join(prefix, 'bin/hookline-juju'), 'version'])).toMatch(/^3\.6\.\d+-/);
  expect(readdirSync(join(prefix, 'bin'))).not.toContain('juju');
  expect(shell(['kubectl', 'hookline', 'check', '-f', join(root, 'examples/blog')])).toBe(
    'checked 4 objects: 0 errors, 0 warnings',
  );
  expect(readdirSync(root)).not.toContain('node_modules');
}

/** Debian, with this machine's Node and Go mounted in it, stands in for all three base images. */
async function buildDockerfile(image: string): Promise<void> {
  const [buildahBin, nodeBin] = [toolBin('buildah'), toolBin('node')];
  const [goRoot, goCache, goModules] = output(['go', 'env', 'GOROOT', 'GOCACHE', 'GOMODCACHE']).split('\n');
  const standIn = `oci-archive:${at('debian.tar')}`;
  writeArchive(at('debian.tar'), 'localhost/debian:1', (await stockImages())[`${charmBase}-plain:1`]);
  writeFileSync(at('policy.json'), JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }));
  writeFileSync(at('apt.conf'), output(['sh', '-c', 'apt-config dump | grep -iE "^Acquire::https?::" || true']));
  // buildah does not start without netavark, which conda-forge's package lacks.
  installSystemPackages('netavark');
  const buildah = (verb: string, ...args: string[]) => {
    const storage = ['--root', at('storage'), '--runroot', at('run'), '--storage-driver', 'vfs'];
    const policy = verb === 'config' ? [] : ['--signature-policy', at('policy.json')];
    return output(asRoot(['buildah', ...storage, verb, ...policy, ...args], [buildahBin]));
  };

  const container = buildah('from', '--quiet', standIn);
  const runtime = buildah('commit', '--quiet', container, 'localhost/runtime:1');
  const certificates = '/etc/ssl/certs/ca-certificates.crt';
  buildah('copy', '--quiet', container, certificates, certificates);
  buildah('copy', '--quiet', container, at('apt.conf'), '/etc/apt/apt.conf.d/99local');
  const variables = {
    PATH: `${nodeBin}:${goRoot}/bin:/usr/sbin:/usr/bin`,
    GOCACHE: goCache,
    GOMODCACHE: goModules,
    NODE_EXTRA_CA_CERTS: certificates,
  };
  buildah('config', ...Object.entries(variables).map(([key, value]) => `--env=${key}=${value}`), container);
  const builder = buildah('commit', '--quiet', '--rm', container, 'localhost/builder:1');

  const bases = { NODE_IMAGE: builder, GO_IMAGE: builder, RUNTIME_IMAGE: runtime };
  // By default buildah raises these, which is not allowed everywhere.
  const limits = Object.entries({ nofile: '-n', nproc: '-u' }).map(([limit, flag]) => {
    const value = output(['bash', '-c', `ulimit -H ${flag}`]).replace('unlimited', '-1');
    return `--ulimit=${limit}=${value}:${value}`;
  });
  const log = buildah(
    'build',
    ...['--isolation=chroot', '--pull=never', `--tag=${image}`, ...limits],
    ...Object.entries(bases).map(([key, value]) => `--build-arg=${key}=${value}`),
    ...[dirname(nodeBin), goRoot].map((folder) => `--volume=${folder}:${folder}:ro`),
    ...[goCache, goModules].map((folder) => `--volume=${folder}:${folder}`),
    checkout,
  );
  expect(log).toContain(image);
  buildah('push', '--quiet', '--disable-compression', image, `docker-archive:${at('image.tar')}:${image}`);
  loadArchive(runningCluster(), at('image.tar'));
}

/** The blog under another name, for the second release to serve. */
function example(root: string): string {
  const folder = join(root, 'examples/blog');
  const items = readdirSync(folder)
    .flatMap((file) => parseAllDocuments(readFileSync(join(folder, file), 'utf8')))
    .map((document) => document.toJS())
    .map((object) => ({
      ...object,
      metadata: object.metadata.namespace
        ? { ...object.metadata, namespace: name }
        : { name, labels: { [labels.operator]: name } },
    }));
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

test('the command works when installed from `npm pack`', () => {
  expectWorking(at('packed'), installPacked());
});

test('the packed command serves its dashboard', async () => {
  installPacked();
  const env = clusterEnvironment();
  await using dashboard = await startDashboard(['dashboard', '--no-open'], {
    ...env,
    PATH: `${at('packed/bin')}:${env.PATH}`,
  });
  const headers = { authorization: `Bearer ${dashboard.key}` };
  for (const path of ['', 'dashboard.js', 'dashboard.css', 'dashboard.svg', 'api/overview']) {
    expect((await fetch(dashboard.url + path, { headers })).status, path).toBe(200);
  }
});

test('the command works when installed from a git URL, which builds the last commit', () => {
  const root = install(`git+file://${checkout}`, at('cloned'));
  expectWorking(at('cloned'), root);
  expect(shellFor(at('cloned'))(['helm', 'template', join(root, 'charts/hookline')])).toContain('kind: Deployment');
});

test("the packaged chart runs the Dockerfile's image, and that deploys the packaged example", async ({
  onTestFinished,
}) => {
  const root = installPacked();
  const shell = shellFor(at('packed'));
  const image = { repository: 'localhost/hookline-built', tag: name, pullPolicy: 'Never' };
  const reference = `${image.repository}:${image.tag}`;
  await buildDockerfile(reference);

  const [system, state] = [`${name}-system`, `${name}-state`];
  onTestFinished(() => {
    try {
      shell(['kubectl', 'delete', `models.hookline.dev/${name}`, '--ignore-not-found', '--timeout=2m']);
    } finally {
      shell(['helm', 'uninstall', name, '--namespace', system, '--no-hooks', '--ignore-not-found']);
      shell(['kubectl', 'delete', 'namespace', name, system, state, '--ignore-not-found']);
      for (const ctr of runningCluster().ctrs()) ctr(['images', 'remove', reference]);
    }
  }, 400_000);
  // This base has no Node, so the charms run on the one that the image brings.
  const charmBases = { default: `${charmBase}-plain:1`, images: null };
  const release = [name, join(root, 'charts/hookline'), '--namespace', system, '--create-namespace'];
  shell(
    ['helm', 'install', ...release, '--values', '-', '--wait', '--timeout=3m'],
    JSON.stringify({ image, replicaCount: 1, shard: name, stateNamespace: state, charmBases }),
  );
  shell(['kubectl', 'apply', '-f', '-'], example(root));
  shell(['hookline', 'wait', '-n', name, 'web', 'backend', `model/${name}`, '--timeout=5m']);

  const page = shell(['hookline', 'exec', '-n', name, 'web/1', '--', 'curl', '-fsS', 'http://localhost:8080/']);
  expect(page).toContain('<p>This page came over a relation</p>');
  const agentImage = '-o=jsonpath={.spec.initContainers[0].image}';
  expect(shell(['kubectl', 'get', '-n', name, 'pod/web-1', agentImage])).toBe(reference);
  const inImage = (...command: string[]) =>
    shell(['kubectl', 'exec', '-n', system, `deployment/hookline-${name}`, '--', ...command]);
  expect(inImage('hookline', 'status', '-n', name)).toMatch(/^web\/1\*? +active +idle/m);
  expect(inImage('/opt/hookline/bin/pebble', 'version', '--client')).toMatch(/^v?\d+\.\d+/);
  expect(shell(['hookline', 'destroy-model', name])).toBe(`model/${name} removed`);
});
