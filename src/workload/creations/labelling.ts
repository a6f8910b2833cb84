/**
 * The mutating webhook that labels what charms create. It fails open, and the API server calls it only for the
 * ServiceAccounts that it names, so nobody else's write ever waits for the operator.
 */
import type { MutatingWebhook, ObjectMeta } from '../../api/kubernetes.ts';
import { group, labels } from '../../api/names.ts';

export const accountName = ({ model, name }: { model: string; name: string }): string =>
  `system:serviceaccount:${model}:${name}`;

const marks = [labels.createdBy, labels.createdIn];

/** How many of the longest names fit in one CEL expression, which may have 100,000 characters. */
const accountsPerWebhook = 500;

/** Reviews are refused if they carry labels, and Events and Bindings are nothing to clear up. */
const isKept = [
  "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io', 'events.k8s.io'])",
  "!(request.resource.group == '' && request.resource.resource in ['events', 'bindings'])",
].join(' && ');

const dropsMarks = `!${JSON.stringify(marks)}.all(key, has(object.metadata.labels) && key in object.metadata.labels)`;

export interface Endpoint {
  url: string;
  caBundle: string;
}

/** The API server does not use the cluster's DNS, so a Service must be named as one. */
export function clientConfig({ url, caBundle }: Endpoint): MutatingWebhook['clientConfig'] {
  const { hostname, port, pathname: path } = new URL(url);
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc$/.exec(hostname) ?? [];
  const target = name && namespace ? { service: { name, namespace, path, port: Number(port || 443) } } : { url };
  return { ...target, caBundle: btoa(caBundle) };
}

/** For each batch of accounts, one webhook for what they create, and one for an update that would drop the labels. */
export function webhooksFor(accounts: string[], endpoint: Endpoint): MutatingWebhook[] {
  const batches = Map.groupBy(accounts.toSorted(), (_, index) => Math.floor(index / accountsPerWebhook));
  return [...batches].flatMap(([number, batch]) => {
    const webhook = (operation: string, condition: string): MutatingWebhook => ({
      name: `${operation.toLowerCase()}-${number}.created-by.${group}`,
      clientConfig: clientConfig(endpoint),
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Ignore',
      timeoutSeconds: 3,
      rules: [{ operations: [operation], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }],
      matchConditions: [
        { name: 'by-a-charm', expression: `request.userInfo.username in ${JSON.stringify(batch)} && ${condition}` },
      ],
    });
    const objectSelector = { matchExpressions: [{ key: labels.createdIn, operator: 'Exists' }] };
    return [webhook('CREATE', isKept), { ...webhook('UPDATE', dropsMarks), objectSelector }];
  });
}

type Labelled = { metadata?: Pick<ObjectMeta, 'labels'> } | null;

/** The part of an AdmissionReview's request that decides the labels. */
export interface Admission {
  userInfo: { username: string };
  object: Labelled;
  oldObject?: Labelled;
}

/** A JSON patch. An update keeps the labels that the object had: to change an object is not to have created it. */
export function labelPatch({ userInfo, object, oldObject }: Admission): object[] {
  const [, model, application] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(userInfo.username) ?? [];
  if (!application) return [];
  const added = oldObject
    ? Object.fromEntries(marks.map((key) => [key, oldObject.metadata?.labels?.[key]]))
    : { [labels.createdBy]: application, [labels.createdIn]: model };
  return [{ op: 'add', path: '/metadata/labels', value: { ...object?.metadata?.labels, ...added } }];
}
