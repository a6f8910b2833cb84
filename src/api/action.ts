import { z } from 'zod';
import {
  type Custom,
  duration,
  exactly,
  type Kind,
  readyColumn,
  secretName,
  statusOf,
  time,
  withRule,
} from './fields.ts';
import { applicationName } from './names.ts';

const paramSource = withRule(
  z.strictObject({
    secretName,
    key: z.string().optional().describe("By default the parameter's name."),
    uri: z.boolean().optional().describe("Give the Secret's URI instead, and grant it until the action has finished."),
  }),
  {
    cel: '!(has(self.key) && has(self.uri) && self.uri)',
    holds: ({ key, uri }) => key === undefined || !uri,
    message: 'set key or uri, not both',
  },
);

const actionSpec = withRule(
  z.strictObject({
    unit: z
      .string()
      .max(64)
      .regex(exactly(`${applicationName}/(leader|0|[1-9][0-9]*)`))
      .describe('APPLICATION/N, or APPLICATION/leader.'),
    name: z.string().max(128).regex(exactly('[a-z0-9]([a-z0-9-]*[a-z0-9])?')).describe("One of the charm's actions."),
    params: z.record(z.string(), z.unknown()).optional().describe("Checked against the charm's schema."),
    paramsFrom: z
      .record(z.string(), paramSource)
      .meta({ maxProperties: 256 })
      .optional()
      .describe('Parameters whose values come from Secrets.'),
    timeout: duration.optional().describe('Kill it after running this long. By default there is no limit.'),
    ttlSecondsAfterFinished: z.int().nonnegative().optional().describe('Delete it, with its results, this long after.'),
  }),
  { cel: 'self == oldSelf', message: "an Action's spec is immutable: create another" },
).describe('What to run, and where.');

const actionStatus = statusOf({
  phase: z.enum(['Pending', 'Running', 'Succeeded', 'Failed']).optional().describe('How far it has come.'),
  unit: z.string().optional().describe('The unit that it runs on.'),
  startedAt: time.optional().describe('When it was handed to the unit.'),
  finishedAt: time.optional().describe('When it ended.'),
  log: z
    .array(z.object({ at: time.describe('When.'), message: z.string().describe("The charm's own words.") }))
    .optional()
    .describe('The latest lines from action-log.'),
  resultsSecret: z.string().optional().describe('The Secret with each result under its dotted key, and results.json.'),
});

export type ActionStatus = z.infer<typeof actionStatus>;
export type Action = Custom<z.infer<typeof actionSpec>, ActionStatus>;

export const actionKind: Kind = {
  kind: 'Action',
  plural: 'actions',
  shortNames: ['caction'],
  scope: 'Namespaced',
  description: "An Action runs one of a charm's actions once, like a Job. Deleting it cancels it.",
  spec: actionSpec,
  status: actionStatus,
  columns: [
    { name: 'Action', type: 'string', jsonPath: '.spec.name' },
    { name: 'Unit', type: 'string', jsonPath: '.spec.unit' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    readyColumn('Message', 'message'),
  ],
};
