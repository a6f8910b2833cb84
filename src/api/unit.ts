import { z } from 'zod';
import { type Custom, type Kind, readyColumn, sinceColumn, statusOf, time, workloadStatus } from './fields.ts';

const run = z.object({
  hook: z.string().describe("The hook's name, or `action NAME`."),
  relation: z.int().optional().describe('The relation id.'),
  remoteUnit: z.string().optional().describe('The remote unit.'),
  startedAt: time.describe('When it started.'),
  durationMs: z.int().describe('How long it ran.'),
  outcome: z.enum(['succeeded', 'failed', 'skipped']).describe('Skipped: passed over by force, or by resolve.'),
  exitCode: z.int().optional().describe('Of a failed hook.'),
  cause: z.string().optional().describe('Why it failed, when no exit code tells: a signal, or `action-fail`.'),
});
export type HookRun = z.infer<typeof run>;

const unitStatus = statusOf({
  leader: z.boolean().optional().describe('Whether it leads its application.'),
  workload: workloadStatus.optional().describe('What the charm says of this unit.'),
  agent: z
    .object({
      state: z.enum(['allocating', 'executing', 'idle', 'error', 'lost']).describe("As in Juju's status."),
      message: z.string().describe('What it runs or waits for, or what failed.'),
      silentSince: time.optional().describe('Of a lost agent.'),
    })
    .optional()
    .describe('What Hookline says of this unit.'),
  running: z
    .object({
      hook: z.string().describe("The hook's name, `action NAME` or `juju-exec`."),
      startedAt: time.describe('When it started.'),
      attended: z.boolean().optional().describe("It runs on a person's terminal, as under `hookline debug-hooks`."),
    })
    .optional()
    .describe('What it is running now. An update-status or a juju-exec command shows only after 10 s.'),
  edits: z
    .object({
      sha256: z.string().optional().describe('Of the edits.'),
      problem: z.string().optional().describe('Why it cannot take them.'),
    })
    .optional()
    .describe('Set while it runs edited code, from `hookline deploy --watch`.'),
  dying: z.boolean().optional().describe('It is being removed.'),
  address: z.string().optional().describe("The pod's IP."),
  ports: z.array(z.string()).optional().describe('The ports that the charm has opened.'),
  version: z.string().optional().describe("The workload's version, as the charm reports it."),
  history: z
    .array(run)
    .optional()
    .describe('The latest hooks, oldest first. An update-status that changed nothing is left out.'),
});

export type UnitStatus = z.infer<typeof unitStatus>;
export type Unit = Omit<Custom<never, UnitStatus>, 'spec'>;

export const unitKind: Kind = {
  kind: 'Unit',
  plural: 'units',
  shortNames: ['cunit'],
  scope: 'Namespaced',
  description:
    'A Unit shows one unit of an Application, and is named like its pod. The operator writes it. The annotation hookline.dev/resolve: retry or skip resolves a failed hook, and abandon skips all that a leaving unit has left to run. hookline.dev/interrupt: retry or skip ends one that hangs.',
  status: unitStatus,
  columns: [
    readyColumn('Ready', 'status'),
    sinceColumn,
    { name: 'Leader', type: 'boolean', jsonPath: '.status.leader' },
    { name: 'Workload', type: 'string', jsonPath: '.status.workload.state' },
    { name: 'Agent', type: 'string', jsonPath: '.status.agent.state' },
    { name: 'Address', type: 'string', jsonPath: '.status.address', priority: 1 },
    readyColumn('Message', 'message'),
  ],
};
