import type { Application } from '../../../api/application.ts';
import type { Volume } from '../../../api/kubernetes.ts';
import { annotations, labels } from '../../../api/names.ts';
import { applications, claims, namespaces, volumes } from '../../../kube/resources.ts';
import { splitKey } from '../../../lifecycle/ledger/ledger.ts';
import { ledgerOfVolume } from '../../../workload/volumes/ownership.ts';
import { leftByModel } from '../../cluster/leftovers.ts';
import { decisionRequired, removeAll } from '../../cluster/removal.ts';
import type { Session } from '../../cluster/session.ts';
import { prepareModelRemoval } from '../../operations/destroy-model.ts';
import { madeForModel } from '../annotations.ts';
import { type Kept, keptIn, mayDeleteNamespace, recordOf } from '../kept-data.ts';
import { requireConsent } from '../prompt.ts';
import { type ForceOptions, forcing } from '../removal.ts';
import { inform, modelOf, type Options, openModel } from '../session.ts';

interface DestroyOptions extends Options, ForceOptions {
  prompt: boolean;
  destroyStorage?: boolean;
  releaseStorage?: boolean;
}

/** What `remove-application` has left. To Juju that is still the model's storage, so it goes with the model. */
async function releasedFrom({ kube, namespace }: Session, uuid: string | undefined): Promise<Volume[]> {
  const all = await kube.list(volumes, { labelSelector: `${labels.releasedFrom}=${namespace}` });
  return all.filter(
    ({ metadata }) => uuid !== undefined && metadata.annotations?.[annotations.releasedFromUuid] === uuid,
  );
}

async function destroyReleased(
  session: Session,
  options: Options,
  uuid: string | undefined,
  kept: Kept,
): Promise<void> {
  for (const volume of await releasedFrom(session, uuid)) {
    if (kept === 'all' || kept.includes(splitKey(ledgerOfVolume(volume) ?? '').name)) {
      inform(options, `PersistentVolume ${volume.metadata.name} stays`);
      continue;
    }
    // The version guards against another model importing it in the meantime.
    const { resourceVersion } = volume.metadata;
    const patch = { metadata: { resourceVersion }, spec: { persistentVolumeReclaimPolicy: 'Delete' } };
    await session.kube.patch(volumes, volume.metadata, patch);
  }
}

/** Deletes a namespace that `add-model` made, unless that could take data with it unasked. */
async function removeNamespace({ kube, namespace: name }: Session, options: DestroyOptions, mayDelete: boolean) {
  const { metadata } = (await kube.get(namespaces, { name })) ?? {};
  if (!metadata) return;
  if (!metadata.annotations?.[madeForModel])
    return inform(options, `Namespace ${name} stays: add-model did not make it`);
  if (!mayDelete) {
    // Without the mark, a later model of this name does not take this one's data with it.
    await kube.patch(namespaces, { name }, { metadata: { annotations: { [madeForModel]: null } } });
    return inform(options, `Namespace ${name} stays, as what is left in it may hold data`);
  }
  await kube.remove(namespaces, { name }, { uid: metadata.uid });
}

export async function destroyModel(options: DestroyOptions, given: string): Promise<void> {
  const storage = options.destroyStorage ? 'Destroy' : options.releaseStorage ? 'Release' : undefined;
  const removal = { ...forcing(options), storage } as const;
  const session = await openModel(options, given);
  const name = session.namespace;
  const model = await modelOf(session);
  const uuid = model.status?.uuid;
  const plan = await prepareModelRemoval(session, name, removal);
  const released = storage ? [] : await releasedFrom(session, uuid);
  if (released.length > 0) throw decisionRequired(`model/${name}`, released.length);
  if (options.prompt) {
    await requireConsent(
      `This destroys model ${name} and all in it. To go on, type its name: `,
      (answer) => answer === name,
    );
  }

  const apps = await session.kube.list(applications, { namespace: name });
  // The plan has said whose volumes are kept, and one of those may have gone during the prompt.
  const planned = plan.dependents.filter(({ resource }) => resource.kind === 'Application');
  const kept = keptIn(model, [...planned.map(({ before }) => before as Application), ...apps]);
  inform(options, 'Destroying model');
  // The record is written with the Model's `spec.removal`, before anything is deleted.
  await removeAll(session, { ...plan, targets: plan.targets.map((one) => ({ ...one, annotations: recordOf(kept) })) });
  if (storage === 'Destroy') await destroyReleased(session, options, uuid, kept);
  const left = await session.kube.list(claims, { namespace: name });
  await removeNamespace(session, options, mayDeleteNamespace(model, storage, kept, left.length));
  for (const line of await leftByModel(session, name, apps)) inform(options, line);
  inform(options, 'Model destroyed.');
}
