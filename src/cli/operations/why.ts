/** Reads what `views/why.ts` needs to explain an application. */
import { text } from 'node:stream/consumers';
import type { Unit } from '../../api/unit.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, events, pods } from '../../kube/resources.ts';
import { detailsNeeded, explain, type Finding, type PodTrouble } from '../../views/why.ts';
import { isPodReady } from '../../workload/readiness/pods.ts';
import { find, type Session } from '../cluster/session.ts';
import { readModel } from './status.ts';
import { readinessOf } from './wait.ts';

/** A log that cannot be read counts as empty, since the rest of the answer is still useful. */
const logOf = ({ kube }: Session, { metadata }: Unit, container: string, tailLines: number, previous = false) =>
  kube
    .logs(metadata, { container, tailLines, previous })
    .then(text)
    .catch(() => '');

async function podTrouble(session: Session, unit: Unit): Promise<PodTrouble> {
  const { kube, namespace } = session;
  const pod = await ifAllowed(kube.get(pods, unit.metadata));
  if (!pod || isPodReady(pod)) return { warnings: [], crashLog: '' };
  const fieldSelector = `involvedObject.uid=${pod.metadata.uid},type=Warning`;
  const warnings = (await ifAllowed(kube.list(events, { namespace, fieldSelector }))) ?? [];
  const crashed = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])].find(
    ({ ready, lastState }) => !ready && lastState?.terminated,
  );
  return { warnings, crashLog: crashed ? await logOf(session, unit, crashed.name, 10, true) : '' };
}

export async function explainApplication(session: Session, name: string): Promise<Finding> {
  const app = await find(session, applications, name);
  const contents = await readModel(session);
  const needed = detailsNeeded(contents, app);
  const forEach = <T>(units: Unit[], read: (unit: Unit) => Promise<T>) =>
    Promise.all(units.map(async (unit) => [unit.metadata.name, await read(unit)] as const));
  const [hookLogs, troubles, sets] = await Promise.all([
    forEach(needed.hookLogs, (unit) => logOf(session, unit, 'charm', 5000)),
    forEach(needed.pods, (unit) => podTrouble(session, unit)),
    Promise.all(needed.statefulSets.map(async (set) => [set, await readinessOf.statefulset(session, set)] as const)),
  ]);
  return explain(contents, app, { hookLogs: new Map(hookLogs), pods: new Map(troubles), statefulSets: new Map(sets) });
}
