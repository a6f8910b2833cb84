import { z } from 'zod';
import { disruptionBudget, disruptionBudgetStatus } from './disruption-budget.ts';
import { expose, exposeStatus } from './expose.ts';
import {
  type Custom,
  drift,
  exactly,
  httpUrl,
  type Kind,
  objectName,
  operation,
  readyColumn,
  removal,
  secretName,
  sha256,
  sinceColumn,
  statusOf,
  storageDecision,
  trustLevels,
  volumeCount,
  withRule,
  workloadStatus,
} from './fields.ts';
import { applicationName, modelReference } from './names.ts';
import { asInPod, mount, variable, variableSource, volume } from './pod-parts.ts';
import { sizePattern } from './quantities.ts';

const image = z.string().max(1024).regex(/^\S+$/);

function oneOf<Schema extends z.ZodObject>(schema: Schema, fields: (keyof z.output<Schema> & string)[]): Schema {
  return withRule(schema, {
    cel: `[${fields.map((field) => `has(self.${field})`).join(', ')}].filter(given, given).size() == 1`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
    message: `set exactly one of ${fields.join(', ')}`,
  });
}

function urlWithDigest<Schema extends z.ZodType<{ url?: string; sha256?: string }>>(schema: Schema): Schema {
  return withRule(schema, {
    cel: 'has(self.url) == has(self.sha256)',
    holds: (value) => (value.url === undefined) === (value.sha256 === undefined),
    message: 'url and sha256 go together',
  });
}

const charmhub = z.strictObject({
  name: z.string().max(100).regex(exactly('[a-z][a-z0-9-]*')).describe("The charm's name on Charmhub."),
  channel: z.string().max(200).optional().describe('[TRACK/]RISK[/BRANCH]. Resolved once; moves only with the spec.'),
  revision: z.int().nonnegative().optional().describe('A fixed revision.'),
  base: z
    .string()
    .regex(exactly('[a-z]+@[0-9.]+'))
    .optional()
    .describe('Which build to take, such as ubuntu@24.04. By default the running base, or else the newest.'),
  url: httpUrl.optional().describe("Another Charmhub service than the operator's default."),
});

const charm = urlWithDigest(
  oneOf(
    z.strictObject({
      files: z
        .record(z.string(), z.string())
        .optional()
        .describe('The charm itself, by path. dispatch, hooks/* and actions/* are made executable.'),
      url: httpUrl.optional().describe('The address of a .charm file. Needs sha256.'),
      sha256: sha256.optional().describe('The SHA-256 of the file at url.'),
      charmhub: charmhub.optional().describe('A charm from Charmhub.'),
      oci: image.optional().describe('An OCI artifact whose layer is the .charm file.'),
      upload: sha256.optional().describe('The SHA-256 of a charm that `hookline deploy` stored in this namespace.'),
      secretName: secretName.optional().describe('A readable Secret with credentials for url or oci.'),
      edits: z
        .strictObject({
          upload: sha256.describe('The SHA-256 of the edits, which are stored like an uploaded charm.'),
          of: sha256.describe('The SHA-256 of the charm that was edited. With any other, the edits are ignored.'),
        })
        .optional()
        .describe('Files that `hookline deploy --watch` lays over the charm. A change replaces no pod.'),
      switchFrom: z
        .string()
        .max(253)
        .optional()
        .describe('The name of the charm that runs now, to replace it with one of another name on the same data.'),
      baseImage: image.optional().describe("The charm container's image. By default the chart's for the charm's base."),
      warmStart: z
        .boolean()
        .optional()
        .describe(
          'False makes each hook import its Python libraries afresh. True by default. A change replaces no pod.',
        ),
    }),
    ['files', 'url', 'charmhub', 'oci', 'upload'],
  ),
).describe('Where the charm comes from: exactly one of files, url, charmhub, oci and upload.');

const resource = urlWithDigest(
  oneOf(
    z.strictObject({
      image: image.optional().describe('For an oci-image resource.'),
      url: httpUrl.optional().describe('For a file resource. Needs sha256.'),
      sha256: sha256.optional().describe('The SHA-256 of the file at url.'),
      upload: sha256.optional().describe('For a file resource: the SHA-256 of a file that `hookline deploy` stored.'),
      revision: z.int().nonnegative().optional().describe('A fixed Charmhub revision of the resource.'),
      secretName: secretName.optional().describe('A readable Secret with credentials for url.'),
    }),
    ['image', 'url', 'upload', 'revision'],
  ),
);

