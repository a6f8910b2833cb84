// The order of test files. Vitest orders them by their last duration, which a fresh checkout does not have.
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Files that take long however idle the machine is. Started late, one would run on alone at the end. */
const slowest = [
  'cluster/crash',
  'cluster/adopt',
  'cluster/interruptions',
  'cluster/leadership',
  'cluster/volumes',
  'cluster/stuck-hooks',
  'cluster/outage',
  'cluster/gitops/upgrade',
  'cluster/gitops/helm',
  'cluster/cli/commands',
  'cluster/isolation',
  'cluster/lost-state',
  'cluster/cli/status',
  'cluster/storage',
  'cluster/cli/backup',
  'cluster/gitops/rollout',
  'cluster/pods',
  'cluster/actions',
  'cluster/replicas',
  'cluster/trust',
  'cluster/uninstall',
  'cluster/values',
  'cluster/redis-example',
  'cluster/charm-patches',
  'cluster/tenants',
  'cluster/charm-sources',
  'cluster/gitops/stores',
  'cluster/hook-order',
  'cluster/force',
  'cluster/cli/tutorial',
  'cluster/resync',
  'disruptive/chaos',
  'disruptive/removal',
  'agent/agent',
  'agent/warm-start',
];

function rank({ moduleId }: TestSpecification): number {
  const index = slowest.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return index < 0 ? slowest.length : index;
}

export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
