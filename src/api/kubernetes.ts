/** Kubernetes' own kinds as they travel: plain JSON, where the client's models have `Date`s. Types only. */
import type * as k8s from '@kubernetes/client-node';

export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T]: Wire<T[Key]> }
      : T;

export type ObjectMeta = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

type Named<T> = Omit<Wire<T>, 'metadata'> & KubeObject;

export type ClusterRoleBinding = Named<k8s.V1ClusterRoleBinding>;
export type ConfigMap = Named<k8s.V1ConfigMap>;
export type DisruptionBudget = Named<k8s.V1PodDisruptionBudget>;
export type Ingress = Named<k8s.V1Ingress>;
export type KubeEvent = Named<k8s.CoreV1Event>;
export type Lease = Named<k8s.V1Lease>;
export type LimitRange = Named<k8s.V1LimitRange>;
export type Namespace = Named<k8s.V1Namespace>;
export type NetworkPolicy = KubeObject & {
  spec?: Omit<k8s.V1NetworkPolicySpec, 'ingress'> & { ingress?: IngressRule[] };
};
export type Claim = Named<k8s.V1PersistentVolumeClaim>;
export type Volume = Named<k8s.V1PersistentVolume>;
export type Pod = Named<k8s.V1Pod>;
export type ResourceQuota = Named<k8s.V1ResourceQuota>;
export type Role = Named<k8s.V1Role>;
export type RoleBinding = Named<k8s.V1RoleBinding>;
export type Secret = Named<k8s.V1Secret>;
export type Service = Named<k8s.V1Service>;
export type ServiceAccount = Named<k8s.V1ServiceAccount>;
export type StatefulSet = Named<k8s.V1StatefulSet>;
/** A validating one has the same fields, but for one that Hookline does not read. */
export type WebhookConfiguration = Named<k8s.V1MutatingWebhookConfiguration>;

export type ClaimTemplate = Wire<k8s.V1PersistentVolumeClaim>;
export type Container = Wire<k8s.V1Container>;
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type LabelSelector = Wire<k8s.V1LabelSelector>;
/** The client's model has `_from` where the API has `from`. */
export type IngressRule = { from?: k8s.V1NetworkPolicyPeer[]; ports?: k8s.V1NetworkPolicyPort[] };
export type MutatingWebhook = Wire<k8s.V1MutatingWebhook>;
export type OwnerReference = Wire<k8s.V1OwnerReference>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type ServicePort = Wire<k8s.V1ServicePort>;
export type VolumeMount = Wire<k8s.V1VolumeMount>;