const store = z.strictObject({
  size: z.string().max(32).regex(sizePattern).optional().describe("By default the charm's minimum, or 1Gi. May grow."),
  class: objectName.optional().describe("A StorageClass; by default the cluster's."),
  volumes: z.array(objectName).optional().describe('Released PersistentVolumes to import: the first for unit 0.'),
  abandon: z
    .array(objectName)
    .optional()
    .describe('PersistentVolumes to go on without, lost or not: their units start empty. Deletes nothing.'),
});

const strings = z.record(z.string(), z.string());

const pod = z.strictObject({
  labels: strings.optional().describe('Further labels for the pods.'),
  annotations: strings.optional().describe('Further annotations for the pods.'),
  nodeSelector: strings.optional().describe('As in a Pod.'),
  affinity: asInPod.optional().describe('As in a Pod.'),
  tolerations: z.array(asInPod).optional().describe('As in a Pod.'),
  topologySpreadConstraints: z.array(asInPod).optional().describe('As in a Pod.'),
  priorityClassName: objectName.optional().describe('As in a Pod.'),
  imagePullSecrets: z
    .array(z.strictObject({ name: objectName.describe('A pull Secret in this namespace.') }))
    .optional()
    .describe('As in a Pod.'),
  securityContext: asInPod.optional().describe("As in a Pod; merged over Hookline's own."),
  // Not 0, with which a pod is forgotten at once, and its successor may start while it still writes.
  terminationGracePeriodSeconds: z
    .int()
    .min(1)
    .max(86_400)
    .optional()
    .describe('How long the stop hook and the workloads have when a pod is deleted. By default 30.'),
  enableServiceLinks: z.boolean().optional().describe('As in a Pod: false leaves out variables such as REDIS_PORT.'),
  volumes: z.array(volume).optional().describe('Further volumes, for containers to mount.'),
  containers: z
    .record(
      z.string(),
      z.strictObject({
        env: z
          .array(variable)
          .optional()
          .describe("As in a container, of readable Secrets and ConfigMaps. Hooks get the charm container's."),
        envFrom: z.array(variableSource).optional().describe('As in a container, of the same. For workloads only.'),
        volumeMounts: z.array(mount).optional().describe('As in a container: name, mountPath, subPath and readOnly.'),
        resources: asInPod.optional().describe('As in a container.'),
        securityContext: asInPod.optional().describe("As in a container; merged over Hookline's own."),
      }),
    )
    .optional()
    .describe("By container: charm, charm-init, or one of the charm's workloads."),
});

export const applicationSpec = z
  .strictObject({
    charm,
    scale: z.int().min(0).max(1000).default(1).describe('How many units. Scaling down keeps their volumes.'),
    config: z.record(z.string(), z.unknown()).optional().describe("Values for the charm's options."),
    configFrom: z
      .record(
        z.string(),
        z.strictObject({
          secretName,
          key: z.string().optional().describe('One value. Without it the Secret is granted, and its URI is the value.'),
        }),
      )
      .optional()
      .describe('Options whose values come from Secrets, and follow them.'),
    secrets: z
      .array(secretName)
      .max(256)
      .optional()
      .describe('Readable Secrets that the charm may read by their URIs. Taking one out revokes it at once.'),
    resources: z
      .record(z.string(), resource)
      .meta({ maxProperties: 256 })
      .optional()
      .describe("The charm's images and files, by resource name."),
    storage: z.record(z.string(), store).optional().describe("The charm's stores, by name."),
    trust: z
      .enum(trustLevels)
      .default('None')
      .describe("The charm's rights in Kubernetes, up to the Model's allowTrust."),
    clusterRoles: z
      .array(z.string().min(1).max(253))
      .optional()
      .describe("A narrow alternative to Cluster trust, from the Model's allowClusterRoles."),
    offers: z
      .record(
        z.string(),
        z.strictObject({
          models: z
            .array(z.string().regex(exactly(modelReference)))
            .describe('The models that may relate to it, as NAME or NAME@UUID.'),
        }),
      )
      .optional()
      .describe('Endpoints that other models may relate to. Withdrawing an offer breaks its relations.'),
    expose: expose.optional(),
    disruptionBudget: disruptionBudget.optional(),
    waitFor: z
      .array(
        z.strictObject({
          kind: z.enum(['StatefulSet', 'Application']).describe('What to wait for.'),
          name: objectName.describe('Its name in this namespace.'),
        }),
      )
      .max(32)
      .optional()
      .describe('Holds the first hook until these are ready.'),
    pod: pod.optional().describe('Settings for the pods. A change rolls them.'),
    service: z
      .strictObject({ annotations: strings.optional().describe('Further annotations for it.') })
      .optional()
      .describe("The Service that has the Application's name."),
    serviceAccount: z
      .strictObject({
        annotations: strings.optional().describe("Those that the Model's allowServiceAccountAnnotations allows."),
      })
      .optional()
      .describe("The pods' ServiceAccount."),
    paused: z.boolean().optional().describe('No hooks, repairs or leader changes until it is unset.'),
    removal: removal.optional(),
  })
  .describe('The charm to run, and how.');

