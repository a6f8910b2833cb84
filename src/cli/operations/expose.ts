/** Sets how an application is reached from outside the cluster, or takes that back. */
import type { Application } from '../../api/application.ts';
import type { Expose } from '../../api/expose.ts';
import { applications } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, applyChange, type Change } from '../cluster/change.ts';
import { find, type Session } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';

/** A field that is left out keeps its value while the type stays, so that no limit is dropped unasked. */
export type ExposeEdit = Partial<Expose>;

/** The type is the given one, else the one that a host implies, else the present one, else LoadBalancer. */
function edited(before: Expose | undefined, edit: ExposeEdit): Expose {
  const type = edit.type ?? (edit.host ? 'Ingress' : (before?.type ?? 'LoadBalancer'));
  if (before?.sourceRanges && type !== before.type) {
    throw new Error(`the type ${type} cannot keep its source ranges, and would let all in: unexpose it first`);
  }
  return patched(type === before?.type ? before : { ports: before?.ports }, { ...edit, type }) as Expose;
}

/** With no edit, the change unexposes it. */
export async function prepareExpose(
  session: Session,
  name: string,
  edit: ExposeEdit | undefined,
): Promise<Change<Application>> {
  const before = await find(session, applications, name);
  const { expose, ...rest } = before.spec;
  const spec = edit ? { ...rest, expose: edited(expose, edit) } : rest;
  return { resource: applications, before, after: { ...before, spec } };
}

export async function setExpose(
  session: Session,
  name: string,
  edit: ExposeEdit | undefined,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  return applyChange(session, await prepareExpose(session, name, edit), options);
}
