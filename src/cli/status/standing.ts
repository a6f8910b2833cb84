/** An object's verdict as a person should hear it. Status is a copy, and true only while an operator keeps it so. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../../api/kubernetes.ts';
import { leaseName } from '../../api/names.ts';
import { formatAge } from '../../api/quantities.ts';
import { type Observed, unreadySince, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { leases } from '../../kube/resources.ts';
import { progress } from '../terminal/terminal.ts';

export interface Standing extends Verdict {
  /** Since when it has not been Ready. */
  since?: string;
}

/** The active replica renews its Lease every 2 s. */
const renewalMs = 5000;
const lookAgainMs = 250;

const warn = progress();

const renewedAt = (lease: Lease | undefined): number => Date.parse(lease?.spec?.renewTime ?? '');

/** Our clock may be off, so a Lease that does not look fresh is given the time to be renewed. */
async function isRenewed(first: Lease | undefined, read: () => Promise<Lease | undefined>): Promise<boolean> {
  const deadline = Date.now() + renewalMs;
  for (let lease = first; lease?.spec?.holderIdentity && Date.now() < deadline; lease = await read()) {
    if (Math.abs(Date.now() - renewedAt(lease)) < renewalMs || renewedAt(lease) > renewedAt(first)) return true;
    await sleep(lookAgainMs);
  }
  return false;
}

/** Undefined while the operator that wrote these statuses is active. The chart lets everybody read its Lease. */
export async function outageOf(kube: Kube, objects: (Observed | undefined)[]): Promise<Standing | undefined> {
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
    warn(`warning: cannot tell whether the operator is active: you may not get Lease ${leaseName} in ${namespace}`);
    return undefined;
  }
}

/** What the object's status says, whether or not that is current. */
export const lastStanding = (object: Observed): Standing => ({ ...verdictOf(object), since: unreadySince(object) });

export const standingOf = async (kube: Kube, object: Observed): Promise<Standing> =>
  (await outageOf(kube, [object])) ?? lastStanding(object);

export const withAge = ({ message, since }: Pick<Standing, 'message' | 'since'>, now = Date.now()): string =>
  since ? `${message} (not ready for ${formatAge(now - Date.parse(since))})` : message;
