import type { Application } from '../../../api/application.ts';
import type { KubeObject } from '../../../api/kubernetes.ts';
import type { Model } from '../../../api/model.ts';
import type { Cache } from '../../../kube/cache.ts';
import { ApiError } from '../../../kube/errors.ts';
import { together } from '../../../kube/together.ts';
import type { ApplicationLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { Operator } from '../../context.ts';
import { policyFor } from '../../state/unit-context.ts';
import type { Target } from './target.ts';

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

/**
 * Throws a conflict unless the API server still has this storage decision. A cache may be stale, and data cannot be
 * brought back.
 */
export async function confirmDecision(op: Operator, target: Target, app: ApplicationLedger): Promise<void> {
  await together([op.cluster.applications.refresh(target), op.cluster.models.refresh({ name: target.namespace })]);
  if (policyFor(op, app).storage === target.policy.storage) return;
  throw new ApiError(409, 'Conflict', `the storage decision of ${target.key} has changed since it was read`);
}