const applicationStatus = statusOf({
  replicas: z.int().optional().describe('How many units exist, leaving ones included.'),
  readyUnits: z.int().optional().describe('How many of them are ready.'),
  selector: z.string().optional().describe("The pods' label selector."),
  leader: z.string().optional().describe('The leading unit.'),
  address: z.string().optional().describe("The Service's cluster IP."),
  expose: exposeStatus.optional(),
  disruptionBudgets: disruptionBudgetStatus.optional(),
  workload: workloadStatus.optional().describe("What the leader says of the application, or else its worst unit's."),
  version: z.string().optional().describe("The workload's version, as the charm reports it."),
  charm: z
    .object({
      name: z.string().describe("The charm's own name."),
      url: z.string().optional().describe("Juju's name for it: ch:ARCH/NAME-REVISION, or local:NAME-REVISION."),
      base: z.string().optional().describe('The base that it runs on, such as ubuntu@24.04.'),
      sha256: z.string().describe('The SHA-256 of its archive.'),
      revision: z.int().optional().describe('The Charmhub revision.'),
      edits: z.string().optional().describe('The SHA-256 of the edits that are laid over it.'),
      channel: z.string().optional().describe('The Charmhub channel that it was resolved from.'),
    })
    .optional()
    .describe('The charm that new pods run.'),
  agent: z
    .object({
      image: z.string().describe('The Hookline image that the pods take their agent from.'),
      outdated: z.boolean().describe("Not the operator's own. A new value in hookline.dev/roll rolls the pods."),
    })
    .optional()
    .describe('The agent that the pods run.'),
  volumes: volumeCount.optional().describe("The application's volumes."),
  storageDecision: storageDecision.optional().describe("What a removal would do with them: its own or the Model's."),
  operation: operation.optional(),
  drift,
  paused: z.boolean().optional().describe('Paused, by the field, by the annotation or with its Model.'),
});

export type ApplicationSpec = z.infer<typeof applicationSpec>;
export type ApplicationStatus = z.infer<typeof applicationStatus>;
export type Application = Custom<ApplicationSpec, ApplicationStatus>;

export const applicationKind: Kind = {
  kind: 'Application',
  plural: 'applications',
  shortNames: ['capp'],
  scope: 'Namespaced',
  description: 'An Application runs a charm as a StatefulSet of units.',
  name: {
    pattern: applicationName,
    maxLength: 52,
    message:
      "an Application's name is at most 52 lower-case letters, digits and hyphens, starts with a letter, and has a letter in every part",
  },
  spec: applicationSpec,
  status: applicationStatus,
  columns: [
    readyColumn('Ready', 'status'),
    sinceColumn,
    { name: 'Charm', type: 'string', jsonPath: '.status.charm.name' },
    { name: 'Scale', type: 'integer', jsonPath: '.spec.scale' },
    { name: 'Status', type: 'string', jsonPath: '.status.workload.state' },
    { name: 'Leader', type: 'string', jsonPath: '.status.leader', priority: 1 },
    { name: 'Old agent', type: 'boolean', jsonPath: '.status.agent.outdated', priority: 1 },
    { name: 'Drift', type: 'string', jsonPath: '.status.drift', priority: 1 },
    readyColumn('Message', 'message'),
  ],
  scale: {
    specReplicasPath: '.spec.scale',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  },
};
