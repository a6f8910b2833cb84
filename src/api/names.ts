/** The names that Hookline puts on objects. Stored objects carry them, so none may ever change. */
export const group = 'hookline.dev';
export const version = 'v1alpha1';
export const apiVersion = `${group}/${version}`;

export const finalizer = `${group}/removal`;

export const labels = {
  name: 'app.kubernetes.io/name',
  managedBy: 'app.kubernetes.io/managed-by',
  model: `${group}/model`,
  modelUuid: `${group}/model-uuid`,
  application: `${group}/application`,
  /** On a Model: the operator that serves it, when there are several. */
  operator: `${group}/operator`,
  /** On a namespace where a charm has had Namespace trust: turns on the admission policy that confines it. */
  confined: `${group}/confined`,
  /** On a Secret or a ConfigMap that a spec may refer to. */
  readable: `${group}/readable`,
  /** On an earlier revision of a readable Secret: that Secret's id. */
  revisionOf: `${group}/revision-of`,
  releasedFrom: `${group}/released-from`,
  /** In the state namespace: `ledger` or `value`. */
  state: `${group}/state`,
  /** On the parts of an uploaded charm or file: the start of its SHA-256. */
  upload: `${group}/upload`,
  /** On the ServiceAccount of a charm that may create objects. */
  trusted: `${group}/trusted`,
  /** On an object that a charm created: its application, and that application's model. */
  createdBy: 'app.juju.is/created-by',
  createdIn: `${group}/created-in`,
  store: 'storage.juju.is/name',
} as const;

export const annotations = {
  paused: `${group}/paused`,
  resolve: `${group}/resolve`,
  /** On a Model: the UUID of an earlier model of its name, which it is to continue. */
  continues: `${group}/continues`,
  /** On a Model: its own UID, to start it empty although it has volumes or backups from before. */
  startAfresh: `${group}/start-afresh`,
  /** On a Model whose restore has not finished: the UUID of the backup's model. */
  restoring: `${group}/restoring`,
  /** On a Unit: ends the job that it is running. */
  interrupt: `${group}/interrupt`,
  /** On an Application: a new value rolls its pods onto the current agent. */
  roll: `${group}/roll`,
  /** On an Application: a new value lets a sync hook that has failed on it run again. */
  rerun: `${group}/rerun`,
  /** On a pod: the key of the charm revision that it was made with. */
  revision: `${group}/revision`,
  /** On a volume: the ledger of the application that uses it, or that released it. */
  ledger: `${group}/ledger`,
  /** On a released volume: the UUID of the model that its label names. */
  releasedFromUuid: `${group}/released-from-uuid`,
  /** On a volume: the applications that it was imported from, each as `MODEL_UUID.NAME`, with commas between. */
  formerOwners: `${group}/former-owners`,
  /** On a volume that took a unit's claim unasked: it is kept, but does not have that unit's data. */
  setAside: `${group}/set-aside`,
  /** On a volume: the number of its unit. */
  unit: `${group}/unit`,
  /** On an exposing Service: the class that the spec asked for. */
  loadBalancerClass: `${group}/load-balancer-class`,
  /** On a readable Secret: any text, which gives it another URI than earlier Secrets of its name had. */
  uriSeed: `${group}/uri-seed`,
  /** On a readable Secret: the id that it had as a user secret of Juju's, and keeps. */
  secretId: `${group}/secret-id`,
  /** On a Secret that `hookline adopt` made: the model's UUID. */
  adopted: `${group}/adopted`,
  /** On a child: a digest of what the operator last applied. */
  applied: `${group}/applied`,
  /** Juju's, which charms read: the model's UUID, and the version of Juju that we stand in for. */
  modelId: 'model.juju.is/id',
  jujuVersion: 'juju.is/version',
} as const;

/** The reason of the Events that name what a removal leaves of a charm's objects. */
export const leftBehindEvent = 'LeftBehind';

export const manager = 'hookline';

export const defaultStateNamespace = 'hookline-state';

/** In the state namespace. Its holder is the active replica. */
export const leaseName = 'hookline';
/** On the Lease: the identity of a holder whose reconcilers have yet to start. */
export const startingAnnotation = `${group}/starting`;

/** In the state namespace: the CA that agents trust. */
export const authoritySecret = 'hookline-ca';

/** Of the token that an Inspection of values carries. The Kubernetes API does not accept it. */
export const inspectionAudience = `${group}/inspection`;

/** No segment is all digits, so `APP-N` splits one way only. */
export const applicationName = '[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*';
export const modelName = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';
/** `NAME`, or `NAME@UUID` for one certain model of that name. */
export const modelReference = `${modelName}(@[0-9a-f-]{36})?`;
export const endpointName = '[a-z][a-z0-9]*([_-][a-z0-9]+)*';

export const unitName = (application: string, number: number): string => `${application}/${number}`;
export const podName = (application: string, number: number): string => `${application}-${number}`;

/** Splits `APP-N` or `APP/N`. */
export function splitUnit(name: string): { application: string; number: number } | undefined {
  const [, application, number] = /^(.+)[-/](0|[1-9]\d*)$/.exec(name) ?? [];
  return application ? { application, number: Number(number) } : undefined;
}

/** An uploaded charm or file is the `part` keys of these Secrets in its model's namespace, joined from 0 up. */
export const uploadLabel = (sha256: string): string => sha256.slice(0, 32);
export const uploadPartName = (sha256: string, part: number): string => `charm-${uploadLabel(sha256)}-${part}`;
