/** What a tenant is given in place of a secret value. Not even a digest of one is given, since that can be guessed at. */
import { fingerprint } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { keepOnly, mapValues } from '../../api/records.ts';
import type { Option } from '../../charm/charm.ts';
import { emptyValue } from '../../lifecycle/ledger/values.ts';
import type { ConfigValue, Value } from '../../protocol/job.ts';

/** For a databag or a secret's content. It reads as a large value that has not been loaded. */
export const withheldValue: Value = { digest: emptyValue.digest, bytes: 0 };

const mark = '\0withheld';

/** Whether a key's text comes from a withheld Secret. */
export const isWithheldText = (text: string): boolean => text.startsWith(mark);

/**
 * A readable Secret with only its name, its keys and what decides its URI. Each key holds the Secret's version, so that
 * a checksum of it changes when the real one would.
 */
export const withheldSecret = ({
  metadata: { name, namespace, resourceVersion, annotations: all = {} },
  data = {},
}: Secret): Secret => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: {
    name,
    namespace,
    labels: { [labels.readable]: 'true' },
    annotations: keepOnly(all, (_, key) => key === annotations.uriSeed || key === annotations.secretId),
  },
  data: mapValues(data, () => btoa(`${mark} ${resourceVersion}`)),
});

export const isWithheld = (secret: Secret | undefined): boolean =>
  Object.values(secret?.data ?? {}).some((base64) => base64.startsWith(btoa(mark)));

/** For an option's value. It depends only on where the value comes from, so a plan sees when that changes. */
export function withheldOption(type: Option['type'] = 'string', source?: object): ConfigValue {
  const number = Number.parseInt(fingerprint(source, 8), 16);
  return { string: `withheld-${number}`, secret: `secret:${number}`, int: number, float: number, boolean: false }[type];
}
