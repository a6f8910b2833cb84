/** Helm's record of the release that installed this operator: a Secret for each revision, holding gzipped JSON. */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Kube } from '../../kube/client.ts';
import { secrets } from '../../kube/resources.ts';

export interface Release {
  namespace: string;
  name: string;
}

// Helm encodes the record once itself, and the Secret does so again.
const decode = (data: string) => JSON.parse(gunzipSync(Buffer.from(atob(data), 'base64')).toString());
const encode = (record: object): string => btoa(gzipSync(JSON.stringify(record)).toString('base64'));

/**
 * Helm marks a release as uninstalling before it runs the pre-delete hook, leaves it so when the hook refuses, and
 * then declines to upgrade it. This restores the release's status. Argo CD keeps no such record.
 */
export async function takeBackUninstall(kube: Kube, { namespace, name }: Release): Promise<void> {
  const revisions = await kube.list(secrets, { namespace, labelSelector: `owner=helm,name=${name}` });
  const withStatus = (status: string) => revisions.find(({ metadata }) => metadata.labels?.status === status);
  const marked = withStatus('uninstalling');
  if (!marked?.data?.release) return;
  // An earlier revision is still the deployed one only if this one failed.
  const status = withStatus('deployed') ? 'failed' : 'deployed';
  const record = decode(marked.data.release);
  const info = { ...record.info, status, deleted: undefined, description: 'Uninstall refused: Models exist' };
  await kube.patch(secrets, marked.metadata, {
    metadata: { resourceVersion: marked.metadata.resourceVersion, labels: { status } },
    data: { release: encode({ ...record, info }) },
  });
}
