// A release, made from a copy of this checkout, pushed to a registry on loopback and installed from there on a cluster
// that has never held Hookline. Building needs the package registries, so this runs outside the cluster's network.
// Each test builds on those before it.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { down, runningCluster, up } from '../../scripts/cluster/cluster.ts';
import { clusterEnvironment } from '../../scripts/cluster/environment.ts';
import { loadArchive } from '../../scripts/cluster/load.ts';
import { writeArchive } from '../../scripts/image/archive.ts';
import { charmBase, stockImages } from '../../scripts/image/images.ts';
import { scratchDir } from '../../scripts/image/layer.ts';
import { processors } from '../../scripts/image/toolchain.ts';
import { shellQuote, succeeds } from '../../scripts/process.ts';
import { type Architecture, architectures, checkout, ownArchitecture, toolBin } from '../../scripts/tools.ts';
import { type Registry, registryLogin, startRegistry } from '../support/registry.ts';
import { standInNode, standInVersion } from '../support/stand-in-node.ts';

if (process.env.HOOKLINE_CLUSTER_NAME !== 'release') throw new Error('run this with `npm run test:release`');

const scratch = scratchDir('/var/tmp');
const at = (...path: string[]) => join(scratch.path, ...path);
const readJson = (...path: string[]) => JSON.parse(readFileSync(at(...path), 'utf8'));
const [first, next] = [manifest.version, '999.0.0-rc.1'];
const registries: Registry[] = [];
let env: NodeJS.ProcessEnv;

/** A user's shell, outside the checkout. The registries log to this process, so it must not block. */
function attempt(script: string): Promise<{ code: unknown; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    execFile(
      'bash',
      ['--norc', '-euo', 'pipefail', '-c', script],
      { cwd: scratch.path, env, maxBuffer: 2 ** 26 },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout: stdout.trim(), stderr }),
    ).stdin?.end();
  });
}

