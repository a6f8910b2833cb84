/** Removes what Juju had in a model beside its applications, and its hold on the namespace. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import * as resources from '../../kube/resources.ts';
import { disowned } from './translation/backup.ts';
import { controllerId, jujuModelLabel } from './translation/juju-model.ts';

interface Model {
  name: string;
  uuid: string;
  applications: string[];
}

/** Goes by Juju's names, since some charms put Juju's label on what they create. */
export function isLeftover({ name, uuid, applications }: Model, { kind = '', metadata }: KubeObject): boolean {
  if (kind.startsWith('Cluster')) {
    // Model `a` with application `b-c` has the same name there as model `a-b` with `c`.
    const isOurs = metadata.annotations?.[annotations.modelId] === uuid || metadata.labels?.[jujuModelLabel] === name;
    return (
      metadata.name === `${name}-modeloperator` ||
      (isOurs && applications.some((app) => metadata.name === `${name}-${app}`))
    );
  }
  const app = `(${applications.join('|')})`;
  const ofKind = kind === 'Secret' ? `${app}-application-config|[0-9a-v]{20}-\\d+` : `unit-${app}-\\d+|model-${uuid}`;
  return new RegExp(`^(modeloperator|model-exec|${ofKind})$`).test(metadata.name);
}

export async function removeLeftovers(kube: Kube, model: Model): Promise<void> {
  const { deployments, services, configMaps, secrets, roleBindings, roles, serviceAccounts } = resources;
  const kinds: resources.Resource<KubeObject>[] = [
    ...[deployments, services, configMaps, secrets, roleBindings, roles, serviceAccounts],
    ...[resources.clusterRoleBindings, resources.clusterRoles],
  ];
  for (const resource of kinds) {
    const namespace = resource.namespaced ? model.name : undefined;
    const all = await kube.list(resource, { namespace, labelSelector: `${labels.managedBy}=juju`, metadataOnly: true });
    for (const { metadata } of all.filter((object) => isLeftover(model, object))) await kube.remove(resource, metadata);
  }
  const webhook = await kube.get(resources.mutatingWebhooks, { name: `juju-model-admission-${model.name}` });
  if (webhook) await kube.remove(resources.mutatingWebhooks, webhook.metadata);
  const namespace = await kube.get(resources.namespaces, { name: model.name });
  if (namespace?.metadata.annotations?.[controllerId])
    await kube.patch(resources.namespaces, namespace.metadata, disowned);
}
