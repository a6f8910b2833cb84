/** Makes one child what it should be: creates it, adopts it if it is ours, repairs it, or reports whose it is. */
import { fingerprint } from '../../../api/digest.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import { annotations } from '../../../api/names.ts';
import { messageOf } from '../../../api/text.ts';
import { Refusal } from '../../../api/verdict.ts';
import type { Cache } from '../../../kube/cache.ts';
import { hasCode, isConflict, isRefusal } from '../../../kube/errors.ts';
import type { Resource } from '../../../kube/resources.ts';
import { covers } from '../../../workload/objects/drift.ts';
import { type Identity, isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, View } from '../../context.ts';

/** A stranger's object is not watched, so only looking again shows that it has gone. */
const lookAgainMs = 5000;

/** Puts the API server's refusal in status, in its own words. */
export async function refusable<T>(
  view: View,
  doing: string,
  write: () => Promise<T>,
  forbidden: 'waiting' | 'stalled' = 'waiting',
): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // A quota or a policy may lift by itself; an invalid object stays invalid.
    const kind = hasCode(error, 403) ? forbidden : 'stalled';
    throw new Refusal('Refused', `cannot ${doing}: ${messageOf(error)}`, kind, view.now() + 3 * lookAgainMs);
  }
}

export const conflict = (view: View, kind: string, name: string): Refusal =>
  new Refusal(
    'Conflict',
    `${kind} ${name} already exists and is not this Application's, so it is left alone: ask its owner to free the name`,
    'stalled',
    view.now() + lookAgainMs,
  );

/** Its labels may have been edited away, and it is still ours if it has one of our owners. */
const isOurs = (app: Identity, live: KubeObject, wanted: KubeObject): boolean =>
  isLabelledFor(app, live) ||
  (live.metadata.ownerReferences ?? []).some(({ uid }) =>
    wanted.metadata.ownerReferences?.some((owner) => owner.uid === uid),
  );

/** `build` is given the live object, as some fields must follow it. */
export async function ensureChild<T extends KubeObject>(
  op: Operator,
  app: Identity,
  [resource, cache]: [Resource<T>, Cache<T>],
  build: (live: T | undefined) => T,
): Promise<T> {
  const stamped = (live: T | undefined): T => {
    const object = build(live);
    const stamp = { ...object.metadata.annotations, [annotations.applied]: fingerprint(object) };
    return { ...object, metadata: { ...object.metadata, annotations: stamp } };
  };
  const { metadata } = build(undefined);
  const what = `${resource.kind} ${metadata.name}`;
  let live = cache.get(metadata);
  if (!live) {
    try {
      return await refusable(op, `create ${what}`, () => op.kube.applyNew(resource, stamped(undefined)));
    } catch (error) {
      // The server may find our object invalid as a change to a stranger's before it finds the name taken.
      live = isConflict(error) || error instanceof Refusal ? await op.kube.get(resource, metadata) : undefined;
      if (!live) throw error;
    }
  }
  const wanted = stamped(live);
  if (!isOurs(app, live, wanted)) throw conflict(op, resource.kind, metadata.name);
  if (live.metadata.deletionTimestamp)
    throw new Refusal('ChildTerminating', `waiting for the old ${what} to go`, 'waiting');
  if (covers(live, wanted)) return live;
  const { uid } = live.metadata;
  return refusable(op, `update ${what}`, () =>
    op.kube.apply(resource, { ...wanted, metadata: { ...wanted.metadata, uid } }),
  );
}
