/**
 * Every reason that a verdict, and so a `Ready` condition, can have. To add one, add a line to `advised` if a person may
 * have to act on it, or else to `others`. Then run `npm run generate` to update docs/troubleshooting.md. Code asks for
 * a trait, and keeps no list of reasons of its own.
 */

interface Flags {
  /** Normal progress, not a fault. It is left out of a message that has a fault to report. */
  underWay?: true;
  /** The workload status that the charm has set, not a finding of Hookline's. */
  charmsWord?: true;
  /** Another object's progress can end the wait. If that object is Stalled, this one becomes `DependencyStalled`. */
  waitsOnOthers?: true;
  /** Every new object starts with it, so its first status write may be delayed. */
  initial?: true;
  /** A Unit on its way up. The write that makes it Ready may wait for its Application's. */
  unitStarting?: true;
  /** A running hook may be the real cause, so `HookRunning` replaces it when a hook is slow. */
  vague?: true;
  /** Every unit passes through it. The charm's message is not appended, as each new message costs a status write. */
  brief?: true;
  /** A unit in this state starts no Action, so a pending Action quotes its message. */
  holdsActions?: true;
  /** When Stalled, the spec itself is wrong. A command that has just written the spec undoes its change. */
  refusesSpec?: true;
  /** The operator has neither accepted nor refused the spec yet, so a command that wrote it keeps waiting. */
  undecided?: true;
  /** The reconciler has not got as far as the Application's charm, so a unit that is related to it waits. */
  specUntried?: true;
  /** Unlikely to clear by itself, so a command prints it even without `--wait`. */
  noteworthy?: true;
  /** The cause is in the Model, so `hookline why` shows that too. */
  aboutModel?: true;
  /** The operator would wait for it. `hookline check` has seen all that there is, so there it is an error. */
  failsCheck?: true;
  /** Stored state is missing, which `hookline restore` mends. */
  lostState?: true;
}

export interface Traits extends Flags {
  /** The field of `spec` that is at fault. `hookline check` and `plan` point at its line. */
  field?: string;
  /** Markdown for docs/troubleshooting.md, where reasons with the same advice share a row. */
  advice?: string;
}

const advice = {
  create: 'Create it, or correct the name.',
  lookAtOther: 'Look at the object that it names.',
  createSecret: 'Create the Secret or key, and [label it readable](secrets.md#from-kubernetes-secrets).',
  download:
    'The download failed, and is retried. Check the address, the proxy and the CA. For an upload, `hookline deploy` the file again.',
  platform: 'The charm needs another Juju, Kubernetes, architecture or [base image](pods.md#containers).',
  correctSpec: 'The spec does not fit the charm. Correct it.',
  invalid: 'Kubernetes would refuse this. Correct it.',
  allowInPod: 'Take it out, or have the Model [allow it](pods.md#what-a-model-allows).',
  deleteRelation: 'Another Relation has these endpoints, or the endpoint is full. Delete one.',
  describePod: 'A pod or claim is in trouble. `kubectl describe` it.',
  resize:
    'A volume has [yet to grow](upgrades.md#immutable-fields), or cannot. Its data is safe. Never delete the claim to get on.',
  podRefused: 'The pod cannot be created. See [Pod Security](security.md#pod-security).',
  pebble: 'Pebble is not up in a container, or one of its checks is failing.',
  charm: "The charm's own status and words, for a unit or for the whole application.",
  waitFor: 'See [`waitFor`](readiness.md#waitfor).',
  unpause: "[Unpause it](readiness.md#pausing). For a rollout, follow the charm's own upgrade steps.",
  data: 'A unit [waits for its data](storage.md#a-unit-has-its-data-or-is-not-ready).',
  importing: 'See [importing volumes](storage.md#importing).',
  restore:
    'Stored state is lost or damaged. Its hooks wait, and its relations stay as they were. [Put it back](backup.md#put-lost-state-back). With no backup, delete the Application with `removal.force`, which keeps its volumes.',
};

