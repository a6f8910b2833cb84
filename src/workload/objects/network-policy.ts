/** An application's NetworkPolicy, in a Model that asks for them. It limits who may connect, and leaves egress alone. */
import type { IngressRule, NetworkPolicy, OwnerReference, Service } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { byText } from '../../api/records.ts';
import { splitKey } from '../../lifecycle/ledger/ledger.ts';
import type { Link } from '../../lifecycle/relations/link.ts';
import { metadataFor, placeholder } from './children.ts';
import { type Identity, selectorOf } from './names.ts';

export interface Neighbours {
  links: Link[];
  /** The live Service that exposes it. */
  exposing: Service | undefined;
}

type Peer = NonNullable<IngressRule['from']>[number];

const inNamespace = (name: string) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });

export function networkPolicy(
  app: Identity,
  owners: OwnerReference[],
  settings: Model['spec']['networkPolicy'],
  { links, exposing }: Neighbours,
): NetworkPolicy | undefined {
  if (!settings?.enabled || settings.except?.includes(app.name)) return undefined;
  const foreign = new Set(links.flatMap(({ record }) => record.foreign?.application ?? []));
  const related = [...foreign]
    .sort(byText)
    .map((key) => splitKey(key))
    .map((other) => ({ ...inNamespace(other.model), podSelector: { matchLabels: selectorOf(other) } }));
  const ports = (exposing?.spec?.ports ?? [])
    .filter(({ name }) => name !== placeholder.name)
    .map(({ port, targetPort = port, protocol }) => ({ port: targetPort, protocol }));
  // A rule with no peers admits all, and so does one with no ports: neither list may be empty.
  const ingress = [
    { from: [inNamespace(app.model), ...related, ...((settings.allowFrom ?? []) as Peer[])] },
    ...(ports.length > 0 ? [{ ports }] : []),
  ];
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: metadataFor(app, policyName(app.name), owners),
    spec: { podSelector: { matchLabels: selectorOf(app) }, policyTypes: ['Ingress'], ingress },
  };
}

/** Not the application's own name, which its user or its charm may have given to a policy. */
export const policyName = (application: string): string => `${application}-hookline`;
