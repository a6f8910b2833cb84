/** Reads the API server's aggregated discovery, which lists every kind in two requests. */
import type { KubeObject } from '../api/kubernetes.ts';
import type { Resource } from './resources.ts';
import type { Transport } from './transport.ts';

interface Group {
  metadata?: { name?: string };
  /** The preferred one first. */
  versions?: {
    version: string;
    resources?: { resource: string; scope: string; verbs?: string[]; responseKind?: { kind: string } }[];
  }[];
}

function deletableIn({ metadata, versions = [] }: Group): Resource<KubeObject>[] {
  const all = versions.flatMap(({ version, resources = [] }) =>
    resources
      .filter(({ verbs = [] }) => verbs.includes('list') && verbs.includes('delete'))
      .map(({ resource, scope, responseKind }) => ({
        apiVersion: metadata?.name ? `${metadata.name}/${version}` : version,
        kind: responseKind?.kind ?? resource,
        plural: resource,
        namespaced: scope === 'Namespaced',
      })),
  );
  return all.filter(({ plural }, index) => all.findIndex((other) => other.plural === plural) === index);
}

/** Every kind that can be listed and deleted, once, in its preferred version. */
export async function deletableKinds(transport: Transport): Promise<Resource<KubeObject>[]> {
  const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
  const lists = await Promise.all(
    ['/api', '/apis'].map((path) =>
      transport.json<{ items: Group[] }>({ verb: 'get', resource: 'discovery', path, accept }),
    ),
  );
  return lists.flatMap(({ items }) => items.flatMap(deletableIn));
}
