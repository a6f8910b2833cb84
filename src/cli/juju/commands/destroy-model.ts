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

/** `kept` are the applications whose own spec says Release. */
async function destroyReleased(session: Session, uuid: string | undefined, kept: string[]): Promise<void> {
  for (const volume of await releasedFrom(session, uuid)) {
    if (kept.includes(splitKey(ledgerOfVolume(volume) ?? '').name)) continue;
    // The version guards against another model importing it in the meantime.
    const { resourceVersion } = volume.metadata;
    const patch = { metadata: { resourceVersion }, spec: { persistentVolumeReclaimPolicy: 'Delete' } };
    await session.kube.patch(volumes, volume.metadata, patch);
  }
}

/** Deletes a namespace that `add-model` made, unless that could take data with it unasked. */
async function removeNamespace({ kube, namespace: name }: Session, options: DestroyOptions, mayHoldData: boolean) {
  const { metadata } = (await kube.get(namespaces, { name })) ?? {};
  if (!metadata) return;
  if (!metadata.annotations?.[madeForModel])
    return inform(options, `Namespace ${name} stays: add-model did not make it`);
  if (mayHoldData && (options.releaseStorage || (await kube.list(claims, { namespace: name })).length > 0)) {
    return inform(options, `Namespace ${name} stays, as what is left in it may hold data`);
  }
  await kube.remove(namespaces, { name }, { uid: metadata.uid });
}

export async function destroyModel(options: DestroyOptions, given: string): Promise<void> {
  const storage = options.destroyStorage ? 'Destroy' : options.releaseStorage ? 'Release' : undefined;
  const removal = { ...forcing(options), storage } as const;
  const session = await openModel(options, given);
  const name = session.namespace;
  const uuid = (await modelOf(session)).status?.uuid;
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
  const kept = apps.filter(({ metadata, spec }) => spec.removal?.storage === 'Release' && !metadata.deletionTimestamp);
  inform(options, 'Destroying model');
  await removeAll(session, plan);
  if (storage === 'Destroy')
    await destroyReleased(
      session,
      uuid,
      kept.map(({ metadata }) => metadata.name),
    );
  await removeNamespace(session, options, storage !== 'Destroy' || kept.length > 0);
  for (const line of await leftByModel(session, name, apps)) inform(options, line);
  inform(options, 'Model destroyed.');
}
