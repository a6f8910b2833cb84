/** An application's claims and volumes, as the removal planner takes them. */
import type { Claim, Volume } from '../../api/kubernetes.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Remains } from '../../lifecycle/removal/plan.ts';
import { claimName } from '../objects/names.ts';
import { isReleased, isRetained, ledgerOfVolume, pointsTo, slotOfClaim, slotOfVolume } from './ownership.ts';

/** Whether a claim is of this instance. An earlier application of the same name may have left some behind. */
export function isClaimOf(app: ApplicationLedger, claim: Claim): boolean {
  const { store, unit } = slotOfClaim(claim);
  return claim.metadata.namespace === app.model && claim.metadata.name === claimName(app, store, unit);
}

export function storageLeft(
  app: ApplicationLedger,
  claims: Claim[],
  volumes: Volume[],
): Pick<Remains, 'claims' | 'volumes'> {
  return {
    claims: claims
      .filter((claim) => isClaimOf(app, claim))
      .map(({ metadata, spec }) => ({
        name: metadata.name,
        terminating: metadata.deletionTimestamp !== undefined,
        volume: spec?.volumeName,
      })),
    volumes: volumes
      .filter((volume) => ledgerOfVolume(volume) === applicationKey(app) && !isReleased(volume))
      .map((volume) => ({
        name: volume.metadata.name,
        retained: isRetained(volume),
        foreign: !pointsTo(app, slotOfVolume(volume), volume),
      })),
  };
}
