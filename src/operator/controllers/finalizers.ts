import type { KubeObject } from '../../api/kubernetes.ts';
import { finalizer } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import type { Resource } from '../../kube/resources.ts';

export const hasFinalizer = ({ metadata }: KubeObject): boolean => metadata.finalizers?.includes(finalizer) ?? false;

// The whole list is replaced, so the write is guarded: it must not drop a finalizer that someone has just added.
async function setFinalizers<T extends KubeObject>(
  kube: Kube,
  resource: Resource<T>,
  { metadata }: T,
  finalizers: string[],
): Promise<void> {
  await kube.patch(resource, metadata, { metadata: { finalizers, resourceVersion: metadata.resourceVersion } });
}

export async function holdDeletion<T extends KubeObject>(kube: Kube, resource: Resource<T>, object: T): Promise<void> {
  if (hasFinalizer(object) || object.metadata.deletionTimestamp) return;
  await setFinalizers(kube, resource, object, [...(object.metadata.finalizers ?? []), finalizer]);
}

export async function allowDeletion<T extends KubeObject>(kube: Kube, resource: Resource<T>, object: T): Promise<void> {
  if (!hasFinalizer(object)) return;
  await setFinalizers(
    kube,
    resource,
    object,
    (object.metadata.finalizers ?? []).filter((name) => name !== finalizer),
  );
}
