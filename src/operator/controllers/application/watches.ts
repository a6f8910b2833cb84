/** What wakes the Application reconciler. Its keys are `NAMESPACE/NAME`. */
import { sameJson } from '../../../api/digest.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import type { Cache } from '../../../kube/cache.ts';
import { podSources } from '../../../workload/objects/copies.ts';
import { isRetained } from '../../../workload/volumes/ownership.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf, ownerOf } from '../../state/cluster.ts';
import { statusDelayMs } from '../../status/enqueue.ts';
import type { Changes } from '../changes.ts';
import { allApplications, isEdited, nameKey, objectKey, onChange, onChildChange, onVolumeChange } from '../handlers.ts';

/** The delay after a child changes. Children often change together, and one pass then sees them all. */
const childDelayMs = 5;

/**
 * The keys of all applications. StatefulSets count too, because an application may have lost its object or its ledger.
 */
export const applicationKeys = (view: View): string[] => [
  ...view.cluster.applications.list().map(objectKey),
  ...allApplications(view).map(({ model, name }) => keyOf(model, name)),
  ...view.cluster.statefulSets.list().map(objectKey),
];

function watchChildren(op: Operator): void {
  const { cluster } = op;
  const queue = op.queues.applications;
  const owns = <T extends KubeObject>(cache: Cache<T>) =>
    onChildChange(cache, (owner) => queue.add(owner, childDelayMs));
  owns(cluster.statefulSets);
  owns(cluster.serviceAccounts);
  owns(cluster.roles);
  owns(cluster.roleBindings);
  owns(cluster.clusterRoleBindings);
  owns(cluster.secrets);
  owns(cluster.configMaps);
  owns(cluster.services);
  owns(cluster.ingresses);
  owns(cluster.networkPolicies);
  owns(cluster.claims);
  owns(cluster.pods);
  // Whoever owns a budget, it may select any pod of its namespace. Its status changes with every pod, and is not read.
  onChange(cluster.disruptionBudgets, ({ metadata }, now, before) => {
    if (!isEdited(now, before) && sameJson(now?.metadata.ownerReferences, before?.metadata.ownerReferences)) return;
    for (const object of cluster.applications.by('namespace', metadata.namespace ?? ''))
      queue.add(objectKey(object), childDelayMs);
  });
  onChange(cluster.units, (unit, now) => {
    if (!now) for (const owner of ownerOf(unit)) queue.add(owner, childDelayMs);
  });

  onVolumeChange(op, (owner) => queue.add(nameKey(owner)));
  // Only the event tells a volume that was deleted on purpose from one that is lost, so that is noted here.
  onChange(cluster.volumes, (volume, now) => {
    if (!now && !isRetained(volume)) op.destroyedVolumes.set(volume.metadata.name, true);
    else op.destroyedVolumes.delete(volume.metadata.name);
  });
}

/** Wakes the applications whose pods take variables or volumes from an object, or wait to. */
function watchPodSources<T extends KubeObject>(op: Operator, cache: Cache<T>): void {
  onChange(cache, ({ metadata: { namespace = '', name } }) => {
    for (const object of op.cluster.applications.by('namespace', namespace)) {
      const running = op.ledgers.named(namespace, object.metadata.name)?.accepted.template.sources ?? [];
      if ([...running, ...podSources(object.spec.pod)].some((source) => source.name === name))
        op.queues.applications.add(objectKey(object));
    }
  });
}

/** Wakes a namespace's applications when what it asks of their pods changes. */
function watchResourceRules<T extends KubeObject & { spec?: object }>(op: Operator, cache: Cache<T>): void {
  onChange(cache, ({ metadata: { namespace = '' } }, now, before) => {
    if (sameJson(now?.spec, before?.spec)) return;
    for (const object of op.cluster.applications.by('namespace', namespace))
      op.queues.applications.add(objectKey(object));
  });
}

export function watchForApplications(op: Operator, changes: Changes): void {
  const { cluster } = op;
  const queue = op.queues.applications;
  changes.on('application', (key, delayMs) => queue.add(key, delayMs));
  watchChildren(op);
  watchResourceRules(op, cluster.resourceQuotas);
  watchResourceRules(op, cluster.limitRanges);
  watchPodSources(op, cluster.readableSecrets);
  watchPodSources(op, cluster.readableConfigMaps);

  // These change only its status.
  onChange(cluster.applications, (object) => queue.add(objectKey(object), statusDelayMs.application));
  changes.on('unitLedger', (unit) => queue.add(nameKey(unit.application), statusDelayMs.application));
  changes.on('valueLoss', (key) => queue.add(key, statusDelayMs.application));

  onChange(cluster.readableSecrets, ({ metadata: { namespace = '', name } }) => {
    for (const { metadata, spec } of cluster.applications.by('namespace', namespace)) {
      // A revoked Secret is in no spec, and its copy must go when it does.
      const records = Object.values(op.ledgers.named(namespace, metadata.name)?.secrets ?? {});
      const isNamed = spec.secrets?.includes(name) || records.some(({ secretName }) => secretName === name);
      if (isNamed || spec.configFrom || spec.charm.secretName) queue.add(keyOf(namespace, metadata.name));
    }
  });
  // An offer that names a new model can now be pinned to its UUID.
  changes.on('modelLedger', (model, _, before) => {
    if (before) return;
    for (const app of allApplications(op)) {
      if (Object.values(app.accepted.offers).some((entries) => entries.includes(model.name)))
        queue.add(keyOf(app.model, app.name));
    }
  });
}
