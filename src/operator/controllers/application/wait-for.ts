/** `spec.waitFor`: holds an application's first hook until what it names is ready, and says what that lacks. */
import type { ApplicationSpec } from '../../../api/application.ts';
import { stalled, type Verdict, verdictOf, waiting } from '../../../api/verdict.ts';
import { statefulSets } from '../../../kube/resources.ts';
import { surroundingsOf } from '../../../kube/surroundings.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { statefulSetReadiness } from '../../../workload/readiness/pods.ts';
import { findWaitCycle } from '../../../workload/readiness/wait-cycle.ts';
import type { Operator } from '../../context.ts';
import type { Target } from './target.ts';

/** How often to check the dependencies again. Other people's StatefulSets are not watched. */
const lookAgainMs = 1000;

async function readinessOf(
  op: Operator,
  namespace: string,
  { kind, name }: NonNullable<ApplicationSpec['waitFor']>[number],
): Promise<Verdict> {
  const missing = waiting('NotFound', 'it does not exist');
  if (kind === 'Application') {
    const other = op.cluster.applications.get({ namespace, name });
    return other ? verdictOf(other) : missing;
  }
  const set = await op.kube.get(statefulSets, { namespace, name });
  return set ? statefulSetReadiness(set, await surroundingsOf(op.kube, set)) : missing;
}

export async function awaitDependencies(
  op: Operator,
  { namespace, name, object }: Target,
  app: ApplicationLedger,
): Promise<Verdict | undefined> {
  if (app.cleared || app.removal) return undefined;
  const recheckAt = op.now() + lookAgainMs;
  // Follow entries of either kind by name: an Application's StatefulSet has its name, and is not ready while its first
  // hook waits.
  const waitsFor = (other: string) =>
    op.ledgers.named(namespace, other)?.cleared
      ? []
      : (op.cluster.applications.get({ namespace, name: other })?.spec.waitFor ?? []).map((one) => one.name);
  const cycle = findWaitCycle(name, waitsFor);
  if (cycle)
    return {
      ...stalled('WaitCycle', `spec.waitFor makes a cycle: ${cycle.join(' waits for ')}; remove one of them`),
      recheckAt,
    };

  for (const dependency of object?.spec.waitFor ?? []) {
    const verdict = await readinessOf(op, namespace, dependency);
    if (verdict.kind !== 'ready')
      return waiting('WaitingFor', `waiting for ${dependency.kind} ${dependency.name}: ${verdict.message}`, recheckAt);
  }
  await op.ledgerStore.update(applicationKey(app), (before) => ({ ...before, cleared: true }));
  return undefined;
}
