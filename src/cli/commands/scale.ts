import { applications } from '../../kube/resources.ts';
import { makeChange, type WriteOptions } from '../cluster/change.ts';
import { find, openSession } from '../cluster/session.ts';

export async function scale(options: WriteOptions, name: string, units: number): Promise<void> {
  const session = await openSession(options);
  const before = await find(session, applications, name);
  const after = { ...before, spec: { ...before.spec, scale: units } };
  await makeChange(session, { resource: applications, before, after }, options);
}
