import type { KubeObject } from '../api/kubernetes.ts';
import { ApiError } from './errors.ts';
import type { Resource } from './resources.ts';

/** Names one object. An `ObjectMeta` fits. */
export interface Ref {
  name: string;
  namespace?: string;
}

/** With no namespace, the collection spans all of them. */
export function collectionPath(resource: Resource<KubeObject>, namespace?: string): string {
  const root = resource.apiVersion.includes('/') ? 'apis' : 'api';
  const scope = resource.namespaced && namespace !== undefined ? `/namespaces/${segment('Namespace', namespace)}` : '';
  return `/${root}/${resource.apiVersion}${scope}/${resource.plural}`;
}

export function objectPath(resource: Resource<KubeObject>, ref: Ref): string {
  if (resource.namespaced && ref.namespace === undefined) {
    throw new ApiError(
      400,
      'BadRequest',
      `cannot address ${resource.kind} ${JSON.stringify(ref.name)}: no namespace given`,
    );
  }
  return `${collectionPath(resource, ref.namespace)}/${segment(resource.kind, ref.name)}`;
}

/** Escaping is not enough: the server decodes a path before it splits it, and an empty name means every object. */
function segment(kind: string, name: string): string {
  if (!name || name === '.' || name === '..' || /[/%]/.test(name) || !name.isWellFormed()) {
    const rule = 'a name cannot be empty, "." or "..", or hold "/" or "%"';
    throw new ApiError(400, 'BadRequest', `cannot address ${kind} ${JSON.stringify(name)}: ${rule}`);
  }
  return encodeURIComponent(name);
}
