/** Reads the Secrets that a spec refers to. Only labelled ones count, or whoever may write a spec could read any. */
import { isUtf8 } from 'node:buffer';
import type { ApplicationSpec } from '../../api/application.ts';
import { labels } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';

/** By name, the data of one namespace's Secrets that are labelled readable. Values are in base64. */
export type ReadableSecrets = (name: string) => Record<string, string> | undefined;

export function secretData(secrets: ReadableSecrets, name: string): Record<string, string> {
  const data = secrets(name);
  if (data) return data;
  const message = `waiting for Secret ${name}, which must exist and have the label ${labels.readable}=true`;
  throw new Refusal('SecretNotFound', message, 'waiting');
}

/**
 * Reads one key as text, for an option or a parameter. Refuses bytes that are not UTF-8, which decoding would corrupt.
 */
export function secretText(secrets: ReadableSecrets, name: string, key: string): string {
  const [value, quoted] = [own(secretData(secrets, name), key), JSON.stringify(key)];
  if (value === undefined)
    throw new Refusal('SecretKeyNotFound', `waiting for Secret ${name} to have the key ${quoted}`, 'waiting');
  const bytes = Buffer.from(value, 'base64');
  if (isUtf8(bytes)) return bytes.toString();
  throw new Refusal(
    'InvalidSecretValue',
    `key ${quoted} of Secret ${name} is not UTF-8 text: store it as text, such as in base64`,
  );
}

export interface ConfigSources {
  /** By option, the value of each entry that names a key. */
  values: Record<string, string>;
  /** By option, the data of each Secret that is given whole, as a user secret. */
  userSecrets: Map<string, Record<string, string>>;
}

/** Reads the Secrets that `configFrom` names. */
export function configSources(secrets: ReadableSecrets, configFrom: ApplicationSpec['configFrom'] = {}): ConfigSources {
  const values: [string, string][] = [];
  const userSecrets: ConfigSources['userSecrets'] = new Map();
  for (const [option, { secretName, key }] of Object.entries(configFrom)) {
    if (key === undefined) userSecrets.set(option, secretData(secrets, secretName));
    else values.push([option, secretText(secrets, secretName, key)]);
  }
  return { values: Object.fromEntries(values), userSecrets };
}