/** The rows of docs/troubleshooting.md, in order. */
const advised = {
  NamespaceNotFound: { noteworthy: true, advice: advice.create },
  ModelNotFound: { specUntried: true, noteworthy: true, aboutModel: true, advice: advice.create },
  ApplicationNotFound: { waitsOnOthers: true, noteworthy: true, advice: advice.create },
  UnitNotFound: { noteworthy: true, advice: advice.create },
  NamespaceTerminating: { advice: "The Model's namespace is being deleted, with all that is in it." },
  ModelNotReady: { undecided: true, specUntried: true, aboutModel: true, advice: advice.lookAtOther },
  ApplicationNotReady: { waitsOnOthers: true, noteworthy: true, advice: advice.lookAtOther },
  DependencyStalled: { advice: advice.lookAtOther },
  SecretNotFound: { failsCheck: true, noteworthy: true, advice: advice.createSecret },
  SecretKeyNotFound: { failsCheck: true, noteworthy: true, advice: advice.createSecret },
  ConfigMapNotFound: {
    failsCheck: true,
    noteworthy: true,
    field: 'pod',
    advice: 'Create the ConfigMap or key, and [label it readable](pods.md#variables-and-volumes).',
  },
  CharmUnavailable: { failsCheck: true, holdsActions: true, noteworthy: true, field: 'charm', advice: advice.download },
  ResourceUnavailable: { advice: advice.download },
  InvalidCharm: {
    refusesSpec: true,
    field: 'charm',
    advice: 'The source refused, the digest differs, or the archive is bad. See [charm sources](charm-sources.md).',
  },
  UnmetAssumes: { refusesSpec: true, advice: advice.platform },
  UnsupportedBase: { refusesSpec: true, advice: advice.platform },
  InvalidSecretValue: {
    refusesSpec: true,
    advice:
      'A Secret is too large to grant, or a key for an option or a parameter is not text. See [secrets](secrets.md#limits).',
  },
  InvalidConfig: { refusesSpec: true, field: 'config', advice: advice.correctSpec },
  InvalidResource: { refusesSpec: true, field: 'resources', advice: advice.correctSpec },
  InvalidStorage: { refusesSpec: true, field: 'storage', advice: advice.correctSpec },
  InvalidOffer: { refusesSpec: true, field: 'offers', advice: advice.correctSpec },
  InvalidExpose: { refusesSpec: true, field: 'expose', advice: advice.invalid },
  InvalidService: { refusesSpec: true, field: 'service', advice: advice.invalid },
  InvalidServiceAccount: { refusesSpec: true, field: 'serviceAccount', advice: advice.invalid },
  InvalidPod: { refusesSpec: true, field: 'pod', advice: advice.correctSpec },
  InvalidEndpoints: { refusesSpec: true, field: 'endpoints', advice: advice.correctSpec },
  InvalidAction: { refusesSpec: true, advice: advice.correctSpec },
  TrustNotAllowed: {
    refusesSpec: true,
    field: 'trust',
    advice: 'Ask for less, or have the Model [allow more](security.md#trust).',
  },
  ExposeNotAllowed: {
    refusesSpec: true,
    field: 'expose',
    advice: 'Choose another type or host, or have the Model [allow it](expose.md#what-a-model-allows).',
  },
  VolumeNotAllowed: { refusesSpec: true, field: 'pod', advice: advice.allowInPod },
  PrivilegeNotAllowed: { refusesSpec: true, field: 'pod', advice: advice.allowInPod },
  AnnotationNotAllowed: { refusesSpec: true, field: 'serviceAccount', advice: advice.allowInPod },
  RbacNotEnforced: {
    noteworthy: true,
    advice:
      "Any charm could read every model's secrets. [Enforce RBAC, or accept that](security.md#clusters-without-rbac).",
  },
  DifferentCharm: {
    refusesSpec: true,
    field: 'charm',
    advice:
      'The spec names another charm than the one that runs. Correct it, or [ask for the switch](upgrades.md#another-charm).',
  },
  RelationInUse: { refusesSpec: true, advice: 'The new charm would break a Relation. Delete that first.' },
  AlreadyRelated: { refusesSpec: true, advice: advice.deleteRelation },
  RelationLimit: { refusesSpec: true, advice: advice.deleteRelation },
  NotOffered: { noteworthy: true, advice: 'The other model must [offer it](relations.md#across-models).' },
  ModelReplaced: {
    advice:
      'The other model was deleted and made again. To relate to the new one, delete the Relation and apply it again.',
  },
  Conflict: {
    advice:
      "Somebody else's object has a name that Hookline needs. It is left alone, and work goes on once its owner frees the name.",
  },
  Refused: { advice: 'The API server refused a write; its words follow.' },
  ImagePull: { advice: advice.describePod },
  CrashLoop: { advice: advice.describePod },
  ContainerError: { advice: advice.describePod },
  Unschedulable: { advice: advice.describePod },
  UnboundClaim: { advice: advice.describePod },
  MountFailed: { advice: advice.describePod },
  Resizing: { advice: advice.resize },
  ResizeFailed: { advice: advice.resize },
  NotExposed: {
    noteworthy: true,
    advice:
      'The workload runs, but [cannot be reached from outside](expose.md#status) yet. A cluster with no load balancer needs the type `NodePort`.',
  },
  QuotaExceeded: {
    advice: 'A ResourceQuota forbids the pod. Raise it, or [set requests and limits](pods.md#requests-and-limits).',
  },
  PodSecurity: { advice: advice.podRefused },
  PodRefused: { advice: advice.podRefused },
  AgentLost: {
    holdsActions: true,
    advice:
      'The agent has not called for 30 s, so no hook runs. Read `kubectl logs POD -c charm`, and check DNS and NetworkPolicies. An idle follower calls only every 135 s, so its loss can take that much longer to show.',
  },
  NodeLost: {
    holdsActions: true,
    advice:
      "The pod's node has stopped reporting. Bring it back, or delete the Node once you are sure that it is off. Do not force-delete a pod that may still write.",
  },
  PodTerminating: {
    holdsActions: true,
    advice: "Somebody else's finalizer keeps a deleted pod, so its unit gets no new one. Ask that finalizer's owner.",
  },
  UnitLeaving: {
    advice:
      'A unit has been leaving for over a minute. Wait, fix what holds it, or [abandon its hooks](nodes.md#one-stuck-pod).',
  },
  HookRunning: { holdsActions: true, advice: 'A hook is slow, or [hangs](hook-order.md#when-a-hook-hangs).' },
  HookHeld: { holdsActions: true, advice: 'A person is [debugging](charm-authors.md#debugging-a-hook) a hook.' },
  WorkloadStarting: { underWay: true, vague: true, advice: advice.pebble },
  PodNotReady: { underWay: true, unitStarting: true, vague: true, advice: advice.pebble },
  HookFailed: { advice: "Read the pod's log, then [fix, retry or skip](hook-order.md#when-a-hook-fails)." },
  Blocked: { charmsWord: true, waitsOnOthers: true, advice: advice.charm },
  Waiting: { charmsWord: true, waitsOnOthers: true, advice: advice.charm },
  Maintenance: { charmsWord: true, advice: advice.charm },
  UnitFailed: { waitsOnOthers: true, advice: 'A hook of this Relation has failed on the unit that it names.' },
  NoOperator: {
    undecided: true,
    advice:
      "Said by `hookline`: [no replica is active](operations.md#replicas). Workloads run on. Look at the operator's pods.",
  },
  WaitingFor: { waitsOnOthers: true, advice: advice.waitFor },
  WaitCycle: { advice: advice.waitFor },
  Held: {
    underWay: true,
    holdsActions: true,
    advice: "Hooks wait for `waitFor`, a related charm's download, or a volume.",
  },
  Paused: { noteworthy: true, advice: advice.unpause },
  RolloutPaused: { advice: advice.unpause },
  VolumeLost: { advice: advice.data },
  VolumeReplaced: { advice: advice.data },
  VolumeInUse: { advice: advice.data },
  VolumeNotFound: { noteworthy: true, advice: advice.importing },
  VolumeNotReleased: { advice: advice.importing },
  ImportNotAllowed: { advice: advice.importing },
  VolumesLeftBehind: { field: 'storage', advice: advice.importing },
  StorageDecisionRequired: { advice: '[Decide](removal.md#storage-needs-a-decision).' },
  Failed: { advice: 'An [Action](actions.md) has failed, and its message says why. To try again, create another.' },
  FailedBefore: { advice: 'A sync hook that has failed [runs again only when asked](gitops.md#migrations).' },
  TooManyActions: { advice: 'Delete finished [Actions](actions.md).' },
  TooLarge: { advice: "A charm's answer does not fit in the Secret of an external end." },
  EarlierModel: {
    aboutModel: true,
    advice:
      'A Model of this name was deleted without its finalizer. [Continue it, or remove it](security.md#a-name-is-not-an-identity).',
  },
  AwaitingRestore: {
    aboutModel: true,
    noteworthy: true,
    advice:
      'The Model is new here, but has volumes or backups from before. [Restore it, or start it afresh](backup.md#when-the-sync-comes-first).',
  },
  BackupsNotRead: {
    aboutModel: true,
    noteworthy: true,
    advice:
      "A new Model waits until the [scheduled backups](backup.md#on-a-schedule) have been listed once. Look at the pod of the chart's `backup-survey` Job, or run the backup CronJob now.",
  },
  LedgerMissing: { lostState: true, advice: advice.restore },
  ValueMissing: { lostState: true, advice: advice.restore },
  Retrying: {
    undecided: true,
    specUntried: true,
    advice: "A call to the Kubernetes API failed. If it lasts, read the operator's log.",
  },
} satisfies Record<string, Traits & { advice: string }>;

