/** Reads what `views/why.ts` needs to explain an application, a relation or a model. */
import { text } from 'node:stream/consumers';
import type { Application } from '../../api/application.ts';
import type { Unit } from '../../api/unit.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, events, pods, relations } from '../../kube/resources.ts';
import type { ModelContents } from '../../views/status.ts';
import {
  type Details,
  detailsNeeded,
  endsOf,
  explain,
  explainModel,
  explainRelation,
  type Finding,
  type PodTrouble,
} from '../../views/why.ts';
import { isPodReady } from '../../workload/readiness/pods.ts';
import { getModel } from '../cluster/models.ts';
import { find, noSuchModel, type Session } from '../cluster/session.ts';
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

export async function readDetails(session: Session, contents: ModelContents, apps: Application[]): Promise<Details> {
  const needed = detailsNeeded(contents, ...apps);
  const forEach = <T>(units: Unit[], read: (unit: Unit) => Promise<T>) =>
    Promise.all(units.map(async (unit) => [unit.metadata.name, await read(unit)] as const));
  const [hookLogs, troubles, sets] = await Promise.all([
    forEach(needed.hookLogs, (unit) => logOf(session, unit, 'charm', 5000)),
    forEach(needed.pods, (unit) => podTrouble(session, unit)),
    Promise.all(needed.statefulSets.map(async (set) => [set, await readinessOf.statefulset(session, set)] as const)),
  ]);
  return { hookLogs: new Map(hookLogs), pods: new Map(troubles), statefulSets: new Map(sets) };
}

export async function explainApplication(session: Session, name: string): Promise<Finding> {
  const app = await find(session, applications, name);
  const contents = await readModel(session);
  return explain(contents, app, await readDetails(session, contents, [app]));
}

export const findingFor = {
  application: explainApplication,
  async relation(session: Session, name: string): Promise<Finding> {
    const relation = await find(session, relations, name);
    const contents = await readModel(session);
    return explainRelation(contents, relation, await readDetails(session, contents, endsOf(contents, relation)));
  },
  async model(caller: Session, name: string): Promise<Finding> {
    const session = { ...caller, namespace: name };
    const contents = await readModel(session);
    // With no operator a tenant has no Model, and the outage is the answer. Otherwise asking again gives the error.
    const model = contents.model ?? (contents.outage ? undefined : await getModel(session.kube, name));
    if (!model && !contents.outage) throw noSuchModel(name);
    return explainModel({ ...contents, model }, await readDetails(session, contents, contents.applications));
  },
};
