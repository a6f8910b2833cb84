import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { messageOf } from '../api/text.ts';
import { Kube } from './client.ts';
import { type RequestObserver, Transport } from './transport.ts';

export interface ConnectOptions {
  /** By default the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's ServiceAccount. */
  kubeconfig?: string;
  context?: string;
  userAgent: string;
  fieldManager?: string;
  onRequest?: RequestObserver;
  /** The deadline of each call; 30 s by default. */
  timeoutMs?: number;
  /** A shorter one for calls on Leases, for a process that must renew one in time. */
  leaseTimeoutMs?: number;
}

/** Finds the cluster and the credentials as kubectl does. Sends nothing yet. */
export async function connect(options: ConnectOptions): Promise<Kube> {
  const config = await loadConfig(options.kubeconfig);
  if (options.context) config.setCurrentContext(options.context);
  const name = config.getCurrentContext();
  const context = config.getContextObject(name);
  if (!context) {
    const problem = name ? `has no context ${JSON.stringify(name)}` : 'has no current context';
    const known = config.getContexts().map((each) => each.name);
    throw new Error(
      `cannot choose a cluster: the kubeconfig ${problem}; its contexts are: ${known.join(', ') || 'none'}`,
    );
  }
  const cluster = config.getCurrentCluster();
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Error(
      `cannot use context ${name}: the kubeconfig gives no https:// server for cluster ${context.cluster}`,
    );
  }
  // The library refuses plain HTTP, as `kubectl proxy` serves it, without this flag.
  if (cluster.server.startsWith('http:')) Object.assign(cluster, { skipTLSVerify: true });

  const credentials = async (): Promise<RequestOptions> => {
    const applied: RequestOptions = { headers: {} };
    await config.applyToHTTPSOptions(applied);
    // A token file that a person saved ends in a newline, which no header may hold.
    const headers = applied.headers as Record<string, string>;
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    if (!cluster.proxyUrl) delete applied.agent;
    return applied;
  };
  const { userAgent, onRequest, timeoutMs, leaseTimeoutMs, fieldManager = 'hookline' } = options;
  const { server } = cluster;
  const transport = new Transport({ server, userAgent, credentials, onRequest, timeoutMs, leaseTimeoutMs });
  return new Kube({ transport, config, fieldManager, namespace: context.namespace || 'default' });
}

/** The library's own search ends at localhost:8080, and fails on lists of files that kubectl accepts. */
async function loadConfig(explicit: string | undefined): Promise<KubeConfig> {
  // Loaded late: it takes longer than the whole of a command that needs no cluster.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const files = explicit ? [explicit] : candidates.filter((file) => existsSync(file));
  const config = new KubeConfig();
  if (files.length === 0) {
    if (listed.length > 0 || !process.env.KUBERNETES_SERVICE_HOST) {
      throw new Error(`cannot find a kubeconfig at ${candidates.join(' or ')}: set KUBECONFIG to the path of one`);
    }
    config.loadFromCluster();
    return config;
  }
  const parts = files.map((file) => loadFile(new KubeConfig(), file));
  // Look-ups take the first entry of a name, which is kubectl's rule for merging.
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? '',
  });
  return config;
}

function loadFile(config: KubeConfig, file: string): KubeConfig {
  try {
    const written: { users?: { name: string; user?: { tokenFile?: string } }[] } | null = parse(
      readFileSync(file, 'utf8'),
    );
    if (!written) return config;
    config.loadFromFile(file, { onInvalidEntry: 'filter' });
    // The library overlooks `tokenFile`, though it can follow such a file, as it does in a pod.
    config.users = config.users.map((user) => {
      const path = written.users?.find(({ name }) => name === user.name)?.user?.tokenFile;
      const authProvider = path && { name: 'tokenFile', config: { tokenFile: resolve(dirname(file), path) } };
      return authProvider ? { ...user, authProvider } : user;
    });
    return config;
  } catch (error) {
    // Past its first line, a YAML error quotes the file, keys and tokens included.
    throw new Error(`cannot read kubeconfig ${file}: ${messageOf(error).split('\n')[0]}`);
  }
}
