/** The Secrets, and ConfigMaps, that a spec may refer to. */
import { mapValues } from '../../api/records.ts';
import { type Credentials, credentialsFrom } from '../../charm/sources/cache.ts';
import type { ReadableSecrets } from '../../lifecycle/secrets/user-secrets.ts';
import type { ReadableSources } from '../../workload/spec/pod.ts';
import { secretData } from '../../workload/spec/secret-refs.ts';
import type { View } from '../context.ts';

export const secretsIn =
  (view: View, namespace: string): ReadableSecrets =>
  (name) =>
    view.cluster.readableSecrets.get({ namespace, name });

export const sourcesIn =
  ({ cluster }: View, namespace: string): ReadableSources =>
  ({ kind, name }) =>
    (kind === 'Secret' ? cluster.readableSecrets : cluster.readableConfigMaps).get({ namespace, name });

export function credentialsIn(view: View, namespace: string, name: string | undefined): Credentials | undefined {
  if (name === undefined) return undefined;
  const data = secretData(secretsIn(view, namespace), name);
  return credentialsFrom(mapValues(data, (base64) => Buffer.from(base64, 'base64').toString()));
}
