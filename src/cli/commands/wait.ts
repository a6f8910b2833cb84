import type { KubeObject } from '../../api/kubernetes.ts';
import { type Observed, waiting, worstAmong } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { applications, models, relations, statefulSets } from '../../kube/resources.ts';
import { surroundingsOf } from '../../kube/surroundings.ts';
import { statefulSetReadiness } from '../../workload/readiness/pods.ts';
import { parseTarget } from '../arguments/target.ts';
import { ifAllowed, type Options, openSession, type Session } from '../cluster/session.ts';
import { lastStanding, outageOf, type Standing, standingOf, withAge } from '../status/standing.ts';
import { say } from '../terminal/terminal.ts';
import { until } from '../terminal/waiting.ts';

const missing = waiting('NotFound', 'it does not exist yet');
const readBack = (kube: Kube, object: Observed | undefined) => (object ? standingOf(kube, object) : missing);

export const readinessOf = {
  async statefulset({ kube, namespace }: Session, name: string): Promise<Standing> {
    const set = await kube.get(statefulSets, { namespace, name });
    return set ? statefulSetReadiness(set, await surroundingsOf(kube, set)) : missing;
  },
  async application({ kube, namespace }: Session, name: string): Promise<Standing> {
    return readBack(kube, await kube.get(applications, { namespace, name }));
  },
  async relation({ kube, namespace }: Session, name: string): Promise<Standing> {
    return readBack(kube, await kube.get(relations, { namespace, name }));
  },
  /** A Model's status trails that of its contents, so just after a change it alone would be wrong. */
  async model({ kube }: Session, name: string): Promise<Standing> {
    const [model, ...contents] = await Promise.all([
      kube.get(models, { name }),
      ifAllowed(kube.list(applications, { namespace: name })),
      ifAllowed(kube.list(relations, { namespace: name })),
    ]);
    if (!model) return missing;
    const named = (object: KubeObject): [string, Standing] => [
      `${object.kind} ${object.metadata.name}`,
      lastStanding(object),
    ];
    const unready = worstAmong(contents.flatMap((objects) => objects?.map(named) ?? []));
    return (await outageOf(kube, [model])) ?? unready ?? lastStanding(model);
  },
};

export async function wait(options: Options & { timeout?: string }, names: string[]): Promise<void> {
  const targets = names.map((name) => parseTarget(name, ['statefulset', 'application', 'model', 'relation']));
  const session = await openSession(options);
  const since = Date.now();
  for (const { kind, name } of targets) {
    const subject = `${kind}/${name}`;
    const verdict = await until(subject, () => readinessOf[kind](session, name), { ...options, since });
    if (verdict.kind === 'stalled') throw new Error(`${subject} is stalled: ${withAge(verdict)}`);
    say(`${subject} is ready: ${verdict.message}`);
  }
}
