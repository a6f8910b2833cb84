/** Sets a charm's rights in Kubernetes. */
import type { Application } from '../../api/application.ts';
import type { Trust } from '../../api/fields.ts';
import { applications } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, applyChange, type Change } from '../cluster/change.ts';
import { find, type Session } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';

/** All of a charm's rights: ClusterRoles that are not listed are taken away. */
export interface Rights {
  trust: Trust;
  clusterRoles?: string[];
}

export async function prepareTrust(session: Session, name: string, rights: Rights): Promise<Change<Application>> {
  const before = await find(session, applications, name);
  const spec = patched(before.spec, { trust: rights.trust, clusterRoles: rights.clusterRoles ?? null });
  return { resource: applications, before, after: { ...before, spec } };
}

export async function setTrust(
  session: Session,
  name: string,
  rights: Rights,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  return applyChange(session, await prepareTrust(session, name, rights), options);
}
