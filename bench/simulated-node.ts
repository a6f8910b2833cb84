/** Stands in for the kubelet, for pods that no node will take: it gives each a token and an agent, and marks it Ready. */
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Agent, request } from 'undici';
import { parse } from 'yaml';
import type { Pod } from '../src/api/kubernetes.ts';
import { pods, services } from '../src/kube/resources.ts';
import { tokenAudience } from '../src/protocol/layout.ts';
import { inParallel, kube, watch, whenCount } from './cluster.ts';
import { type Behaviour, SimulatedAgent } from './simulated-agent.ts';

/** For an Application's spec. */
export const simulated = { pod: { nodeSelector: { 'hookline.dev/simulated': 'true' } } };

const { clusters, users } = parse(readFileSync(process.env.KUBECONFIG ?? '', 'utf8'));
const api = new Agent({
  connections: 16,
  connect: { ca: Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64') },
});

async function call(method: 'POST' | 'PATCH', path: string, json: object): Promise<{ status: { token: string } }> {
  const type = method === 'POST' ? 'application/json' : 'application/strategic-merge-patch+json';
  const headers = { authorization: `Bearer ${users[0].user.token}`, 'content-type': type };
  const url = `${clusters[0].cluster.server}/api/v1/namespaces/${path}`;
  const { statusCode, body } = await request(url, { dispatcher: api, method, headers, body: JSON.stringify(json) });
  if (statusCode >= 300) throw new Error(`cannot ${method} ${path}: ${await body.text()}`);
  return (await body.json()) as { status: { token: string } };
}

async function tokenFor({ metadata: { namespace, name, uid }, spec }: Pod): Promise<string> {
  const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
  const wanted = { spec: { audiences: [tokenAudience], expirationSeconds: 86_400, boundObjectRef } };
  return (await call('POST', `${namespace}/serviceaccounts/${spec?.serviceAccountName}/token`, wanted)).status.token;
}

async function markReady({ metadata: { namespace, name } }: Pod): Promise<void> {
  const conditions = ['PodScheduled', 'Ready'].map((type) => ({ type, status: 'True' }));
  await call('PATCH', `${namespace}/pods/${name}/status`, { status: { phase: 'Running', conditions } });
}

/**
 * One thread does the handshakes of every simulated agent. So they offer only the curve that the operator picks anyway,
 * and do not check its certificate. Neither changes the operator's work.
 */
const tls = { secureContext: createSecureContext({ ca: [], ecdhCurve: 'X25519' }), rejectUnauthorized: false };

async function operatorUrl(): Promise<string> {
  const service = await kube.get(services, { namespace: 'hookline-system', name: 'hookline' });
  return `https://${service?.spec?.clusterIP}:${service?.spec?.ports?.[0]?.port}`;
}

export class SimulatedNode {
  readonly agents: SimulatedAgent[] = [];

  /** Waits for a namespace's pods, and starts their agents. */
  async runPods(namespace: string, count: number, behaviour: Omit<Behaviour, 'onReady'>): Promise<void> {
    using made = await watch(pods, { namespace });
    // Wait for the scheduler to mark each pod unschedulable, or it would overwrite the conditions that we set.
    await whenCount(made, count, ({ status }) => status?.conditions !== undefined);
    const url = await operatorUrl();
    await inParallel(made.list(), async (pod) => {
      const onReady = () => void markReady(pod);
      this.agents.push(new SimulatedAgent({ url, tls, token: await tokenFor(pod) }, { ...behaviour, onReady }));
    });
  }

  stop(): void {
    for (const agent of this.agents) agent.stop();
  }
}
