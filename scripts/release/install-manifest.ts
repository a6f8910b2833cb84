// install.yaml: the chart's objects, for `kubectl apply`. kubectl runs no hook and keeps nothing on a delete, so an
// admission policy stands in for Helm's "keep". No I/O.
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { toYaml } from '../../src/api/yaml.ts';

export const installNamespace = 'hookline-system';

/** The chart's own marks for what outlives an uninstall, or a prune by Argo CD or Flux. */
const keep = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const isKept = ({ metadata }: KubeObject): boolean => metadata.annotations?.['helm.sh/resource-policy'] === 'keep';

/** The uninstall check is left out, since kubectl would run it at once. No other hook can be. */
function isApplied({ kind, metadata }: KubeObject): boolean {
  const hook = metadata.annotations?.['helm.sh/hook'];
  if (hook === 'pre-delete') return false;
  if (hook) throw new Error(`cannot write install.yaml: ${kind} ${metadata.name} is a ${hook} hook, which needs Helm`);
  return true;
}

function secretIn(object: KubeObject): string | undefined {
  if (object.kind === 'Secret' && ('data' in object || 'stringData' in object)) return 'its data';
  const text = JSON.stringify(object);
  if (/-----BEGIN [A-Z ]*PRIVATE KEY/.test(text)) return 'a private key';
  if (/\w:\/\/[^\s/"]+@/.test(text)) return 'the login in a URL';
  return undefined;
}

/** Whoever can pull the release reads the file, and a version is never replaced. */
function refuseSecrets(object: KubeObject): void {
  const secret = secretIn(object);
  if (!secret) return;
  const holder = `${object.kind} ${object.metadata.name}`;
  throw new Error(
    `cannot write install.yaml: ${holder} would publish ${secret}; leave it out of the values, or install with Helm`,
  );
}

function withoutHelm(object: KubeObject): KubeObject {
  const { 'app.kubernetes.io/managed-by': manager, ...labels } = object.metadata.labels ?? {};
  return manager ? { ...object, metadata: { ...object.metadata, labels } } : object;
}

/**
 * Refuses to delete these objects. No policy can protect a policy, so a finalizer keeps this one in force through the
 * `kubectl delete -f` that it refuses, and through the next.
 */
function guard(name: string, kept: KubeObject[]): object[] {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name, annotations: keep, finalizers: ['hookline.dev/keep'] };
  const resourceRules = [...Map.groupBy(kept, ({ kind }) => kind)].map(([kind, objects]) => ({
    apiGroups: [...new Set(objects.map((object) => object.apiVersion?.split('/').at(-2) ?? ''))],
    apiVersions: ['*'],
    operations: ['DELETE'],
    resources: [`${kind?.toLowerCase()}s`],
    resourceNames: objects.map((object) => object.metadata.name),
  }));
  const message =
    "it is kept, so that Hookline's models and their data outlive an uninstall; see Uninstalling in the manual";
  const validations = [{ expression: 'false', reason: 'Forbidden', message }];
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ];
}

export function installManifest(rendered: KubeObject[], version: string): string {
  // Helm leaves a release's namespace too, with the pull Secrets and whatever else the user has put in it.
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: installNamespace, annotations: keep } };
  const objects = [namespace, ...rendered.filter(isApplied).map(withoutHelm)];
  for (const object of objects) refuseSecrets(object);
  // A second installation has another name, and must not replace the first one's policy.
  const name = objects.find(({ kind }) => kind === 'Deployment')?.metadata.name;
  const documents = [...guard(`${name}-keep`, objects.filter(isKept)), ...objects].map((object) => toYaml(object));
  return [
    `# Hookline ${version}. To install it, or to upgrade to it:  kubectl apply -f install.yaml\n`,
    ...documents,
  ].join('---\n');
}
