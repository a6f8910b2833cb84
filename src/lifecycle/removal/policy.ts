import type { Removal, StorageDecision } from '../../api/fields.ts';
import { durationMs } from '../../api/quantities.ts';
import type { Dying } from '../ledger/ledger.ts';

export interface RemovalPolicy {
  storage?: StorageDecision;
  force: boolean;
  timeoutMs: number;
}

/** Takes each field from the object's `spec.removal`, or else from its Model's. Storage has no default. */
export const removalPolicy = (own: Removal | undefined, model: Removal | undefined): RemovalPolicy => ({
  storage: own?.storage ?? model?.storage,
  force: own?.force ?? model?.force ?? false,
  timeoutMs: durationMs(own?.timeout ?? model?.timeout ?? '1m'),
});

/** Notes when force was set, or that it was unset again. The same object when nothing changed. */
export function notingForce<T extends Dying>(dying: T, policy: RemovalPolicy, now: number): T {
  if (policy.force === (dying.forcedAt !== undefined)) return dying;
  return { ...dying, forcedAt: policy.force ? now : undefined };
}

export const startDying = (policy: RemovalPolicy, now: number): Dying => notingForce({ since: now }, policy, now);

/** When force stops waiting. */
export const deadline = ({ since, forcedAt }: Dying, policy: RemovalPolicy): number | undefined =>
  policy.force && forcedAt !== undefined ? Math.max(since, forcedAt) + policy.timeoutMs : undefined;

export const isOverdue = (dying: Dying, policy: RemovalPolicy, now: number): boolean =>
  now >= (deadline(dying, policy) ?? Infinity);
