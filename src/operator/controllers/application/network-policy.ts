/** Keeps an application's NetworkPolicy in line with its Model, its relations and its exposure. */
import type { OwnerReference } from '../../../api/kubernetes.ts';
import { networkPolicies } from '../../../kube/resources.ts';
import { type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import { networkPolicy, policyName } from '../../../workload/objects/network-policy.ts';
import type { Operator } from '../../context.ts';
import { ensureChild, refusable } from './child.ts';
import { liveExposure } from './expose.ts';
import type { Target } from './target.ts';

export async function ensureNetworkPolicy(
  op: Operator,
  { model }: Target,
  app: ApplicationLedger,
  owners: OwnerReference[],
): Promise<void> {
  // A Model that is missing has not asked for its pods to be opened up.
  if (!model) return;
  const wanted = networkPolicy(app, owners, model.spec.networkPolicy, {
    links: op.ledgers.links(applicationKey(app)),
    exposing: liveExposure(op, app).service,
  });
  if (wanted) return void (await ensureChild(op, app, [networkPolicies, op.cluster.networkPolicies], () => wanted));
  const live = op.cluster.networkPolicies.get({ namespace: app.model, name: policyName(app.name) });
  if (!live || !isLabelledFor(app, live)) return;
  await refusable(op, `delete NetworkPolicy ${live.metadata.name}`, () =>
    op.kube.remove(networkPolicies, live.metadata, { uid: live.metadata.uid }),
  );
}
