/**
 * What an agent sends the operator, as JSON over HTTPS with its pod's token as the bearer. The charm shares the
 * agent's container, so the operator parses all of it as the charm's own words. The agent imports only the types.
 *
 *   POST /v1/next        Poll → PollReply            the long poll: "here is my last result, what next?"
 *   POST /v1/heartbeat   Heartbeat → HeartbeatReply  while a job runs
 *   POST /v1/leader-set  LeaderSet → LeaderSetReply
 *   POST /v1/secret      SecretRead → SecretReply
 *   GET  /v1/charm, /v1/resources/NAME, /v1/values/DIGEST
 *   PUT  /v1/copies/DIGEST                           the pod's copy of its charm or of a resource, when asked for
 *
 * Every request is safe to repeat. 400 and 413 are final. 404 for a value means that the job is stale: drop it and
 * poll again. 410 means that the operator knows of no such pod. It is final for a heartbeat, and so ends the job, as the
 * unit may have a new pod already. Anything else (401 too, and a new pod's 410) is tried again with back-off.
 * 423 means that a ledger of the unit's is lost, and 502 that the operator cannot fetch a charm or a resource.
 * A failure's body is `{"error": "..."}`.
 */
import { z } from 'zod';
import { counts, limits } from './limits.ts';

const message = z.string().max(limits.message);
const name = z.string().max(256);
const ticket = z.string().max(8192);
const relationId = z.int().nonnegative();
const secretId = z.string().regex(/^[0-9a-v]{20}$/);
const time = z.int().nonnegative().max(8.64e15);

/**
 * Changes to a string map; null deletes the key. They are pairs and not an object, so that a key such as `__proto__` is
 * safe.
 */
const changes = z.array(z.tuple([z.string(), z.string().nullable()]));
export type Changes = z.infer<typeof changes>;

export interface WorkloadStatus {
  state: 'unknown' | 'maintenance' | 'blocked' | 'waiting' | 'active' | 'terminated' | 'error';
  message: string;
}

const settableStatus = z.object({ state: z.enum(['maintenance', 'blocked', 'waiting', 'active']), message });

/** What Juju applies at once and keeps when the hook fails. Each holds the latest that this job has set. */
const progress = z.object({
  status: settableStatus.optional(),
  applicationStatus: settableStatus.optional(),
  workloadVersion: message.optional(),
  actionLog: z
    .array(z.object({ at: time, message }))
    .max(counts.actionLogLines)
    .optional(),
});
export type Progress = z.infer<typeof progress>;

export const rotatePolicies = ['never', 'hourly', 'daily', 'weekly', 'monthly', 'quarterly', 'yearly'] as const;

const secretFields = {
  id: secretId,
  /** Values in base64. */
  content: z.record(name, z.base64()).optional(),
  label: message.optional(),
  description: message.optional(),
  rotate: z.enum(rotatePolicies).optional(),
  expiresAt: time.optional(),
};

/** Applied in order. The agent folds a hook's `secret-set` calls into one change, so a hook adds one revision. */
const secretChange = z.discriminatedUnion('op', [
  z.object({ op: z.literal('add'), owner: z.enum(['application', 'unit']), ...secretFields }),
  // `track`: the hook read its own new content with `--refresh`, so this unit tracks the latest revision afterwards.
  z.object({ op: z.literal('set'), ...secretFields, track: z.boolean().optional() }),
  z.object({ op: z.literal('grant'), id: secretId, relation: relationId, unit: name.optional() }),
  z.object({
    op: z.literal('revoke'),
    id: secretId,
    relation: relationId.optional(),
    application: name.optional(),
    unit: name.optional(),
  }),
  z.object({ op: z.literal('remove'), id: secretId, revision: z.int().positive().optional() }),
]);
export type SecretChange = z.infer<typeof secretChange>;

