import type { Action } from '../api/action.ts';
import type { Application } from '../api/application.ts';
import type { Inspection } from '../api/inspection.ts';
import type {
  Claim,
  ClusterRoleBinding,
  ConfigMap,
  DisruptionBudget,
  Ingress,
  KubeEvent,
  KubeObject,
  Lease,
  LimitRange,
  Namespace,
  NetworkPolicy,
  Pod,
  ResourceQuota,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
  Volume,
  WebhookConfiguration,
} from '../api/kubernetes.ts';
import type { Model } from '../api/model.ts';
import type { Relation } from '../api/relation.ts';
import type { Unit } from '../api/unit.ts';

/** Where a kind lives in the API. */
export interface Resource<T extends KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Never set: it carries the type of the objects. */
  readonly type?: T;
}

const HOOKLINE = 'hookline.dev/v1alpha1';
const ADMISSION = 'admissionregistration.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';

export const models = clusterScoped<Model>(HOOKLINE, 'Model');
export const applications = namespaced<Application>(HOOKLINE, 'Application');
export const relations = namespaced<Relation>(HOOKLINE, 'Relation');
export const actions = namespaced<Action>(HOOKLINE, 'Action');
export const units = namespaced<Unit>(HOOKLINE, 'Unit');
export const inspections = namespaced<Inspection>(HOOKLINE, 'Inspection');

export const pods = namespaced<Pod>('v1', 'Pod');
export const secrets = namespaced<Secret>('v1', 'Secret');
export const configMaps = namespaced<ConfigMap>('v1', 'ConfigMap');
export const services = namespaced<Service>('v1', 'Service');
export const serviceAccounts = namespaced<ServiceAccount>('v1', 'ServiceAccount');
export const namespaces = clusterScoped<Namespace>('v1', 'Namespace');
export const claims = namespaced<Claim>('v1', 'PersistentVolumeClaim');
export const volumes = clusterScoped<Volume>('v1', 'PersistentVolume');
export const resourceQuotas = namespaced<ResourceQuota>('v1', 'ResourceQuota');
export const limitRanges = namespaced<LimitRange>('v1', 'LimitRange');
export const events = namespaced<KubeEvent>('v1', 'Event');
export const statefulSets = namespaced<StatefulSet>('apps/v1', 'StatefulSet');
export const deployments = namespaced<KubeObject>('apps/v1', 'Deployment');
export const disruptionBudgets = namespaced<DisruptionBudget>('policy/v1', 'PodDisruptionBudget');
export const ingresses = { ...namespaced<Ingress>('networking.k8s.io/v1', 'Ingress'), plural: 'ingresses' };
export const networkPolicies = {
  ...namespaced<NetworkPolicy>('networking.k8s.io/v1', 'NetworkPolicy'),
  plural: 'networkpolicies',
};
export const roles = namespaced<Role>(RBAC, 'Role');
export const roleBindings = namespaced<RoleBinding>(RBAC, 'RoleBinding');
export const clusterRoles = clusterScoped<KubeObject>(RBAC, 'ClusterRole');
export const clusterRoleBindings = clusterScoped<ClusterRoleBinding>(RBAC, 'ClusterRoleBinding');
export const mutatingWebhooks = clusterScoped<WebhookConfiguration>(ADMISSION, 'MutatingWebhookConfiguration');
export const validatingWebhooks = clusterScoped<WebhookConfiguration>(ADMISSION, 'ValidatingWebhookConfiguration');
export const admissionPolicies = {
  ...clusterScoped<KubeObject & { spec: object }>(ADMISSION, 'ValidatingAdmissionPolicy'),
  plural: 'validatingadmissionpolicies',
};
export const admissionBindings = clusterScoped<KubeObject & { spec: object }>(
  ADMISSION,
  'ValidatingAdmissionPolicyBinding',
);
export const leases = namespaced<Lease>('coordination.k8s.io/v1', 'Lease');

function namespaced<T extends KubeObject>(apiVersion: string, kind: string): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

function clusterScoped<T extends KubeObject>(apiVersion: string, kind: string): Resource<T> {
  return { ...namespaced<T>(apiVersion, kind), namespaced: false };
}
