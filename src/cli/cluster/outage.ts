/** Whether an operator is active. While none is, statuses are out of date and must not be reported as true. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../../api/kubernetes.ts';
import { leaseName } from '../../api/names.ts';
import { type Observed, waiting } from '../../api/verdict.ts';
import { hasCode } from '../../kube/errors.ts';
import { leases } from '../../kube/resources.ts';
import { lastStanding, type Standing } from '../../views/standing.ts';
import type { Session } from './session.ts';

/** The active replica renews its Lease every 2 s. */
const renewalMs = 5000;
const lookAgainMs = 250;

const renewedAt = (lease: Lease | undefined): number => Date.parse(lease?.spec?.renewTime ?? '');

/** This machine's clock may be wrong, so a Lease that looks old is polled for a while, to see whether it is renewed. */
async function isRenewed(first: Lease | undefined, read: () => Promise<Lease | undefined>): Promise<boolean> {
  const deadline = Date.now() + renewalMs;
  for (let lease = first; lease?.spec?.holderIdentity && Date.now() < deadline; lease = await read()) {
    if (Math.abs(Date.now() - renewedAt(lease)) < renewalMs || renewedAt(lease) > renewedAt(first)) return true;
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
    if (await isRenewed(lease, read)) return undefined;
    const fix = 'have an administrator see kubectl get pods -A -l app.kubernetes.io/component=operator';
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
