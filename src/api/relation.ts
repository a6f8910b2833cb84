import { z } from 'zod';
import { fitsEnds } from './endpoint.ts';
import {
  type Custom,
  drift,
  exactly,
  type Kind,
  objectName,
  readyColumn,
  removal,
  sinceColumn,
  statusOf,
  withRule,
} from './fields.ts';
import { applicationName, endpointName, modelName } from './names.ts';

const endpoint = z
  .string()
  .max(256)
  .regex(exactly(`(${modelName}/)?${applicationName}(:${endpointName})?`));

const external = z.strictObject({
  name: withRule(z.string().max(52).regex(exactly(applicationName)), {
    cel: 'self == oldSelf',
    message: 'external.name is immutable',
  }).describe('The name of the application that the charm sees.'),
  data: z
    .record(z.string(), z.string().max(16_384))
    .meta({ maxProperties: 64 })
    .optional()
    .describe("That application's databag."),
  secretName: objectName.optional().describe("A Secret to create, and to keep filled with the charm's answers."),
});

const fields = z.strictObject({
  endpoints: z
    .array(endpoint)
    .min(1)
    .max(2)
    .describe('Each is [MODEL/]APPLICATION[:ENDPOINT]. Endpoints are inferred when only one pair fits.'),
  external: external.optional().describe('In place of a second endpoint: an application with no units.'),
  removal: removal.omit({ storage: true }).optional().describe('How to remove this. Unset fields are inherited.'),
});

const relationSpec = withRule(fields, {
  cel: 'size(self.endpoints) == (has(self.external) ? 1 : 2)',
  holds: (spec) => spec.endpoints.length === (spec.external ? 1 : 2),
  message: 'give two endpoints, or one endpoint and external',
}).describe('What to relate.');

const relationStatus = statusOf({
  id: z.int().optional().describe('The relation id that charms see: unique in the model, and never reused.'),
  endpoints: z.array(z.string().max(512)).max(2).optional().describe('The endpoints, as inferred.'),
  interface: z.string().optional().describe('The interface that both ends speak.'),
  drift,
  paused: z.boolean().optional().describe('Its Model or one of its Applications is paused.'),
});

export const endpointsFixed =
  'an established relation keeps its endpoints, though they may be spelt out: give the new Relation another name';

/** Whether an edit is allowed. A slip must not break a relation, but one that never began may be corrected. */
export const keepsItsEnds = (before: Relation, { spec: { endpoints } }: Relation): boolean =>
  !before.status?.endpoints ||
  String(endpoints) === String(before.spec.endpoints) ||
  fitsEnds(endpoints, before.status.endpoints);

const keepsItsEndsInCel = `self.spec.endpoints == oldSelf.spec.endpoints || !has(oldSelf.status) || !has(oldSelf.status.endpoints)
  || (self.spec.endpoints.all(text, oldSelf.status.endpoints.exists(end, text == end || end.startsWith(text + ':')))
  && oldSelf.status.endpoints.all(end, self.spec.endpoints.exists(text, text == end || end.startsWith(text + ':'))))`;

export type RelationSpec = z.infer<typeof relationSpec>;
export type RelationStatus = z.infer<typeof relationStatus>;
export type Relation = Custom<RelationSpec, RelationStatus>;

export const relationKind: Kind = {
  kind: 'Relation',
  plural: 'relations',
  shortNames: ['crel'],
  scope: 'Namespaced',
  description: 'A Relation joins an endpoint of one Application to an endpoint of another. Peer relations need none.',
  rules: [{ rule: keepsItsEndsInCel.replace(/\s+/g, ' '), fieldPath: '.spec.endpoints', message: endpointsFixed }],
  spec: relationSpec,
  status: relationStatus,
  columns: [
    readyColumn('Ready', 'status'),
    sinceColumn,
    { name: 'Id', type: 'integer', jsonPath: '.status.id' },
    { name: 'Endpoints', type: 'string', jsonPath: '.spec.endpoints' },
    { name: 'Interface', type: 'string', jsonPath: '.status.interface', priority: 1 },
    readyColumn('Message', 'message'),
  ],
};
