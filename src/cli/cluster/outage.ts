/** Whether an operator is active. While none is, statuses are out of date and must not be reported as true. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../../api/kubernetes.ts';
import { leaseName, startingAnnotation } from '../../api/names.ts';
import { type Observed, waiting } from '../../api/verdict.ts';
import { hasCode } from '../../kube/errors.ts';
import { leases } from '../../kube/resources.ts';
import { lastStanding, type Standing } from '../../views/standing.ts';
import type { Session } from './session.ts';

/** The active replica renews its Lease every 2 s. */
const renewalMs = 5000;
const lookAgainMs = 250;

const renewedAt = (lease: Lease | undefined): number => Date.parse(lease?.spec?.renewTime ?? '');

const isStarting = ({ metadata, spec }: Lease): boolean =>
  metadata.annotations?.[startingAnnotation] === spec?.holderIdentity;

/**
 * Whether the Lease is being renewed by an operator that has started. It is polled for a while, since this machine's
 * clock may be wrong, and since most takeovers last a moment.
 */
async function isAtWork(first: Lease | undefined, read: () => Promise<Lease | undefined>): Promise<boolean> {
  const deadline = Date.now() + renewalMs;
  for (let lease = first; lease?.spec?.holderIdentity && Date.now() < deadline; lease = await read()) {
    const isRenewed = Math.abs(Date.now() - renewedAt(lease)) < renewalMs || renewedAt(lease) > renewedAt(first);
    if (isRenewed && !isStarting(lease)) return true;
    await sleep(lookAgainMs);
  }
  return false;
}

/** Undefined while the operator that wrote these statuses is active. The chart lets everybody read its Lease. */
export async function outageOf(
  { kube, onProgress }: Session,
  objects: (Observed | undefined)[],
): Promise<Standing | undefined> {
  const namespace = objects.find((object) => object?.status?.stateNamespace)?.status?.stateNamespace;
  if (!namespace) return undefined;
  const read = () => kube.get(leases, { namespace, name: leaseName });
  try {
    const lease = await read();
    if (await isAtWork(lease, read)) return undefined;
    const fix = 'have an administrator see kubectl get pods -A -l app.kubernetes.io/component=operator';
    if (lease?.spec?.holderIdentity && isStarting(lease)) {
      const message = `the operator has yet to finish starting, so status is out of date; if that lasts, ${fix}`;
      return { ...waiting('NoOperator', message), since: lease.spec.acquireTime };
    }
    const message = `no operator is active, so no hook runs and status is out of date; ${fix}`;
    return { ...waiting('NoOperator', message), since: lease?.spec?.renewTime };
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    const message = `cannot tell whether the operator is active: you may not get Lease ${leaseName} in ${namespace}`;
    onProgress({ kind: 'warning', message });
    return undefined;
  }
}

/** The object's own standing, or the outage if there is one. */
export const standingOf = async (session: Session, object: Observed): Promise<Standing> =>
  (await outageOf(session, [object])) ?? lastStanding(object);
