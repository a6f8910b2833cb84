/** The parts of a Pod that `spec.pod` takes field by field, because they name what a tenant may not be allowed. */
import { z } from 'zod';
import { exactly, objectName } from './fields.ts';
import { sizePattern } from './quantities.ts';

export const asInPod = z.record(z.string(), z.unknown());

/** The volumes that reach beyond the namespace's readable Secrets and ConfigMaps, so that a Model must allow them. */
export const guardedVolumeTypes = ['csi', 'ephemeral', 'hostPath', 'image', 'nfs', 'serviceAccountToken'] as const;

const optional = z.boolean().optional().describe('As in a Pod.');
const key = z.string().max(253).regex(exactly('[-._a-zA-Z0-9]+')).describe('One of its keys.');
const mode = z.int().min(0).max(0o777).optional().describe('Permission bits.');
const path = z.string().min(1).max(1024).describe('A relative path in the volume.');
/** Shorter than Kubernetes allows, to leave room for the rest of its copy's name. */
const readableName = objectName.max(190).describe('In this namespace, and labelled hookline.dev/readable: "true".');
const variableName = z.string().max(253).regex(exactly('[-._a-zA-Z][-._a-zA-Z0-9]*'));

const fieldRef = z.strictObject({
  apiVersion: z.enum(['v1']).optional().describe('As in a Pod.'),
  fieldPath: z.string().max(400).describe('Such as metadata.name.'),
});

const resourceFieldRef = z.strictObject({
  containerName: z.string().max(63).optional().describe('Needed in a volume.'),
  resource: z
    .string()
    .regex(exactly('(limits|requests)\\.(cpu|memory|ephemeral-storage)'))
    .describe('Such as limits.memory.'),
  divisor: z.string().regex(exactly('1(m|k|[KMGTPE]i|[MGTPE])?')).optional().describe('Such as 1m or 1Mi.'),
});

const downward = {
  fieldRef: fieldRef.optional().describe('A field of the pod.'),
  resourceFieldRef: resourceFieldRef.optional().describe("A container's request or limit."),
};

export const variable = z.strictObject({
  name: variableName.describe("The variable's name."),
  value: z.string().optional().describe('As in a Pod, which expands $(NAME).'),
  valueFrom: z
    .strictObject({
      secretKeyRef: z.strictObject({ name: readableName, key, optional }).optional().describe("A Secret's key."),
      configMapKeyRef: z.strictObject({ name: readableName, key, optional }).optional().describe("A ConfigMap's key."),
      ...downward,
    })
    .optional()
    .describe('In place of value: exactly one source.'),
});

export const variableSource = z.strictObject({
  prefix: variableName.optional().describe('Goes before each key.'),
  secretRef: z.strictObject({ name: readableName, optional }).optional().describe("All of a Secret's keys."),
  configMapRef: z.strictObject({ name: readableName, optional }).optional().describe("All of a ConfigMap's keys."),
});

const volumeName = z.string().max(63).regex(exactly('[a-z0-9]([a-z0-9-]*[a-z0-9])?'));

export const mount = z.strictObject({
  name: volumeName.describe('One of spec.pod.volumes.'),
  mountPath: z.string().max(1024).regex(/^\//).describe('An absolute path.'),
  subPath: z.string().max(1024).optional().describe('As in a Pod.'),
  readOnly: z.boolean().optional().describe('As in a Pod.'),
});

const keys = {
  items: z.array(z.strictObject({ key, path, mode })).optional().describe('These keys alone. By default all.'),
  optional,
};

const fields = { items: z.array(z.strictObject({ path, mode, ...downward })).describe('The files.') };

const projection = z.strictObject({
  secret: z
    .strictObject({ name: readableName, ...keys })
    .optional()
    .describe('As in a Pod.'),
  configMap: z
    .strictObject({ name: readableName, ...keys })
    .optional()
    .describe('As in a Pod.'),
  downwardAPI: z.strictObject(fields).optional().describe('As in a Pod.'),
  serviceAccountToken: z
    .strictObject({
      audience: z.string().max(1024).optional().describe("Any but Hookline's own."),
      expirationSeconds: z
        .int()
        .min(600)
        .max(2 ** 31 - 1)
        .optional()
        .describe('As in a Pod.'),
      path,
    })
    .optional()
    .describe("If the Model's allowVolumeTypes has it."),
});

const guarded = asInPod.optional().describe("As in a Pod, if the Model's allowVolumeTypes has it.");

export const volume = z.strictObject({
  name: volumeName.describe('What volumeMounts call it. Give it exactly one source.'),
  emptyDir: z
    .strictObject({
      medium: z.enum(['', 'Memory']).optional().describe('As in a Pod.'),
      sizeLimit: z.string().max(32).regex(sizePattern).optional().describe('As in a Pod.'),
    })
    .optional()
    .describe('As in a Pod.'),
  secret: z
    .strictObject({ secretName: readableName, defaultMode: mode, ...keys })
    .optional()
    .describe('As in a Pod, of a readable Secret.'),
  configMap: z
    .strictObject({ name: readableName, defaultMode: mode, ...keys })
    .optional()
    .describe('As in a Pod, of a readable ConfigMap.'),
  downwardAPI: z
    .strictObject({ defaultMode: mode, ...fields })
    .optional()
    .describe('As in a Pod.'),
  projected: z
    .strictObject({ defaultMode: mode, sources: z.array(projection).describe('Each has exactly one source.') })
    .optional()
    .describe('As in a Pod, of secret, configMap, downwardAPI and, if the Model allows it, serviceAccountToken.'),
  persistentVolumeClaim: z
    .strictObject({
      claimName: objectName.describe("One of the Model's allowClaims."),
      readOnly: z.boolean().optional().describe('As in a Pod.'),
    })
    .optional()
    .describe("As in a Pod, if the Model's allowClaims has it. All units share it."),
  csi: guarded,
  ephemeral: guarded,
  hostPath: guarded,
  image: guarded,
  nfs: guarded,
});

export type Variable = z.infer<typeof variable>;
export type VariableSource = z.infer<typeof variableSource>;
export type Mount = z.infer<typeof mount>;
export type PodVolume = z.infer<typeof volume>;
