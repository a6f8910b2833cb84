/**
 * An application's PodDisruptionBudget. Kubernetes refuses to evict a pod that two budgets select, so ours exists only
 * while nobody else's selects any of its pods.
 */
import type { DisruptionBudget, OwnerReference, Pod } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { slowLeavers } from '../../lifecycle/scaling/plan.ts';
import { isPodReady, ordinalOf } from '../readiness/pods.ts';
import { metadataFor } from './children.ts';
import { selects } from './label-selector.ts';
import { anchorName, type Identity, isLabelledFor, selectorOf } from './names.ts';

export interface BudgetFacts {
  /** Every budget in the model's namespace. */
  budgets: DisruptionBudget[];
  pods: Pod[];
}

/** Not `APP` or `APP-pdb`, which a charm may want for its own. */
export const budgetName = (application: string): string => `${application}-hookline`;

const maxUnavailable = ({ accepted }: ApplicationLedger): number => accepted.disruptionBudget?.maxUnavailable ?? 1;

/** It has our labels or, if those were edited away, the anchor as an owner. */
export const isOwnBudget = (app: Identity, budget: DisruptionBudget): boolean =>
  budget.metadata.name === budgetName(app.name) &&
  (isLabelledFor(app, budget) ||
    (budget.metadata.ownerReferences ?? []).some(({ name }) => name === anchorName(app.name)));

/** The budgets that select a pod of the application, or will select the next one. Charms label running pods too. */
export function budgetsOver(app: ApplicationLedger, { budgets, pods }: BudgetFacts): DisruptionBudget[] {
  const podLabels = [app.accepted.template.pod, ...pods].map(({ metadata }) => metadata?.labels);
  return budgets.filter(({ spec }) => podLabels.some((labels) => selects(spec?.selector, labels)));
}

/** There is none where it would allow every pod to go, or for an application that is being removed. */
export const needsBudget = (app: ApplicationLedger, facts: BudgetFacts): boolean =>
  !app.removal &&
  app.accepted.disruptionBudget?.enabled !== false &&
  app.accepted.scale > maxUnavailable(app) &&
  budgetsOver(app, facts).every((budget) => isOwnBudget(app, budget));

/** How many pods are unready for good, because their units are stuck leaving. The service no longer counts on them. */
export function stuckLeavers(app: ApplicationLedger, pods: Pod[], now: number): number {
  const slow = slowLeavers(app, now);
  return pods.filter((pod) => slow.includes(ordinalOf(pod)) && !isPodReady(pod) && !pod.metadata.deletionTimestamp)
    .length;
}

/** `spare` pods may be unavailable beyond those that the spec allows. */
export const disruptionBudget = (app: ApplicationLedger, owners: OwnerReference[], spare = 0): DisruptionBudget => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: metadataFor(app, budgetName(app.name), owners),
  spec: {
    // A charm's own Jobs often have the first label. One such pod would stop all evictions, as a Job has no scale.
    selector: { matchLabels: { ...selectorOf(app), [labels.application]: app.name } },
    maxUnavailable: maxUnavailable(app) + spare,
    // By default, pods that are all broken would keep their nodes from being drained.
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
  },
});
