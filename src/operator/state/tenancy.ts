/**
 * Whether a model's ledger belongs to the Model that has its name now. A Model that is deleted without its finalizer
 * leaves its ledger behind, and a new tenant must not get the old one's UUID, with its volumes and offers.
 */
import { annotations } from '../../api/names.ts';
import { stalled, type Verdict } from '../../api/verdict.ts';
import type { ModelLedger, Tenancy } from '../../lifecycle/ledger/ledger.ts';
import type { View } from '../context.ts';

export const tenancyNow = (view: View, ledger: ModelLedger): Tenancy => ({
  model: view.cluster.models.get({ name: ledger.name })?.metadata.uid ?? '',
  namespace: view.cluster.namespaces.get({ name: ledger.name })?.metadata.uid ?? '',
  storedAt: view.ledgerStore.createdAt(ledger),
});

/** Both the Model and its namespace have been replaced. A ledger that was restored with them is theirs all the same. */
export function isEarlierModels(view: View, ledger: ModelLedger): boolean {
  const [was, is] = [ledger.tenancy, tenancyNow(view, ledger)];
  const model = view.cluster.models.get({ name: ledger.name });
  if (!was || !model || model.metadata.annotations?.[annotations.continues] === ledger.uuid) return false;
  return (
    was.storedAt === is.storedAt && was.model !== is.model && (was.namespace !== is.namespace || is.namespace === '')
  );
}

export function earlierModel({ name, uuid }: ModelLedger): Verdict {
  const keep = `to continue them, have an administrator annotate Model ${name} with ${annotations.continues}=${uuid}`;
  const drop = 'to remove them, delete the Model with spec.removal.force, and make it again';
  return stalled(
    'EarlierModel',
    `an earlier model of this name has applications that were never removed: ${keep}; ${drop}`,
  );
}