const others = {
  // Steps that end by themselves.
  NotObserved: { underWay: true, initial: true, unitStarting: true, undecided: true },
  CharmLoading: { underWay: true, initial: true, undecided: true, specUntried: true },
  ApplicationLoading: { undecided: true },
  Planning: { underWay: true, initial: true },
  Joining: { underWay: true, waitsOnOthers: true, initial: true },
  Scaling: { underWay: true },
  ScalingDown: { underWay: true },
  RollingOut: { underWay: true },
  RecreatingStatefulSet: {},
  ChildTerminating: {},
  PodStarting: { underWay: true, initial: true, unitStarting: true, brief: true },
  PodsNotReady: { underWay: true },
  PodsNotAvailable: {},
  HooksPending: { underWay: true, initial: true, unitStarting: true, vague: true, brief: true },
  NoLeader: { underWay: true },
  Recovering: { underWay: true },
  Removing: { underWay: true, brief: true },
  Deleting: {},
  Breaking: {},
  StillBreaking: {},
  ApplicationRemoved: {},
  ModelRemoved: { aboutModel: true },

  // Ready objects, and the other phases of an Action.
  Ready: {},
  Joined: {},
  Pending: {},
  Running: {},
  Succeeded: {},

  // Never in an object's status: the outcomes of what a command, or `waitFor`, checks.
  NotFound: {},
  Unreachable: {},
  NotChecked: {},
  CharmNotChecked: { field: 'charm' },
  Invalid: {},
  Seen: {},
  Gone: {},
  Ending: {},
  Ended: {},
  Resolving: {},
  Resolved: {},
} satisfies Record<string, Omit<Traits, 'advice'>>;

const table = { ...advised, ...others };

export type Reason = keyof typeof table;

export const reasons: ReadonlyMap<Reason, Traits> = new Map(Object.entries(table) as [Reason, Traits][]);

/** A reason that another version of the operator wrote may be unknown here. It has no traits. */
export const hasTrait = ({ reason }: { reason: Reason }, trait: keyof Flags): boolean =>
  reasons.get(reason)?.[trait] === true;
