/**
 * An Inspection is a question to the operator, and is never stored. RBAC can grant neither a Model nor a ledger by
 * namespace, so a tenant creates one of these as a dry run, and the operator's webhook fills in the answer.
 */
import { z } from 'zod';
import { openApiSchema } from './crd.ts';
import type { ObjectMeta } from './kubernetes.ts';
import { group, version } from './names.ts';

export const inspectionSpec = z
  .object({
    of: z
      .enum(['Model', 'Outline', 'Values'])
      .describe('The Model; with it, the ledgers without any secret or databag value; or those values too.'),
    digest: z
      .string()
      .max(64)
      .optional()
      .describe('With Values: give only the text of the large value of this digest.'),
    token: z
      .string()
      .max(16_384)
      .optional()
      .describe(
        "With Values: a token of the namespace's default ServiceAccount, for the audience hookline.dev/inspection.",
      ),
  })
  .describe('What to tell of the model.');

export interface Inspection {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  spec: z.infer<typeof inspectionSpec>;
  answer?: string;
}

/** It has no status and no category, so that `kubectl get charms` leaves it out. */
export const inspectionDefinition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `inspections.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind: 'Inspection', plural: 'inspections', singular: 'inspection' },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: {
            type: 'object',
            description:
              "An Inspection asks the operator about its namespace's model, for the hookline command. It can be created only as a dry run.",
            required: ['spec'],
            properties: {
              spec: openApiSchema(inspectionSpec),
              answer: { type: 'string', description: 'The answer, as JSON. Its shape may change in any release.' },
            },
          },
        },
      },
    ],
  },
};
