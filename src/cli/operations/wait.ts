/** Reads, and waits for, the readiness of a StatefulSet, Application, Relation or Model. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { type Observed, worstAmong } from '../../api/verdict.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, relations, statefulSets } from '../../kube/resources.ts';
import { surroundingsOf } from '../../kube/surroundings.ts';
import { lastStanding, notFound, type Standing } from '../../views/standing.ts';
import { statefulSetReadiness } from '../../workload/readiness/pods.ts';
import { getModel } from '../cluster/models.ts';
import { outageOf, standingOf } from '../cluster/outage.ts';
import type { Session } from '../cluster/session.ts';
import { until, type WaitOptions } from '../cluster/waiting.ts';

const readBack = (session: Session, object: Observed | undefined) => (object ? standingOf(session, object) : notFound);

export const readinessOf = {
  async statefulset({ kube, namespace }: Session, name: string): Promise<Standing> {
    const set = await kube.get(statefulSets, { namespace, name });
    return set ? statefulSetReadiness(set, await surroundingsOf(kube, set)) : notFound;
  },
  async application(session: Session, name: string): Promise<Standing> {
    return readBack(session, await session.kube.get(applications, { namespace: session.namespace, name }));
  },
  async relation(session: Session, name: string): Promise<Standing> {
    return readBack(session, await session.kube.get(relations, { namespace: session.namespace, name }));
  },
  /** Reads the Applications and Relations too, since just after a change the Model's status lags behind theirs. */
  async model(session: Session, name: string): Promise<Standing> {
    const { kube } = session;
    const [model, ...contents] = await Promise.all([
      getModel(kube, name),
      ifAllowed(kube.list(applications, { namespace: name })),
      ifAllowed(kube.list(relations, { namespace: name })),
    ]);
    if (!model) return notFound;
    const named = (object: KubeObject): [string, Standing] => [
      `${object.kind} ${object.metadata.name}`,
      lastStanding(object),
    ];
    const unready = worstAmong(contents.flatMap((objects) => objects?.map(named) ?? []));
    return (await outageOf(session, [model])) ?? unready ?? lastStanding(model);
  },
};

export interface WaitTarget {
  kind: keyof typeof readinessOf;
  name: string;
}

/** Returns once the object is Ready or Stalled, and throws at the timeout. */
export function waitFor(session: Session, { kind, name }: WaitTarget, options: WaitOptions = {}): Promise<Standing> {
  return until(session, `${kind}/${name}`, () => readinessOf[kind](session, name), options);
}
