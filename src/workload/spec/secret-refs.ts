/** Reads the Secrets that a spec refers to. Only labelled ones count, or whoever may write a spec could read any. */
import { isUtf8 } from 'node:buffer';
import type { Action } from '../../api/action.ts';
import type { Application, ApplicationSpec } from '../../api/application.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { mapValues, own } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import {
  type Granted,
  isGranted,
  type ReadableSecrets,
  userSecretId,
  userSecretUri,
} from '../../lifecycle/secrets/user-secrets.ts';

function requireSecret(secrets: ReadableSecrets, name: string): Secret {
  const secret = secrets(name);
  if (secret) return secret;
  const message = `waiting for Secret ${name}, which must exist and have the label ${labels.readable}=true`;
  throw new Refusal('SecretNotFound', message, 'waiting');
}

/** Values are in base64. */
export const secretData = (secrets: ReadableSecrets, name: string): Record<string, string> =>
  requireSecret(secrets, name).data ?? {};

/**
 * Reads one key as text, for an option or a parameter. Refuses bytes that are not UTF-8, which decoding would corrupt.
 */
function secretText(secrets: ReadableSecrets, name: string, key: string, hint = ''): string {
  const [value, quoted] = [own(secretData(secrets, name), key), JSON.stringify(key)];
  if (value === undefined)
    throw new Refusal('SecretKeyNotFound', `waiting for Secret ${name} to have the key ${quoted}${hint}`, 'waiting');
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
  /** The Secrets that are given whole, as user secrets. */
  granted: Granted[];
}

/** Reads the Secrets that `configFrom` and `secrets` name. */
export function configSources(
  readable: ReadableSecrets,
  { configFrom = {}, secrets = [] }: Pick<ApplicationSpec, 'configFrom' | 'secrets'>,
): ConfigSources {
  const values: [string, string][] = [];
  const granted = new Map<string, Granted>();
  const grant = (name: string, ...options: string[]) => {
    const before = granted.get(name)?.options ?? [];
    granted.set(name, { secret: requireSecret(readable, name), options: [...before, ...options] });
  };
  for (const [option, { secretName, key }] of Object.entries(configFrom)) {
    if (key === undefined) grant(secretName, option);
    else values.push([option, secretText(readable, secretName, key)]);
  }
  for (const name of secrets) grant(name);
  return { values: Object.fromEntries(values), granted: [...granted.values()] };
}

export interface ParamSources {
  /** By parameter, a key's text or a Secret's URI. */
  values: Record<string, string>;
  /** The Secrets whose URIs are given. */
  granted: Secret[];
}

/** Reads the Secrets that `paramsFrom` names. */
export function paramSources(readable: ReadableSecrets, { paramsFrom = {} }: Action['spec']): ParamSources {
  const values = mapValues(paramsFrom, ({ secretName, key, uri }, param) =>
    uri
      ? userSecretUri(requireSecret(readable, secretName).metadata)
      : secretText(readable, secretName, key ?? param, key === undefined ? '; for its URI, set uri: true' : ''),
  );
  const whole = Object.values(paramsFrom).filter(({ uri }) => uri);
  return { values, granted: whole.map(({ secretName }) => requireSecret(readable, secretName)) };
}

/**
 * Makes an action wait if its parameters hold the URI of a Secret that the Application's spec grants and its ledger does
 * not yet. One sync may bring both, and an action does not run twice.
 */
export function awaitGrants(
  readable: ReadableSecrets,
  object: Application,
  app: ApplicationLedger,
  params: string,
): void {
  const awaited = object.spec.secrets?.find((name) => {
    const id = userSecretId(readable(name)?.metadata ?? { namespace: app.model, name });
    return params.includes(id) && !isGranted(app, id);
  });
  if (awaited === undefined) return;
  const message = `waiting for Application ${app.name}, whose grant of Secret ${awaited} is not in force yet`;
  throw new Refusal('ApplicationNotReady', message, 'waiting');
}