/** What a job buffered. */
const effects = z.object({
  relations: z
    .array(z.object({ id: relationId, unit: changes.optional(), application: changes.optional() }))
    .optional(),
  state: changes.optional(),
  /** The whole new set, when it changed; shaped like the snapshot's. */
  ports: z
    .record(z.string().regex(/^([1-9]\d{0,4}\/(tcp|udp)|icmp)$/), z.array(name).max(64))
    .refine((ports) => Object.keys(ports).length <= counts.ports, `at most ${counts.ports} ports`)
    .optional(),
  secrets: z.array(secretChange).optional(),
  /** How many more instances of each store `storage-add` asked for. */
  storage: z.array(z.tuple([name, z.int().positive()])).optional(),
});
export type Effects = z.infer<typeof effects>;

const result = z.object({
  ticket,
  startedAt: time,
  durationMs: z.int().nonnegative(),
  /**
   * `succeeded`: its effects count, as those of a `juju-exec` command do whatever its exit code.
   * `interrupted`: killed from outside. The operator judges whether that is a failure.
   */
  outcome: z.enum(['succeeded', 'failed', 'interrupted']),
  exitCode: z.int().optional(),
  /** The agent's own words, when an exit code does not tell: "cannot execute dispatch: …", "timed out after 10m". */
  cause: message.optional(),
  progress: progress.default({}),
  /** The job's buffered writes, which count only if it succeeded. */
  effects: effects.default({}),
  action: z
    .object({
      /** Juju's results map as JSON text: `action-set`'s keys, `return-code`, `stdout`, `stderr`. */
      results: z.string().max(4 * limits.actionOutput),
      /** The message of `action-fail`. */
      failure: message.optional(),
    })
    .optional(),
});
export type Result = z.infer<typeof result>;

const fromPebble = { id: name, container: name };
const workloadEvent = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('pebble-ready'), ...fromPebble }),
  z.object({ kind: z.literal('pebble-custom-notice'), ...fromPebble, noticeId: name, noticeKey: z.string().max(512) }),
  z.object({ kind: z.enum(['pebble-check-failed', 'pebble-check-recovered']), ...fromPebble, check: name }),
]);
export type WorkloadEvent = z.infer<typeof workloadEvent>;

/** The edits in the charm's folder, if any. With a `problem`, those that could not be applied. */
const editsReport = z.object({ sha256: name.optional(), problem: message.optional() });
export type EditsReport = z.infer<typeof editsReport>;

/** The digests of the files that the agent can hand back. Absent from an agent that keeps none. */
const copies = z.array(name).max(counts.copies).optional();

/** An agent's request for work. When any field changes during a poll, the agent hangs up and polls again. */
export const poll = z.object({
  /** Random, and new at each start of the agent. */
  boot: name,
  result: result.optional(),
  /** What the agent's probe answers now. The operator replies at once when that should change. */
  ready: z.boolean(),
  /** The oldest Pebble event that waits. The agent keeps it until its hook has run. */
  workloadEvent: workloadEvent.optional(),
  execWaiting: z.boolean().default(false),
  terminating: z.boolean().default(false),
  /** Absent from an agent that cannot apply edits. */
  edits: editsReport.optional(),
  copies,
});
export type Poll = z.infer<typeof poll>;

/** Sent every few seconds while a job runs, soon after its progress changes, and when `is-leader` needs fresh word. */
export const heartbeat = z.object({
  ticket,
  progress: progress.default({}),
  /** The job runs on a person's terminal. */
  attended: z.boolean().optional(),
  copies,
});
export type Heartbeat = z.infer<typeof heartbeat>;

export const leaderSet = z.object({ ticket, changes });
export type LeaderSet = z.infer<typeof leaderSet>;

/** Reads a stored secret, and moves this unit's tracked revision and label as `secret-get` does. */
export const secretRead = z.object({
  ticket,
  id: secretId.optional(),
  label: message.optional(),
  mode: z.enum(['tracked', 'peek', 'refresh']),
});
export type SecretRead = z.infer<typeof secretRead>;
