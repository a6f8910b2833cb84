/**
 * A user secret's earlier revisions: Secrets named `ID-NUMBER` beside it, as Juju stores them. They are not labelled
 * readable, and Kubernetes deletes them with their Secret. Charms never need them, as ledgers hold what units track.
 */
import type { OwnerReference, Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { secrets } from '../../kube/resources.ts';
import { userSecretId } from '../../lifecycle/secrets/user-secrets.ts';
import { notes, readableSelector, revisionOf, updatedAt } from './stored.ts';

const ownerFor = ({ metadata: { name, uid = '' } }: Secret): OwnerReference[] => [
  { apiVersion: 'v1', kind: 'Secret', name, uid },
];

async function copiesOf(kube: Kube, { metadata }: Secret): Promise<Secret[]> {
  const labelSelector = `${labels.revisionOf}=${userSecretId(metadata)}`;
  const copies = await kube.list(secrets, { namespace: metadata.namespace, labelSelector });
  return copies.sort((a, b) => revisionOf(a) - revisionOf(b));
}

/** Oldest first, and last the Secret itself. A copy that is no older was left by an update that was cut short. */
export async function revisionsOf(kube: Kube, secret: Secret): Promise<Secret[]> {
  return [...(await copiesOf(kube, secret)).filter((copy) => revisionOf(copy) < revisionOf(secret)), secret];
}

/** Copies the present content, before an update replaces it. */
export async function keepRevision(kube: Kube, secret: Secret): Promise<void> {
  const [id, revision] = [userSecretId(secret.metadata), revisionOf(secret)];
  const metadata = {
    name: `${id}-${revision}`,
    namespace: secret.metadata.namespace,
    labels: { [labels.revisionOf]: id },
    annotations: { [notes.revision]: String(revision), [notes.storedAt]: updatedAt(secret) },
    ownerReferences: ownerFor(secret),
  };
  const copy = { metadata, data: secret.data };
  await kube.create(secrets, copy).catch(async (error: unknown) => {
    const left = isConflict(error) ? await kube.get(secrets, metadata) : undefined;
    if (!left) throw error;
    await kube.replace(secrets, { ...copy, metadata: { ...metadata, resourceVersion: left.metadata.resourceVersion } });
  });
}

export async function dropRevisions(
  kube: Kube,
  secret: Secret,
  isUnwanted: (number: number) => boolean,
): Promise<void> {
  for (const copy of await copiesOf(kube, secret)) {
    if (isUnwanted(revisionOf(copy))) await kube.remove(secrets, copy.metadata);
  }
}

/** Gives restored revisions their owners, whose UIDs are new. */
export async function adoptRevisions(kube: Kube, namespace: string): Promise<void> {
  for (const secret of await kube.list(secrets, { namespace, labelSelector: readableSelector })) {
    for (const { metadata } of await copiesOf(kube, secret))
      await kube.patch(secrets, metadata, { metadata: { ownerReferences: ownerFor(secret) } });
  }
}
