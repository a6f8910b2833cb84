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

/** How often to check a name that somebody else's object has taken. Such objects are not watched. */
const lookAgainMs = 5000;

/** Makes a write. If the API server refuses it, throws a Refusal that puts the server's message in status. */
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

/**
 * Whether a live object is this application's: it has our labels or, if those were edited away, one of our owner
 * references.
 */
const isOurs = (app: Identity, live: KubeObject, wanted: KubeObject): boolean =>
  isLabelledFor(app, live) ||
  (live.metadata.ownerReferences ?? []).some(({ uid }) =>
    wanted.metadata.ownerReferences?.some((owner) => owner.uid === uid),
  );

/** Creates or repairs one child object. `build` is given the live object, as some fields must follow it. */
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
      // Check for an existing object after any refusal. The server may reject ours as an invalid update of somebody
      // else's object before it reports that the name is taken.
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
