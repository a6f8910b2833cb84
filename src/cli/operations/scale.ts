/** Sets an application's number of units. */
import type { Application } from '../../api/application.ts';
import { applications } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, applyChange, type Change } from '../cluster/change.ts';
import { find, type Session } from '../cluster/session.ts';

export async function prepareScale(session: Session, name: string, scale: number): Promise<Change<Application>> {
  const before = await find(session, applications, name);
  return { resource: applications, before, after: { ...before, spec: { ...before.spec, scale } } };
}

export async function scaleApplication(
  session: Session,
  name: string,
  scale: number,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  return applyChange(session, await prepareScale(session, name, scale), options);
}
