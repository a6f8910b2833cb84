/**
 * The Secrets and ConfigMaps that `spec.pod` names. Pods get a copy of each, and never the object itself: the kubelet
 * knows nothing of the readable label, and would go on serving an object that had lost it, through every rotation.
 */
import type { ApplicationSpec } from '../../api/application.ts';
import type { ConfigMap, KubeObject, OwnerReference } from '../../api/kubernetes.ts';
import type { PodSource } from '../../lifecycle/ledger/ledger.ts';
import { metadataFor } from './children.ts';
import type { Identity } from './names.ts';

/** A Secret or a ConfigMap. */
export type Keyed = KubeObject & Pick<ConfigMap, 'data' | 'binaryData'>;

/** No application's name has a dot, so no two copies have one name. */
export const copyName = (application: string, source: string): string => `${application}-copy.${source}`;

export const isCopy = (application: string, { metadata }: KubeObject): boolean =>
  metadata.name.startsWith(copyName(application, ''));

export const copyOf = (app: Identity, owners: OwnerReference[], { kind, name }: PodSource, from: Keyed): Keyed => ({
  apiVersion: 'v1',
  kind,
  metadata: metadataFor(app, copyName(app.name, name), owners),
  data: from.data,
  binaryData: from.binaryData,
});

export const missingKey = ({ keys = [] }: PodSource, { data, binaryData }: Keyed): string | undefined =>
  keys.find((key) => !Object.hasOwn({ ...data, ...binaryData }, key));

interface Reference {
  name: string;
  key?: string;
  items?: { key: string }[];
  optional?: boolean;
}

function sourcesOf(kind: PodSource['kind'], references: (Reference | undefined)[]): PodSource[] {
  const given = references.filter((reference) => reference !== undefined);
  return [...Map.groupBy(given, ({ name }) => name)].map(([name, alike]) => {
    const required = alike.filter(({ optional }) => !optional);
    const keys = required.flatMap(({ key, items = [] }) => key ?? items.map((item) => item.key));
    return required.length > 0 ? { kind, name, keys: [...new Set(keys)] } : { kind, name };
  });
}

/** Each object that the variables and volumes refer to, once. */
export function podSources({ containers = {}, volumes = [] }: ApplicationSpec['pod'] = {}): PodSource[] {
  const single = Object.values(containers).flatMap(({ env = [] }) => env.flatMap(({ valueFrom }) => valueFrom ?? []));
  const whole = Object.values(containers).flatMap(({ envFrom = [] }) => envFrom);
  const projections = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return [
    ...sourcesOf('Secret', [
      ...single.map(({ secretKeyRef }) => secretKeyRef),
      ...whole.map(({ secretRef }) => secretRef),
      ...volumes.map(({ secret }) => secret && { ...secret, name: secret.secretName }),
      ...projections.map(({ secret }) => secret),
    ]),
    ...sourcesOf('ConfigMap', [
      ...single.map(({ configMapKeyRef }) => configMapKeyRef),
      ...whole.map(({ configMapRef }) => configMapRef),
      ...[...volumes, ...projections].map(({ configMap }) => configMap),
    ]),
  ];
}
