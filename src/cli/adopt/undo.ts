/** Gives a model back to Juju, for as long as no pod has been replaced. Each step can be repeated. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { ready, waiting } from '../../api/verdict.ts';
import * as resources from '../../kube/resources.ts';
import { applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { anchorName, isLabelledFor } from '../../workload/objects/names.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { until, type WaitOptions } from '../cluster/waiting.ts';
import { startAgent } from './agents.ts';
import { letJujuIn } from './lockout.ts';
import { giveBack } from './objects.ts';
import { type AdoptionRecord, dropRecord, saveRecord, type Takeover } from './record.ts';

type Options = StateOptions & WaitOptions;

const { applications, clusterRoleBindings, configMaps, models, pods, relations, secrets, statefulSets } = resources;

/** The first pod that Hookline has replaced, or is about to. */
export async function replacedPod({ kube, namespace }: Session, takeover?: Takeover): Promise<string | undefined> {
  for (const { identity, pods: stopped } of takeover?.applications ?? []) {
    const set = await kube.get(statefulSets, { namespace, name: identity.name });
    for (const { name } of stopped) {
      const pod = await kube.get(pods, { namespace, name });
      const isGoing = !pod || pod.metadata.deletionTimestamp;
      if (isGoing ? set && isLabelledFor(identity, set) : isLabelledFor(identity, pod)) return name;
    }
  }
  return undefined;
}

/** Nothing is removed for a paused model. The storage decision only lets its objects be deleted. */
async function pause(session: Session, options: Options): Promise<void> {
  const { kube, namespace } = session;
  const paused = {
    metadata: { annotations: { [annotations.paused]: 'true' } },
    spec: { removal: { storage: 'Release' } },
  };
  if (!(await kube.get(models, { name: namespace }))) return;
  await kube.patch(models, { name: namespace }, paused);
  const look = async () =>
    (await kube.list(applications, { namespace })).every(
      ({ metadata, status }) => metadata.deletionTimestamp || (status?.paused && status.storageDecision),
    )
      ? ready('Paused', '')
      : waiting('NotObserved', 'its pause has not been seen yet');
  await until(session, `model/${namespace}`, look, options);
}

/** Deletes all that Hookline made. The ledgers go first, so that the operator knows of nothing to tear down. */
async function discardModel(
  { kube, namespace }: Session,
  uuid: string,
  takeover: Takeover,
  options: Options,
): Promise<void> {
  const discard = async <T extends KubeObject>(resource: resources.Resource<T>, objects: (T | undefined)[]) => {
    for (const { metadata } of objects.filter((object) => object !== undefined)) {
      if (!metadata.deletionTimestamp) await kube.remove(resource, metadata);
      if (metadata.finalizers) await kube.patch(resource, metadata, { metadata: { finalizers: null } });
    }
  };
  const identities = takeover.applications.map(({ identity }) => identity);
  const labelSelector = `${labels.state},${labels.model}=${namespace}`;
  const state = await kube.list(secrets, { namespace: options.stateNamespace, labelSelector, metadataOnly: true });
  const isAdopted = ({ metadata: { name } }: KubeObject) =>
    name === `model.${namespace}` || identities.some((identity) => name.includes(`.${applicationKey(identity)}`));
  await discard(secrets, state.filter(isAdopted));
  await discard(relations, await kube.list(relations, { namespace }));
  await discard(applications, await kube.list(applications, { namespace }));
  for (const { name } of identities)
    await discard(configMaps, [await kube.get(configMaps, { namespace, name: anchorName(name) })]);
  await discard(
    clusterRoleBindings,
    await kube.list(clusterRoleBindings, { labelSelector: `${labels.modelUuid}=${uuid}` }),
  );
  const made = await kube.list(secrets, { namespace, metadataOnly: true });
  await discard(
    secrets,
    made.filter(({ metadata }) => metadata.annotations?.[annotations.adopted] === uuid),
  );
  await discard(models, [await kube.get(models, { name: namespace })]);
}

export async function undo(session: Session, record: AdoptionRecord, options: Options): Promise<void> {
  const { kube, namespace } = session;
  const { takeover } = record;
  const replaced = await replacedPod(session, takeover);
  if (replaced)
    throw new Error(
      `pod ${replaced} is Hookline's already, so the adoption cannot be undone: run it again to finish it`,
    );
  if (!record.undoing) await saveRecord(session, { ...record, undoing: true }, options);
  if (takeover) {
    await pause(session, options);
    for (const app of takeover.applications) await giveBack(session, app, options);
    await discardModel(session, record.uuid, takeover, options);
    await letJujuIn(kube, namespace);
  }
  // The leaders were stopped last, and start first, so that they keep their leases if those still hold.
  for (const unit of record.units.toReversed()) {
    const pod = await kube.get(pods, { namespace, name: unit.replace('/', '-') });
    if (pod?.status?.phase === 'Running') await startAgent(session, unit);
  }
  await dropRecord(session, options);
}
