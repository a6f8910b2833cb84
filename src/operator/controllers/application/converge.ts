/** The steps that make an application what its spec says. One that is refused does not keep the others from running. */
import { allOf, earliest, unlessRefused, type Verdict } from '../../../api/verdict.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator, View } from '../../context.ts';
import { valueMissing } from '../../status/losses.ts';
import { attachVolumes, updateRecords } from './attach.ts';
import { ensureChildren } from './children.ts';
import { scaleDown, scaleUp } from './scale.ts';
import { acceptSpec } from './spec.ts';
import type { Target } from './target.ts';
import { awaitDependencies } from './wait-for.ts';
import { ensureWorkload } from './workload.ts';

export interface Converged {
  /** What stands in the way, if anything. */
  obstacle?: Verdict;
  /** The latest spec is not in force. */
  isRefused?: boolean;
  recheckAt?: number;
}

export function current(view: View, key: ApplicationKey): ApplicationLedger {
  const app = view.ledgers.application(key);
  if (!app) throw new Error(`the ledger application.${key} has vanished`);
  return app;
}

export async function converge(op: Operator, target: Target): Promise<Converged> {
  const { object, model, modelLedger } = target;
  const known = op.ledgers.named(target.namespace, target.name);
  // While it still says that it is restored, which accepting the spec ends.
  if (known?.restored) await updateRecords(op, applicationKey(known));
  const refusal =
    object && model && modelLedger && (await unlessRefused(() => acceptSpec(op, object, model, modelLedger.uuid)));
  const app = op.ledgers.named(target.namespace, target.name);
  // A backup's spec would roll the pods back to an older charm.
  if (!app || app.restored) return { obstacle: refusal, isRefused: true };

  const key = applicationKey(app);
  await updateRecords(op, key);
  const leaversAt = await scaleDown(op, target, key);
  const obstacle = allOf([
    valueMissing(op, app),
    refusal,
    await unlessRefused(() => scaleUp(op, key)),
    await unlessRefused(() => attachVolumes(op, target, current(op, key))),
    await unlessRefused(async () => {
      const owners = await ensureChildren(op, current(op, key));
      return ensureWorkload(op, target, current(op, key), owners);
    }),
    await awaitDependencies(op, target, current(op, key)),
  ]);
  return { obstacle, isRefused: refusal !== undefined, recheckAt: earliest([leaversAt, obstacle?.recheckAt]) };
}
