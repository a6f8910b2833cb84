import { sameJson } from '../../api/digest.ts';
import type { KubeObject, OwnerReference, Secret } from '../../api/kubernetes.ts';
import { group, labels, manager } from '../../api/names.ts';
import { Refusal } from '../../api/verdict.ts';
import { secrets } from '../../kube/resources.ts';
import type { Operator } from '../context.ts';

export const referenceTo = ({ apiVersion = '', kind = '', metadata }: KubeObject): OwnerReference => ({
  apiVersion,
  kind,
  name: metadata.name,
  uid: metadata.uid ?? '',
});

/** The annotation that says which Relation or Action a Secret is for. By name, as a UID would not survive a restore. */
export const writtenFor = `${group}/for`;

const purposeOf = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name}`;

const secretLimit = 1000 * 1024;

/** How often to check a name that somebody else's Secret has. That Secret lacks our labels, so no watch reports it. */
const lookAgainMs = 5000;

export function ownedSecret(owner: KubeObject, modelUuid: string, name: string, content: Map<string, Buffer>): Secret {
  const { namespace = '' } = owner.metadata;
  return {
    metadata: {
      name,
      namespace,
      labels: { [labels.managedBy]: manager, [labels.model]: namespace, [labels.modelUuid]: modelUuid },
      annotations: { [writtenFor]: purposeOf(owner) },
      ownerReferences: [referenceTo(owner)],
    },
    data: Object.fromEntries(content.entries().map(([key, bytes]) => [key, bytes.toString('base64')])),
  };
}

/**
 * Creates or updates the Secret that holds a Relation's or an Action's results. Never touches somebody else's Secret.
 */
export async function keepSecret(
  op: Operator,
  owner: KubeObject,
  modelUuid: string,
  name: string,
  content: Map<string, Buffer>,
): Promise<void> {
  if (content.values().reduce((sum, bytes) => sum + bytes.length, 0) > secretLimit) {
    throw new Refusal('TooLarge', `the charm's answer is over 1000 KiB, and does not fit in Secret ${name}`);
  }
  const secret = ownedSecret(owner, modelUuid, name, content);
  const live = op.cluster.secrets.get(secret.metadata) ?? (await op.kube.get(secrets, secret.metadata));
  if (!live) {
    await op.kube.create(secrets, secret);
    return;
  }
  if (live.metadata.annotations?.[writtenFor] !== purposeOf(owner)) {
    throw new Refusal(
      'Conflict',
      `Secret ${name} exists and is not this ${owner.kind}'s, so it is left alone: use another name`,
      'stalled',
      op.now() + lookAgainMs,
    );
  }
  const { labels: ours, ownerReferences } = secret.metadata;
  const metadata = { ...live.metadata, labels: { ...live.metadata.labels, ...ours }, ownerReferences };
  if (sameJson(live.data ?? {}, secret.data) && sameJson(live.metadata, metadata)) return;
  await op.kube.replace(secrets, { ...live, metadata, data: secret.data });
}

/** Deletes the Secrets that this owner no longer names, which would keep a password that nobody updates. */
export async function dropOtherSecrets(op: Operator, owner: KubeObject, kept: string | undefined): Promise<void> {
  for (const { metadata } of op.cluster.secrets.by('namespace', owner.metadata.namespace ?? '')) {
    if (metadata.annotations?.[writtenFor] === purposeOf(owner) && metadata.name !== kept)
      await op.kube.remove(secrets, metadata, { uid: metadata.uid });
  }
}
