/** Checks the annotations that a spec asks for on its objects. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Model } from '../../api/model.ts';
import { annotations, group } from '../../api/names.ts';
import { keepOnly } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';

type Annotations = Record<string, string>;

export const qualifiedName =
  /^((?=[^/]{1,253}\/)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*\/)?[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;

/** Kubernetes allows 256 KiB. The rest is for Hookline's own annotations and controllers'. */
const sizeLimit = 128 * 1024;

/** What the API server would refuse, or what is in Hookline's own domain. */
export function annotationsFault(given: Annotations = {}): string | undefined {
  const key = Object.keys(given).find((one) => !qualifiedName.test(one) || one.startsWith(`${group}/`));
  if (key !== undefined)
    return `annotations cannot have the key ${JSON.stringify(key)}: write [DOMAIN/]NAME, outside ${group}`;
  if (Buffer.byteLength(Object.entries(given).flat().join('')) > sizeLimit)
    return 'annotations are over the limit of 128Ki: shorten them';
  return undefined;
}

/** An entry is `KEY` or `KEY=VALUE`, and a `*` at its end stands for any text. */
const admits = (entry: string, key: string, value: string): boolean =>
  entry.endsWith('*') ? `${key}=${value}`.startsWith(entry.slice(0, -1)) : [key, `${key}=${value}`].includes(entry);

/** Those that the Model allows on a ServiceAccount, where one can give the pods an identity in a cloud. */
export const allowedOnAccount = (given: Annotations, model: Model['spec']): Annotations =>
  keepOnly(given, (value, key) => (model.allowServiceAccountAnnotations ?? []).some((one) => admits(one, key, value)));

/** Those that the Model allows on a Service, where one can have a controller such as external-dns expose it. */
export const allowedOnService = (given: Annotations, { allowExpose }: Model['spec']): Annotations =>
  keepOnly(given, (_, key) => allowExpose?.length !== 0 || key.startsWith('service.kubernetes.io/'));

/** Throws a Refusal with the cause and the fix. */
export function checkAnnotations(spec: ApplicationSpec, model: Model['spec']): void {
  for (const [field, reason] of [
    ['service', 'InvalidService'],
    ['serviceAccount', 'InvalidServiceAccount'],
  ] as const) {
    const given = spec[field]?.annotations ?? {};
    const taken = [annotations.modelId, annotations.jujuVersion].find((key) => Object.hasOwn(given, key));
    const fault = taken ? `annotations has ${taken}, which Hookline sets: remove it` : annotationsFault(given);
    if (fault) throw new Refusal(reason, `spec.${field}.${fault}`);
  }
  const onService = spec.service?.annotations ?? {};
  const exposing = Object.keys(onService).find((key) => !Object.hasOwn(allowedOnService(onService, model), key));
  if (exposing !== undefined) {
    throw new Refusal(
      'InvalidService',
      `spec.service.annotations has ${exposing}, but the Model's allowExpose is empty: keep to service.kubernetes.io/, or have an administrator allow a type`,
    );
  }
  const asked = spec.serviceAccount?.annotations ?? {};
  const allowed = allowedOnAccount(asked, model);
  const refused = Object.keys(asked).find((key) => !Object.hasOwn(allowed, key));
  if (refused === undefined) return;
  throw new Refusal(
    'AnnotationNotAllowed',
    `the Model's allowServiceAccountAnnotations does not allow ${refused} with this value: remove it, or have an administrator add it`,
  );
}
