/** The stated limits, in bytes. The agent refuses at the tool call; the operator checks again, trusting nobody. */
const KiB = 1024;
const MiB = 1024 * KiB;

export const limits = {
  /** All of one unit's databags together, as JSON; and again all of one application's. */
  databags: 20 * MiB,
  leaderSettings: 1 * MiB,
  stateKey: 256,
  stateValue: 64 * KiB,
  state: 2 * MiB,
  /** One revision, counted after base64 as Juju does. */
  secret: 1_000_000,
  /** All the revisions that one hook adds. */
  secretsPerHook: 4 * MiB,
  /** All the revisions that one application keeps. */
  secrets: 64 * MiB,
  /** What one application's ledger says about its secrets: labels, descriptions, grants and the list of revisions. */
  secretRecords: 512 * KiB,
  /** One unit's open ports with their endpoints, as JSON. */
  ports: 128 * KiB,
  /** A secret's label or description, a status message, a workload version, or one `action-log` line. */
  message: 4 * KiB,
  /** Each of an action's stdout, stderr and results. */
  actionOutput: 256 * KiB,
  /** What one hook may write to the pod's log; the rest is dropped, with a notice. */
  hookOutput: 16 * MiB,
  /** What a pod's first hook has compiled. More is not shared with other pods. */
  bytecode: 48 * MiB,
  request: 48 * MiB,
} as const;

/** The stated limits that are counts. */
export const counts = {
  secretsPerApplication: 1000,
  revisionsPerSecret: 200,
  ports: 1000,
  actionLogLines: 200,
  /** Of one store and unit, with those that `storage-add` asked for. */
  storageInstances: 100,
  /** Of databags and state, in one hook. */
  changedKeys: 200_000,
  /** From one pod. */
  requestsAtOnce: 16,
  /** That one pod offers to hand back. */
  copies: 64,
} as const;

/** Juju's promise: a True from `is-leader` holds for this long. */
export const leaderPromiseMs = 30_000;

/** The agent answers True to `is-leader` only from a reply of the operator's that is at most this old. */
export const leaderFreshMs = 5_000;

/**
 * The longest that a held poll stays silent: the operator then answers `idle`, or sends a space and holds on. One that
 * freezes or loses its node closes no connection, so this is how soon its agents notice; it matches the Lease's duration.
 */
export const pollHoldMs = 15_000;

/** A poll that has been silent for this long has lost its operator. */
export const pollSilenceMs = pollHoldMs + 3_000;

/** Both sides wait this long for a TLS handshake. After a restart there is a queue, and giving up wastes the other's work. */
export const handshakeMs = 10_000;

/** The longest that a request may take to arrive, with its body. */
export const requestMs = 60_000;

/** The longest that an agent waits between two tries. */
export const longestRetryMs = 12_000;

/** What one pod may ask of the operator. Past it the answer is 429, and the agent waits. */
export const requestRate = { perSecond: 200, burst: 1000 } as const;
