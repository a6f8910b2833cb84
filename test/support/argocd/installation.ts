// The real Argo CD, set up as the manual says. It runs as processes in the cluster's network, which has no route out.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { clusterDir } from '../../../scripts/cluster/backend.ts';
import { checkout, toolBin } from '../../../scripts/tools.ts';
import { secrets } from '../../../src/kube/resources.ts';
import { kube, kubectl, succeed, until } from '../cluster.ts';

/** Holds the logs, the repositories, and all that Argo CD writes. It goes with the cluster. */
export const home = join(clusterDir, 'argocd');

const program = join(toolBin('argocd'), 'argocd');
const [redis, repoServer, apiServer] = ['127.0.0.1:6379', '127.0.0.1:8081', '127.0.0.1:8080'];

export const examplePath = (name: string): string => join(checkout, 'examples/gitops/argocd', name);
export const example = (name: string) => parse(readFileSync(examplePath(name), 'utf8'));

export const apply = (...items: object[]) =>
  succeed('kubectl', ['apply', '--server-side', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

/** Argo CD's program comes without its CRDs, and it needs no schema. */
const definition = (kind: string, plural: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.argoproj.io` },
  spec: {
    group: 'argoproj.io',
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

const ownObject = (apiVersion: string, kind: string, name: string, fields: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'argocd', labels: { 'app.kubernetes.io/part-of': 'argocd' } },
  ...fields,
});

async function configure(): Promise<void> {
  await apply(
    definition('Application', 'applications'),
    definition('AppProject', 'appprojects'),
    definition('ApplicationSet', 'applicationsets'),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argocd' } },
    ownObject('v1', 'ConfigMap', 'argocd-cm'),
    ownObject('v1', 'Secret', 'argocd-secret', { stringData: { 'server.secretkey': randomUUID() } }),
  );
  await kubectl('patch', 'configmap', 'argocd-cm', '-n', 'argocd', '--patch-file', examplePath('argocd-cm.yaml'));
  const spec = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  await until(() => apply(ownObject('argoproj.io/v1alpha1', 'AppProject', 'default', { spec })));
}

function folder(name: string): string {
  mkdirSync(join(home, name), { recursive: true });
  return join(home, name);
}

const environment = () => ({
  PATH: process.env.PATH,
  KUBECONFIG: process.env.KUBECONFIG,
  HOME: home,
  TMPDIR: folder('tmp'),
  GOGC: '400',
  // Makes https://kubernetes.default.svc mean the kubeconfig's cluster.
  ARGOCD_FAKE_IN_CLUSTER: 'true',
  // Half of the usual pause between two waves, which is much of the suite's time.
  ARGOCD_SYNC_WAVE_DELAY: '1',
  ARGOCD_GPG_ENABLED: 'false',
  ARGOCD_GNUPGHOME: folder('gpg'),
  ARGOCD_TLS_DATA_PATH: folder('tls'),
  ARGOCD_SSH_DATA_PATH: folder('ssh'),
  ARGOCD_PLUGINSOCKFILEPATH: folder('plugins'),
});

const running: ChildProcess[] = [];

/** Each server is the same program under another name. It dies with this process, however that ends. */
function serve(name: string, target: string, flags: string[]): void {
  const link = join(folder('bin'), name);
  symlinkSync(target, link);
  const log = openSync(join(home, `${name}.log`), 'w');
  const options = { cwd: home, env: environment() };
  running.push(spawn('setpriv', ['--pdeathsig=KILL', link, ...flags], { ...options, stdio: ['ignore', log, log] }));
}

export const syncTimeoutSeconds = Number(example('argocd-cmd-params-cm.yaml').data['controller.sync.timeout.seconds']);

export async function startArgoCd(): Promise<void> {
  const onLoopback = ['--address=127.0.0.1', '--metrics-address=127.0.0.1'];
  const asClient = ['--namespace=argocd', `--redis=${redis}`, `--repo-server=${repoServer}`, '--repo-server-plaintext'];
  serve('redis-server', '/usr/bin/redis-check-rdb', ['--bind', '127.0.0.1', '--save', '']);
  serve('argocd-repo-server', program, [...onLoopback, `--redis=${redis}`, '--disable-tls']);
  await configure();
  serve('argocd-application-controller', program, [
    ...asClient,
    '--persist-resource-health',
    `--sync-timeout=${syncTimeoutSeconds}`,
  ]);
  serve('argocd-server', program, [...asClient, ...onLoopback, '--insecure']);
}

export function stopArgoCd(): void {
  for (const server of running) server.kill('SIGKILL');
}

/** Calls Argo CD's API, as its web interface does. */
export async function call(method: string, path: string, token?: string, body?: object) {
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`http://${apiServer}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
  return response.json();
}

export async function tokenFor(project: string, role: string): Promise<string> {
  const secret = await kube.get(secrets, { namespace: 'argocd', name: 'argocd-initial-admin-secret' });
  const password = atob(secret?.data?.password ?? '');
  const admin = await call('POST', 'session', undefined, { username: 'admin', password });
  return (await call('POST', `projects/${project}/roles/${role}/token`, admin.token, {})).token;
}

/** What Argo CD's own interpreter makes of an object, with the shipped health check. */
export async function healthOf(object: object): Promise<{ status?: string; message?: string }> {
  const [settings, file] = ['settings', 'object'].map((name) => join(folder('health'), `${name}-${randomUUID()}.yaml`));
  writeFileSync(settings, stringify(ownObject('v1', 'ConfigMap', 'argocd-cm', example('argocd-cm.yaml'))));
  writeFileSync(file, JSON.stringify(object));
  const command = [program, 'admin', 'settings', 'resource-overrides', 'health', file, '--argocd-cm-path', settings];
  // Far from UTC, in which Kubernetes writes its times.
  const printed = await succeed('env', [`HOME=${home}`, 'TZ=Pacific/Honolulu', ...command]);
  return { status: /^STATUS: (.*)/m.exec(printed)?.[1], message: /^MESSAGE: (.*)/m.exec(printed)?.[1] };
}
