/** What the operator sends an agent. Agents outlive operator upgrades, so fields may only be added. */
import type { WorkloadStatus } from './requests.ts';

/**
 * A string map as JSON text. A small one comes with its text. For a large one the agent keeps the text by digest
 * (SHA-256, hex), and asks `GET /v1/values/DIGEST` only for those that it lacks.
 */
export interface Value {
  digest: string;
  bytes: number;
  text?: string;
}

/** A `bigint` is an integer that a `number` cannot hold. In JSON it is a number like any other. */
export type ConfigValue = string | number | bigint | boolean;

/** By this request header an agent says that it reads integers of 64 bits without rounding them. */
export const exactIntegersHeader = 'hookline-exact-integers';

export interface RelationSnapshot {
  id: number;
  endpoint: string;
  peer: boolean;
  remoteApp: string;
  remoteModelUuid: string;
  /** False once `relation-ids` should leave it out; `-r ID` still works. */
  listed: boolean;
  /** What `relation-list` prints in this hook, sorted. */
  members: string[];
  /** Every databag that this unit may read, by unit or application name. Its own unit's is always here. */
  bags: Record<string, Value>;
  /** Those of `bags` whose ledger is lost. Reading one fails. */
  lost?: string[];
}

export interface Grant {
  relation: number;
  /** The remote application, and one of its units if the grant is that narrow, as this unit names them. */
  application: string;
  unit?: string;
  /** As `secret-info-get` prints it: `relation-a.ep#b.ep`. */
  scope: string;
}

/** A secret that this unit or its application owns. Its content comes from `POST /v1/secret`. */
export interface OwnedSecret {
  id: string;
  owner: 'application' | 'unit';
  revision: number;
  label?: string;
  /** The label of a secret that came with the unit's volume. A new secret may take it. */
  inheritedLabel?: string;
  description?: string;
  rotate?: string;
  /** RFC 3339. */
  expiresAt?: string;
  rotatesAt?: string;
  grants: Grant[];
}

export interface Goal {
  status: string;
  since: string;
}

/** All that the hook tools answer from. */
export interface Snapshot {
  unit: string;
  modelUuid: string;
  leader: boolean;
  /** Every option of the charm; null when unset. */
  config: Record<string, ConfigValue | null>;
  /** The charm's endpoints and extra bindings. */
  bindings: string[];
  /** The Service's cluster IP. */
  ingressAddress: string;
  publicAddress?: string;
  relations: RelationSnapshot[];
  leaderSettings: Value;
  state: Value;
  status: WorkloadStatus;
  /**
   * Sent only to the leader. `derived` means that no leader has set a status, so the agent reports one even if it is
   * the same.
   */
  applicationStatus?: WorkloadStatus & { units: Record<string, WorkloadStatus>; derived?: boolean };
  goalState: { units: Record<string, Goal>; relations: Record<string, Record<string, Goal>> };
  /** Open ports such as `80/tcp`, each with its endpoints; an empty list means all. */
  ports: Record<string, string[]>;
  storage: { id: string; location: string }[];
  /** The ids of instances that `storage-add` asked for. They are listed, but never get a volume. */
  pendingStorage?: string[];
  /** `resource-get` fetches `GET /v1/resources/NAME` once, checks the digest, and prints where it put the file. */
  resources: Record<string, { filename: string; sha256: string }>;
  secrets: OwnedSecret[];
  /** Whether `credential-get` answers. It hands out the pod's own ServiceAccount token. */
  trusted: boolean;
}

export type Run =
  /** `workloadEvent` is the id of the event that the agent offered, if this hook answers one. */
  | { kind: 'hook'; name: string; workloadEvent?: string; warmStart?: boolean }
  | { kind: 'action'; name: string; params: Record<string, unknown>; timeoutMs?: number; warmStart?: boolean }
  /** The `juju-exec` command that has waited longest. */
  | { kind: 'exec' };

export interface Job {
  /** Opaque and signed. Handed back with the result, it tells any operator what ran, and on which facts. */
  ticket: string;
  run: Run;
  /** The variables that the operator decides. The agent adds those of the pod: paths, socket, context id, locale. */
  env: Record<string, string>;
  /** The archive at `GET /v1/charm`, to unpack once per pod, and what goes in its `revision` and `.juju-charm`. */
  charm: {
    sha256: string;
    revision: number;
    url?: string;
    /** For a pod's first hook: the digest of what an earlier pod compiled, which is at `GET /v1/bytecode`. */
    bytecode?: string;
  };
  /** The charm or a resource comes from outside the cluster, so the pod's copy may be the last one. */
  hasDownloads?: boolean;
  snapshot: Snapshot;
}

/** The edits that a pod's charm folder is to have. Their zip is at `GET /v1/values/SHA256`. */
export interface EditsOrder {
  /** Absent to go back to the charm itself. */
  sha256?: string;
  charm: Job['charm'];
}

export interface PollReply {
  /** Sent with `idle` to an agent that has reported other edits. It gets no job until it reports these. */
  edits?: EditsOrder;
  /** Why the waiting `juju-exec` commands will not be run. */
  execRefused?: string;
  /** `idle`: ask again. `exit`: the pod is terminating and has nothing left to run. */
  next: Job | 'idle' | 'exit';
  /** Whether the readiness probe should pass: from the end of `start` in this pod until `stop`. */
  ready: boolean;
  /** How long the operator held the poll, so that the agent can tell how old the answer about leadership is. */
  heldMs: number;
  /** Why the result that came with this poll was not committed, for the pod's log. */
  refused?: string;
  /** Those of the agent's `copies` that the operator lacks, to send to `PUT /v1/copies/DIGEST`. */
  wanted?: string[];
}

export interface HeartbeatReply {
  leader: boolean;
  /** Kill the running job, for this reason. */
  abort?: string;
  /** With `abort`: the job has failed, so a Pebble event is not to be offered again at once. */
  fails?: boolean;
  /** As in a poll's reply. A hook may run for longer than an operator lives. */
  wanted?: string[];
}

/** A refusal that the charm should see comes as `error`, in Juju's words. */
export type SecretReply = { id: string; content: Record<string, string> } | { error: string };
export type LeaderSetReply = { error?: string };
