/** Keeps an application's PodDisruptionBudget, for as long as it needs one. */
import { disruptionBudgets } from '../../../kube/resources.ts';
import type { ApplicationLedger } from '../../../lifecycle/ledger/ledger.ts';
import {
  type BudgetFacts,
  budgetsOver,
  disruptionBudget,
  isOwnBudget,
  needsBudget,
  stuckLeavers,
} from '../../../workload/objects/disruption-budget.ts';
import type { Operator, View } from '../../context.ts';
import { ensureChild, refusable } from './child.ts';
import { childrenIn, ownersFor } from './children.ts';

const factsOf = ({ cluster }: View, app: ApplicationLedger): BudgetFacts => ({
  budgets: cluster.disruptionBudgets.by('namespace', app.model),
  pods: childrenIn(cluster.pods, app),
});

/** For status. */
export function budgetNames(view: View, app: ApplicationLedger): string[] | undefined {
  const names = budgetsOver(app, factsOf(view, app)).map(({ metadata }) => metadata.name);
  return names.length > 0 ? names.sort() : undefined;
}

/** Deletes a budget that is not needed, or that was given a `minAvailable`, which no apply of ours could take out. */
async function removeSurplusBudget(op: Operator, app: ApplicationLedger): Promise<void> {
  const facts = factsOf(op, app);
  const live = facts.budgets.find((budget) => isOwnBudget(app, budget));
  if (!live || live.metadata.deletionTimestamp) return;
  if (needsBudget(app, facts) && live.spec?.minAvailable === undefined) return;
  await refusable(op, `delete ${disruptionBudgets.kind} ${live.metadata.name}`, () =>
    op.kube.remove(disruptionBudgets, live.metadata, { uid: live.metadata.uid }),
  );
}

export async function ensureBudget(op: Operator, app: ApplicationLedger): Promise<void> {
  await removeSurplusBudget(op, app);
  const owners = ownersFor(op, app);
  const facts = factsOf(op, app);
  if (!owners || !needsBudget(app, facts)) return;
  const wanted = disruptionBudget(app, owners, stuckLeavers(app, facts.pods, op.now()));
  await ensureChild(op, app, [disruptionBudgets, op.cluster.disruptionBudgets], () => wanted);
}
