/** Keeps the copies that an application's pods read in place of the Secrets and ConfigMaps that `spec.pod` names. */
import type { OwnerReference } from '../../../api/kubernetes.ts';
import type { Cache } from '../../../kube/cache.ts';
import { configMaps, type Resource, secrets } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import type { ApplicationLedger } from '../../../lifecycle/ledger/ledger.ts';
import { copyName, copyOf, isCopy, type Keyed, missingKey } from '../../../workload/objects/copies.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import { hasAcceptedTemplate } from '../../../workload/objects/statefulset.ts';
import { isRolledOut } from '../../../workload/readiness/pods.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { sourcesIn } from '../../state/readable-secrets.ts';
import { ensureChild } from './child.ts';

/** Until then, pods of an earlier template may need copies that the accepted one does not. */
function hasRolledOut(view: View, app: ApplicationLedger): boolean {
  const set = view.cluster.statefulSets.get({ namespace: app.model, name: app.name });
  return set !== undefined && isRolledOut(set) && hasAcceptedTemplate(app, set);
}

function ensureKind(
  op: Operator,
  app: ApplicationLedger,
  owners: OwnerReference[],
  [resource, cache]: [Resource<Keyed>, Cache<Keyed>],
): Promise<void> {
  const sources = (app.accepted.template.sources ?? []).filter(({ kind }) => kind === resource.kind);
  const live = cache.by('application', keyOf(app.model, app.name));
  const copies = live.filter((one) => isLabelledFor(app, one) && isCopy(app.name, one));
  const wanted = sources.flatMap((source) => {
    // A copy keeps what it has once its source is unreadable or lacks a key, so that pods can still start.
    const original = sourcesIn(op, app.model)(source);
    const kept = copies.find(({ metadata }) => metadata.name === copyName(app.name, source.name));
    const from = original && missingKey(source, original) === undefined ? original : kept;
    return from ? copyOf(app, owners, source, from) : [];
  });
  const surplus = copies.filter(
    ({ metadata }) =>
      !metadata.deletionTimestamp &&
      !wanted.some((copy) => copy.metadata.name === metadata.name) &&
      hasRolledOut(op, app),
  );
  return together([
    ...wanted.map((copy) => ensureChild(op, app, [resource, cache], () => copy)),
    ...surplus.map(({ metadata }) => op.kube.remove(resource, metadata, { uid: metadata.uid })),
  ]);
}

export const ensureCopies = (op: Operator, app: ApplicationLedger, owners: OwnerReference[]): Promise<void> =>
  together([
    ensureKind(op, app, owners, [secrets, op.cluster.secrets]),
    ensureKind(op, app, owners, [configMaps, op.cluster.configMaps]),
  ]);
