/** Hands a restored model's objects to the operator, and replaces Juju's pods one at a time. Each step can be repeated. */
import { annotations, labels, splitUnit } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { ready, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import { applications, pods, statefulSets } from '../../kube/resources.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Identity } from '../../workload/objects/names.ts';
import { isPodReady, podProblem } from '../../workload/readiness/pods.ts';
import { loadLedgers, type StateOptions } from '../cluster/ledgers.ts';
import { find, type Session } from '../cluster/session.ts';
import { until, type WaitOptions } from '../cluster/waiting.ts';
import { relabel, releaseStatefulSet, replaceStatefulSet } from './objects.ts';
import type { JujuPod, Takeover } from './record.ts';

/** A pod must be ready this long before the next goes, so that every node's proxy already sends clients to it. */
const minReadyMs = 2000;

type Options = StateOptions & WaitOptions;

/** Why the operator has not got further with an application. Throws if it has refused its spec. */
async function holdUp(session: Session, { name }: Identity): Promise<Verdict> {
  const verdict = verdictOf(await find(session, applications, name));
  if (verdict.kind === 'stalled' && hasTrait(verdict, 'refusesSpec'))
    throw new Error(`application/${name} was refused: ${verdict.message}`);
  // Until the objects are handed over, the operator reports a pause or a conflict with Juju's.
  const isExpected = verdict.reason === 'Conflict' || verdict.reason === 'Paused';
  return isExpected ? waiting('NotObserved', 'the operator has not taken it in yet') : { ...verdict, kind: 'waiting' };
}

/** The ledger once the operator has fetched the charm, checked the spec and rendered the pod. */
async function untilAccepted(session: Session, identity: Identity, options: Options): Promise<ApplicationLedger> {
  let app: ApplicationLedger | undefined;
  const look = async () => {
    app = (await loadLedgers(session.kube, [identity.model], options)).application(applicationKey(identity));
    return app && !app.restored ? ready('Ready', '') : holdUp(session, identity);
  };
  await until(session, `application/${identity.name}`, look, options);
  return app as ApplicationLedger;
}

/** The operator applies the StatefulSet only once it has all the other objects. */
function untilApplied(session: Session, identity: Identity, options: Options): Promise<Verdict> {
  const look = async () => {
    const set = await session.kube.get(statefulSets, { namespace: identity.model, name: identity.name });
    return set?.metadata.annotations?.[annotations.applied] ? ready('Ready', '') : holdUp(session, identity);
  };
  return until(session, `application/${identity.name}`, look, options);
}

/** Throws if Juju's StatefulSet made a pod after the dump. Its agent has then run hooks that the dump lacks. */
async function checkNoAgentRuns({ kube, namespace }: Session, stopped: JujuPod[]): Promise<void> {
  for (const { name, uid } of stopped) {
    const metadata = (await kube.get(pods, { namespace, name }))?.metadata;
    if (metadata && metadata.uid !== uid && !metadata.labels?.[labels.modelUuid])
      throw new Error(`Juju has made pod ${name} again since the dump, so that is out of date: undo, and start again`);
  }
}

async function hasFailed({ kube, namespace }: Session, pod: string, options: Options): Promise<boolean> {
  const { application = '', number = 0 } = splitUnit(pod) ?? {};
  const ledgers = await loadLedgers(kube, [namespace], options);
  const app = ledgers.named(namespace, application);
  return Boolean(app && ledgers.unit(applicationKey(app), number)?.failure);
}

async function replacePod(
  session: Session,
  { name, uid, wasReady, wasInError }: JujuPod,
  options: Options,
): Promise<void> {
  const { kube, namespace } = session;
  const old = (await kube.get(pods, { namespace, name }))?.metadata;
  if (old?.uid === uid && !old.deletionTimestamp) {
    session.onProgress({ kind: 'notice', message: `replacing pod ${name}` });
    await kube.remove(pods, old, { uid });
  }
  let readySince: number | undefined;
  const look = async () => {
    const pod = await kube.get(pods, { namespace, name });
    if (!pod || pod.metadata.uid === uid) return waiting('PodStarting', 'waiting for the old pod to go');
    readySince = isPodReady(pod) ? (readySince ?? Date.now()) : undefined;
    // One that was not ready under Juju may need the other units' hooks to become so.
    if (wasReady ? Date.now() - (readySince ?? Infinity) >= minReadyMs : pod.status?.phase === 'Running')
      return ready('Ready', '');
    // Its hook may fail again before `start`. It then never turns ready, and must not keep the others from their agents.
    if (wasInError && (await hasFailed(session, name, options))) return ready('Ready', '');
    return waiting('PodStarting', podProblem(pod)?.message ?? 'waiting for it to be ready');
  };
  await until(session, `pod/${name}`, look, options);
}

export async function rollOut(session: Session, { applications }: Takeover, options: Options): Promise<void> {
  const ledgers: ApplicationLedger[] = [];
  for (const { identity } of applications) ledgers.push(await untilAccepted(session, identity, options));
  // The StatefulSets go first. While the other objects are Juju's, the operator makes none of its own.
  for (const app of ledgers) await replaceStatefulSet(session, app, options);
  const stopped = applications.flatMap((app) => app.pods);
  await checkNoAgentRuns(session, stopped);
  for (const app of applications) await relabel(session.kube, app);
  for (const { identity } of applications) await untilApplied(session, identity, options);
  for (const pod of stopped) await replacePod(session, pod, options);
  for (const { identity } of applications) await releaseStatefulSet(session.kube, identity);
}
