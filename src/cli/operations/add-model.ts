/** Creates a Model, and its namespace if need be. For a Model that exists, it changes the given settings. */
import type { ExposeType } from '../../api/expose.ts';
import type { StorageDecision, Trust } from '../../api/fields.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { models, namespaces } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, type Change, confirm, manifestOf, write } from '../cluster/change.ts';
import type { Session } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';
import { requireValid } from '../manifests/schemas.ts';

export interface ModelSettings {
  allowTrust?: Trust;
  allowExpose?: ExposeType[];
  allowIngressHost?: string[];
  removalStorage?: StorageDecision;
  updateStatusInterval?: string;
  retryHooks?: boolean;
  /** For a new Model. */
  annotations?: Record<string, string>;
  /** For the namespace, if it has to be made. */
  namespaceAnnotations?: Record<string, string>;
}

export const namespaceFor = (name: string, annotations?: Record<string, string>): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, annotations },
});

/** Needs no cluster. Throws if the name or a setting is not valid. */
export function prepareModel(name: string, settings: ModelSettings, before?: Model): Change<Model> {
  const { allowTrust, removalStorage: storage, updateStatusInterval, retryHooks, annotations } = settings;
  const spec = patched(before?.spec ?? {}, {
    allowTrust,
    allowExpose: settings.allowExpose,
    allowIngressHosts: settings.allowIngressHost,
    updateStatusInterval,
    retryHooks,
    removal: storage && { storage },
  });
  const after = { metadata: { name, annotations }, spec };
  requireValid(manifestOf(models, after));
  return { resource: models, before, after };
}

export async function createModel(
  session: Session,
  name: string,
  settings: ModelSettings,
  options: ApplyOptions = {},
): Promise<Applied<Model>> {
  const { kube } = session;
  const [before, existing] = await Promise.all([kube.get(models, { name }), kube.get(namespaces, { name })]);
  if (existing?.metadata.deletionTimestamp)
    throw new Error(`namespace ${name} is being deleted: wait until it is gone`);
  const change = prepareModel(name, settings, before);
  const written = await session.interruptible(async () => {
    const made = existing
      ? undefined
      : await kube.create(namespaces, namespaceFor(name, settings.namespaceAnnotations));
    return write(session, change).catch(async (error: unknown) => {
      if (made) await kube.remove(namespaces, { name }, { uid: made.metadata.uid });
      throw error;
    });
  });
  return confirm(session, change, written, options);
}
