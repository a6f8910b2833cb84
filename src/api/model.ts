import { z } from 'zod';
import { exposeTypes, hostName } from './expose.ts';
import {
  type Custom,
  drift,
  duration,
  exactly,
  type Kind,
  objectName,
  operation,
  readyColumn,
  removal,
  sinceColumn,
  statusOf,
  trustLevels,
  volumeCount,
  withRule,
} from './fields.ts';
import { modelName, modelReference } from './names.ts';
import { asInPod, guardedVolumeTypes } from './pod-parts.ts';
import { durationMs } from './quantities.ts';

const peer = z.strictObject({
  namespaceSelector: asInPod.optional().describe('A label selector.'),
  podSelector: asInPod.optional().describe('A label selector.'),
  ipBlock: asInPod.optional().describe('A cidr, and those in it to except.'),
});

const networkPolicy = z.strictObject({
  enabled: z.boolean().describe('Admit only this namespace, related applications, and anybody on exposed ports.'),
  allowFrom: z.array(peer).optional().describe("As in a NetworkPolicy's from: who else may connect, on any port."),
  except: z.array(objectName).optional().describe('The Applications that get none.'),
});

export const modelSpec = z
  .strictObject({
    updateStatusInterval: withRule(duration, {
      cel: "duration(self) >= duration('1s')",
      holds: (text) => durationMs(text) >= 1000,
      message: 'must be at least 1s',
    })
      .default('5m')
      .describe('How often update-status fires, give or take a fifth.'),
    retryHooks: z.boolean().default(true).describe('Retry a failed hook by itself, after 5 s doubling to 5 min.'),
    paused: z.boolean().optional().describe('No hooks, repairs or leader changes in this model until it is unset.'),
    allowTrust: z.enum(trustLevels).default('None').describe('The most trust that an Application here may ask for.'),
    allowClusterRoles: z
      .array(z.string().min(1).max(253))
      .optional()
      .describe('The ClusterRoles that an Application here may ask for.'),
    allowExpose: z
      .array(z.enum(exposeTypes))
      .optional()
      .describe(
        'How an Application here may be exposed. By default by a Service, and unless allowTrust is None by an Ingress.',
      ),
    allowIngressHosts: z
      .array(hostName)
      .optional()
      .describe('The hosts that it may ask for, as NAME or *.DOMAIN for all below that. By default any.'),
    allowVolumeTypes: z
      .array(z.enum(guardedVolumeTypes))
      .optional()
      .describe('What spec.pod.volumes may use here, of the types that reach beyond the namespace. By default none.'),
    allowPrivileged: z
      .boolean()
      .optional()
      .describe(
        "Whether spec.pod may make a container privileged, or add capabilities beyond Pod Security's baseline.",
      ),
    allowClaims: z
      .array(objectName)
      .optional()
      .describe('The PersistentVolumeClaims that spec.pod.volumes may mount here. By default none.'),
    allowServiceAccountAnnotations: z
      .array(z.string().min(1).max(1024))
      .optional()
      .describe(
        'What spec.serviceAccount may set here: KEY or KEY=VALUE, where a final * is any text. By default none.',
      ),
    allowVolumesFrom: z
      .array(z.string().regex(exactly(modelReference)))
      .optional()
      .describe(
        'Other models, or earlier ones of this name, whose released volumes may be imported here: NAME or NAME@UUID.',
      ),
    networkPolicy: networkPolicy.optional().describe("A NetworkPolicy for each Application's pods."),
    removal: removal.optional().describe('How to remove this model, and the defaults for all in it.'),
  })
  .prefault({})
  .describe("The model's settings, and the limits on its tenants.");

const modelStatus = statusOf({
  uuid: z.string().optional().describe('What charms see as JUJU_MODEL_UUID.'),
  operational: z
    .boolean()
    .optional()
    .describe('The Model has no fault of its own, whatever the state of what is in it. Argo CD goes by this.'),
  drift,
  applications: z.int().optional().describe('How many Applications are in the model.'),
  volumes: volumeCount
    .extend({ undecided: z.int().describe('Those whose Application does not set removal.storage itself.') })
    .optional()
    .describe("The volumes of the model's Applications."),
  operation: operation.optional(),
  paused: z.boolean().optional().describe('Paused, by the field or by the annotation.'),
});

export type ModelStatus = z.infer<typeof modelStatus>;
export type Model = Custom<z.infer<typeof modelSpec>, ModelStatus>;

export const modelKind: Kind = {
  kind: 'Model',
  plural: 'models',
  shortNames: ['cmodel'],
  scope: 'Cluster',
  description: 'A Model lets charms run in the namespace of the same name, which it never creates or deletes.',
  name: { pattern: modelName, maxLength: 63, message: "a Model's name must be that of a namespace" },
  spec: modelSpec,
  status: modelStatus,
  columns: [
    readyColumn('Ready', 'status'),
    sinceColumn,
    { name: 'Applications', type: 'integer', jsonPath: '.status.applications' },
    { name: 'Volumes', type: 'integer', jsonPath: '.status.volumes.total' },
    readyColumn('Message', 'message'),
  ],
};
