/**
 * Reads the Secrets that a spec refers to. They must be labelled readable, or anyone who can write a spec could read
 * any Secret.
 */
import { labels } from '../../api/names.ts';
import { mapValues, own } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';
import { type Credentials, credentialsFrom } from '../../charm/sources/cache.ts';
import { secretText } from '../../workload/spec/secret-text.ts';
import type { View } from '../context.ts';

const decoded = (base64: string): string => Buffer.from(base64, 'base64').toString();

/** Values in base64. */
export function readableData(view: View, namespace: string, name: string): Record<string, string> {
  const secret = view.cluster.readableSecrets.get({ namespace, name });
  if (secret) return secret.data ?? {};
  throw new Refusal(
    'SecretNotFound',
    `waiting for Secret ${name}, which must exist and have the label ${labels.readable}=true`,
    'waiting',
  );
}

export function readableValue(view: View, namespace: string, name: string, key: string): string {
  const value = own(readableData(view, namespace, name), key);
  if (value !== undefined) return secretText(name, key, value);
  throw new Refusal(
    'SecretKeyNotFound',
    `waiting for Secret ${name} to have the key ${JSON.stringify(key)}`,
    'waiting',
  );
}

export const credentialsIn = (view: View, namespace: string, name: string | undefined): Credentials | undefined =>
  name === undefined ? undefined : credentialsFrom(mapValues(readableData(view, namespace, name), decoded));
