import { applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { withinRights } from '../../../workload/spec/acceptance.ts';
import type { Operator } from '../../context.ts';
import { removeSurplusBindings } from './children.ts';
import { confirmCurrent } from './confirm.ts';
import type { Target } from './target.ts';

/**
 * For an application that takes in no spec, being paused, on its way out or without its object. Its tenant can keep it
 * so for ever, and must not keep withdrawn rights that way.
 */
export async function revokeRights(op: Operator, { namespace, name, object, model }: Target): Promise<void> {
  const known = op.ledgers.named(namespace, name);
  if (!known || !model) return;
  const app = await op.ledgerStore.update(applicationKey(known), async (before) => {
    const accepted = withinRights(before.accepted, object?.spec ?? before.accepted, model.spec);
    if (accepted === before.accepted) return before;
    await confirmCurrent(op, object, model);
    return { ...before, accepted };
  });
  await removeSurplusBindings(op, app);
}
