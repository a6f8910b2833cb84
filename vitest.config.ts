import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/sequencer.ts';

const onCluster = {
  testTimeout: 240_000,
  hookTimeout: 240_000,
  // `test:packaging` starts outside a cluster.
  globalSetup: process.env.HOOKLINE_NODE_IP ? ['test/support/discarded-namespaces.ts'] : [],
};

const sharingCluster = {
  ...onCluster,
  // These often wait, so there are more workers than a small machine has cores.
  maxWorkers: 5,
  // Loading the modules anew for each file costs seconds, and these tests keep their state in the cluster.
  isolate: false,
  execArgv: ['--max-opt=1', '--min-semi-space-size=32', '--initial-old-space-size=500'],
  sequence: { groupOrder: 0 },
};

/** What drives the operator from outside: the `hookline` command, Helm and GitOps. */
const clients = ['test/cluster/{cli,gitops}/**/*.test.ts'];

// Groups run one after another, so that what disturbs the whole cluster never meets another cluster test. The disruptive
// tests mostly wait, so the unit tests run beside them. Projects of one group must have the same number of workers.
const besideDisruptive = { maxWorkers: 4, sequence: { groupOrder: 1 } };

export default defineConfig({
  test: {
    sequence: { sequencer: SlowestFirst },
    projects: [
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          exclude: clients,
          ...sharingCluster,
        },
      },
      { test: { name: 'clients', include: clients, ...sharingCluster } },
      {
        test: {
          name: 'disruptive',
          include: ['test/disruptive/**/*.test.ts'],
          setupFiles: ['test/support/one-file-at-a-time.ts'],
          ...onCluster,
          ...besideDisruptive,
        },
      },
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{cluster,disruptive,long}/**'],
          testTimeout: 60_000,
          // Files share their modules, so each must put back the timers, spies and environment that it replaces.
          isolate: false,
          ...besideDisruptive,
        },
      },
      {
        test: {
          name: 'long',
          include: ['test/long/**/*.test.ts'],
          ...onCluster,
          testTimeout: 3_600_000,
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
