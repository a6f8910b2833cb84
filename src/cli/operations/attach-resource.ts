/** Gives an application other resources, and leaves its charm as it is. */
import type { Application } from '../../api/application.ts';
import { applications } from '../../kube/resources.ts';
import type { Applied, ApplyOptions } from '../cluster/change.ts';
import { filesAmong, type ResourceChoice, resourceSpecs } from '../cluster/resources.ts';
import { find, type Session } from '../cluster/session.ts';
import { withUploads } from '../cluster/upload.ts';

export async function attachResources(
  session: Session,
  application: string,
  choices: Record<string, ResourceChoice>,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  const before = await find(session, applications, application);
  const spec = { ...before.spec, resources: { ...before.spec.resources, ...resourceSpecs(choices) } };
  const change = { resource: applications, before, after: { metadata: before.metadata, spec } };
  return withUploads(session, filesAmong(choices), change, options);
}
