/** The pieces that the kinds' schemas share. */
import { z } from 'zod';
import type { ObjectMeta } from './kubernetes.ts';
import { durationPattern } from './quantities.ts';

/** Adds a validation rule in two forms: CEL for the API server, and a function for checking a manifest offline. */
export function withRule<Schema extends z.ZodType>(
  schema: Schema,
  rule: { cel: string; holds?: (value: z.output<Schema>) => boolean; message: string },
): Schema {
  const meta = schema.meta() ?? {};
  const rules = (meta['x-kubernetes-validations'] ?? []) as object[];
  const checked = rule.holds ? schema.refine(rule.holds, rule.message) : schema;
  return checked.meta({ ...meta, 'x-kubernetes-validations': [...rules, { rule: rule.cel, message: rule.message }] });
}

export const exactly = (pattern: string): RegExp => new RegExp(`^${pattern}$`);

export const duration = z.string().max(32).regex(durationPattern);
export const sha256 = z.string().regex(/^[0-9a-fA-F]{64}$/);
export const objectName = z.string().max(253).regex(exactly('[a-z0-9]([a-z0-9.-]*[a-z0-9])?'));
export const httpUrl = z
  .string()
  .max(4096)
  .regex(/^https?:\/\/\S+$/);
export const time = z.iso.datetime();

export { type Trust, trustLevels } from './trust.ts';

export const secretName = objectName.describe('A Secret in this namespace, labelled hookline.dev/readable: "true".');

export const storageDecision = z.enum(['Destroy', 'Release']);
export type StorageDecision = z.infer<typeof storageDecision>;

// No defaults here: an unset field is inherited from the Model.
export const removal = z
  .strictObject({
    storage: storageDecision
      .optional()
      .describe('Destroy deletes the volumes; Release keeps them. There is no default, and force implies neither.'),
    force: z.boolean().optional().describe('Pass over failed hooks and cluster errors. May be set during a removal.'),
    timeout: duration.optional().describe('With force, how long each step may wait. 1m unless set; 0s runs no hook.'),
  })
  .describe('How to remove this. Unset fields are inherited from the Model.');
export type Removal = z.infer<typeof removal>;

const condition = z.object({
  type: z.enum(['Ready', 'Reconciling', 'Stalled']).describe('Reconciling and Stalled are present only while true.'),
  status: z.enum(['True', 'False']).describe('Whether the condition holds.'),
  reason: z.string().describe('The cause, as one word for programs.'),
  message: z.string().describe('The cause, and the fix if one is needed.'),
  observedGeneration: z.int().describe('The generation that this describes.'),
  lastTransitionTime: time.describe('When status last changed.'),
});
export type Condition = z.infer<typeof condition>;

export function statusOf<Shape extends z.ZodRawShape>(shape: Shape) {
  return z
    .object({
      observedGeneration: z.int().describe('The generation that this status describes; -1 before the first.'),
      conditions: z
        .array(condition)
        .optional()
        .meta({
          description: 'Ready, Reconciling and Stalled, as kstatus reads them.',
          'x-kubernetes-list-type': 'map',
          'x-kubernetes-list-map-keys': ['type'],
        }),
      stateNamespace: z
        .string()
        .optional()
        .describe('Of the operator that wrote this. Status is current only while the Lease hookline there is renewed.'),
      ...shape,
    })
    .meta({
      description: 'Written by the operator.',
      // Gives a new object a status that says "not observed". With none, kstatus (Helm, Flux) would take it for ready.
      default: { observedGeneration: -1 },
    });
}

export const workloadStatus = z.object({
  state: z.string().describe('active, blocked, waiting, maintenance, unknown, terminated or error.'),
  message: z.string().describe("The charm's own words."),
});

export const drift = z
  .array(z.string())
  .optional()
  .describe('If Argo CD or Flux syncs this: the fields of its spec that were set outside Git.');

export const volumeCount = z.object({
  total: z.int().describe('All volumes, detached ones included.'),
  detached: z.int().describe('Those whose unit was scaled away.'),
});

export const operation = z
  .object({
    kind: z.string().describe('Remove, ScaleDown or RecreateStatefulSet.'),
    step: z.string().describe('The step under way.'),
    since: time.describe('When the operation began.'),
  })
  .describe('Work of several writes that is in flight. It resumes after a restart.');

export interface Column {
  name: string;
  type: 'string' | 'integer' | 'boolean' | 'date';
  jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

export const readyColumn = (name: string, field: 'status' | 'reason' | 'message'): Column => ({
  name,
  type: 'string',
  jsonPath: `.status.conditions[?(@.type=="Ready")].${field}`,
});

export const sinceColumn: Column = {
  name: 'Since',
  type: 'date',
  jsonPath: '.status.conditions[?(@.type=="Ready")].lastTransitionTime',
};

/** All that a CustomResourceDefinition is generated from. */
export interface Kind {
  kind: string;
  plural: string;
  shortNames: string[];
  scope: 'Cluster' | 'Namespaced';
  description: string;
  name?: { pattern: string; maxLength: number; message: string };
  /** Validation rules in CEL that read more than the spec. */
  rules?: { rule: string; fieldPath: string; message: string }[];
  spec?: z.ZodType;
  status: z.ZodType;
  columns: Column[];
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath: string };
}

export interface Custom<Spec, Status> {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  spec: Spec;
  status?: Status;
}
