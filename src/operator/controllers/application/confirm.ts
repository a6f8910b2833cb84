import type { Application } from '../../../api/application.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import type { Model } from '../../../api/model.ts';
import type { Cache } from '../../../kube/cache.ts';
import { ApiError } from '../../../kube/errors.ts';
import { together } from '../../../kube/together.ts';
import type { Operator } from '../../context.ts';

async function confirm<T extends KubeObject>(cache: Cache<T>, { kind, metadata }: T): Promise<void> {
  const live = (await cache.refresh(metadata))?.metadata;
  if (live?.uid === metadata.uid && live?.generation === metadata.generation) return;
  throw new ApiError(409, 'Conflict', `${kind} ${metadata.name} has changed since it was read`);
}

/**
 * Throws a conflict unless the API server has these very specs. A stalled watch, or a standby's cache, could hold older
 * ones, and acting on those could start a teardown or withdraw an offer.
 */
export const confirmCurrent = (op: Operator, object: Application | undefined, model: Model): Promise<void> =>
  together([confirm(op.cluster.models, model), ...(object ? [confirm(op.cluster.applications, object)] : [])]);
