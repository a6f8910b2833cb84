/**
 * What Hookline needs to know of a charm, with its prose left out. This is stored in ledgers as it is, so it is plain
 * JSON, and fields may only be added.
 */
import type { ConfigValue } from '../protocol/job.ts';

export type Role = 'provides' | 'requires' | 'peers';

export interface Endpoint {
  role: Role;
  interface: string;
  /** Absent means unlimited. */
  limit?: number;
  /** Container scope needs a subordinate, so such an endpoint cannot be related on Kubernetes. */
  containerScoped?: true;
}

export interface Store {
  /** In the charm container; Juju's default is filled in. */
  location: string;
  minimumBytes?: number;
  readOnly?: true;
  /** How many instances a unit may have, when more than one. */
  maxInstances?: number;
}

export interface WorkloadContainer {
  resource: string;
  mounts: { storage: string; location: string }[];
  uid?: number;
  gid?: number;
}

export type Resource = { type: 'oci-image'; upstreamSource?: string } | { type: 'file'; filename: string };

export interface Option {
  type: 'string' | 'int' | 'float' | 'boolean' | 'secret';
  default?: ConfigValue;
}

export type Assumption = string | { anyOf: Assumption[] } | { allOf: Assumption[] };

export interface Charm {
  name: string;
  /** As declared: the implicit `juju-info` is not among them. */
  endpoints: Record<string, Endpoint>;
  extraBindings: string[];
  containers: Record<string, WorkloadContainer>;
  resources: Record<string, Resource>;
  storage: Record<string, Store>;
  options: Record<string, Option>;
  /** The JSON Schema of each action's parameters. */
  actions: Record<string, Record<string, unknown>>;
  assumes: Assumption[];
  /** Absent when the charm does not say, which means root. */
  user?: 'root' | 'non-root' | 'sudoer';
  /** Such as `ubuntu@22.04`, with their architectures. Empty without a manifest. */
  bases: { base: string; architectures: string[] }[];
}

/** A fault in a charm, or in what was asked of it, that trying again cannot fix. The message names cause and fix. */
export class CharmError extends Error {
  override readonly name = 'CharmError';
}
