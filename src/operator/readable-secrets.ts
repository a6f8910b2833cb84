/** The Secrets that a spec may refer to. Without the label, whoever may write a spec could read every Secret. */
import { labels } from '../api/names.ts';
import { Refusal } from '../api/verdict.ts';
import { type Credentials, credentialsFrom } from '../charm/sources/cache.ts';
import { mapValues, own } from '../lifecycle/records.ts';
import { secretText } from '../workload/secret-text.ts';
import type { Operator } from './context.ts';

const decoded = (base64: string): string => Buffer.from(base64, 'base64').toString();

/** Values in base64. */
export function readableData(op: Operator, namespace: string, name: string): Record<string, string> {
  const secret = op.cluster.readableSecrets.get({ namespace, name });
  if (secret) return secret.data ?? {};
  throw new Refusal(
    'SecretNotFound',
    `waiting for Secret ${name}, which must exist and have the label ${labels.readable}=true`,
    'waiting',
  );
}

export function readableValue(op: Operator, namespace: string, name: string, key: string): string {
  const value = own(readableData(op, namespace, name), key);
  if (value !== undefined) return secretText(name, key, value);
  throw new Refusal(
    'SecretKeyNotFound',
    `waiting for Secret ${name} to have the key ${JSON.stringify(key)}`,
    'waiting',
  );
}

export const credentialsIn = (op: Operator, namespace: string, name: string | undefined): Credentials | undefined =>
  name === undefined ? undefined : credentialsFrom(mapValues(readableData(op, namespace, name), decoded));
