/**
 * Finds out whether the cluster keeps charms from the ledgers. Every charm has a ServiceAccount's token, so only RBAC
 * does, and some clusters ship with it off.
 */
import { messageOf } from '../../api/text.ts';
import type { Operator } from '../context.ts';
import { applicationKeys } from '../controllers/application/watches.ts';

/** Sooner while charms are refused, since somebody is then waiting for their fix to show. */
const intervalMs = { open: 10_000, closed: 60_000 };

/** No such account can exist, so it has only what every ServiceAccount has. */
const anyCharm = {
  user: 'system:serviceaccount:hookline:any:charm',
  groups: ['system:serviceaccounts', 'system:authenticated'],
};

export async function checkRbac(op: Operator): Promise<void> {
  const { stateNamespace: namespace, acceptUnenforcedRbac } = op.settings;
  const isOpen =
    !acceptUnenforcedRbac && (await op.kube.isAllowed(anyCharm, { verb: 'list', resource: 'secrets', namespace }));
  if (isOpen === op.ledgersAreOpen) return;
  op.ledgersAreOpen = isOpen;
  if (isOpen) op.log.error('any ServiceAccount can read the ledgers, so no new charm starts; see acceptUnenforcedRbac');
  else op.log.info('RBAC now guards the ledgers');
  for (const { metadata } of op.cluster.models.list()) op.queues.models.add(metadata.name);
  for (const key of applicationKeys(op)) op.queues.applications.add(key);
}

/** Checks again until `stopping` aborts, as RBAC can be turned on or off under a running operator. */
export function keepCheckingRbac(op: Operator, stopping: AbortSignal): void {
  const again = async () => {
    if (stopping.aborted) return;
    await checkRbac(op).catch((error: unknown) => op.log.warn({ error: messageOf(error) }, 'cannot check RBAC'));
    keepCheckingRbac(op, stopping);
  };
  setTimeout(() => void again(), op.ledgersAreOpen ? intervalMs.open : intervalMs.closed).unref();
}
