/** The steps that make an application what its spec says. One that is refused does not keep the others from running. */
import { allOf, earliest, unlessRefused, type Verdict } from '../../../api/verdict.ts';
import { applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator } from '../../context.ts';
import { valueMissing } from '../../status/losses.ts';
import { attachVolumes, updateRecords } from './attach.ts';
import { ensureChildren } from './children.ts';
import { ensureBudget } from './disruption-budget.ts';
import { ensureExposure } from './expose.ts';
import { ensureNetworkPolicy } from './network-policy.ts';
import { scale } from './scale.ts';
import { acceptSpec } from './spec.ts';
import { current, type Target } from './target.ts';
import { awaitDependencies } from './wait-for.ts';
import { ensureWorkload } from './workload.ts';

export interface Converged {
  /** What stands in the way, if anything. */
  obstacle?: Verdict;
  /** The latest spec is not in force. */
  isRefused?: boolean;
  recheckAt?: number;
}

export async function converge(op: Operator, target: Target): Promise<Converged> {
  const { object, model, modelLedger } = target;
  const known = op.ledgers.named(target.namespace, target.name);
  // A restored ledger's volumes are recorded first, because accepting the spec clears `restored`.
  if (known?.restored) await updateRecords(op, applicationKey(known));
  const refusal =
    object &&
    model &&
    modelLedger &&
    (await unlessRefused(() => acceptSpec(op, { object, model, modelUuid: modelLedger.uuid })));
  const app = op.ledgers.named(target.namespace, target.name);
  // Stop here for a restored ledger: acting on its spec could roll the pods back to an older charm.
  if (!app || app.restored) return { obstacle: refusal, isRefused: true };

  const key = applicationKey(app);
  await updateRecords(op, key);
  const scaled = await scale(op, target, key);
  const obstacle = allOf([
    valueMissing(op, app),
    refusal,
    scaled.refusal,
    await unlessRefused(() => attachVolumes(op, target, current(op, key))),
    await unlessRefused(async () => {
      const owners = await ensureChildren(op, current(op, key));
      const unguarded = await unlessRefused(() => ensureNetworkPolicy(op, target, current(op, key), owners));
      // No application starts unguarded, but one that runs is still scaled and repaired.
      if (unguarded && !op.cluster.statefulSets.get(target)) return unguarded;
      return allOf([unguarded, await ensureWorkload(op, target, current(op, key), owners)]);
    }),
    await unlessRefused(() => ensureBudget(op, current(op, key))),
    await unlessRefused(() => ensureExposure(op, current(op, key))),
    await awaitDependencies(op, target, current(op, key)),
  ]);
  return { obstacle, isRefused: refusal !== undefined, recheckAt: earliest([scaled.recheckAt, obstacle?.recheckAt]) };
}
