/** How an existing claim must change to fit the accepted spec. */
import type { Claim } from '../../api/kubernetes.ts';
import { own } from '../../api/records.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { requestedBytes } from '../objects/statefulset.ts';
import { slotOfClaim } from './ownership.ts';

export interface Resize {
  bytes?: number;
  class?: string;
  /** It asks for a smaller size or another class, and the API server allows neither. */
  isImpossible: boolean;
}

/** Undefined when the claim fits. An imported volume may be larger, or of another class, than a new one would be. */
export function planResize(app: ApplicationLedger, claim: Claim): Resize | undefined {
  const request = own(app.accepted.storage, slotOfClaim(claim).store);
  if (!request || claim.metadata.deletionTimestamp) return undefined;
  const isImported = request.volumes?.includes(claim.spec?.volumeName ?? '') === true;
  const has = requestedBytes(claim);
  const grows = has < request.bytes && (request.exact === true || !isImported);
  const shrinks = has > request.bytes && request.exact === true && !isImported;
  const reclasses = request.class !== undefined && request.class !== claim.spec?.storageClassName && !isImported;
  if (!grows && !shrinks && !reclasses) return undefined;
  return {
    bytes: grows || shrinks ? request.bytes : undefined,
    class: reclasses ? request.class : undefined,
    isImpossible: shrinks || reclasses,
  };
}