async function sh(script: string): Promise<string> {
  const { code, stdout, stderr } = await attempt(script);
  expect(code, `${script}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

async function expectRefused(script: string, why: string | RegExp): Promise<void> {
  const { code, stderr } = await attempt(script);
  expect(stderr).toMatch(why);
  expect(code).toBe(1);
}

/** The cluster has a loopback of its own, so the registry is started on both, with one port and one folder. */
async function startRegistries(): Promise<string> {
  const options = { auth: 'basic', data: at('registry') } as const;
  const outside = await startRegistry(options);
  registries.push(outside);
  const port = Number(outside.address.split(':')[1]);
  const { PATH, HOME } = process.env;
  registries.push(
    await startRegistry({ ...options, port, wrap: (command) => runningCluster().inNetwork(command, { PATH, HOME }) }),
  );
  return outside.address;
}

/** The cluster cannot reach the chart's default base image, so Debian takes its name. It has no Node of its own. */
async function standInForCharmBase(): Promise<void> {
  const { charmBases } = parse(readFileSync(join(checkout, 'charts/hookline/values.yaml'), 'utf8'));
  writeArchive(at('base.tar'), charmBases.default, (await stockImages())[`${charmBase}-plain:1`]);
  loadArchive(runningCluster(), at('base.tar'));
}

const otherArchitecture = ownArchitecture === 'amd64' ? 'arm64' : 'amd64';
const hasOtherNode = succeeds([join(checkout, 'scripts/tools.sh'), 'node', otherArchitecture]);
const hasStandIn = (arch: Architecture) => arch === otherArchitecture && !hasOtherNode;

async function standInForOtherNode(): Promise<void> {
  const file = at('source/scripts/tools.sh');
  const answer = `[ "$*" != 'node ${otherArchitecture}' ] || exec echo ${shellQuote(await standInNode(otherArchitecture))}`;
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(/^node=.*/m, (pins) => `${pins}\n${answer}`),
  );
  await sh('git -C source commit --quiet --all --message "Stand in for Node"');
}

beforeAll(async () => {
  await down();
  await up({ bare: true });
  await standInForCharmBase();
  const host = await startRegistries();
  const cluster = clusterEnvironment();
  env = {
    // What `npm run` has put in the environment would steer a nested npm back to the checkout.
    ...Object.fromEntries(Object.entries(cluster).filter(([name]) => !/^npm_|^INIT_CWD$/.test(name))),
    PATH: [at('installed/bin'), toolBin('oras'), cluster.PATH].join(':'),
    DOCKER_CONFIG: at('docker'),
    CHECKOUT: checkout,
    HOST: host,
    REGISTRY: `${host}/team`,
  };
  // With a login in it already, the tools do not look for this machine's keyring.
  mkdirSync(at('docker'));
  writeFileSync(at('docker/config.json'), JSON.stringify({ auths: { 'registry.invalid': { auth: btoa('no:one') } } }));
  writeFileSync(at('values.yaml'), 'imagePullSecrets: [{name: login}]\ncharmPullSecrets: [login]\n');
  await sh(`git init --quiet source
    git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
      tar -C "$CHECKOUT" --create --null --ignore-failed-read --files-from - | tar -C source --extract
    cd source
    git config user.name test && git config user.email test@example.org && git config commit.gpgSign false
    git add --all && git commit --quiet --message 'As the checkout is now'`);
}, 1_800_000);

afterAll(async () => {
  for (const registry of registries) await registry.close();
  await down();
  scratch[Symbol.dispose]();
});

const release = (args: string) => `npm --prefix source run --silent release -- ${args}`;
const digestOf = (version: string) => sh(`oras resolve --plain-http "$REGISTRY/hookline:${version}"`);

test('a mistake is refused with its cause, and nothing is pushed', async () => {
  await expectRefused(release(''), "missing required argument 'registry'");
  await expectRefused(release('"https://$REGISTRY"'), 'with no scheme or tag');

  const hangsUp = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(hangsUp, 'listening');
  const broken = `127.0.0.1:${(hangsUp.address() as AddressInfo).port}`;
  await expectRefused(release(`${broken} --plain-http`), `cannot read ${broken}/hookline`).finally(() =>
    hangsUp.close(),
  );

  await expectRefused(release('"$REGISTRY"'), /needs --plain-http:\n.*HTTP response to HTTPS client/);
  await expectRefused(release('"$REGISTRY" --plain-http'), /docker login.*\n.*credential/);
  await sh(
    `oras login --plain-http -u ${registryLogin.username} --password-stdin "$HOST" <<<${registryLogin.password}`,
  );

  writeFileSync(at('source/src/forgotten.ts'), '');
  await expectRefused(release('"$REGISTRY" --plain-http'), /not committed.*\n.*src\/forgotten.ts/);
  rmSync(at('source/src/forgotten.ts'));

  writeFileSync(at('typo.yaml'), 'replicas: 3');
  await expectRefused(release('"$REGISTRY" --plain-http --values typo.yaml'), 'replicas');
  expect(await sh('oras repo ls --plain-http "$HOST"')).toBe('');
});

/** Makes the registry fail every upload to one repository, by putting a file where it needs a folder. */
function breakUploadsTo(repository: string): Disposable {
  const folder = at('registry/docker/registry/v2/repositories/team', repository);
  mkdirSync(folder, { recursive: true });
  rmSync(join(folder, '_uploads'), { recursive: true, force: true });
  writeFileSync(join(folder, '_uploads'), '');
  return { [Symbol.dispose]: () => rmSync(join(folder, '_uploads')) };
}

test.skipIf(hasOtherNode)('an architecture whose Node cannot be had is named, and not left out', async () => {
  await expectRefused(
    release('"$REGISTRY" --plain-http'),
    `cannot build the ${otherArchitecture} image without its Node`,
  );
  expect(await sh('oras repo ls --plain-http "$HOST"')).toBe('');
});

test('a release that is cut short is finished by the next run, with what the first one built', async () => {
  if (!hasOtherNode) await standInForOtherNode();
  const command = release('"$REGISTRY" --plain-http --values values.yaml');
  {
    using _ = breakUploadsTo('charts/hookline');
    await expectRefused(command, 'To finish it, run this again');
  }
  const digest = await digestOf(first);
  const { code, stderr } = await attempt(command);
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain('Building');
  expect(await digestOf(first)).toBe(digest);
  expect(await sh(`helm show chart --plain-http "oci://$REGISTRY/charts/hookline" --version ${first}`)).toContain(
    digest,
  );
});

test('a release is never replaced, and its files match their checksums', async () => {
  const digest = await digestOf(first);
  await expectRefused(release('"$REGISTRY" --plain-http'), `hookline:${first} is already there`);
  expect(await digestOf(first)).toBe(digest);

  await sh(`oras pull --plain-http "$REGISTRY/hookline-release:${first}" --output first`);
  const files = [
    `hookline-${first}.tgz`,
    `hookline-chart-${first}.tgz`,
    'install.yaml',
    'sbom-command.cdx.json',
    'sbom-image-amd64.cdx.json',
    'sbom-image-arm64.cdx.json',
  ];
  expect(readdirSync(at('first')).sort()).toEqual(['SHA256SUMS', ...files]);
  expect((await sh('cd first; LC_ALL=C sha256sum --check SHA256SUMS')).split('\n')).toEqual(
    files.map((file) => `${file}: OK`),
  );
  await sh(`diff --recursive first source/dist/release/${first}`);
  await expectRefused(`grep -l "$PWD" first/*`, /^$/);

  await sh(`npm install --global --prefix installed --no-audit --no-fund ./first/hookline-${first}.tgz`);
  expect(await sh('command -v hookline; hookline --version')).toBe(`${at('installed/bin/hookline')}\n${first}`);
});

const packageUrls = (file: string): string[] =>
  readJson('first', file).components.flatMap(({ purl }: { purl?: string }) => purl ?? []);

/** The packages whose licences were shipped in this file, as package URLs. */
const licensed = (...path: string[]): string[] =>
  [...readFileSync(at(...path), 'utf8').matchAll(/(?:^|-{80}\n\n)(\S+) (\d\S*) \(/g)].map(
    ([, name, version]) => `pkg:npm/${name.replace('@', '%40')}@${version}`,
  );

test("the command's bill of materials lists what was bundled, and none of what built it", () => {
  const listed = packageUrls('sbom-command.cdx.json');
  expect(new Set(listed)).toEqual(new Set(licensed('installed/lib/node_modules/hookline/dist/THIRD-PARTY-LICENSES')));
  expect(listed).toContain(`pkg:npm/commander@${manifest.devDependencies.commander}`);
  expect(listed.join()).not.toMatch(/vitest|esbuild|prom-client/);
});

/** QEMU refuses a program of another architecture, and takes libraries from the image first. */
function inImage(arch: Architecture): { qemu: string; home: string; node: string } {
  const qemu = `${join(toolBin('qemu'), `qemu-${processors[arch]}-static`)} -L ${at(arch)}`;
  const home = `${arch}/opt/hookline`;
  return { qemu, home, node: `${qemu} ${home}/node/bin/node` };
}

test.for(architectures)('the %s image holds programs that run, and its bill of materials names them', async (arch) => {
  const image = `--plain-http --platform linux/${arch} "$REGISTRY/hookline:${first}"`;
  const { layers } = JSON.parse(await sh(`oras manifest fetch ${image}`));
  mkdirSync(at(arch));
  for (const { digest } of layers) {
    await sh(`oras blob fetch --plain-http --output - "$REGISTRY/hookline@${digest}" | tar -C ${arch} -xz`);
  }

  const { qemu, home, node } = inImage(arch);
  expect(await sh(`${qemu} ${arch}/bin/sh -c 'echo $((6 * 7))'`)).toBe('42');
  await sh(`${qemu} ${arch}/bin/cp ${home}/NOTICE ${arch}/tmp`);
  await expectRefused(`${qemu} -0 is-leader ${home}/bin/hookline-shim`, "cannot reach the unit's agent");

  const nodeVersion = await sh(`${node} --print process.versions.node`);
  const pebbleVersion = await sh(`${qemu} ${home}/bin/pebble version --client`);
  const listed = packageUrls(`sbom-image-${arch}.cdx.json`);
  const debian = readdirSync(at(arch, 'var/lib/dpkg/status.d')).map((name) => encodeURIComponent(name));
  expect(debian).toContain('libc6');
  for (const start of [
    ...licensed(home, 'THIRD-PARTY-LICENSES'),
    ...[...debian, 'musl'].map((name) => `pkg:deb/debian/${name}@`),
    `pkg:golang/github.com/canonical/pebble@v${pebbleVersion.replace(/^v/, '')}`,
    'pkg:golang/stdlib@',
  ]) {
    expect(listed, start).toContainEqual(expect.stringContaining(start));
  }
  if (hasStandIn(arch)) expect(nodeVersion).toBe(standInVersion);
  else expect(listed).toContainEqual(expect.stringMatching(`/node(js)?@${nodeVersion}`));
});

test.for(architectures)("the %s image's Node runs the command and the operator", async (arch, { skip }) => {
  skip(hasStandIn(arch), 'its Node cannot be had');
  const { home, node } = inImage(arch);
  expect(await sh(`${node} ${home}/cli/hookline.mjs check -f source/examples/blog`)).toMatch(/: 0 errors/);
  // It has loaded all its code by the time that it looks for its settings.
  await expectRefused(`${node} ${home}/operator.mjs >&2`, 'HOOKLINE_SETTINGS is not set');
  await sh(`grep --recursive --include=LICENSE --quiet 'Copyright Node.js contributors' ${home}/node`);
  // The base has no CA certificates, so downloads depend on Node's own.
  expect(await sh(`${node} --print 'tls.getCACertificates().includes(tls.rootCertificates[0])'`)).toBe('true');
});

const pullSecretIn = (namespace: string) =>
  sh(`kubectl create namespace ${namespace} --save-config
    kubectl create secret docker-registry login -n ${namespace} --from-file .dockerconfigjson=docker/config.json`);

const operatorIsUp = () => sh('kubectl rollout status -n hookline-system deployment/hookline --timeout=5m');
const blogPods = () => sh('kubectl get pods -n blog -o jsonpath={..metadata.uid}{..restartCount}');

async function expectRunning(version: string): Promise<void> {
  const image = `${env.REGISTRY}/hookline:${version}@${await digestOf(version)}`;
  expect(await sh('kubectl get -n hookline-system deployment/hookline -o jsonpath={..image}')).toBe(image);
  const events = await sh('kubectl get events -n hookline-system -o jsonpath={..message}');
  expect(events).toContain(`Successfully pulled image "${image}"`);
}

async function expectPage(title: string): Promise<void> {
  await sh('hookline wait -n blog web backend model/blog --timeout=5m');
  const page = await sh('hookline exec -n blog web/1 -- curl -fsS http://localhost:8080/');
  expect(page).toContain(`<h1>${title}</h1>`);
  expect(page).toContain('<p>This page came over a relation</p>');
}

async function deployExample(): Promise<void> {
  await pullSecretIn('blog');
  await sh('kubectl apply -f installed/lib/node_modules/hookline/examples/blog');
  await expectPage('My blog');
}

async function expectHooksRun(title: string): Promise<void> {
  await sh(`hookline config -n blog web title=${title}`);
  await expectPage(title);
}

test('install.yaml installs it, and the example runs', async () => {
  await pullSecretIn('hookline-system');
  await sh('kubectl apply -f first/install.yaml');
  await operatorIsUp();
  await expectRunning(first);
  await deployExample();
  const status = await sh('kubectl exec -n hookline-system deployment/hookline -- hookline status -n blog');
  expect(status).toMatch(/^web\/1\*? +active +idle/m);
});

test('a release whose upload fails takes no version, and can be made again', async () => {
  await sh(`cd source; npm version ${next}`);
  const command = release(`"$REGISTRY" --plain-http --values values.yaml --only ${ownArchitecture}`);
  {
    using _ = breakUploadsTo('hookline-release');
    await expectRefused(command, 'Nothing has been released');
  }
  for (const repository of ['hookline', 'charts/hookline', 'hookline-release']) {
    expect(await sh(`oras repo tags --plain-http "$REGISTRY/${repository}"`)).toBe(first);
  }
  await sh(command);
});

test("the next release's install.yaml upgrades it, and restarts no charm", async () => {
  await sh(`oras pull --plain-http "$REGISTRY/hookline-release:${next}" --output next`);
  const before = await blogPods();
  await sh('kubectl apply -f next/install.yaml');
  await operatorIsUp();
  await expectRunning(next);
  await expectHooksRun('Upgraded');
  expect(await blogPods()).toBe(before);
});

test('`kubectl delete -f install.yaml` removes the operator and loses nothing, however often it is tried', async () => {
  const everything = () =>
    sh(`kubectl get -A crds,namespaces,secrets,models,applications.hookline.dev,relations.hookline.dev \
      -o jsonpath={..metadata.uid}{..metadata.deletionTimestamp}`);
  const before = [await everything(), await blogPods()];
  for (const flags of ['', '--ignore-not-found', '--force --grace-period=0']) {
    await expectRefused(`kubectl delete -f next/install.yaml ${flags}`, /"hookline-state" is forbidden.* it is kept/);
    await sh('kubectl wait -n hookline-system --for=delete pods -l app.kubernetes.io/component=operator --timeout=2m');
  }
  expect(await sh('kubectl get deployments -n hookline-system -o name')).toBe('');
  expect([await everything(), await blogPods()]).toEqual(before);

  await sh('kubectl apply -f next/install.yaml');
  await operatorIsUp();
  await expectHooksRun('Back');
  expect(await blogPods()).toBe(before[1]);
});

test("the manual's way to remove the rest leaves nothing", async () => {
  await sh('hookline destroy-model blog; kubectl delete namespace blog --ignore-not-found');
  const manual = readFileSync(join(checkout, 'docs/releases.md'), 'utf8');
  const [, script] = /^```sh\n(kubectl patch .*?)^```/ms.exec(manual) ?? [];
  await sh(`cd next; kubectl delete -f install.yaml || true; ${script}`);
  expect(await sh('kubectl get -f next/install.yaml --ignore-not-found -o name')).toBe('');
});

test('the chart installs it from the registry, the example runs, and the next chart upgrades it', async () => {
  // So that the kubelet pulls again.
  const [ctr] = runningCluster().ctrs();
  const held = ctr(['images', 'list', '--quiet']).split('\n');
  ctr(['images', 'remove', '--sync', ...held.filter((name) => name.startsWith(`${env.HOST}/`))]);
  await pullSecretIn('hookline-system');
  const chart = 'hookline "oci://$REGISTRY/charts/hookline" --plain-http -n hookline-system --wait';
  await sh(`helm install ${chart} --version ${first} --values values.yaml`);
  await expectRunning(first);
  await deployExample();

  await sh(`helm upgrade ${chart} --version ${next} --reuse-values`);
  await expectRunning(next);
  await expectHooksRun('Upgraded');
  await expectRefused('helm uninstall hookline -n hookline-system', 'while it serves 1 Model (blog)');
});
