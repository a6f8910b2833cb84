import { unlessRefused } from '../../../api/verdict.ts';
import { applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { withRevocations } from '../../../lifecycle/secrets/user-secrets.ts';
import { withinRights } from '../../../workload/spec/acceptance.ts';
import type { Operator } from '../../context.ts';
import { secretsIn } from '../../state/readable-secrets.ts';
import { removeSurplusAnnotations, removeSurplusBindings } from './children.ts';
import { confirmCurrent } from './confirm.ts';
import { removeSurplusExposure } from './expose.ts';
import type { Target } from './target.ts';

/**
 * Revokes withdrawn rights and grants from an application whose spec is not being read, because it is paused, being
 * removed or has no object. A tenant could otherwise keep the rights by staying in that state.
 */
export async function revokeRights(op: Operator, { namespace, name, object, model }: Target): Promise<void> {
  const known = op.ledgers.named(namespace, name);
  if (!known || !model) return;
  const app = await op.ledgerStore.update(applicationKey(known), async (before) => {
    const unchanged = { ...before.accepted, serviceAccount: { annotations: before.accepted.accountAnnotations } };
    const accepted = withinRights(before.accepted, object?.spec ?? unchanged, model.spec);
    const narrowed = accepted === before.accepted ? before : { ...before, accepted };
    const after = object
      ? withRevocations(op.ledgers, narrowed, object.spec.secrets, secretsIn(op, namespace))
      : narrowed;
    if (after !== before) await confirmCurrent(op, object, model);
    return after;
  });
  await removeSurplusBindings(op, app);
  // A refusal must not hold up a removal or a pause. The Service still shows in status.
  await unlessRefused(() => removeSurplusExposure(op, app));
  await unlessRefused(() => removeSurplusAnnotations(op, app));
}
