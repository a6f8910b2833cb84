import type { StorageDecision, Trust } from '../../api/fields.ts';
import { models, namespaces } from '../../kube/resources.ts';
import { confirm, manifestOf, printDryRun, report, type WriteOptions, write } from '../cluster/change.ts';
import { openSession } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';
import { requireValid } from '../manifests/schemas.ts';
import { interruptible } from '../terminal/waiting.ts';

interface AddModelOptions extends WriteOptions {
  allowTrust?: Trust;
  removalStorage?: StorageDecision;
  updateStatusInterval?: string;
}

export async function addModel(options: AddModelOptions, name: string): Promise<void> {
  const { allowTrust, removalStorage: storage, updateStatusInterval } = options;
  const settings = { allowTrust, updateStatusInterval, removal: storage && { storage } };
  const fresh = { metadata: { name }, spec: patched({}, settings) };
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  if (options.dryRun) return printDryRun({ resource: models, before: undefined, after: fresh }, options, [namespace]);

  requireValid(manifestOf(models, fresh));
  const session = await openSession({ ...options, namespace: name });
  const { kube } = session;
  const [before, existing] = await Promise.all([kube.get(models, { name }), kube.get(namespaces, { name })]);
  if (existing?.metadata.deletionTimestamp)
    throw new Error(`namespace ${name} is being deleted: wait until it is gone`);
  const change = { resource: models, before, after: { ...fresh, spec: patched(before?.spec, settings) } };
  const written = await interruptible(async () => {
    const made = existing ? undefined : await kube.create(namespaces, namespace);
    return write(session, change).catch(async (error: unknown) => {
      if (made) await kube.remove(namespaces, { name }, { uid: made.metadata.uid });
      throw error;
    });
  });
  await report(session, change, written, await confirm(session, change, written, options), options);
}
