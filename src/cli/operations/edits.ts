/** Sets or discards the edits that an application's units lay over their charm. */
import type { Application } from '../../api/application.ts';
import { applications } from '../../kube/resources.ts';
import type { Applied, ApplyOptions, Change } from '../cluster/change.ts';
import { find, type Session } from '../cluster/session.ts';
import { type Upload, withUploads } from '../cluster/upload.ts';

function withEdits(before: Application, edits: Application['spec']['charm']['edits']): Change<Application> {
  const spec = { ...before.spec, charm: { ...before.spec.charm, edits } };
  return { resource: applications, before, after: { metadata: before.metadata, spec } };
}

/** `of` is the digest of the charm that was edited. Without an upload, the units go back to that charm. */
export function sendEdits(
  session: Session,
  application: Application,
  of: string,
  upload: Upload | undefined,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  const change = withEdits(application, upload && { upload: upload.digest, of });
  return withUploads(session, upload ? [upload] : [], change, options);
}

export async function discardEdits(
  session: Session,
  name: string,
  options: ApplyOptions,
): Promise<Applied<Application>> {
  return withUploads(session, [], withEdits(await find(session, applications, name), undefined), options);
}
